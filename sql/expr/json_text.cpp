#include "sql/expr/json_text.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "connectors/formats/json/escape.h"
#include "connectors/formats/json/syntax.h"
#include "runtime/data/number_text.h"
#include "sql/expr/kernel.h"
#include "sql/expr/utf8.h"

namespace weir::sql {
namespace {

using std::string_view;

std::size_t string_length(string_view text) {
  std::size_t at = 1;
  while (text[at] != '"') at += text[at] == '\\' ? 2 : 1;
  return at + 1;
}

/// Of the value that `text` starts with.
std::size_t value_length(string_view text) {
  if (text[0] == '"') return string_length(text);
  if (is_json_scalar(text)) return std::min(text.find_first_of(",]} \t\r\n"), text.size());
  std::size_t at = 0;
  int depth = 0;
  do {
    const char c = text[at];
    depth += static_cast<int>(c == '{' || c == '[') - static_cast<int>(c == '}' || c == ']');
    at += c == '"' ? string_length(text.substr(at)) : 1;
  } while (depth > 0);
  return at;
}

char32_t take_utf16_unit(string_view& text) {
  std::uint32_t unit = 0;
  std::from_chars(text.data() + 2, text.data() + 6, unit, 16);
  text.remove_prefix(6);
  return unit;
}

/// The character of a \u escape or of a pair of them; '?' for half a pair.
char32_t take_unicode_escape(string_view& text) {
  const char32_t first = take_utf16_unit(text);
  if (first < 0xD800 || first > 0xDFFF) return first;
  string_view rest = text;
  const char32_t second = first < 0xDC00 && rest.starts_with("\\u") ? take_utf16_unit(rest) : 0;
  if (second < 0xDC00 || second > 0xDFFF) return '?';
  text = rest;
  return 0x10000 + ((first - 0xD800) << 10U) + (second - 0xDC00);
}

std::string unescape(string_view text) {
  if (!text.contains('\\')) return std::string(text);
  ByteBuffer out;
  while (!text.empty()) {
    if (text.starts_with("\\u")) {
      append_code_point(out, take_unicode_escape(text));
    } else if (text[0] == '\\') {
      const std::size_t control = string_view("bfnrt").find(text[1]);
      out.push_back(control == string_view::npos ? text[1] : "\b\f\n\r\t"[control]);
      text.remove_prefix(2);
    } else {
      out.push_back(text[0]);
      text.remove_prefix(1);
    }
  }
  return std::string(out.view());
}

/// As Java's BigDecimal.toString.
std::string number_text(string_view number) {
  if (number.find_first_of("eE") == string_view::npos && !number.contains("0.000000")) {
    return std::string(number);
  }
  const NumberParts parts = *split_number(number);
  std::string digits = std::string(parts.whole) + std::string(parts.fraction);
  digits.erase(0, digits.find_first_not_of('0'));
  if (digits.empty()) digits = "0";
  const std::int64_t scale = std::ssize(parts.fraction) - parts.exponent;
  const std::int64_t magnitude = std::ssize(digits) - 1 - scale;
  if (scale < 0 || magnitude < -6) {
    if (digits.size() > 1) digits.insert(1, ".");
    digits += fmt::format("E{:+}", magnitude);
  } else if (scale > 0) {
    if (magnitude < 0) digits.insert(0, static_cast<std::size_t>(-magnitude), '0');
    digits.insert(digits.size() - static_cast<std::size_t>(scale), ".");
  }
  return (parts.negative ? "-" : "") + digits;
}

[[noreturn]] void fail_path() {
  throw ValueError(
      "this JSON path is not supported yet; a path is $ followed by steps such as .name, "
      "['name'], [0] and [*]");
}

}  // namespace

std::vector<string_view> parts_of(string_view value) {
  std::vector<string_view> parts;
  value = value.substr(1, value.size() - 2);
  while (true) {
    value.remove_prefix(std::min(value.find_first_not_of(",: \t\r\n"), value.size()));
    if (value.empty()) return parts;
    parts.push_back(value.substr(0, value_length(value)));
    value.remove_prefix(parts.back().size());
  }
}

std::optional<string_view> parse_json(string_view text) {
  if (json::find_syntax_error(text)) return std::nullopt;
  return trim(json::skip_preamble(text));
}

std::string json_scalar_text(string_view value) {
  if (value[0] == '"') return unescape(value.substr(1, value.size() - 2));
  return value[0] == '-' || is_ascii_digit(value[0]) ? number_text(value) : std::string(value);
}

void write_json(ByteBuffer& out, string_view value) {
  if (value[0] == '"') {
    json::append_string(out, json_scalar_text(value), json::Supplementary::kVerbatim);
    return;
  }
  if (is_json_scalar(value)) {
    out.append(json_scalar_text(value));
    return;
  }
  const std::vector<string_view> parts = parts_of(value);
  out.push_back(value.front());
  string_view separator;
  if (value[0] == '[') {
    for (const string_view element : parts) {
      out.append(std::exchange(separator, ","));
      write_json(out, element);
    }
  } else {
    std::map<std::string, string_view> members;
    for (std::size_t i = 0; i < parts.size(); i += 2)
      members[json_scalar_text(parts[i])] = parts[i + 1];
    for (const auto& [key, member] : members) {
      out.append(std::exchange(separator, ","));
      json::append_string(out, key, json::Supplementary::kVerbatim);
      out.push_back(':');
      write_json(out, member);
    }
  }
  out.push_back(value.back());
}

JsonPath::JsonPath(string_view path) {
  path = trim(path);
  for (const string_view mode : {"lax ", "strict "}) {
    if (!equals_ignore_case(path.substr(0, mode.size()), mode)) continue;
    is_lax_ = mode == "lax ";
    path = trim(path.substr(mode.size()));
  }
  if (!path.starts_with('$')) fail_path();
  for (path.remove_prefix(1); !path.empty();) {
    steps_.push_back(take_step(path));
    has_wildcard_ |= !steps_.back().key && !steps_.back().index;
  }
}

JsonPath::Step JsonPath::take_step(string_view& path) {
  if (path.starts_with(".[")) path.remove_prefix(1);
  if (path.starts_with('.')) {
    const string_view name = path.substr(1, path.substr(1).find_first_of(".["));
    if (name.empty() || name.find_first_of("( ") != string_view::npos) fail_path();
    path.remove_prefix(1 + name.size());
    return name == "*" ? Step{} : Step{.key = std::string(name)};
  }
  const bool is_quoted = path.starts_with("['") || path.starts_with("[\"");
  const std::size_t end = is_quoted ? path.find(path[1], 2) : path.find(']');
  if (!path.starts_with('[') || end == string_view::npos) fail_path();
  const string_view inside = path.substr(1, end - 1);
  path.remove_prefix(end + (is_quoted ? 1 : 0));
  if (!path.starts_with(']')) fail_path();
  path.remove_prefix(1);
  if (is_quoted) return {.key = std::string(inside.substr(1))};
  const std::optional<std::int64_t> index = parse_integer(trim(inside));
  if (!index && inside != "*") fail_path();
  return {.index = index};
}

void JsonPath::follow(const Step& step, string_view value, std::vector<string_view>& found) {
  if (is_json_scalar(value)) return;
  const bool is_object = value[0] == '{';
  const std::vector<string_view> parts = parts_of(value);
  if (step.index) {
    const std::int64_t index = *step.index + (*step.index < 0 ? std::ssize(parts) : 0);
    if (!is_object && index >= 0 && index < std::ssize(parts)) found.push_back(parts[index]);
  } else if (step.key) {
    // Of equal keys, the last counts.
    for (std::size_t end = parts.size(); is_object && end > 0; end -= 2) {
      if (json_scalar_text(parts[end - 2]) != *step.key) continue;
      found.push_back(parts[end - 1]);
      break;
    }
  } else {
    const std::size_t stride = is_object ? 2 : 1;
    for (std::size_t i = stride - 1; i < parts.size(); i += stride) found.push_back(parts[i]);
  }
}

std::optional<string_view> JsonPath::find(string_view value, std::string& storage) const {
  std::vector<string_view> found = {value};
  for (const Step& step : steps_) {
    for (const string_view parent : std::exchange(found, {})) follow(step, parent, found);
  }
  if (has_wildcard_) return storage = fmt::format("[{}]", fmt::join(found, ","));
  return found.empty() || found[0] == "null" ? std::nullopt : std::optional(found[0]);
}

}  // namespace weir::sql
