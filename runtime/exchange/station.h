#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <utility>

#include "runtime/exchange/element.h"

namespace weir {

/// Where other threads reach one task. It exists before the task runs and after it has gone, so
/// tasks may start and close in any order. Safe from any thread.
class Station {
 public:
  /// On return the previous function is not running, and is never called again.
  void set_wake(std::function<void()> wake) {
    const std::scoped_lock lock(wake_mutex_);
    wake_ = std::move(wake);
  }

  void wake() {
    const std::scoped_lock lock(wake_mutex_);
    if (wake_) wake_();
  }

  /// All the task's channels share one queue, so that a channel costs next to nothing. Their credit
  /// bounds it.
  void deliver(Element element) {
    std::unique_lock lock(mutex_);
    arrived_.push_back(std::move(element));
    if (!std::exchange(is_awaited_, false)) return;
    lock.unlock();
    wake();
  }

  /// Moves all that has arrived into `empty`. If there was nothing it returns false, and the next
  /// delivery wakes the task.
  bool collect(std::deque<Element>& empty) {
    const std::scoped_lock lock(mutex_);
    empty.swap(arrived_);
    is_awaited_ = empty.empty();
    return !is_awaited_;
  }

 private:
  std::mutex wake_mutex_;
  std::function<void()> wake_;

  std::mutex mutex_;
  std::deque<Element> arrived_;
  bool is_awaited_ = false;
};

}  // namespace weir
