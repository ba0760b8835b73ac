#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/data/types.h"

namespace weir::sql {

/// Converts between instants and clock readings, both in nanoseconds. It remembers the last period
/// that it looked up, so each thread needs a copy of its own.
class TimeZone {
 public:
  /// UTC.
  TimeZone() = default;

  /// "Europe/Paris", "UTC", "GMT+08:00" or "-05:00".
  static std::optional<TimeZone> find(std::string_view name);
  /// The one that TZ names, else the machine's, else UTC.
  static TimeZone system();

  const std::string& name() const { return name_; }

  std::int64_t offset_seconds_at(Int128 instant);
  Int128 to_local(Int128 instant);
  /// A reading that occurs twice is the earlier instant; one that is skipped moves on by the gap.
  Int128 to_instant(Int128 local);
  /// The same, but the later of two, as Java's older date classes choose.
  Int128 to_later_instant(Int128 local);

 private:
  std::string name_ = "UTC";
  /// Null for a fixed offset.
  const std::chrono::time_zone* rules_ = nullptr;
  /// With rules, the offset holds for the epoch seconds from begin_ up to end_.
  std::int64_t offset_ = 0;
  std::int64_t begin_ = 0;
  std::int64_t end_ = 0;
};

}  // namespace weir::sql
