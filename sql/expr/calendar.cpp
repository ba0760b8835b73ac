#include "sql/expr/calendar.h"

#include <algorithm>

namespace weir::sql {

void fail_out_of_calendar() { throw ValueError("the result is outside the years 0 to 9999"); }

std::int64_t add_months(std::int64_t days, std::int64_t months) {
  CivilDate date = civil_from_days(days);
  const Int128 total = Int128{months} + (date.year * 12) + (date.month - 1);
  if (total < 0 || total >= 10'000 * 12) fail_out_of_calendar();
  date.year = static_cast<int>(total) / 12;
  date.month = (static_cast<int>(total) % 12) + 1;
  date.day = std::min(date.day, days_in_month(date.year, date.month));
  return days_from_civil(date);
}

}  // namespace weir::sql
