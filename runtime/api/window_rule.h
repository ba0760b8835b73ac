#pragma once

#include <cstdint>
#include <string>

#include "runtime/api/blueprint.h"
#include "state/keyed/states.h"

namespace weir::api {

/// Timestamps and lengths of time stay within this, so that sums of a few cannot overflow.
inline constexpr std::int64_t kFarthestTime = std::int64_t{1} << 60;

/// Which windows there are. All times are in milliseconds.
struct WindowRule {
  /// Reads a node's options. Throws UsageError.
  static WindowRule of(const NodeSpec& spec);

  /// For signatures, so its wording never changes.
  std::string to_string() const;

  /// The start of the last window that starts at or before `time`. Not for sessions.
  std::int64_t last_start(std::int64_t time) const {
    const std::int64_t past = (time - offset) % slide;
    return time - (past < 0 ? past + slide : past);
  }

  /// When the window that ends at `end` fires. The wall clock must have left the window, as records
  /// still come in its last millisecond; a watermark says that none will.
  std::int64_t due_time(std::int64_t end) const {
    return domain == TimeDomain::kEvent ? end - 1 : end;
  }

  bool has_sessions = false;
  TimeDomain domain = TimeDomain::kEvent;
  /// For sessions, the gap.
  std::int64_t size = 0;
  std::int64_t slide = 0;
  std::int64_t offset = 0;
};

}  // namespace weir::api
