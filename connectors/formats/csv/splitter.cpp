#include "connectors/formats/csv/splitter.h"

#include <algorithm>

#include "base/text.h"
#include "connectors/formats/common/signatures.h"

namespace weir::csv {
namespace {

constexpr std::size_t kNone = std::string_view::npos;

/// False for a character that is turned off.
bool starts_with(std::string_view text, std::string_view character) {
  return !text.empty() && !character.empty() && text[0] == character[0] &&
         (character.size() == 1 || text.starts_with(character));
}

inline bool skip(std::string_view& text, std::string_view character) {
  if (!starts_with(text, character)) return false;
  text.remove_prefix(character.size());
  return true;
}

bool is_line_break(char byte) { return byte == '\n' || byte == '\r'; }

void skip_blanks(std::string_view& text, const Settings& settings) {
  while (!text.empty() && static_cast<unsigned char>(text[0]) <= ' ' && !is_line_break(text[0]) &&
         text[0] != settings.delimiter[0]) {
    text.remove_prefix(1);
  }
}

/// Stops at a line break too.
void skip_until(std::string_view& text, char first, char second) {
  const auto stops = [=](char byte) {
    return byte == first || byte == second || is_line_break(byte);
  };
  text.remove_prefix(static_cast<std::size_t>(std::ranges::find_if(text, stops) - text.begin()));
}

void skip_comments(std::string_view& text, const Settings& settings) {
  for (skip_blanks(text, settings); !text.empty() && (text[0] == '#' || is_line_break(text[0]));
       skip_blanks(text, settings)) {
    text.remove_prefix(std::min(text.find_first_of("\r\n"), text.size() - 1) + 1);
  }
}

/// Searches a stretch at a time, since a file may have none of either kind.
std::size_t find_line_break(std::string_view text) {
  constexpr std::size_t kStretch = 512;
  for (std::size_t begin = 0; begin < text.size(); begin += kStretch) {
    const std::string_view stretch = text.substr(begin, kStretch);
    const std::size_t feed = stretch.find('\n');
    const std::size_t found = std::min(feed, stretch.substr(0, feed).find('\r'));
    if (found != kNone) return begin + found;
  }
  return kNone;
}

/// Whether `rest`, or more text after it, may follow a cell's closing quote.
bool may_end_cell(std::string_view rest, const Settings& settings) {
  skip_blanks(rest, settings);
  return settings.delimiter.starts_with(rest) || settings.quote.starts_with(rest) ||
         rest.starts_with(settings.delimiter) || is_line_break(rest[0]);
}

/// Where the first line break outside quotes begins. A row with a misplaced quote has one line.
std::size_t find_unquoted_break(std::string_view text, const Settings& settings) {
  const std::size_t line_end = find_line_break(text);
  const auto has = [line = text.substr(0, line_end)](const std::string& character) {
    return !character.empty() && line.contains(character[0]);
  };
  if (line_end == kNone || (!has(settings.quote) && !has(settings.escape))) return line_end;

  std::string_view rest = without_byte_order_mark(text);
  if (settings.allow_comments) {
    skip_blanks(rest, settings);
    if (rest.starts_with('#')) return line_end;
  }
  while (!rest.empty()) {
    if (settings.trim_spaces) skip_blanks(rest, settings);
    bool is_quoted = skip(rest, settings.quote);
    while (!rest.empty() && (is_quoted || !skip(rest, settings.delimiter))) {
      if (!is_quoted && is_line_break(rest[0])) return text.size() - rest.size();
      if (is_quoted && skip(rest, settings.quote)) {
        is_quoted = skip(rest, settings.quote);
        // Then this one opens a cell of a later row, and the first was a stray.
        if (!is_quoted && !may_end_cell(rest, settings)) return line_end;
        continue;
      }
      skip(rest, settings.escape);
      if (!rest.empty()) rest.remove_prefix(1);
      skip_until(rest, is_quoted ? settings.quote[0] : settings.delimiter[0], settings.escape[0]);
    }
  }
  return kNone;
}

}  // namespace

Splitter::Splitter(const Settings& settings, std::size_t most_cells)
    : settings_(settings), most_cells_(most_cells) {
  is_special_['\n'] = is_special_['\r'] = true;
  is_special_[static_cast<unsigned char>(settings.delimiter[0])] = true;
  if (!settings.escape.empty()) is_special_[static_cast<unsigned char>(settings.escape[0])] = true;
}

bool Splitter::split(std::string_view message) {
  cells_.clear();
  count_ = 0;
  if (message.size() > kMaxBytes) {
    fault_ = "the message has " + count_of(message.size(), "byte") + ", and CSV may have at most " +
             std::to_string(kMaxBytes >> 20) + " MiB";
    return false;
  }
  // Its cells might well pass for text, with a zero after each letter.
  if (has_utf16_mark(message)) {
    fault_ = "invalid CSV: the message is UTF-16 text, and not UTF-8";
    return false;
  }
  unescaped_.clear();
  // Cells point into it, so it must not move.
  unescaped_.spare(message.size() + 1);
  message = without_byte_order_mark(message);
  if (settings_.allow_comments) {
    skip_comments(message, settings_);
    if (message.empty()) return true;
  }
  do {
    if (settings_.trim_spaces) skip_blanks(message, settings_);
    if (!(skip(message, settings_.quote) ? take_quoted(message) : take_plain(message)))
      return false;
  } while (skip(message, settings_.delimiter));

  if (message.empty()) return true;
  if (!is_line_break(message[0])) {
    --count_;
    return fail("has " + quote(message, 20) + " after its closing quote");
  }
  if (settings_.allow_comments) skip_comments(message, settings_);
  if (trim(message).empty()) return true;
  fault_ =
      "invalid CSV: the row ends at a line break, but " + quote(trim(message), 20) + " follows";
  return false;
}

bool Splitter::take_plain(std::string_view& rest) {
  const std::size_t start = unescaped_.size();
  std::size_t length = 0;
  while (true) {
    while (length < rest.size() && !is_special_[static_cast<unsigned char>(rest[length])]) ++length;
    std::string_view next = rest.substr(length);
    if (next.empty() || starts_with(next, settings_.delimiter) || is_line_break(next[0])) break;
    if (!skip(next, settings_.escape)) {
      ++length;
      continue;
    }
    unescaped_.append(rest.substr(0, length));
    if (!take_escape(next)) return false;
    rest = next;
    length = 0;
  }
  const std::string_view cell = joined(start, rest.substr(0, length));
  add_cell(settings_.trim_spaces ? trim(cell) : cell);
  rest.remove_prefix(length);
  return true;
}

bool Splitter::take_quoted(std::string_view& rest) {
  const std::size_t start = unescaped_.size();
  std::size_t closing = rest.find(settings_.quote);
  while (closing != kNone) {
    const std::string_view text = rest.substr(0, closing);
    const std::size_t escape = settings_.escape.empty() ? kNone : text.find(settings_.escape);
    if (escape != kNone) {
      unescaped_.append(text.substr(0, escape));
      const std::size_t left_at_closing = rest.size() - closing;
      rest.remove_prefix(escape + settings_.escape.size());
      take_escape(rest);
      closing = rest.size() >= left_at_closing ? rest.size() - left_at_closing
                                               : rest.find(settings_.quote);
      continue;
    }
    rest.remove_prefix(closing + settings_.quote.size());
    if (!skip(rest, settings_.quote)) {
      add_cell(joined(start, text));
      skip_blanks(rest, settings_);
      return true;
    }
    unescaped_.append(text);
    unescaped_.append(settings_.quote);
    closing = rest.find(settings_.quote);
  }
  return fail("has no closing quote");
}

bool Splitter::take_escape(std::string_view& rest) {
  if (rest.empty()) return fail("ends in an escape character");
  constexpr std::string_view kLetters = "nrt0";
  constexpr std::string_view kMeanings("\n\r\t\0", 4);
  const std::size_t letter = kLetters.find(rest[0]);
  unescaped_.push_back(letter == kNone ? rest[0] : kMeanings[letter]);
  rest.remove_prefix(1);
  return true;
}

std::string_view Splitter::joined(std::size_t start, std::string_view tail) {
  if (unescaped_.size() == start) return tail;
  unescaped_.append(tail);
  return unescaped_.view().substr(start);
}

bool Splitter::fail(std::string_view cause) {
  fault_ = "invalid CSV: cell " + std::to_string(count_ + 1) + " " + std::string(cause);
  return false;
}

std::size_t find_row_end(std::string_view text, bool is_all, const Settings& settings) {
  std::size_t end = find_unquoted_break(text, settings);
  // A quote that is never closed spoils one line, and not all that follow.
  if (end == kNone && is_all) end = find_line_break(text);
  if (end == kNone || text[end] == '\n') return end;
  if (end + 1 == text.size()) return is_all ? end : kNone;
  return text[end + 1] == '\n' ? end + 1 : end;
}

}  // namespace weir::csv
