#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <stop_token>
#include <thread>
#include <utility>

#include "base/time.h"

namespace weir {

/// Runs tasks one at a time, in order of due time and then of posting, and tells the time. State
/// machines get their clock from here so that tests can drive them. Safe from any thread.
class Executor {
 public:
  /// Must not throw.
  using Task = std::function<void()>;

  virtual ~Executor() = default;

  virtual TimePoint now() const = 0;
  virtual void post_at(TimePoint due, Task task) = 0;

  void post(Task task) { post_at(now(), std::move(task)); }
  void post_after(Duration delay, Task task) { post_at(now() + delay, std::move(task)); }
};

/// A member that lets its owner post tasks that do nothing once the owner is gone. The owner must
/// be destroyed on the executor that runs them, or after that has shut down.
class Lifetime {
 public:
  template <typename Function>
  auto guard(Function function) const {
    return [alive = std::weak_ptr(token_), function = std::move(function)](const auto&... values) {
      if (!alive.expired()) function(values...);
    };
  }

 private:
  std::shared_ptr<bool> token_ = std::make_shared<bool>();
};

/// An Executor with a thread of its own.
class EventLoop final : public Executor {
 public:
  EventLoop();

  TimePoint now() const override { return Clock::now(); }
  void post_at(TimePoint due, Task task) override;

  /// Waits for the running task and runs no other. Destruction does the same.
  void shut_down();

 private:
  void run(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::multimap<TimePoint, Task> tasks_;
  std::jthread thread_;
};

}  // namespace weir
