#include "connectors/formats/json/base64.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "connectors/formats/json/syntax.h"

namespace weir::json {
namespace {

constexpr std::string_view kAlphabet =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
constexpr std::uint8_t kNotInAlphabet = 0xFF;

constexpr auto kSextets = [] {
  std::array<std::uint8_t, 256> sextets{};
  sextets.fill(kNotInAlphabet);
  for (std::size_t i = 0; i < kAlphabet.size(); ++i) sextets[kAlphabet[i]] = i;
  return sextets;
}();

}  // namespace

void append_base64(ByteBuffer& out, std::string_view bytes) {
  char* next = out.spare((bytes.size() + 2) / 3 * 4);
  while (!bytes.empty()) {
    const std::size_t count = std::min<std::size_t>(bytes.size(), 3);
    std::uint32_t group = 0;
    for (std::size_t i = 0; i < count; ++i) {
      group |= std::uint32_t{static_cast<unsigned char>(bytes[i])} << (16 - 8 * i);
    }
    for (std::size_t i = 0; i < 4; ++i) {
      *next++ = i <= count ? kAlphabet[(group >> (18 - 6 * i)) & 0x3F] : '=';
    }
    bytes.remove_prefix(count);
  }
  out.commit(next);
}

bool append_from_base64(ByteBuffer& out, std::string_view text) {
  char* next = out.spare(text.size() / 4 * 3);
  for (text = skip_space(text); !text.empty(); text = skip_space(text.substr(4))) {
    if (text.size() < 4) return false;
    const std::size_t count = text[3] != '=' ? 3 : (text[2] != '=' ? 2 : 1);
    std::uint32_t group = 0;
    for (std::size_t i = 0; i <= count; ++i) {
      const std::uint32_t sextet = kSextets[static_cast<unsigned char>(text[i])];
      if (sextet == kNotInAlphabet) return false;
      group |= sextet << (18 - 6 * i);
    }
    for (std::size_t i = 0; i < count; ++i) *next++ = static_cast<char>(group >> (16 - 8 * i));
  }
  out.commit(next);
  return true;
}

}  // namespace weir::json
