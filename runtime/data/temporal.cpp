#include "runtime/data/temporal.h"

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cstring>

#include "runtime/data/decimal.h"
#include "runtime/data/number_text.h"

namespace weir {
namespace {

constexpr std::int64_t kSecondsPerDay = 86'400;

/// Eight characters as a number, the first in the lowest byte.
constexpr std::uint64_t word_of(const char* text) {
  std::array<char, sizeof(std::uint64_t)> bytes{};
  std::copy_n(text, bytes.size(), bytes.begin());
  const auto word = std::bit_cast<std::uint64_t>(bytes);
  return std::endian::native == std::endian::little ? word : std::byteswap(word);
}

/// Eight characters of a fixed layout such as "00:00:00", where a zero stands for any digit.
class DigitLayout {
 public:
  consteval explicit DigitLayout(const char* layout) : zeros_(word_of(layout)) {
    for (int i = 0; i < 8; ++i)
      headroom_ |= std::uint64_t{layout[i] == '0' ? 0x76U : 0x7FU} << 8 * i;
  }

  bool matches(std::uint64_t word) const {
    constexpr std::uint64_t kHighBits = 0x8080'8080'8080'8080;
    const std::uint64_t digits = word ^ zeros_;
    return (((digits + headroom_) | digits) & kHighBits) == 0;
  }

  /// For a word that matches: one whose byte i is the two-digit number that starts at character i.
  std::uint64_t pairs_of(std::uint64_t word) const {
    const std::uint64_t digits = word ^ zeros_;
    return digits * 10 + (digits >> 8);
  }

 private:
  std::uint64_t zeros_;
  /// What can be added to each byte's largest allowed value before its high bit is set.
  std::uint64_t headroom_ = 0;
};

int byte_of(std::uint64_t word, int index) { return static_cast<int>(word >> 8 * index & 0xFF); }

/// Reads the pieces of a date or time from left to right. A mistake is remembered, and later calls
/// stay harmless, so that callers ask once at the end.
class Reader {
 public:
  Reader(std::string_view text, TimeSyntax syntax) : text_(text), syntax_(syntax) {}

  bool at_end() const { return position_ == text_.size(); }
  bool succeeded() const { return valid_ && at_end(); }
  bool saw_second_60() const { return saw_second_60_; }

  bool take(char c) {
    if (at_end() || text_[position_] != c) return false;
    ++position_;
    return true;
  }
  void require(bool condition) { valid_ = valid_ && condition; }

  std::int64_t date() {
    CivilDate date;
    if (std::uint64_t pairs = 0; take(DigitLayout("0000-00-"), pairs)) {
      date.year = byte_of(pairs, 0) * 100 + byte_of(pairs, 2);
      date.month = byte_of(pairs, 5);
    } else {
      date.year = two_digits() * 100;
      date.year += two_digits();
      require(take('-'));
      date.month = field();
      require(take('-'));
    }
    date.day = field();
    constexpr int kShortestMonth = 28;
    require(date.month >= 1 && date.month <= 12 && date.day >= 1);
    require(valid_ &&
            (date.day <= kShortestMonth || date.day <= days_in_month(date.year, date.month)));
    return valid_ ? days_from_civil(date) : 0;
  }

  std::int64_t time() {
    if (std::uint64_t pairs = 0; take(DigitLayout("00:00:00"), pairs)) {
      const std::int64_t nanos = clock(byte_of(pairs, 0), byte_of(pairs, 3), byte_of(pairs, 6));
      return nanos + fraction();
    }
    const int hour = field();
    require(take(':'));
    const int minute = field();
    if (!take(':')) return clock(hour, minute, 0);
    const std::int64_t nanos = clock(hour, minute, field());
    return nanos + fraction();
  }

  std::int32_t offset() {
    if (take('Z') || take('z')) return 0;
    const bool west = take('-');
    require(west || take('+'));
    const int hours = two_digits();
    const int minutes = take(':') || !at_end() ? two_digits() : 0;
    require(hours <= 23 && minutes <= 59);
    return (hours * 60 + minutes) * (west ? -60 : 60);
  }

 private:
  bool at_digit() const { return !at_end() && is_ascii_digit(text_[position_]); }

  int digit() {
    if (at_digit()) return text_[position_++] - '0';
    valid_ = false;
    return 0;
  }

  int two_digits() {
    const int tens = digit();
    return tens * 10 + digit();
  }

  int field() {
    const int value = digit();
    return syntax_ == TimeSyntax::kStrict || at_digit() ? value * 10 + digit() : value;
  }

  /// The quick way through the usual spelling.
  bool take(DigitLayout layout, std::uint64_t& pairs) {
    if (text_.size() - position_ < sizeof pairs) return false;
    const std::uint64_t word = word_of(text_.data() + position_);
    if (!layout.matches(word)) return false;
    pairs = layout.pairs_of(word);
    position_ += sizeof pairs;
    return true;
  }

  std::int64_t clock(int hour, int minute, int second) {
    require(hour <= 23 && minute <= 59 && second <= 60);
    saw_second_60_ = second == 60;
    return ((hour * 60 + minute) * 60 + std::min(second, 59)) * kNanosPerSecond;
  }

  std::int64_t fraction() {
    if (!take('.')) return 0;
    std::int64_t value = digit();
    int missing = kMaxFractionDigits - 1;
    for (; missing > 0 && at_digit(); --missing) value = value * 10 + digit();
    return value * static_cast<std::int64_t>(power_of_ten(missing));
  }

  std::string_view text_;
  TimeSyntax syntax_;
  std::size_t position_ = 0;
  bool valid_ = true;
  bool saw_second_60_ = false;
};

bool is_last_second_of_day(Int128 nanos) {
  return split_timestamp(nanos).nanos_of_day / kNanosPerSecond == kSecondsPerDay - 1;
}

/// For a value below 100.
char* write_two_digits(char* out, std::uint32_t value) {
  static constexpr auto kPairs = [] {
    std::array<std::array<char, 2>, 100> pairs{};
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      pairs[i] = {static_cast<char>('0' + i / 10), static_cast<char>('0' + i % 10)};
    }
    return pairs;
  }();
  std::memcpy(out, kPairs[value].data(), 2);
  return out + 2;
}

char* write_three_digits(char* out, std::uint32_t value) {
  *out = static_cast<char>('0' + value / 100);
  return write_two_digits(out + 1, value % 100);
}

char* write_fraction(char* out, std::uint32_t nanos, int digits) {
  if (digits == 0 || (digits == kShortestFraction && nanos == 0)) return out;
  *out++ = '.';
  char* end = write_three_digits(out, nanos / 1'000'000);
  const std::uint32_t below_millis = nanos % 1'000'000;
  if (below_millis != 0 || digits > 3) {
    end = write_three_digits(end, below_millis / 1000);
    end = write_three_digits(end, below_millis % 1000);
  }
  if (digits != kShortestFraction) return out + digits;
  while (*(end - 1) == '0') --end;
  return end;
}

}  // namespace

int days_in_month(int year, int month) {
  const auto last = std::chrono::year(year) / month / std::chrono::last;
  return static_cast<int>(static_cast<unsigned>(last.day()));
}

std::int64_t days_from_civil(CivilDate date) {
  const std::chrono::sys_days day = std::chrono::year(date.year) / date.month / date.day;
  return day.time_since_epoch().count();
}

CivilDate civil_from_days(std::int64_t days) {
  const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(days))};
  return {.year = static_cast<int>(date.year()),
          .month = static_cast<int>(static_cast<unsigned>(date.month())),
          .day = static_cast<int>(static_cast<unsigned>(date.day()))};
}

DateAndTime split_timestamp(Int128 nanos) {
  const std::int64_t days = fits_int64(nanos) ? static_cast<std::int64_t>(nanos) / kNanosPerDay
                                              : static_cast<std::int64_t>(nanos / kNanosPerDay);
  const auto rest = static_cast<std::int64_t>(nanos - make_timestamp(days, 0));
  if (rest < 0) return {.days = days - 1, .nanos_of_day = rest + kNanosPerDay};
  return {.days = days, .nanos_of_day = rest};
}

Int128 truncate_fraction(Int128 nanos, int precision) {
  const auto unit = static_cast<std::int64_t>(power_of_ten(kMaxFractionDigits - precision));
  return nanos - split_timestamp(nanos).nanos_of_day % unit;
}

std::optional<std::int64_t> parse_date(std::string_view text, TimeSyntax syntax) {
  Reader reader(text, syntax);
  const std::int64_t days = reader.date();
  if (!reader.succeeded()) return std::nullopt;
  return days;
}

std::optional<std::int64_t> parse_time(std::string_view text, TimeSyntax syntax) {
  Reader reader(text, syntax);
  const std::int64_t nanos = reader.time();
  if (!reader.succeeded() || reader.saw_second_60()) return std::nullopt;
  return nanos;
}

[[gnu::flatten]] std::optional<ParsedTimestamp> parse_timestamp(std::string_view text,
                                                                TimeSyntax syntax) {
  Reader reader(text, syntax);
  const std::int64_t days = reader.date();
  std::int64_t nanos = 0;
  if (syntax == TimeSyntax::kStrict || !reader.at_end()) {
    reader.require(reader.take(' ') || reader.take('T') || reader.take('t'));
    nanos = reader.time();
  }
  const bool has_offset = !reader.at_end();
  const std::int32_t offset = has_offset ? reader.offset() : 0;
  reader.require(!reader.saw_second_60() ||
                 is_last_second_of_day(nanos - offset * kNanosPerSecond));

  // Built in place: copying a value that was just written in pieces stalls the processor.
  std::optional<ParsedTimestamp> parsed;
  if (reader.succeeded()) {
    parsed.emplace().local = make_timestamp(days, nanos);
    if (has_offset) parsed->offset_seconds = offset;
  }
  return parsed;
}

char* write_date(char* out, std::int64_t days) {
  const CivilDate date = civil_from_days(days);
  const auto year = static_cast<std::uint32_t>(date.year);
  out = write_two_digits(out, year / 100 % 100);
  out = write_two_digits(out, year % 100);
  *out++ = '-';
  out = write_two_digits(out, static_cast<std::uint32_t>(date.month));
  *out++ = '-';
  return write_two_digits(out, static_cast<std::uint32_t>(date.day));
}

char* write_time(char* out, std::int64_t nanos_of_day, int fraction_digits) {
  const auto nanos = static_cast<std::uint64_t>(nanos_of_day);
  const auto seconds = static_cast<std::uint32_t>(nanos / kNanosPerSecond);
  out = write_two_digits(out, seconds / 3600 % 24);
  *out++ = ':';
  out = write_two_digits(out, seconds / 60 % 60);
  *out++ = ':';
  out = write_two_digits(out, seconds % 60);
  return write_fraction(out, static_cast<std::uint32_t>(nanos % kNanosPerSecond), fraction_digits);
}

[[gnu::flatten]] char* write_timestamp(char* out, Int128 nanos, int fraction_digits,
                                       char separator) {
  const DateAndTime parts = split_timestamp(nanos);
  out = write_date(out, parts.days);
  *out++ = separator;
  return write_time(out, parts.nanos_of_day, fraction_digits);
}

}  // namespace weir
