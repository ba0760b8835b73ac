#include "base/text.h"

#include <algorithm>
#include <charconv>
#include <numeric>
#include <utility>

#include <fmt/format.h>

namespace weir {
namespace {

char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }
char upper(char c) { return c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c; }

/// Edits that turn one word into the other, ignoring case; swapping two neighbours is one edit.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> older(to.size() + 1);
  std::vector<std::size_t> previous(to.size() + 1);
  std::vector<std::size_t> current(to.size() + 1);
  std::ranges::iota(current, 0);
  for (std::size_t i = 1; i <= from.size(); ++i) {
    older.swap(previous);
    previous.swap(current);
    current[0] = i;
    for (std::size_t j = 1; j <= to.size(); ++j) {
      const bool same = lower(from[i - 1]) == lower(to[j - 1]);
      current[j] =
          std::min({previous[j] + 1, current[j - 1] + 1, previous[j - 1] + (same ? 0 : 1)});
      if (i > 1 && j > 1 && lower(from[i - 1]) == lower(to[j - 2]) &&
          lower(from[i - 2]) == lower(to[j - 1])) {
        current[j] = std::min(current[j], older[j - 2] + 1);
      }
    }
  }
  return current[to.size()];
}

/// printable(), which also spells out the spaces that pass for ordinary ones or for nothing.
std::string revealed(std::string_view text) {
  using Spelling = std::pair<std::string_view, std::string_view>;
  std::string result = printable(text);
  for (const auto& [space, escape] :
       {Spelling{"\u00A0", "\\u00a0"}, Spelling{"\u200B", "\\u200b"}, Spelling{"\u202F", "\\u202f"},
        Spelling{"\uFEFF", "\\ufeff"}}) {
    for (std::size_t at = 0; (at = result.find(space, at)) != std::string::npos;) {
      result.replace(at, space.size(), escape);
    }
  }
  return result;
}

/// `text` with a '?' for each Latin letter that has an accent, be that stored within or after it.
std::string with_accents_masked(std::string_view text) {
  std::string masked;
  while (!text.empty()) {
    const std::string_view character =
        text.substr(0, std::max<std::size_t>(1, utf8_character_length(text)));
    text.remove_prefix(character.size());
    if (character >= "\u0300" && character <= "\u036F" && !masked.empty()) {
      masked.back() = '?';
    } else {
      masked += character >= "\u00C0" && character <= "\u024F" ? "?" : character;
    }
  }
  return masked;
}

}  // namespace

std::string to_lower(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), lower);
  return result;
}

std::string to_upper(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), upper);
  return result;
}

bool equals_ignore_case(std::string_view left, std::string_view right) {
  return std::ranges::equal(left, right, {}, lower, lower);
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\n\r\f\v";
  const std::size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return text.substr(0, 0);
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::vector<std::string> split_list(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find(separator), text.size());
    const std::string_view piece = trim(text.substr(0, end));
    if (!piece.empty()) pieces.emplace_back(piece);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return pieces;
}

std::size_t utf8_character_length(std::string_view text) {
  if (text.empty()) return 0;
  const auto byte = [&](std::size_t i) { return static_cast<unsigned char>(text[i]); };
  const unsigned char lead = byte(0);
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  const std::size_t length = lead < 0xE0 ? 2 : (lead < 0xF0 ? 3 : 4);
  if (text.size() < length) return 0;
  // The second byte's range rules out overlong forms, surrogates and values past U+10FFFF.
  const unsigned char low = lead == 0xE0 ? 0xA0 : (lead == 0xF0 ? 0x90 : 0x80);
  const unsigned char high = lead == 0xED ? 0x9F : (lead == 0xF4 ? 0x8F : 0xBF);
  if (byte(1) < low || byte(1) > high) return 0;
  for (std::size_t i = 2; i < length; ++i) {
    if ((byte(i) & 0xC0) != 0x80) return 0;
  }
  return length;
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const auto lead = static_cast<unsigned char>(text[0]);
    const std::size_t length = utf8_character_length(text);
    // U+0080 to U+009F are terminal controls too.
    const bool is_control =
        lead < 0x20 || lead == 0x7F ||
        (length == 2 && lead == 0xC2 && static_cast<unsigned char>(text[1]) < 0xA0);
    if (length > 0 && !is_control) {
      result += text.substr(0, length);
      text.remove_prefix(length);
      continue;
    }
    switch (lead) {
      case '\n':
        result += "\\n";
        break;
      case '\r':
        result += "\\r";
        break;
      case '\t':
        result += "\\t";
        break;
      default:
        result += fmt::format("\\x{:02x}", lead);
    }
    text.remove_prefix(1);
  }
  return result;
}

std::string quote(std::string_view text, std::size_t limit) {
  if (text.size() <= limit) return "'" + revealed(text) + "'";
  std::size_t cut = limit;
  while (cut > 0 && limit - cut < 3 && (static_cast<unsigned char>(text[cut]) & 0xC0) == 0x80)
    --cut;
  return "'" + revealed(text.substr(0, cut)) + "...'";
}

std::string did_you_mean(std::string_view word, std::span<const std::string> candidates) {
  // Comparing costs the product of the lengths, and no typo is this long.
  constexpr std::size_t kLongestWord = 200;
  if (word.size() > kLongestWord) return "";
  const std::string masked = with_accents_masked(word);
  const std::string* best = nullptr;
  std::size_t best_distance = std::max<std::size_t>(1, word.size() / 3) + 1;
  for (const std::string& candidate : candidates) {
    if (candidate.size() > 2 * kLongestWord) continue;
    if (candidate.size() != word.size() && with_accents_masked(candidate) == masked) {
      return "; did you mean " + quote(candidate) + ", whose accents are encoded in another way?";
    }
    const std::size_t distance = edit_distance(word, candidate);
    if (distance < best_distance) {
      best = &candidate;
      best_distance = distance;
    }
  }
  return best == nullptr ? "" : "; did you mean " + quote(*best) + "?";
}

std::string count_of(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(count), noun, count == 1 ? "" : "s");
}

std::string with_commas(std::uint64_t number) {
  return fmt::format("{}", fmt::group_digits(number));
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  std::int64_t value = 0;
  const char* end = std::to_address(text.end());
  const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, value);
  if (error != std::errc() || stop != end) return std::nullopt;
  return value;
}

}  // namespace weir
