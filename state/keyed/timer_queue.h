#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "state/keyed/tables.h"
#include "state/keyed/timer_inbox.h"
#include "state/keyed/timer_set.h"

namespace weir::keyed {

/// The timers of one domain. Memory holds the earliest ones, and all changes that have not landed;
/// later ones are read from the database page by page.
class TimerQueue final : public Timers {
 public:
  /// The database must have been restored.
  TimerQueue(StoreCore& core, TimeDomain domain);

  void set(std::int64_t time, const StateKey& key) override;
  void erase(std::int64_t time, const StateKey& key) override;
  std::optional<std::int64_t> earliest() override;
  std::optional<Timer> pop_due(std::int64_t limit) override;

  /// As in Cache.
  void write_back(Changes& changes);
  void on_landed();
  /// Forgets the latest timers that have landed, until `target` bytes are left.
  void evict(std::size_t target);
  std::size_t bytes() const { return bytes_ + inbox_.bytes(); }
  std::size_t dirty_bytes() const {
    return dirty_bytes_ + inbox_.bytes() + (fired_through_ ? sizeof(CachedTimer) : 0);
  }

 private:
  bool is_unread(const TimerName& name) const {
    return unread_from_ && name >= unread_from_->name();
  }
  void file(const TimerName& name);
  void file_bin(std::int64_t bin);
  void load_page();
  void prefetch_state(std::int64_t limit) const;
  void note_firing(const CachedTimer& timer);
  void mark_erased(const TimerName& name);
  void add_bytes(const CachedTimer& timer);
  void subtract_bytes(const CachedTimer& timer);

  StoreCore& core_;
  const TimeDomain domain_;
  /// Timers that count as set, though nothing below knows of them yet.
  TimerInbox inbox_;
  TimerSet cached_;
  /// Timers that are gone, but may still be in the database. None of them is in cached_.
  TimerSet erased_;
  /// The latest stored timer that has fired since the last write-back. One erasure serves for all
  /// up to it, since those that are earlier and still set were set afterwards, and so are
  /// unwritten.
  std::optional<CachedTimer> fired_through_;
  /// Only from here on may the database have timers that memory does not know.
  std::optional<CachedTimer> unread_from_;
  /// Set while evict() would find nothing.
  bool has_evicted_all_ = false;
  std::size_t bytes_ = 0;
  std::size_t dirty_bytes_ = 0;
  /// Kept for its capacity.
  ByteBuffer name_bytes_;
};

}  // namespace weir::keyed
