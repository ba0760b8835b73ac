#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <utility>
#include <vector>

#include "runtime/task/scheduler.h"

namespace weir {

/// Work that other threads want a task to do between two batches.
class Mailbox {
 public:
  using Mail = std::function<void()>;

  explicit Mailbox(Signal& signal) : signal_(signal) {}

  /// From any thread.
  void post(Mail mail) {
    // Raising under the lock keeps the task, which may end on reading this, from outrunning us.
    const std::scoped_lock lock(mutex_);
    mail_.push_back(std::move(mail));
    has_mail_ = true;
    signal_.raise();
  }

  /// From the task: runs what has been posted, in order. With no mail it only tests a flag.
  void run_all() {
    if (!has_mail_) return;
    std::vector<Mail> taken;
    {
      const std::scoped_lock lock(mutex_);
      taken.swap(mail_);
      has_mail_ = false;
    }
    for (const Mail& mail : taken) mail();
  }

 private:
  Signal& signal_;
  std::mutex mutex_;
  std::vector<Mail> mail_;
  std::atomic<bool> has_mail_ = false;
};

}  // namespace weir
