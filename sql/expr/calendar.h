#pragma once

#include <cstdint>

#include "runtime/data/decimal.h"
#include "runtime/data/temporal.h"
#include "sql/expr/kernel.h"

namespace weir::sql {

inline constexpr std::int64_t kMillisPerDay = kNanosPerDay / kNanosPerMilli;

/// Rounds towards the past. `unit` is positive, and the quotient fits.
inline std::int64_t floor_divide(Int128 value, std::int64_t unit) {
  const auto quotient = fits_int64(value) ? static_cast<std::int64_t>(value) / unit
                                          : static_cast<std::int64_t>(value / unit);
  return Int128{quotient} * unit > value ? quotient - 1 : quotient;
}

inline std::int64_t floor_modulo(Int128 value, std::int64_t unit) {
  return static_cast<std::int64_t>(value - (Int128{floor_divide(value, unit)} * unit));
}

inline std::int64_t days_since_sunday(std::int64_t days) { return floor_modulo(days + 4, 7); }

/// From 1.
inline std::int64_t day_of_year(std::int64_t days) {
  return days - days_from_civil({.year = civil_from_days(days).year}) + 1;
}

[[noreturn]] void fail_out_of_calendar();

/// These return their argument, or throw ValueError if it is outside SQL's years.
inline Int128 checked_timestamp(Int128 nanos) {
  if (!timestamp_in_range(nanos)) fail_out_of_calendar();
  return nanos;
}
inline std::int64_t checked_date(std::int64_t days) {
  if (!date_in_range(days)) fail_out_of_calendar();
  return days;
}

/// The same day of another month, or that month's last. Throws ValueError outside SQL's years.
std::int64_t add_months(std::int64_t days, std::int64_t months);

}  // namespace weir::sql
