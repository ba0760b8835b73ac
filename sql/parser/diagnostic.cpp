#include "sql/parser/diagnostic.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "base/text.h"
#include "sql/parser/secrets.h"

namespace weir::sql {
namespace {

/// How many characters of a long line are shown on each side of the caret.
constexpr std::size_t kContext = 60;

/// What a terminal shows for one character of the line, or for one secret.
struct Cell {
  std::string text;
  std::size_t width = 0;
};

char32_t code_point(std::string_view character) {
  if (character.size() == 1) return static_cast<unsigned char>(character[0]);
  char32_t code = static_cast<unsigned char>(character[0]) & (0x7FU >> character.size());
  for (const char byte : character.substr(1)) {
    code = (code << 6U) | (static_cast<unsigned char>(byte) & 0x3FU);
  }
  return code;
}

/// Terminal columns: none for combining marks, two for East Asian scripts and emoji.
std::size_t width_of(char32_t code) {
  using Range = std::pair<char32_t, char32_t>;
  static constexpr auto kZero =
      std::to_array<Range>({{0x300, 0x36F}, {0x200B, 0x200F}, {0xFE00, 0xFE0F}, {0xFEFF, 0xFEFF}});
  static constexpr auto kDouble = std::to_array<Range>({{0x1100, 0x115F},
                                                        {0x2E80, 0xA4CF},
                                                        {0xAC00, 0xD7A3},
                                                        {0xF900, 0xFAFF},
                                                        {0xFE30, 0xFE6F},
                                                        {0xFF00, 0xFF60},
                                                        {0xFFE0, 0xFFE6},
                                                        {0x1F300, 0x1FAFF},
                                                        {0x20000, 0x3FFFD}});
  const auto holds = [&](const Range& range) {
    return code >= range.first && code <= range.second;
  };
  if (std::ranges::any_of(kZero, holds)) return 0;
  return std::ranges::any_of(kDouble, holds) ? 2 : 1;
}

Cell cell_of(std::string_view character) {
  if (character == "\t") return {.text = "    ", .width = 4};
  std::string shown = printable(character);
  const std::size_t width = shown == character ? width_of(code_point(character)) : shown.size();
  return {.text = std::move(shown), .width = width};
}

std::size_t step_at(std::string_view text, Offset offset) {
  return std::max<std::size_t>(1, utf8_character_length(text.substr(offset)));
}

struct Place {
  std::size_t line = 1;
  std::size_t column = 1;
  Offset line_start = 0;
};

Place locate(std::string_view text, Offset offset) {
  Place place;
  for (Offset at = 0; at < offset; at += step_at(text, at)) {
    ++place.column;
    if (text[at] == '\n' || (text[at] == '\r' && !text.substr(at).starts_with("\r\n"))) {
      place = {.line = place.line + 1, .column = 1, .line_start = at + 1};
    }
  }
  return place;
}

/// The source line and the caret line.
std::string excerpt(std::string_view text, Offset line_start, Offset offset) {
  const SecretSpans secrets(text);
  const Offset line_end = std::min(text.find_first_of("\r\n", offset), text.size());
  std::vector<Cell> before;
  std::vector<Cell> after;
  bool is_cut = false;
  Offset at = line_start;
  while (at < line_end && after.size() <= kContext) {
    const Offset secret_end = secrets.end_of_span(at);
    const Offset next = secret_end > at ? secret_end : at + step_at(text, at);
    (next <= offset ? before : after)
        .push_back(secret_end > at ? Cell{.text = std::string(kMask), .width = kMask.size()}
                                   : cell_of(text.substr(at, next - at)));
    if (before.size() > 2 * kContext) {
      before.erase(before.begin(), before.end() - kContext);
      is_cut = true;
    }
    at = next;
  }

  std::string line = is_cut ? "..." : "";
  std::size_t indent = line.size();
  for (const Cell& cell : before) {
    line += cell.text;
    indent += cell.width;
  }
  for (const Cell& cell : after) line += cell.text;
  return fmt::format("{}{}\n{}^", line, at < line_end ? "..." : "", std::string(indent, ' '));
}

}  // namespace

void fail_unsupported(Offset offset, std::string_view what) {
  throw SqlError(offset, fmt::format("{} is not supported yet", what));
}

std::string render_diagnostic(std::string_view file_name, std::string_view text,
                              const SqlError& error) {
  const Offset offset = std::min(error.offset(), text.size());
  const Place place = locate(text, offset);
  return fmt::format("{}:{}:{}: {}\n{}", printable(file_name), place.line, place.column,
                     error.what(), excerpt(text, place.line_start, offset));
}

}  // namespace weir::sql
