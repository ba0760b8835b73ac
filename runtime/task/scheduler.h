#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "base/time.h"

namespace weir {

/// The one thing that a task sleeps on, whatever it is waiting for.
class Signal {
 public:
  virtual ~Signal() = default;

  /// From any thread.
  virtual void raise() = 0;
  /// From the task: returns once raise() has been called since the last wait() returned.
  virtual void wait() = 0;
  /// The same, but it also returns at `deadline`.
  virtual void wait_until(TimePoint deadline) = 0;
};

/// Gives tasks their share of the processors. It must outlive its signals and its tasks.
class Scheduler {
 public:
  virtual ~Scheduler() = default;

  virtual std::unique_ptr<Signal> make_signal() = 0;
  /// Runs `task`, which must not throw, and blocks the calling plain thread until it returns.
  /// Tasks of one `kind` make the same load, so they are spread over the threads.
  virtual void run(const std::function<void()>& task, std::size_t kind = 0) = 0;
  /// From a task: lets the others on its thread have a turn. Never call this, or Signal::wait,
  /// while holding a mutex or handling an exception.
  virtual void yield() = 0;
};

/// Each task is a fiber, pinned for life to the least loaded of `threads` threads.
std::unique_ptr<Scheduler> make_fiber_scheduler(std::size_t threads);

/// Each task runs on the thread that asks for it. Sanitizers cannot follow fibers, and use this.
std::unique_ptr<Scheduler> make_thread_scheduler();

}  // namespace weir
