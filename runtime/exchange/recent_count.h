#pragma once

#include <chrono>
#include <cmath>
#include <cstddef>

#include "base/time.h"

namespace weir {

/// About how many things happened in the last `span` of time: a sum that decays exponentially.
///
/// It sizes batches and queues. If no more records are let in than lately got through, they get
/// through in about `span`, whatever each one costs. And while that takes much less, the allowance
/// doubles with every round.
class RecentCount {
 public:
  explicit RecentCount(Duration span) : span_(span) {}

  /// They count as of the last look, which errs on the small side.
  void add(std::size_t count) { count_ += static_cast<double>(count); }

  std::size_t at(TimePoint now) {
    count_ *= std::exp(std::chrono::duration<double>(last_look_ - now) / span_);
    last_look_ = now;
    return static_cast<std::size_t>(std::llround(count_));
  }

 private:
  Duration span_;
  TimePoint last_look_;
  double count_ = 0;
};

}  // namespace weir
