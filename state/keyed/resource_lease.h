#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <stop_token>

#include "state/keyed/database.h"
#include "state/keyed/state_resources.h"
#include "state/keyed/worker_pool.h"

namespace weir::keyed {

struct SharedResources;

/// One store's part of the StateResources. The first lease sets up the working directory, the
/// threads and the block cache, and the last gives them back; both block.
class ResourceLease {
 public:
  /// `on_share_shrunk` is called from any thread until the lease ends, and must not block.
  ResourceLease(std::shared_ptr<StateResources> resources, std::function<void()> on_share_shrunk);
  ResourceLease(const ResourceLease&) = delete;
  ResourceLease& operator=(const ResourceLease&) = delete;
  ~ResourceLease();

  /// The memory that this store's live objects and timers may take.
  std::size_t cache_share() const { return cache_share_.load(std::memory_order_relaxed); }

  /// What these return must not outlive the lease. Uploads have threads of their own, so that slow
  /// checkpoint storage holds up no write-back.
  WorkerPool& writers() const;
  WorkerPool& uploaders() const;
  std::unique_ptr<Database> make_database(std::stop_token cancelled) const;

 private:
  friend StateResources;

  const std::shared_ptr<StateResources> resources_;
  const std::function<void()> on_share_shrunk_;
  std::atomic<std::size_t> cache_share_ = 0;
  std::shared_ptr<SharedResources> shared_;
};

}  // namespace weir::keyed
