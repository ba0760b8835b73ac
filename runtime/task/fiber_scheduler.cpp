// The only file that uses Boost.Fiber. Each thread keeps the default round-robin scheduler, which
// sleeps when idle and shares nothing with the others.

#include <algorithm>
#include <future>
#include <mutex>
#include <set>
#include <thread>
#include <utility>
#include <vector>

#include <boost/fiber/condition_variable.hpp>
#include <boost/fiber/fiber.hpp>
#include <boost/fiber/operations.hpp>
#include <boost/fiber/protected_fixedsize_stack.hpp>

#include "runtime/task/basic_signal.h"
#include "runtime/task/mailbox.h"
#include "runtime/task/scheduler.h"

namespace weir {
namespace {

using FiberSignal = BasicSignal<boost::fibers::condition_variable_any>;

/// Pages that are never touched cost nothing.
constexpr std::size_t kStackBytes = std::size_t{1} << 20;

/// A thread whose main fiber starts and joins the others.
class Worker {
 public:
  Worker() = default;
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() {
    mailbox_.post([this] { running_ = false; });
  }

  void run(const std::function<void()>& task) {
    boost::fibers::fiber fiber;
    std::promise<void> ended;
    const std::future<void> has_ended = ended.get_future();
    call([&] {
      fiber = boost::fibers::fiber(std::allocator_arg,
                                   boost::fibers::protected_fixedsize_stack(kStackBytes), [&] {
                                     task();
                                     ended.set_value();
                                   });
    });
    has_ended.wait();
    call([&] { fiber.join(); });
  }

  /// The kind of each of its tasks. Guarded by the scheduler's mutex.
  std::multiset<std::size_t> kinds;

 private:
  /// Runs `work` on the main fiber, waits for it, and passes on what it throws.
  void call(std::function<void()> work) {
    const auto packaged = std::make_shared<std::packaged_task<void()>>(std::move(work));
    std::future<void> result = packaged->get_future();
    mailbox_.post([packaged] { (*packaged)(); });
    result.get();
  }

  void serve() {
    while (running_) {
      signal_.wait();
      mailbox_.run_all();
    }
  }

  FiberSignal signal_;
  Mailbox mailbox_{signal_};
  bool running_ = true;
  std::jthread thread_{[this] { serve(); }};
};

class FiberScheduler final : public Scheduler {
 public:
  explicit FiberScheduler(std::size_t threads) : workers_(std::max<std::size_t>(threads, 1)) {}

  std::unique_ptr<Signal> make_signal() override { return std::make_unique<FiberSignal>(); }

  void run(const std::function<void()>& task, std::size_t kind) override {
    std::unique_lock lock(mutex_);
    Worker& worker = *std::ranges::min_element(workers_, {}, [kind](const Worker& each) {
      return std::pair(each.kinds.count(kind), each.kinds.size());
    });
    const auto entry = worker.kinds.insert(kind);
    lock.unlock();
    worker.run(task);
    lock.lock();
    worker.kinds.erase(entry);
  }

  void yield() override { boost::this_fiber::yield(); }

 private:
  std::mutex mutex_;
  std::vector<Worker> workers_;
};

}  // namespace

std::unique_ptr<Scheduler> make_fiber_scheduler(std::size_t threads) {
  return std::make_unique<FiberScheduler>(threads);
}

}  // namespace weir
