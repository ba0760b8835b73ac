#include <condition_variable>

#include "runtime/task/basic_signal.h"
#include "runtime/task/scheduler.h"

namespace weir {
namespace {

class ThreadScheduler final : public Scheduler {
 public:
  std::unique_ptr<Signal> make_signal() override {
    return std::make_unique<BasicSignal<std::condition_variable>>();
  }
  void run(const std::function<void()>& task, std::size_t /*kind*/) override { task(); }
  void yield() override {}
};

}  // namespace

std::unique_ptr<Scheduler> make_thread_scheduler() { return std::make_unique<ThreadScheduler>(); }

}  // namespace weir
