#include "base/executor.h"

#include "base/log_context.h"

namespace weir {

EventLoop::EventLoop()
    : thread_([this, creator = log::current_context()](const std::stop_token& stop) {
        const log::Scope scope(creator);
        run(stop);
      }) {}

void EventLoop::post_at(TimePoint due, Task task) {
  const std::scoped_lock lock(mutex_);
  if (const auto added = tasks_.emplace(due, std::move(task)); added == tasks_.begin()) {
    changed_.notify_one();
  }
}

void EventLoop::shut_down() {
  thread_.request_stop();
  if (thread_.joinable()) thread_.join();
}

void EventLoop::run(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [this] { return !tasks_.empty(); }) && !stop.stop_requested()) {
    const TimePoint due = tasks_.begin()->first;
    if (due > Clock::now()) {
      changed_.wait_until(lock, stop, due, [&] { return tasks_.begin()->first < due; });
      continue;
    }
    auto entry = tasks_.extract(tasks_.begin());
    lock.unlock();
    entry.mapped()();
    entry = {};
    lock.lock();
  }
}

}  // namespace weir
