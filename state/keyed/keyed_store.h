#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/ids.h"
#include "state/keyed/key_groups.h"
#include "state/keyed/state_resources.h"
#include "state/keyed/states.h"
#include "state/operator_state.h"

namespace weir {

struct KeyedStoreContext {
  std::shared_ptr<StateResources> resources;
  KeyGroupRange key_groups;
  /// An entry of what deal_keyed_state() returned; empty for a new store.
  SubtaskState restored;
  /// Holds the files of `restored`, and gets those of snapshots.
  std::string attachment_directory;
  /// Ends a long restore.
  std::stop_token cancelled;
  /// Called from any thread, when ready() or wants_trim() may have turned true.
  std::function<void()> wake;
  /// Called from any thread, when work in the background has failed. The store is then useless.
  std::function<void(const Error&)> fail;
};

struct KeyedSnapshotRequest {
  BarrierId barrier;
  /// The newest barrier whose checkpoint is complete. Any between the two was aborted.
  BarrierId last_completed;
  /// Comes back as restored_watermark().
  std::int64_t watermark = std::numeric_limits<std::int64_t>::min();
};

/// The keyed state and timers of one subtask: a write-back cache of live objects over a RocksDB.
/// Opening and destroying it block. Other calls come one at a time, and wait for nothing but a read
/// of the local disk; all writing happens in the background.
class KeyedStore {
 public:
  virtual ~KeyedStore() = default;

  /// Declare a state, at any time, or find one that is declared already. It lives as long as the
  /// store. Throws PermanentError if the name is declared or saved with another kind or signature.
  virtual ValueState& value_state(const StateSpec& spec) = 0;
  virtual ListState& list_state(const StateSpec& spec) = 0;
  virtual MapState& map_state(const StateSpec& spec) = 0;

  virtual Timers& timers(TimeDomain domain) = 0;

  /// Sets the clock of TTLs, in epoch milliseconds. It never goes back.
  virtual void advance_time(std::int64_t now) = 0;

  /// Measures what has changed, and evicts or starts to write back as the budget demands. Memory
  /// only grows between two calls, so make one before and after each batch. It ends the life of all
  /// pointers into state.
  virtual void trim() = 0;
  /// Whether trim() has work even though the state was not used.
  virtual bool wants_trim() const = 0;
  /// False while the cache is full and waits for the disk. Calls still work, beyond the budget.
  virtual bool ready() const = 0;

  /// Trims, and captures the state as of now. Unless the store fails or is destroyed first, `done`
  /// is called from another thread once the files are durable in the attachment directory.
  virtual void snapshot(const KeyedSnapshotRequest& request,
                        std::function<void(SubtaskState)> done) = 0;
  /// The highest watermark of the snapshots that this store was restored from.
  virtual std::int64_t restored_watermark() const = 0;

  /// The files on the local disk, and what is only in memory so far. Safe from any thread.
  virtual std::uint64_t size_in_bytes() const = 0;
};

std::unique_ptr<KeyedStore> open_keyed_store(KeyedStoreContext context);

/// Deals the snapshots of all subtasks of an operator, or an earlier result of this function, out
/// to `parallelism` subtasks. It touches no file. Throws PermanentError for what it cannot read.
std::vector<SubtaskState> deal_keyed_state(const std::vector<SubtaskState>& saved,
                                           std::size_t parallelism);

}  // namespace weir
