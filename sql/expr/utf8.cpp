#include "sql/expr/utf8.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "sql/expr/kernel.h"

namespace weir::sql {
namespace {

/// How many bytes one U+FFFD stands for: the longest start of a well-formed character, or one.
std::size_t malformed_length(std::string_view bytes) {
  for (std::size_t length = std::min<std::size_t>(3, bytes.size()); length > 1; --length) {
    const std::string completed = std::string(bytes.substr(0, length)) + "\x80\x80";
    if (utf8_character_length(completed) > length) return length;
  }
  return 1;
}

}  // namespace

void check_value_size(std::uint64_t bytes) {
  if (bytes > kMaxValueBytes) {
    throw ValueError(
        fmt::format("the result is longer than the limit of {} MiB", kMaxValueBytes >> 20U));
  }
}

std::int64_t count_characters(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return !is_continuation_byte(byte); });
}

std::string_view first_characters(std::string_view text, std::int64_t count) {
  if (count >= std::ssize(text)) return text;
  std::size_t end = 0;
  for (; count > 0 && end < text.size(); --count) {
    ++end;
    while (end < text.size() && is_continuation_byte(text[end])) ++end;
  }
  return text.substr(0, end);
}

std::string_view last_character(std::string_view text) {
  std::size_t start = text.size() - 1;
  while (start > 0 && is_continuation_byte(text[start])) --start;
  return text.substr(start);
}

char32_t first_code_point(std::string_view text) {
  const std::string_view character = first_characters(text, 1);
  char32_t code = static_cast<unsigned char>(character[0]);
  if (character.size() > 1) code &= 0x7FU >> character.size();
  for (const char byte : character.substr(1)) {
    code = (code << 6U) | (static_cast<unsigned char>(byte) & 0x3FU);
  }
  return code;
}

void append_code_point(ByteBuffer& out, char32_t code) {
  if (code < 0x80) {
    out.push_back(static_cast<char>(code));
    return;
  }
  unsigned following = 1U + (code >= 0x800 ? 1U : 0U) + (code >= 0x10000 ? 1U : 0U);
  out.push_back(static_cast<char>((0xFF80U >> following) | (code >> (6 * following))));
  while (following-- > 0) {
    out.push_back(static_cast<char>(0x80U | ((code >> (6 * following)) & 0x3FU)));
  }
}

void append_as_utf8(ByteBuffer& out, std::string_view bytes) {
  while (!bytes.empty()) {
    const std::size_t length = utf8_character_length(bytes);
    out.append(length > 0 ? bytes.substr(0, length) : "\uFFFD");
    bytes.remove_prefix(length > 0 ? length : malformed_length(bytes));
  }
}

}  // namespace weir::sql
