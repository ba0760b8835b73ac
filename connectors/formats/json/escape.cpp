#include "connectors/formats/json/escape.h"

#include <array>
#include <bit>
#include <cstddef>
#include <cstring>

namespace weir::json {
namespace {

/// Compilers turn operations on this into SSE2 or NEON.
using Block = unsigned char __attribute__((vector_size(16)));

constexpr unsigned char kFirstFourByteLead = 0xF0;

/// Takes one byte, or a Block to test each of its bytes.
auto needs_care(auto bytes) {
  return (bytes < ' ') | (bytes == '"') | (bytes == '\\') | (bytes >= kFirstFourByteLead);
}

/// Copies a block, and says whether it may stay as it is.
bool copy_block(const char* from, char* to) {
  Block block;
  std::memcpy(&block, from, sizeof block);
  std::memcpy(to, &block, sizeof block);
  const auto halves = std::bit_cast<std::array<std::uint64_t, 2>>(needs_care(block));
  return (halves[0] | halves[1]) == 0;
}

/// Copies `text` up to the first byte that needs care, and returns that byte's position. `out` has
/// room for the whole text.
std::size_t copy_plain_prefix(std::string_view text, char* out) {
  std::size_t done = 0;
  if (text.size() >= sizeof(Block)) {
    const std::size_t last = text.size() - sizeof(Block);
    while (done < last && copy_block(text.data() + done, out + done)) done += sizeof(Block);
    if (done >= last && copy_block(text.data() + last, out + last)) return text.size();
  }
  for (; done < text.size() && !needs_care(static_cast<unsigned char>(text[done])); ++done) {
    out[done] = text[done];
  }
  return done;
}

void append_code_unit(ByteBuffer& out, std::uint32_t unit) {
  out.append("\\u");
  for (int shift = 12; shift >= 0; shift -= 4)
    out.push_back("0123456789ABCDEF"[unit >> shift & 0xF]);
}

void append_surrogate_pair(ByteBuffer& out, std::string_view character) {
  std::uint32_t code_point = character.front() & 0x07;
  for (const char byte : character.substr(1)) code_point = code_point << 6 | (byte & 0x3F);
  code_point -= 0x10000;
  append_code_unit(out, 0xD800 | code_point >> 10);
  append_code_unit(out, 0xDC00 | (code_point & 0x3FF));
}

/// Appends the first character of `text`, which needs care, and returns its length.
std::size_t append_special(ByteBuffer& out, std::string_view text, Supplementary supplementary) {
  constexpr std::string_view kShortEscaped = "\"\\\b\f\n\r\t";
  constexpr std::string_view kEscapeLetters = "\"\\bfnrt";
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead >= kFirstFourByteLead) {
    const std::string_view character = text.substr(0, 4);
    if (supplementary == Supplementary::kEscaped) {
      append_surrogate_pair(out, character);
    } else {
      out.append(character);
    }
    return character.size();
  }
  if (const std::size_t index = kShortEscaped.find(text.front()); index != std::string_view::npos) {
    out.push_back('\\');
    out.push_back(kEscapeLetters[index]);
  } else {
    append_code_unit(out, lead);
  }
  return 1;
}

}  // namespace

void append_string(ByteBuffer& out, std::string_view text, Supplementary supplementary) {
  char* next = out.spare(text.size() + 2);
  *next++ = '"';
  while (true) {
    const std::size_t plain = copy_plain_prefix(text, next);
    next += plain;
    if (plain == text.size()) break;
    out.commit(next);
    text.remove_prefix(plain);
    text.remove_prefix(append_special(out, text, supplementary));
    next = out.spare(text.size() + 1);
  }
  *next++ = '"';
  out.commit(next);
}

}  // namespace weir::json
