#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

namespace weir::keyed {

/// A few plain threads for the blocking work of many stores. They start as they are needed.
class WorkerPool {
 public:
  /// Must not throw.
  using Task = std::move_only_function<void()>;

  /// Tasks that run one at a time and in order, taking turns with other queues.
  class Queue {
   public:
    explicit Queue(WorkerPool& pool) : pool_(pool) {}
    Queue(const Queue&) = delete;
    Queue& operator=(const Queue&) = delete;
    /// Drops the tasks that wait, and waits for the one that runs.
    ~Queue();

    /// Safe from any thread.
    void post(Task task);

   private:
    friend WorkerPool;

    WorkerPool& pool_;
    /// Guarded by the pool's mutex.
    std::deque<Task> tasks_;
    bool is_running_ = false;
  };

  /// It must outlive its queues.
  explicit WorkerPool(std::size_t most_threads) : most_threads_(most_threads) {}

 private:
  void serve(const std::stop_token& stop);

  const std::size_t most_threads_;
  std::mutex mutex_;
  std::condition_variable_any has_work_;
  std::condition_variable task_ended_;
  /// Those with tasks, of which none runs.
  std::deque<Queue*> waiting_;
  std::size_t running_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace weir::keyed
