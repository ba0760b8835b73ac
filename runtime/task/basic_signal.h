#pragma once

#include <atomic>
#include <mutex>

#include "runtime/task/scheduler.h"

namespace weir {

/// A Signal over a condition variable that suspends either a thread or a fiber. Raising one that
/// is already raised costs a single atomic exchange.
template <typename ConditionVariable>
class BasicSignal final : public Signal {
 public:
  void raise() override {
    if (raised_.exchange(true)) return;
    // Once we have had the mutex, the waiter cannot be between its check and its sleep. It is let
    // go first, or the waiter would wake only to wait for it.
    std::unique_lock lock(mutex_);
    lock.unlock();
    changed_.notify_one();
  }

  void wait() override {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return raised_.exchange(false); });
  }

  void wait_until(TimePoint deadline) override {
    std::unique_lock lock(mutex_);
    changed_.wait_until(lock, deadline, [this] { return raised_.exchange(false); });
  }

 private:
  std::atomic<bool> raised_ = false;
  std::mutex mutex_;
  ConditionVariable changed_;
};

}  // namespace weir
