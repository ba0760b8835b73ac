#include "state/keyed/worker_pool.h"

#include <algorithm>
#include <utility>

namespace weir::keyed {

WorkerPool::Queue::~Queue() {
  // Declared before the lock, so that what the tasks own is released outside it.
  std::deque<Task> dropped;
  std::unique_lock lock(pool_.mutex_);
  dropped.swap(tasks_);
  std::erase(pool_.waiting_, this);
  pool_.task_ended_.wait(lock, [this] { return !is_running_; });
}

void WorkerPool::Queue::post(Task task) {
  const std::scoped_lock lock(pool_.mutex_);
  tasks_.push_back(std::move(task));
  if (is_running_ || tasks_.size() > 1) return;
  pool_.waiting_.push_back(this);
  if (pool_.threads_.size() <
      std::min(pool_.most_threads_, pool_.running_ + pool_.waiting_.size())) {
    pool_.threads_.emplace_back([&pool = pool_](const std::stop_token& stop) { pool.serve(stop); });
  }
  pool_.has_work_.notify_one();
}

void WorkerPool::serve(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (has_work_.wait(lock, stop, [this] { return !waiting_.empty(); })) {
    Queue& queue = *waiting_.front();
    waiting_.pop_front();
    Task task = std::move(queue.tasks_.front());
    queue.tasks_.pop_front();
    queue.is_running_ = true;
    ++running_;

    lock.unlock();
    task();
    task = nullptr;
    lock.lock();

    --running_;
    queue.is_running_ = false;
    if (!queue.tasks_.empty()) waiting_.push_back(&queue);
    task_ended_.notify_all();
  }
}

}  // namespace weir::keyed
