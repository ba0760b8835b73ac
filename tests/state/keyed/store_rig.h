#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <new>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "base/file.h"
#include "state/keyed/keyed_store.h"
#include "tests/support/scratch_directory.h"

namespace weir::test {

/// State whose objects are strings.
class TextType final : public StateType {
 public:
  static std::string& of(void* object) { return *static_cast<std::string*>(object); }
  static const std::string& of(const void* object) {
    return *static_cast<const std::string*>(object);
  }

  std::size_t size() const override { return sizeof(std::string); }
  void construct(void* place) const override { new (place) std::string(); }
  void destroy(void* object) const noexcept override { std::destroy_at(&of(object)); }
  std::size_t heap_bytes(const void* object) const override { return of(object).capacity(); }
  void encode(const void* object, ByteBuffer& out) const override {
    ++encoded;
    out.append(of(object));
  }
  void decode(std::string_view bytes, void* object) const override {
    ++decoded;
    of(object) = bytes;
  }

  mutable std::size_t encoded = 0;
  mutable std::size_t decoded = 0;
};

inline std::optional<std::string> text_at(const void* object) {
  if (object == nullptr) return std::nullopt;
  return TextType::of(object);
}

/// The stores of all subtasks of one operator, and the part that checkpoint storage plays for them.
class StoreRig {
 public:
  explicit StoreRig(std::size_t memory_budget)
      : resources_(make_state_resources(
            {.memory_budget = memory_budget, .local_directory = local.path()})) {}

  /// Drops the stores, as a crash would, and starts again from `published`.
  void restart(std::size_t parallelism) {
    stores.clear();
    published = deal_keyed_state(published, parallelism);
    for (const std::string& name : attached_files()) {
      if (!files_of(published).contains(name)) remove_file(attached.path() + "/" + name);
    }
    barrier_ = last_completed_ = {};
    for (std::size_t subtask = 0; subtask < parallelism; ++subtask) {
      stores.push_back(open_keyed_store({.resources = resources_,
                                         .key_groups = key_groups_of(subtask, parallelism),
                                         .restored = published[subtask],
                                         .attachment_directory = attached.path(),
                                         .wake = [this] { notify(std::nullopt); },
                                         .fail = [this](const Error& error) { notify(error); }}));
      stores.back()->advance_time(now_);
    }
  }

  KeyedStore& store_of(const StateKey& key) {
    return *stores[owner_of(key.group(), stores.size())];
  }

  StateSpec spec(const std::string& name, std::optional<Duration> ttl = std::nullopt) const {
    return {.name = name, .signature = "text", .type = type, .ttl = ttl};
  }

  std::int64_t now() const { return now_; }
  void pass(Duration time) {
    now_ += time.count();
    for (const auto& store : stores) store->advance_time(now_);
  }

  /// What a subtask does between batches. Throws what has failed in the background.
  void trim_and_wait() {
    for (const auto& store : stores) {
      store->trim();
      wait_until([&] { return store->ready(); });
      store->trim();
    }
  }

  /// The stores can be used while the snapshots are taken.
  void begin_checkpoint(std::int64_t watermark = 0) {
    barrier_ = barrier_.next();
    snapshots_.assign(stores.size(), {});
    missing_ = stores.size();
    for (std::size_t subtask = 0; subtask < stores.size(); ++subtask) {
      stores[subtask]->snapshot(
          {.barrier = barrier_, .last_completed = last_completed_, .watermark = watermark},
          [this, subtask](SubtaskState state) {
            const std::scoped_lock lock(mutex_);
            snapshots_[subtask] = std::move(state);
            --missing_;
            changed_.notify_all();
          });
    }
  }
  bool has_all_snapshots() {
    const std::scoped_lock lock(mutex_);
    return missing_ == 0;
  }
  void abort_checkpoint() {
    wait_until([this] { return missing_ == 0; });
  }
  void complete_checkpoint() {
    wait_until([this] { return missing_ == 0; });
    const std::set<std::string> needed = files_of(snapshots_);
    for (const std::string& name : files_of(std::exchange(published, snapshots_))) {
      if (!needed.contains(name)) remove_file(attached.path() + "/" + name);
    }
    last_completed_ = barrier_;
  }
  void checkpoint(std::int64_t watermark = 0) {
    begin_checkpoint(watermark);
    complete_checkpoint();
  }

  static std::set<std::string> files_of(const std::vector<SubtaskState>& states) {
    std::set<std::string> names;
    for (const SubtaskState& state : states) {
      for (const AttachedFile& file : state.files) names.insert(file.name);
    }
    return names;
  }
  std::set<std::string> attached_files() const {
    const std::vector<std::string> names = list_directory(attached.path());
    return {names.begin(), names.end()};
  }

  const ScratchDirectory local;
  const ScratchDirectory attached;
  const std::shared_ptr<TextType> type = std::make_shared<TextType>();
  /// The newest complete checkpoint.
  std::vector<SubtaskState> published;

 private:
  void notify(const std::optional<Error>& error) {
    const std::scoped_lock lock(mutex_);
    if (error) failure_ = error;
    changed_.notify_all();
  }

  template <typename Condition>
  void wait_until(Condition condition) {
    std::unique_lock lock(mutex_);
    if (!changed_.wait_for(lock, std::chrono::minutes(2),
                           [&] { return failure_ || condition(); })) {
      throw std::runtime_error("a store never woke its subtask");
    }
    if (failure_) throw Error(*failure_);
  }

  std::shared_ptr<StateResources> resources_;
  std::int64_t now_ = 1'000'000;
  BarrierId barrier_;
  BarrierId last_completed_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<SubtaskState> snapshots_;
  std::size_t missing_ = 0;
  std::optional<Error> failure_;

 public:
  /// Last, since their threads use the rest.
  std::vector<std::unique_ptr<KeyedStore>> stores;
};

}  // namespace weir::test
