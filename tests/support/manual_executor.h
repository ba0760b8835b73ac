#pragma once

#include <algorithm>
#include <map>
#include <utility>

#include "base/executor.h"

namespace weir::test {

/// An Executor whose tasks run, and whose time passes, only when the test says so.
class ManualExecutor final : public Executor {
 public:
  TimePoint now() const override { return now_; }
  void post_at(TimePoint due, Task task) override { tasks_.emplace(due, std::move(task)); }

  /// Runs the first task that is due by `limit`, moving the clock to its time. False if none is.
  bool run_one(TimePoint limit) {
    if (tasks_.empty() || tasks_.begin()->first > limit) return false;
    auto node = tasks_.extract(tasks_.begin());
    now_ = std::max(now_, node.key());
    node.mapped()();
    return true;
  }

  void set_time(TimePoint time) { now_ = time; }

 private:
  TimePoint now_;
  std::multimap<TimePoint, Task> tasks_;
};

}  // namespace weir::test
