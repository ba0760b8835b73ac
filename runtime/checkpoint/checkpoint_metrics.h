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
        gauges_{job.gauge(metric::kLastCheckpointTime, reader_of(last_millis_, 1000)),
                job.gauge(metric::kLastCheckpointDuration, reader_of(last_took_millis_, 1000)),
                job.gauge(metric::kLastCheckpointSize, reader_of(last_size_, 1))} {}

  const CheckpointHistory& history() const { return history_; }

  void count_begun() { history_.is_in_progress = true; }
  void forget_begun() { history_.is_in_progress = false; }
  void count_completed(const CheckpointRecord& record) {
    completed_.add();
    duration_.observe(std::chrono::duration<double>(record.took).count());
    last_millis_ = epoch_millis_now();
    last_took_millis_ = record.took.count();
    last_size_ = static_cast<std::int64_t>(record.size);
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
  static GaugeReader reader_of(const std::atomic<std::int64_t>& figure, double per_unit) {
    return [&figure, per_unit]() -> std::optional<double> {
      const std::int64_t value = figure;
      if (value == kUnknown) return std::nullopt;
      return static_cast<double>(value) / per_unit;
    };
  }

  void remember(const CheckpointRecord& record) {
    history_.is_in_progress = false;
    history_.recent.push_front(record);
    if (history_.recent.size() > kRemembered) history_.recent.pop_back();
  }

  static constexpr std::int64_t kUnknown = -1;
  static constexpr std::size_t kRemembered = 10;
  static constexpr std::array kDurationBounds = {0.005, 0.01, 0.025, 0.05, 0.1,  0.25, 0.5,
                                                 1.0,   2.5,  5.0,   10.0, 60.0, 600.0};

  CheckpointHistory history_;
  Counter& completed_;
  Counter& failed_;
  Histogram& duration_;
  std::atomic<std::int64_t> last_millis_ = kUnknown;
  std::atomic<std::int64_t> last_took_millis_ = kUnknown;
  std::atomic<std::int64_t> last_size_ = kUnknown;
  std::array<GaugeHandle, 3> gauges_;
};

}  // namespace weir
