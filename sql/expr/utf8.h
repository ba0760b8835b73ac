#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/byte_buffer.h"

// SQL counts text in characters, which here are code points. Text is valid UTF-8.

namespace weir::sql {

/// The longest value that a function may build out of shorter ones.
inline constexpr std::size_t kMaxValueBytes = std::size_t{16} << 20U;

/// Throws ValueError if a result of this size is over the limit.
void check_value_size(std::uint64_t bytes);

constexpr bool is_continuation_byte(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U;
}

std::int64_t count_characters(std::string_view text);

/// The first `count` characters, or all if there are fewer; none if `count` is negative.
std::string_view first_characters(std::string_view text, std::int64_t count);

/// What follows first_characters().
inline std::string_view skip_characters(std::string_view text, std::int64_t count) {
  return text.substr(first_characters(text, count).size());
}

/// These two take text that is not empty.
std::string_view last_character(std::string_view text);
char32_t first_code_point(std::string_view text);
void append_code_point(ByteBuffer& out, char32_t code);

/// Appends any bytes as text, with U+FFFD in place of what is not UTF-8.
void append_as_utf8(ByteBuffer& out, std::string_view bytes);

}  // namespace weir::sql
