#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <mutex>

#include "base/time.h"

namespace weir {

/// The share of the last few seconds for which something went on. One thread starts and stops it
/// without a lock; any may read it, and sees a spell that is still going on.
class TimeShare {
 public:
  explicit TimeShare(TimePoint now) : samples_{{now, {}}} {}

  bool is_on() const { return (state_.load(std::memory_order_relaxed) & 1) != 0; }
  /// Starts it if it is stopped, and the reverse.
  void toggle(TimePoint now);

  /// From 0 to 1. Earlier calls are its only history, so a rare reader gets a longer average.
  double read(TimePoint now);

 private:
  struct Sample {
    TimePoint time;
    Clock::duration total;
  };

  /// Twice the total time. While on: twice the total less the time of the start, plus one.
  std::atomic<std::int64_t> state_ = 0;
  std::mutex mutex_;
  std::deque<Sample> samples_;
};

}  // namespace weir
