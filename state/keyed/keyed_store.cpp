#include "state/keyed/keyed_store.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <map>
#include <optional>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "state/keyed/resource_lease.h"
#include "state/keyed/snapshot.h"
#include "state/keyed/tables.h"
#include "state/keyed/timer_queue.h"
#include "state/keyed/uploader.h"

namespace weir {
namespace keyed {
namespace {

// Parts of a store's share of the budget.
constexpr std::size_t kDirtyDivisor = 2;
constexpr std::size_t kTimersDivisor = 4;
constexpr std::size_t kLargeCollectionDivisor = 8;

/// Fills `database`, and returns those of its files that the checkpoint already has.
AttachedDatabase restore(Database& database, const Snapshot& snapshot,
                         const KeyedStoreContext& context) {
  const KeyGroupRange own = context.key_groups;
  for (const Snapshot::Part& part : snapshot.parts) {
    DatabaseCopy copy;
    for (const auto& [file, attached] : part.files) {
      copy[file] = context.attachment_directory + "/" + attached.name;
    }
    if (part.groups == own && snapshot.parts.size() == 1) {
      database.adopt(copy);
      return part.files;
    }
    database.import(copy, {.begin = std::max(own.begin, part.groups.begin),
                           .end = std::min(own.end, part.groups.end)});
  }
  return {};
}

class CachedStore final : public KeyedStore {
 public:
  CachedStore(KeyedStoreContext context, Snapshot restored)
      : context_(std::move(context)),
        forward_cancellation_(context_.cancelled, [this] { closing_.request_stop(); }),
        lease_(context_.resources, context_.wake),
        database_(lease_.make_database(closing_.get_token())),
        uploader_(context_.attachment_directory, restore(*database_, restored, context_)),
        restored_watermark_(restored.watermark),
        signatures_(std::move(restored.signatures)),
        core_{.cache = cache_,
              .database = *database_,
              .next_list_position = restored.next_list_position},
        timers_{TimerQueue(core_, TimeDomain::kEvent), TimerQueue(core_, TimeDomain::kProcessing)},
        uploads_(lease_.uploaders()),
        writes_(lease_.writers()) {
    trim();
  }

  ~CachedStore() override { closing_.request_stop(); }

  ValueState& value_state(const StateSpec& spec) override {
    return dynamic_cast<ValueState&>(declare(spec, "value", make_value_table));
  }
  ListState& list_state(const StateSpec& spec) override {
    return dynamic_cast<ListState&>(declare(spec, "list", make_list_table));
  }
  MapState& map_state(const StateSpec& spec) override {
    return dynamic_cast<MapState&>(declare(spec, "map", make_map_table));
  }

  Timers& timers(TimeDomain domain) override { return timers_[std::to_underlying(domain)]; }

  void advance_time(std::int64_t now) override {
    core_.now = std::max(core_.now, now);
    database_->set_time(core_.now);
  }

  void trim() override {
    share_ = lease_.cache_share();
    core_.large_collection = share_ / kLargeCollectionDivisor;
    cache_.settle(core_.now);
    if (has_unnoticed_landing()) note_landing();
    if (used_bytes() > share_) evict();
    if (!has_unlanded_changes() &&
        (used_bytes() > share_ || dirty_bytes() > share_ / kDirtyDivisor)) {
      write_back();
    }
    is_full_ = used_bytes() > share_;
    unwritten_bytes_.store(dirty_bytes() + unlanded_bytes_, std::memory_order_relaxed);
  }

  bool wants_trim() const override {
    return has_unnoticed_landing() || lease_.cache_share() < share_;
  }

  bool ready() const override { return !is_full_ || !is_writing(); }

  void snapshot(const KeyedSnapshotRequest& request,
                std::function<void(SubtaskState)> done) override {
    trim();
    write_back();
    Snapshot snapshot{.watermark = request.watermark,
                      .next_list_position = core_.next_list_position,
                      .signatures = signatures_};
    // Queued behind the write-back and before any later one, the pin sees exactly this moment.
    in_background(writes_, [this, request, snapshot, done = std::move(done)] {
      in_background(uploads_, [this, request, snapshot, done, pinned = database_->pin()] {
        AttachedDatabase files = uploader_.upload(pinned, request, closing_.get_token());
        Snapshot complete = snapshot;
        if (!files.empty()) complete.parts.push_back({context_.key_groups, std::move(files)});
        done(encode_snapshot(complete));
      });
    });
  }

  std::int64_t restored_watermark() const override { return restored_watermark_; }

  std::uint64_t size_in_bytes() const override {
    return database_->size_in_bytes() + unwritten_bytes_.load(std::memory_order_relaxed);
  }

 private:
  Table& declare(const StateSpec& spec, std::string_view kind,
                 decltype(&make_value_table) make_table) {
    const std::string signature = fmt::format("{} of {}", kind, spec.signature);
    const auto known = signatures_.find(spec.name);
    const bool is_new = known == signatures_.end();
    const auto declared = tables_.find(spec.name);
    if (!is_new && known->second != signature) {
      throw PermanentError(fmt::format(
          "the state {} was {} as a {}, and cannot be used as a {}. Give the new one another name",
          quote(spec.name), declared != tables_.end() ? "declared" : "saved",
          printable(known->second), printable(signature)));
    }
    if (declared != tables_.end()) return *declared->second;

    const StateId id = state_id_of(spec.name);
    for (const auto& [name, other] : signatures_) {
      if (name == spec.name || state_id_of(name) != id) continue;
      throw PermanentError(fmt::format("the state names {} and {} have the same hash; change one",
                                       quote(name), quote(spec.name)));
    }
    signatures_[spec.name] = signature;
    database_->declare(id, spec.ttl);
    Table& table = *tables_.emplace(spec.name, make_table(core_, spec, is_new)).first->second;
    core_.tables.push_back(&table);
    return table;
  }

  std::size_t timer_bytes() const { return timers_[0].bytes() + timers_[1].bytes(); }
  std::size_t used_bytes() const { return cache_.bytes() + timer_bytes(); }
  std::size_t dirty_bytes() const {
    return cache_.dirty_bytes() + timers_[0].dirty_bytes() + timers_[1].dirty_bytes();
  }

  bool is_writing() const { return written_.load(std::memory_order_acquire) + 1 < core_.current; }
  bool has_unlanded_changes() const { return core_.landed + 1 < core_.current; }
  bool has_unnoticed_landing() const { return has_unlanded_changes() && !is_writing(); }

  void note_landing() {
    core_.landed = core_.current - 1;
    unlanded_bytes_ = 0;
    cache_.on_landed();
    for (TimerQueue& queue : timers_) queue.on_landed();
  }

  void evict() {
    for (TimerQueue& queue : timers_) queue.evict(share_ / kTimersDivisor);
    cache_.evict(share_ - std::min(share_, timer_bytes()), core_.now);
  }

  void write_back() {
    if (dirty_bytes() == 0) return;
    unlanded_bytes_ += dirty_bytes();
    Changes changes;
    cache_.write_back(changes, core_.now);
    for (TimerQueue& queue : timers_) queue.write_back(changes);
    in_background(writes_,
                  [this, generation = core_.current++, changes = std::move(changes)] mutable {
                    database_->write(std::move(changes));
                    written_.store(generation, std::memory_order_release);
                    context_.wake();
                  });
  }

  /// After a failure nothing more runs, so no snapshot can lack a write-back.
  template <typename Work>
  void in_background(WorkerPool::Queue& queue, Work work) {
    queue.post([this, work = std::move(work)] mutable {
      if (closing_.stop_requested()) return;
      const std::optional<Error> error = error_from(work);
      if (error && closing_.request_stop()) context_.fail(*error);
    });
  }

  const KeyedStoreContext context_;
  std::stop_source closing_;
  std::stop_callback<std::function<void()>> forward_cancellation_;
  ResourceLease lease_;
  const std::unique_ptr<Database> database_;
  /// Used only by the tasks of uploads_.
  Uploader uploader_;

  const std::int64_t restored_watermark_;
  /// Of all states that were declared, in this run or an earlier one.
  std::map<std::string, std::string> signatures_;
  std::map<std::string, std::unique_ptr<Table>> tables_;
  Cache cache_;
  StoreCore core_;
  std::array<TimerQueue, 2> timers_;

  /// As of the last trim().
  std::size_t share_ = 0;
  bool is_full_ = false;
  std::size_t unlanded_bytes_ = 0;
  std::atomic<std::size_t> unwritten_bytes_ = 0;
  /// The last write-back that is in the database.
  std::atomic<Generation> written_ = 0;

  /// Last, since their tasks use all of the above; and writes post uploads.
  WorkerPool::Queue uploads_;
  WorkerPool::Queue writes_;
};

}  // namespace
}  // namespace keyed

std::unique_ptr<KeyedStore> open_keyed_store(KeyedStoreContext context) {
  keyed::Snapshot restored = keyed::decode_snapshot(context.restored);
  return std::make_unique<keyed::CachedStore>(std::move(context), std::move(restored));
}

}  // namespace weir
