#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>

#include "base/time.h"
#include "runtime/metrics/metrics.h"
#include "runtime/metrics/names.h"

namespace weir {

/// A job's checkpoint metrics, which carry on across its attempts.
class CheckpointMetrics {
 public:
  explicit CheckpointMetrics(const MetricGroup& job)
      : completed_(job.counter(metric::kCheckpointsCompleted)),
        failed_(job.counter(metric::kCheckpointsFailed)),
        duration_(job.histogram(metric::kCheckpointDuration, kDurationBounds)),
        last_time_(job.gauge(metric::kLastCheckpointTime, [this]() -> std::optional<double> {
          const std::int64_t millis = last_millis_;
          if (millis == 0) return std::nullopt;
          return static_cast<double>(millis) / 1000;
        })) {}

  void count_completed(Clock::duration took) {
    completed_.add();
    duration_.observe(std::chrono::duration<double>(took).count());
    last_millis_ = epoch_millis_now();
  }
  void count_failed() { failed_.add(); }

 private:
  static constexpr std::array kDurationBounds = {0.005, 0.01, 0.025, 0.05, 0.1,  0.25, 0.5,
                                                 1.0,   2.5,  5.0,   10.0, 60.0, 600.0};

  Counter& completed_;
  Counter& failed_;
  Histogram& duration_;
  std::atomic<std::int64_t> last_millis_ = 0;
  GaugeHandle last_time_;
};

}  // namespace weir
