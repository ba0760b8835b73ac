#pragma once

#include <cstddef>
#include <string_view>

// What word processors and web pages put in place of the characters that were typed.

namespace weir {

/// The bytes of the curly quote that `text` starts with, or 0.
constexpr std::size_t curly_quote_length(std::string_view text) {
  const std::string_view first = text.substr(0, 3);
  return first >= "\u2018" && first <= "\u201F" ? 3 : 0;
}

/// The bytes of the space outside ASCII that `text` starts with, or 0. Marks that take no room
/// count, except those that join the letters of a word.
constexpr std::size_t odd_space_length(std::string_view text) {
  if (text.starts_with("\u00A0")) return 2;
  const std::string_view first = text.substr(0, 3);
  const bool is_space = (first >= "\u2000" && first <= "\u200B") || first == "\u2028" ||
                        first == "\u2029" || first == "\u202F" || first == "\u205F" ||
                        first == "\u2060" || first == "\u3000" || first == "\uFEFF" ||
                        first == "\xE2\x80\x8E" || first == "\xE2\x80\x8F";
  return is_space ? 3 : 0;
}

}  // namespace weir
