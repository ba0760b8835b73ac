#include "connectors/formats/avro/scalars.h"

#include <charconv>
#include <cstdint>

namespace weir::avro {
namespace {

constexpr std::size_t kUuidBytes = 16;

bool follows_hyphen(std::size_t byte) { return byte == 4 || byte == 6 || byte == 8 || byte == 10; }

}  // namespace

std::optional<Int128> read_unscaled(std::string_view bytes) {
  if (bytes.empty()) return std::nullopt;
  Int128 value = (bytes.front() & 0x80) != 0 ? -1 : 0;
  for (const char byte : bytes) {
    if (value >> 119 != value >> 127) return std::nullopt;
    value = value * 256 + static_cast<std::uint8_t>(byte);
  }
  return value;
}

char* write_unscaled(char* out, Int128 value) {
  int shift = 0;
  while (value >> (shift + 7) != value >> 127) shift += 8;
  for (; shift >= 0; shift -= 8) *out++ = static_cast<char>(value >> shift);
  return out;
}

std::string uuid_to_text(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (follows_hyphen(i)) text += '-';
    text += kDigits[(bytes[i] >> 4) & 0xF];
    text += kDigits[bytes[i] & 0xF];
  }
  return text;
}

std::optional<std::string> uuid_from_text(std::string_view text) {
  if (text.size() != 2 * kUuidBytes + 4) return std::nullopt;
  std::string bytes;
  for (const char* at = text.data(); bytes.size() < kUuidBytes; at += 2) {
    std::uint8_t byte = 0;
    if (follows_hyphen(bytes.size()) && *at++ != '-') return std::nullopt;
    if (std::from_chars(at, at + 2, byte, 16).ptr != at + 2) return std::nullopt;
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

}  // namespace weir::avro
