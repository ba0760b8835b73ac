#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>

#include "base/time.h"
#include "runtime/checkpoint/checkpoint_history.h"
#include "runtime/metrics/metrics.h"
#include "runtime/metrics/names.h"

namespace weir {

/// A job's checkpoint metrics and history, which carry on across its attempts. Only the job's main
/// executor calls it.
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

  const CheckpointHistory& history() const { return history_; }

  void count_begun() { history_.is_in_progress = true; }
  void forget_begun() { history_.is_in_progress = false; }
  void count_completed(const CheckpointRecord& record) {
    completed_.add();
    duration_.observe(std::chrono::duration<double>(record.took).count());
    last_millis_ = epoch_millis_now();
    ++history_.completed;
    remember(*(history_.last_completed = record));
  }
  void count_failed(const CheckpointRecord& record) {
    failed_.add();
    ++history_.failed;
    remember(*(history_.last_failed = record));
  }
  void count_restored(const CheckpointRecord& record) {
    ++history_.restored;
    history_.last_restored = record;
  }
  void note_savepoint(const CheckpointRecord& record) { history_.last_savepoint = record; }

 private:
  void remember(const CheckpointRecord& record) {
    history_.is_in_progress = false;
    history_.recent.push_front(record);
    if (history_.recent.size() > kRemembered) history_.recent.pop_back();
  }

  static constexpr std::size_t kRemembered = 10;
  static constexpr std::array kDurationBounds = {0.005, 0.01, 0.025, 0.05, 0.1,  0.25, 0.5,
                                                 1.0,   2.5,  5.0,   10.0, 60.0, 600.0};

  CheckpointHistory history_;
  Counter& completed_;
  Counter& failed_;
  Histogram& duration_;
  std::atomic<std::int64_t> last_millis_ = 0;
  GaugeHandle last_time_;
};

}  // namespace weir
