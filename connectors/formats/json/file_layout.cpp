#include "connectors/formats/json/file_layout.h"

#include "base/text.h"
#include "connectors/formats/json/syntax.h"

namespace weir::json {
namespace {

constexpr std::size_t kNone = std::string_view::npos;

/// The line that starts at `begin`, without its line feed.
std::string_view line_at(std::string_view text, std::size_t begin) {
  return text.substr(begin, text.find('\n', begin) - begin);
}

std::size_t indentation_of(std::string_view line) { return line.size() - skip_space(line).size(); }

/// The grammar cannot tell where a broken value ends, so this goes by layout. Were its inner lines
/// left as messages, an object among them would pass for a row.
std::size_t find_end_of_broken(std::string_view text, bool is_all) {
  const std::string_view first = without_byte_order_mark(line_at(text, 0));
  const bool is_array = skip_space(first).starts_with('[');
  const std::string_view opening = trim(first);
  const bool is_left_open =
      opening.ends_with('{') || opening.ends_with('[') || opening.ends_with(',');
  bool follows_element = false;
  std::size_t end = text.find('\n');
  while (end != kNone && end + 1 < text.size()) {
    const std::string_view line = line_at(text, end + 1);
    const std::string_view content = trim(line);
    // After a line that was cut off, an object on one line is a row however it is indented.
    if (!is_left_open && content.starts_with('{') && content.ends_with('}')) return end;
    // The elements of an array are often not indented.
    const bool is_element = is_array && content.ends_with(',');
    const bool is_part = content.empty() || indentation_of(line) > indentation_of(first) ||
                         std::string_view("}]\"").contains(content.front()) || is_element ||
                         follows_element;
    if (!is_part) return end;
    follows_element = is_element;
    end = text.find('\n', end + 1);
  }
  return is_all ? end : kNone;
}

std::size_t find_message_end(std::string_view text, bool is_all) {
  const std::size_t line_end = text.find('\n');
  if (line_end == kNone) return kNone;
  std::string_view line = skip_preamble(text.substr(0, line_end));
  if (line.ends_with('\r')) line.remove_suffix(1);
  if (!line.starts_with('{') && !line.starts_with('[')) return line_end;
  // The usual case needs no parsing, since no value has these two tokens side by side.
  if (line.ends_with('}') && text.substr(line_end + 1).starts_with('{')) return line_end;

  // No token is then cut in two, other than a string.
  if (!is_all) text = text.substr(0, text.rfind('\n') + 1);
  const Extent value = measure_value(text);
  if (value.kind == Extent::Kind::kCutShort && !is_all) return kNone;
  if (value.kind == Extent::Kind::kWhole &&
      (value.end <= line_end || skip_space(line_at(text, value.end)).empty())) {
    return text.find('\n', value.end);
  }
  return find_end_of_broken(text, is_all);
}

}  // namespace

TextLayout file_layout() {
  return {.find_end = find_message_end, .blanks = " \t\r", .is_utf8 = true, .may_span_lines = true};
}

}  // namespace weir::json
