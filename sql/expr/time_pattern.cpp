#include "sql/expr/time_pattern.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <span>

#include <fmt/format.h>

#include "base/text.h"
#include "sql/expr/calendar.h"

namespace weir::sql {
namespace {

using std::int64_t;
using std::string_view;
using Names = std::span<const string_view>;

constexpr auto kMonths =
    std::to_array<string_view>({"January", "February", "March", "April", "May", "June", "July",
                                "August", "September", "October", "November", "December"});
constexpr auto kWeekdays = std::to_array<string_view>(
    {"Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"});
constexpr auto kHalvesOfDay = std::to_array<string_view>({"AM", "PM"});

constexpr string_view kKnownLetters = "yuYQMLwDdEeaHkhKmsSXxZ";
constexpr int kWidest = 9;

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

/// The text of a quoted stretch, which starts after its opening quote.
std::string take_quoted(string_view& pattern) {
  std::string text;
  while (true) {
    const std::size_t end = pattern.find('\'');
    if (end == string_view::npos) throw ValueError("a quote in the pattern is never closed");
    text += pattern.substr(0, end);
    pattern.remove_prefix(end + 1);
    if (!pattern.starts_with('\'')) return text.empty() ? "'" : text;
    text += '\'';
    pattern.remove_prefix(1);
  }
}

void write_number(ByteBuffer& out, int64_t value, int width) {
  out.commit(fmt::format_to(out.spare(kMaxIntegerText), "{:0{}}", value, width));
}

void write_offset(ByteBuffer& out, char letter, int width, int64_t seconds) {
  if (letter == 'X' && seconds == 0) {
    out.push_back('Z');
    return;
  }
  const int64_t minutes = std::abs(seconds) / 60;
  out.push_back(seconds < 0 ? '-' : '+');
  write_number(out, minutes / 60, 2);
  if (letter != 'Z' && width == 1 && minutes % 60 == 0) return;
  if (letter != 'Z' && width >= 3) out.push_back(':');
  write_number(out, minutes % 60, 2);
}

string_view shortened(string_view name, int width) { return width == 4 ? name : name.substr(0, 3); }

/// The position of the name, in full or in three letters, that `text` starts with.
std::optional<int> take_name(string_view& text, Names names) {
  for (std::size_t i = 0; i < names.size(); ++i) {
    for (const string_view name : {names[i], names[i].substr(0, 3)}) {
      if (!equals_ignore_case(text.substr(0, name.size()), name)) continue;
      text.remove_prefix(name.size());
      return static_cast<int>(i);
    }
  }
  return std::nullopt;
}

std::optional<int> take_digits(string_view& text, std::size_t least, std::size_t most) {
  int value = 0;
  std::size_t count = 0;
  for (; count < std::min(most, text.size()) && is_ascii_digit(text[count]); ++count) {
    value = (value * 10) + (text[count] - '0');
  }
  if (count < least) return std::nullopt;
  text.remove_prefix(count);
  return value;
}

bool take(string_view& text, string_view prefix) {
  const bool found = text.starts_with(prefix);
  if (found) text.remove_prefix(prefix.size());
  return found;
}

std::optional<std::int32_t> take_offset(string_view& text) {
  if (take(text, "Z")) return 0;
  const int sign = text.starts_with('-') ? -60 : 60;
  if (!take(text, "+") && !take(text, "-")) return std::nullopt;
  const std::optional<int> hours = take_digits(text, 2, 2);
  if (!hours) return std::nullopt;
  take(text, ":");
  return sign * ((*hours * 60) + take_digits(text, 2, 2).value_or(0));
}

}  // namespace

struct TimePattern::Fields {
  CivilDate date;
  std::optional<int> day_of_year;
  int hour = 0;
  bool is_afternoon = false;
  int minute = 0;
  int second = 0;
  int64_t nanos = 0;
  std::optional<std::int32_t> offset_seconds;
};

bool TimePattern::Element::is_number() const {
  if (letter == 'M' || letter == 'L') return width <= 2;
  return letter != '\0' && !string_view("EaXxZ").contains(letter);
}

TimePattern::TimePattern(string_view pattern, PatternDialect dialect)
    : is_legacy_(dialect == PatternDialect::kLegacy) {
  while (!pattern.empty()) {
    const char first = pattern[0];
    if (take(pattern, "'")) {
      elements_.push_back({.text = take_quoted(pattern)});
      continue;
    }
    const std::size_t width = std::min(pattern.find_first_not_of(first), pattern.size());
    const bool is_special = is_letter(first) || (!is_legacy_ && (first == '[' || first == ']'));
    if (is_special && (!kKnownLetters.contains(first) || width > kWidest)) {
      throw ValueError(
          fmt::format("{} in a time pattern is not supported yet; put plain text in quotes",
                      quote(pattern.substr(0, width))));
    }
    elements_.push_back(is_special ? Element{.letter = first, .width = static_cast<int>(width)}
                                   : Element{.text = std::string(width, first)});
    pattern.remove_prefix(width);
  }
}

void TimePattern::write(ByteBuffer& out, Int128 local, int64_t offset_seconds) const {
  const auto [days, nanos] = split_timestamp(local);
  const CivilDate date = civil_from_days(days);
  const int64_t second = nanos / kNanosPerSecond;
  const int64_t hour = second / 3600;
  const int64_t weekday = days_since_sunday(days);
  // As in the United States, a week starts on Sunday and belongs to the year of its Saturday.
  const int64_t saturday = days - weekday + 6;
  for (const auto& [letter, width, text] : elements_) {
    const auto number = [&](int64_t value) { write_number(out, value, width); };
    const auto year = [&](int value) { number(width == 2 ? value % 100 : value); };
    switch (letter) {
      case 'u':
        is_legacy_ ? number(((weekday + 6) % 7) + 1) : year(date.year);
        break;
      case 'y':
        year(date.year);
        break;
      case 'Y':
        year(civil_from_days(saturday).year);
        break;
      case 'Q':
        if (width > 2) out.push_back('Q');
        write_number(out, (date.month + 2) / 3, width == 2 ? 2 : 1);
        break;
      case 'M':
      case 'L':
        width <= 2 ? number(date.month) : out.append(shortened(kMonths[date.month - 1], width));
        break;
      case 'w':
        number((day_of_year(saturday) + 6) / 7);
        break;
      case 'D':
        number(day_of_year(days));
        break;
      case 'd':
        number(date.day);
        break;
      case 'E':
        out.append(shortened(kWeekdays[weekday], width));
        break;
      case 'e':
        number(weekday + 1);
        break;
      case 'a':
        out.append(kHalvesOfDay[hour / 12]);
        break;
      case 'H':
        number(hour);
        break;
      case 'k':
        number(((hour + 23) % 24) + 1);
        break;
      case 'h':
        number(((hour + 11) % 12) + 1);
        break;
      case 'K':
        number(hour % 12);
        break;
      case 'm':
        number(second / 60 % 60);
        break;
      case 's':
        number(second % 60);
        break;
      case 'S':
        number(nanos % kNanosPerSecond /
               (is_legacy_ ? kNanosPerMilli : static_cast<int64_t>(power_of_ten(kWidest - width))));
        break;
      case '\0':
        out.append(text);
        break;
      default:
        write_offset(out, letter, width, offset_seconds);
    }
  }
}

bool TimePattern::read_number(std::size_t index, string_view& text, Fields& fields) const {
  const char letter = elements_[index].letter;
  const auto width = static_cast<std::size_t>(elements_[index].width);
  const bool is_year = letter == 'y' || letter == 'Y' || (letter == 'u' && !is_legacy_);
  const bool abuts = index + 1 < elements_.size() && elements_[index + 1].is_number();
  const bool is_exact = abuts || (!is_legacy_ && (width > 1 || letter == 'S'));
  const std::size_t before = text.size();
  const std::optional<int> value =
      take_digits(text, is_exact ? width : 1, is_exact ? width : kWidest);
  if (!value) return false;
  if (is_year) {
    const bool is_short = width == 2 && before - text.size() == 2;
    const int century = is_legacy_ && *value >= 50 ? 1900 : 2000;
    fields.date.year = *value + (is_short ? century : 0);
  }
  if (letter == 'M' || letter == 'L') fields.date.month = *value;
  if (letter == 'd') fields.date.day = *value;
  if (letter == 'D') fields.day_of_year = value;
  if (letter == 'H' || letter == 'K') fields.hour = *value;
  if (letter == 'k') fields.hour = *value == 24 ? 0 : *value;
  if (letter == 'h') fields.hour = *value == 12 ? 0 : *value;
  if (letter == 'm') fields.minute = *value;
  if (letter == 's') fields.second = *value;
  if (letter == 'S') {
    fields.nanos =
        *value * (is_legacy_
                      ? kNanosPerMilli
                      : static_cast<int64_t>(power_of_ten(kWidest - static_cast<int>(width))));
  }
  return true;
}

bool TimePattern::read_element(std::size_t index, string_view& text, Fields& fields) const {
  const Element& element = elements_[index];
  if (element.letter == '\0') return take(text, element.text);
  if (element.is_number()) return read_number(index, text, fields);
  if (element.letter == 'E') return take_name(text, kWeekdays).has_value();
  if (element.letter == 'a') {
    const std::optional<int> half = take_name(text, kHalvesOfDay);
    fields.is_afternoon = half == 1;
    return half.has_value();
  }
  if (element.letter == 'M' || element.letter == 'L') {
    fields.date.month = take_name(text, kMonths).value_or(-1) + 1;
    return fields.date.month > 0;
  }
  fields.offset_seconds = take_offset(text);
  return fields.offset_seconds.has_value();
}

std::optional<ParsedTimestamp> TimePattern::read(string_view text) const {
  Fields fields;
  for (std::size_t i = 0; i < elements_.size(); ++i) {
    if (!read_element(i, text, fields)) return std::nullopt;
  }
  CivilDate& date = fields.date;
  if (fields.is_afternoon && fields.hour < 12) fields.hour += 12;
  if (is_legacy_) {
    date.year += (date.month + 11) / 12 - 1;
    date.month = ((date.month + 11) % 12) + 1;
  } else if (!text.empty() || date.month < 1 || date.month > 12 || date.day < 1 || date.day > 31 ||
             fields.hour > 23 || fields.minute > 59 || fields.second > 59) {
    return std::nullopt;
  }
  if (date.year > 9999) return std::nullopt;
  if (!is_legacy_) date.day = std::min(date.day, days_in_month(date.year, date.month));
  const int64_t days = days_from_civil({.year = date.year, .month = date.month}) +
                       fields.day_of_year.value_or(date.day) - 1;
  const Int128 seconds =
      (Int128{fields.hour} * 3600) + (Int128{fields.minute} * 60) + fields.second;
  const Int128 local = make_timestamp(days, fields.nanos) + (seconds * kNanosPerSecond);
  if (!timestamp_in_range(local)) return std::nullopt;
  return ParsedTimestamp{.local = local, .offset_seconds = fields.offset_seconds};
}

std::optional<int64_t> read_date(string_view text) {
  text = trim(text);
  text = text.substr(0, text.find(' '));
  const auto dashes = std::ranges::count(text, '-');
  if (dashes >= 2) return parse_date(text, TimeSyntax::kLenient);
  return parse_date(std::string(text) + (dashes == 0 ? "-1-1" : "-1"), TimeSyntax::kLenient);
}

std::optional<int64_t> read_time(string_view text) {
  text = trim(text);
  if (text.contains(':')) return parse_time(text, TimeSyntax::kLenient);
  return parse_time(std::string(text) + ":00", TimeSyntax::kLenient);
}

std::optional<Int128> read_timestamp(string_view text) {
  const std::optional<int> year = take_digits(text, 4, 4);
  const int month = take(text, "-") ? take_digits(text, 1, 2).value_or(0) : 0;
  const int day = take(text, "-") ? take_digits(text, 1, 2).value_or(0) : 0;
  if (!year || month < 1 || month > 12 || day < 1 || day > 31) return std::nullopt;
  const int64_t days = days_from_civil({*year, month, std::min(day, days_in_month(*year, month))});
  if (text.empty()) return make_timestamp(days, 0);
  if (!take(text, " ") || std::ranges::count(text, ':') != 2) return std::nullopt;
  const std::optional<int64_t> nanos = parse_time(text, TimeSyntax::kLenient);
  return nanos ? std::optional(make_timestamp(days, *nanos)) : std::nullopt;
}

}  // namespace weir::sql
