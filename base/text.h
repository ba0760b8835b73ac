#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weir {

/// Case changes and comparisons touch ASCII letters only, whatever the locale.
std::string to_lower(std::string_view text);
std::string to_upper(std::string_view text);
bool equals_ignore_case(std::string_view left, std::string_view right);

/// `text` without ASCII white space at either end.
std::string_view trim(std::string_view text);

/// The trimmed, non-empty pieces between separators.
std::vector<std::string> split_list(std::string_view text, char separator);

/// Length of the well-formed UTF-8 character that `text` starts with, or 0 if there is none.
std::size_t utf8_character_length(std::string_view text);

/// Users' text made safe for a terminal or a log line: control characters and bytes that are not
/// UTF-8 become escapes.
std::string printable(std::string_view text);

/// printable() text in single quotes, cut with "..." after `limit` bytes.
std::string quote(std::string_view text, std::size_t limit = 250);

/// "; did you mean 'x'?" for the candidate nearest to `word`, or "" if none is near.
std::string did_you_mean(std::string_view word, std::span<const std::string> candidates);

/// "1 row", "12,000 rows".
std::string count_of(std::uint64_t count, std::string_view noun);

/// "1,234,567".
std::string with_commas(std::uint64_t number);

/// The integer that is the whole of `text`, if it is one and fits.
std::optional<std::int64_t> parse_integer(std::string_view text);

}  // namespace weir
