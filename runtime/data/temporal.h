#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "runtime/data/types.h"

// DATE, TIME and TIMESTAMP values, held as TypeId describes, and their text. The calendar is the
// proleptic Gregorian one. Parsers take the whole text and skip no white space.

namespace weir {

inline constexpr std::int64_t kNanosPerMilli = 1'000'000;
inline constexpr std::int64_t kNanosPerSecond = 1'000'000'000;
inline constexpr std::int64_t kNanosPerDay = 86'400 * kNanosPerSecond;
inline constexpr int kMaxFractionDigits = 9;

/// 0000-01-01 and 9999-12-31, the ends of SQL's range.
inline constexpr std::int64_t kMinDate = -719'528;
inline constexpr std::int64_t kMaxDate = 2'932'896;

constexpr bool date_in_range(std::int64_t days) { return days >= kMinDate && days <= kMaxDate; }
constexpr bool timestamp_in_range(Int128 nanos) {
  return nanos >= Int128{kMinDate} * kNanosPerDay && nanos < Int128{kMaxDate + 1} * kNanosPerDay;
}

struct CivilDate {
  int year = 1970;
  int month = 1;  ///< From 1.
  int day = 1;    ///< From 1.

  bool operator==(const CivilDate&) const = default;
};

/// These three are right for the years -32767 to 32767.
int days_in_month(int year, int month);
std::int64_t days_from_civil(CivilDate date);
CivilDate civil_from_days(std::int64_t days);

struct DateAndTime {
  std::int64_t days = 0;
  /// Never negative, also before 1970.
  std::int64_t nanos_of_day = 0;
};

DateAndTime split_timestamp(Int128 nanos);
constexpr Int128 make_timestamp(std::int64_t days, std::int64_t nanos_of_day) {
  return Int128{days} * kNanosPerDay + nanos_of_day;
}

/// Drops the fraction digits after the first `precision`, which moves a value towards the past.
Int128 truncate_fraction(Int128 nanos, int precision);

enum class TimeSyntax : std::uint8_t {
  kStrict,
  /// For CAST: a month, day, hour, minute or second may have one digit, and a timestamp may be a
  /// date alone.
  kLenient,
};

/// "2020-12-30".
std::optional<std::int64_t> parse_date(std::string_view text,
                                       TimeSyntax syntax = TimeSyntax::kStrict);

/// "12:13", "12:13:14", or that with one to nine fraction digits.
std::optional<std::int64_t> parse_time(std::string_view text,
                                       TimeSyntax syntax = TimeSyntax::kStrict);

struct ParsedTimestamp {
  /// The clock reading as written, whatever the offset.
  Int128 local = 0;
  /// East of UTC; zero for "Z", and nothing if the text names no zone.
  std::optional<std::int32_t> offset_seconds;

  /// Text without a zone counts as UTC. An offset can carry this just out of SQL's range.
  Int128 utc() const { return local - Int128{offset_seconds.value_or(0)} * kNanosPerSecond; }
};

/// A date, then `T`, `t` or a space, a time, and optionally `Z`, `z`, "+02:00", "+0200" or "+02".
/// A leap second (23:59:60 UTC) reads as the second before it, as in Java's Instant.
std::optional<ParsedTimestamp> parse_timestamp(std::string_view text,
                                               TimeSyntax syntax = TimeSyntax::kStrict);

/// The room that the writers need at `out`. They return the end of what they wrote. Dates and
/// timestamps must be in SQL's range, and times within one day.
inline constexpr std::size_t kMaxTemporalText = 32;

/// In place of a number of fraction digits: as many as the value needs, so ".12" or none.
inline constexpr int kShortestFraction = -1;

char* write_date(char* out, std::int64_t days);
/// Digits after the first `fraction_digits` are cut, not rounded.
char* write_time(char* out, std::int64_t nanos_of_day, int fraction_digits);
char* write_timestamp(char* out, Int128 nanos, int fraction_digits, char separator = ' ');

}  // namespace weir
