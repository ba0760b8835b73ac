#include "sql/parser/secrets.h"

#include <algorithm>
#include <optional>

#include "base/options.h"
#include "base/text.h"
#include "base/typography.h"

namespace weir::sql {
namespace {

constexpr std::string_view kSpace = " \t\r\n";
constexpr std::string_view kQuotes = "'\"`";

bool is_key_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.' ||
         c == '-' || c == '_';
}

Offset skip_space(std::string_view text, Offset at) {
  while (true) {
    at = std::min(text.find_first_not_of(kSpace, at), text.size());
    const std::size_t length = odd_space_length(text.substr(at));
    if (length == 0) return at;
    at += length;
  }
}

/// The bytes of the quote at `at`, straight or curly; or 0.
std::size_t quote_length(std::string_view text, Offset at) {
  return at < text.size() && kQuotes.contains(text[at]) ? 1 : curly_quote_length(text.substr(at));
}

/// Skips white space and comments.
Offset skip_blanks(std::string_view text, Offset at) {
  while (true) {
    at = skip_space(text, at);
    const bool is_block = text.substr(at).starts_with("/*");
    if (!is_block && !text.substr(at).starts_with("--")) return at;
    const Offset end = text.find(is_block ? "*/" : "\n", at + 2);
    if (end == std::string_view::npos) return text.size();
    at = end + (is_block ? 2 : 1);
  }
}

/// Where the value starts, if the word at [begin, end) is written as the key of an option.
std::optional<Offset> value_after(std::string_view text, Offset begin, Offset end) {
  const bool is_quoted = quote_length(text, end) > 0;
  const bool is_dotted = text.substr(begin, end - begin).contains('.');
  // A plain word is a column, as in `WHERE token = 1`.
  if (!is_dotted && (!is_quoted || text[end] == '`')) return std::nullopt;
  Offset at = skip_blanks(text, end + quote_length(text, end));
  if (at == text.size()) return std::nullopt;
  if (text[at] == '=' || text[at] == ':') return skip_blanks(text, at + 1);
  return quote_length(text, at) > 0 ? std::optional(at) : std::nullopt;
}

/// A well-formed string ends at its quote; anything else is hidden to the end of its last line.
Offset end_of_value(std::string_view text, Offset begin) {
  Offset at = begin;
  if (text.substr(begin).starts_with('\'')) {
    do {
      at = std::min(text.find('\'', at + 1), text.size() - 1) + 1;
    } while (text.substr(at).starts_with('\''));
    const Offset next = skip_blanks(text, at);
    const bool is_end_of_set =
        next < text.size() && text[next] == ';' && !text.substr(next + 1).starts_with('\'');
    if (next == text.size() || text[next] == ',' || text[next] == ')' || is_end_of_set) return at;
  }
  return std::min(text.find_first_of("\r\n", at), text.size());
}

}  // namespace

bool is_secret_variable(std::string name) {
  std::ranges::replace(name, '_', '-');
  const std::string lower = to_lower(name);
  return is_secret_key(name) || lower.ends_with("-key") || lower.ends_with("-pass") ||
         lower.ends_with("-pwd");
}

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  for (Offset at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
}

SecretSpans::SecretSpans(std::string_view text) {
  Offset at = 0;
  while (at < text.size()) {
    const Offset begin = at;
    while (at < text.size() && is_key_character(text[at])) ++at;
    const std::string_view key = text.substr(begin, at - begin);
    if (key.empty()) {
      ++at;
      continue;
    }
    const bool is_secret = is_secret_key(key);
    if (!is_secret && !key.ends_with(".url")) continue;
    const std::optional<Offset> value = value_after(text, begin, at);
    if (!value) continue;
    const Offset end = end_of_value(text, *value);
    // A URL may have a name and a password before its host.
    if (!is_secret && !text.substr(*value, end - *value).contains('@')) continue;
    spans_.emplace_back(*value, end);
    at = end;
  }
}

Offset SecretSpans::end_of_span(Offset offset) const {
  const auto span =
      std::ranges::upper_bound(spans_, offset, {}, &std::pair<Offset, Offset>::second);
  return span != spans_.end() && span->first <= offset ? span->second : offset;
}

}  // namespace weir::sql
