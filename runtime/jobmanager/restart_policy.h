#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <random>

#include "base/time.h"
#include "runtime/graph/job_config.h"

namespace weir {

/// Flink's restart strategies.
class RestartPolicy {
 public:
  /// `seed` drives the jitter.
  RestartPolicy(const RestartConfig& config, std::uint32_t seed) : config_(config), random_(seed) {}

  /// Counts a failure. Returns how long to wait before restarting, or none to give up.
  std::optional<Duration> delay_after_failure(TimePoint now);

 private:
  Duration exponential_delay();

  RestartConfig config_;
  std::minstd_rand random_;
  /// Failures that count against the limit.
  std::int64_t failures_ = 0;
  /// When the recent ones happened, oldest first.
  std::deque<TimePoint> times_;
};

}  // namespace weir
