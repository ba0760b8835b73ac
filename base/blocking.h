#pragma once

#include <cstddef>
#include <functional>
#include <stop_token>

#include "base/error.h"
#include "base/time.h"

/// Helpers for plain threads. None of this may be called on a fiber.
namespace weir {

/// Ends work that nobody waits for any more.
class Cancelled : public TransientError {
 public:
  Cancelled() : TransientError("cancelled") {}
};

/// How long blocking work may take, and the signal that ends it sooner.
class Deadline {
 public:
  Deadline(Duration limit, std::stop_token cancelled);

  Duration limit() const { return limit_; }
  bool expired() const { return Clock::now() >= end_; }

  /// How long the next call that cannot be interrupted may block: the time left, but no more than
  /// `longest` and no less than a millisecond. Throws Cancelled.
  Duration slice(Duration longest) const;

  /// Sleeps for slice(`pause`). Throws Cancelled.
  void back_off(Duration pause) const;

 private:
  Duration limit_;
  TimePoint end_;
  std::stop_token cancelled_;
};

/// Calls `work` with 0 to `count` - 1, each on a thread of its own, and waits for all. Of the
/// errors that they throw, rethrows the one that says most: a restart helps it least.
void run_in_parallel(std::size_t count, const std::function<void(std::size_t)>& work);

}  // namespace weir
