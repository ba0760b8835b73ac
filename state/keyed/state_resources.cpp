#include "state/keyed/state_resources.h"

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "base/error.h"
#include "base/ids.h"
#include "state/keyed/local_files.h"
#include "state/keyed/resource_lease.h"

namespace weir {
namespace {

// Half of the budget is for the caches of live objects. A write-back starts when half of a cache
// has changed, so its rows take up to another quarter. The block cache gets the rest.
constexpr std::size_t kCachesDivisor = 2;
constexpr std::size_t kBlockCacheDivisor = 4;
/// With less, a store would write a table for every few records.
constexpr std::size_t kSmallestShare = std::size_t{16} << 10;
constexpr std::size_t kUploadThreads = 8;

std::string temporary_directory() {
  const char* const named = std::getenv("TMPDIR");
  return named != nullptr && *named != '\0' ? named : "/tmp";
}

}  // namespace

struct keyed::SharedResources {
  explicit SharedResources(const StateConfig& config)
      : directory(config.local_directory.empty() ? temporary_directory() : config.local_directory),
        databases(make_database_environment(config.memory_budget / kBlockCacheDivisor)),
        writers(std::max(2U, std::thread::hardware_concurrency())),
        uploaders(kUploadThreads) {}

  ProcessDirectory directory;
  std::shared_ptr<DatabaseEnvironment> databases;
  WorkerPool writers;
  WorkerPool uploaders;
};

class StateResources {
 public:
  explicit StateResources(StateConfig config) : config_(std::move(config)) {}

  void add(keyed::ResourceLease& lease) {
    const std::scoped_lock lock(mutex_);
    lease.shared_ = leases_.empty() ? set_up() : leases_.front()->shared_;
    leases_.push_back(&lease);
    divide_budget();
  }

  void remove(keyed::ResourceLease& lease) {
    const std::scoped_lock lock(mutex_);
    std::erase(leases_, &lease);
    if (!leases_.empty()) divide_budget();
  }

 private:
  std::shared_ptr<keyed::SharedResources> set_up() const {
    std::shared_ptr<keyed::SharedResources> shared;
    const std::optional<Error> error =
        error_from([&] { shared = std::make_shared<keyed::SharedResources>(config_); });
    if (!error) return shared;
    throw Error(error->kind(), fmt::format("keyed state needs a working directory, which "
                                           "'io.tmp.dirs' sets: {}",
                                           error->what()));
  }

  void divide_budget() {
    const std::size_t share =
        std::max(kSmallestShare, config_.memory_budget / kCachesDivisor / leases_.size());
    for (keyed::ResourceLease* lease : leases_) {
      // One that gets more finds out when it next needs it.
      if (lease->cache_share_.exchange(share) > share) lease->on_share_shrunk_();
    }
  }

  const StateConfig config_;
  std::mutex mutex_;
  std::vector<keyed::ResourceLease*> leases_;
};

std::shared_ptr<StateResources> make_state_resources(const StateConfig& config) {
  return std::make_shared<StateResources>(config);
}

namespace keyed {

ResourceLease::ResourceLease(std::shared_ptr<StateResources> resources,
                             std::function<void()> on_share_shrunk)
    : resources_(std::move(resources)), on_share_shrunk_(std::move(on_share_shrunk)) {
  resources_->add(*this);
}

ResourceLease::~ResourceLease() { resources_->remove(*this); }

WorkerPool& ResourceLease::writers() const { return shared_->writers; }

WorkerPool& ResourceLease::uploaders() const { return shared_->uploaders; }

std::unique_ptr<Database> ResourceLease::make_database(std::stop_token cancelled) const {
  return keyed::make_database(shared_->databases, shared_->directory.path() + "/" + random_id(),
                              std::move(cancelled));
}

}  // namespace keyed
}  // namespace weir
