#pragma once

#include "sql/expr/time_zone.h"

namespace weir::sql {

/// The settings that decide what an expression means.
struct Session {
  /// In which a TIMESTAMP_LTZ has a date and a time of day.
  TimeZone zone;
};

}  // namespace weir::sql
