#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "state/keyed/changes.h"
#include "state/keyed/states.h"
#include "state/keyed/stored_rows.h"

namespace weir::keyed {

/// What the allocator adds to a block, on average.
inline constexpr std::size_t kAllocationOverhead = 16;

class Table;

struct Link {
  Link* previous = this;
  Link* next = this;
};

/// What the cache knows of one state, key and scope. In the same allocation follow the key, the
/// scope, and a payload that belongs to the table.
struct Entry : Link {
  Table* table = nullptr;
  /// For the TTL: nothing of this entry, cached or stored, was written later.
  std::int64_t written_at = 0;
  std::uint32_t hash = 0;
  /// As of the last Cache::settle().
  std::uint32_t bytes = 0;
  std::uint32_t key_size = 0;
  std::uint32_t scope_size = 0;
  KeyGroup group = 0;
  bool is_dirty = false;
  bool was_used = false;
  bool is_unsettled = false;
  /// Whether the payload is constructed.
  bool has_payload = false;
  /// For values: false only if the database has no row, and none is on its way.
  bool may_be_stored = false;

  static std::size_t payload_offset(std::size_t name_size) {
    constexpr std::size_t kAlignment = alignof(std::max_align_t);
    return (sizeof(Entry) + name_size + kAlignment - 1) / kAlignment * kAlignment;
  }
  std::string_view key() const { return {reinterpret_cast<const char*>(this + 1), key_size}; }
  std::string_view scope() const { return {key().data() + key_size, scope_size}; }
  void* payload() { return reinterpret_cast<char*>(this) + payload_offset(key_size + scope_size); }
};

/// One declared state, as the cache sees it.
class Table {
 public:
  Table(StateId id, std::size_t payload_size, std::optional<Duration> ttl, bool is_all_cached)
      : id_(id), payload_size_(payload_size), ttl_(ttl), is_all_cached_(is_all_cached) {}
  virtual ~Table() = default;

  StateId id() const { return id_; }
  std::size_t payload_size() const { return payload_size_; }
  bool is_expired(std::int64_t written_at, std::int64_t now) const {
    return ttl_ && has_expired(written_at, *ttl_, now);
  }
  void append_prefix(ByteBuffer& out, const Entry& entry) const {
    append_state_prefix(out, id_, entry.group, entry.key(), entry.scope());
  }

  /// While this holds, a key without an entry has no state, and the disk need not be asked.
  bool is_all_cached() const { return is_all_cached_; }
  void note_eviction() { is_all_cached_ = false; }

  /// Whether its newest entry has a scope, as a hint of what the next will be like.
  bool is_scoped() const { return is_scoped_.value_or(false); }
  /// Whether it has ever had an entry.
  bool was_used() const { return is_scoped_.has_value(); }
  void note_insertion(const StateKey& key) { is_scoped_ = !key.scope().empty(); }

  /// Fetches what lies behind `depth` + 1 pointers from the payload; those before it have come.
  static constexpr std::size_t kDeepestContent = 2;
  virtual void prefetch_content(Entry& /*entry*/, std::size_t /*depth*/) const {}
  virtual bool has_content() const { return false; }

  /// The memory that the payload holds outside the entry.
  virtual std::size_t measure(Entry& entry) = 0;
  /// Whether the key is known to have no state.
  virtual bool is_empty(Entry& entry) const = 0;
  /// Whether, of an empty entry, the database may still have to erase something.
  virtual bool has_erasures(Entry& entry) const = 0;
  virtual void write_back(Entry& entry, Changes& changes) = 0;
  virtual void destroy_payload(Entry& entry) noexcept = 0;

 private:
  StateId id_;
  std::size_t payload_size_;
  std::optional<Duration> ttl_;
  bool is_all_cached_;
  std::optional<bool> is_scoped_;
};

/// The live objects of one store. An entry is dirty, being written, or clean, and only a clean one
/// is evicted. So the database is never asked for a row that is still on its way there.
class Cache {
 public:
  Cache();
  Cache(const Cache&) = delete;
  Cache& operator=(const Cache&) = delete;
  /// The tables must still exist.
  ~Cache();

  Entry* find(const Table& table, const StateKey& key) const {
    const std::uint32_t hash = hash_of(table, key);
    for (std::size_t at = hash & mask_; slots_[at].entry != nullptr; at = (at + 1) & mask_) {
      if (slots_[at].hash != hash) continue;
      Entry* const entry = slots_[at].entry;
      if (entry->table == &table && entry->key() == key.key() && entry->scope() == key.scope()) {
        entry->was_used = true;
        return entry;
      }
    }
    return nullptr;
  }
  /// Fetches the key's slot, and the entry of a key some calls back, whose slot is there by now.
  void prefetch(const Table& table, const StateKey& key) const {
    const std::uint32_t hash = hash_of(table, key);
    __builtin_prefetch(&slots_[hash & mask_]);
    prefetched_[++prefetches_ % prefetched_.size()] = hash;
    if (const auto* const entry = reinterpret_cast<const char*>(prefetched_entry(1))) {
      for (const int offset : {0, 64, 128, 192}) __builtin_prefetch(entry + offset);
    }
  }
  /// To follow prefetch(). It goes on into what the entries of still earlier keys point to.
  void prefetch_contents() const {
    for (std::size_t depth = 0; depth < Table::kDeepestContent; ++depth) {
      Entry* const entry = prefetched_entry(2 + depth);
      if (entry != nullptr && entry->has_payload) entry->table->prefetch_content(*entry, depth);
    }
  }
  /// How many calls ahead of its use a key must be given to those two.
  static constexpr std::size_t kPrefetchLead = 24;

  /// A clean entry without a payload, for a key that has none.
  Entry& insert(Table& table, const StateKey& key);

  /// Says that the entry's size may have changed.
  void touch(Entry& entry) {
    if (entry.is_unsettled) return;
    unsettled_.push_back(&entry);
    entry.is_unsettled = true;
  }
  /// Says that the database must learn of a change to the entry.
  void change(Entry& entry, std::int64_t now) {
    entry.written_at = now;
    touch(entry);
    if (!entry.is_dirty) make_dirty(entry);
  }

  /// Measures the entries that were touched, and drops those that no longer matter. The calls
  /// below need a settled cache.
  void settle(std::int64_t now);
  /// Moves what is dirty into `changes`.
  void write_back(Changes& changes, std::int64_t now);
  /// Everything that was written back is in the database.
  void on_landed();
  /// Drops clean entries, those not used lately first, until `target` bytes are left.
  void evict(std::size_t target, std::int64_t now);

  std::size_t bytes() const { return entry_bytes_ + (slots_.size() * sizeof(Slot)); }
  std::size_t dirty_bytes() const { return dirty_bytes_; }

 private:
  struct Slot {
    Entry* entry = nullptr;
    std::uint32_t hash = 0;
  };

  static std::uint32_t hash_of(const Table& table, const StateKey& key) {
    // The low bits of a key's hash are its group, which differs little within a subtask.
    const auto hash = static_cast<std::uint32_t>(key.key_hash() >> 32) + table.id();
    return key.scope().empty() ? hash : hash + static_cast<std::uint32_t>(checksum(key.scope()));
  }

  /// Most likely that of the key that was given so many stages ago.
  Entry* prefetched_entry(std::size_t stages) const {
    constexpr std::size_t kCallsInStage = kPrefetchLead / (2 + Table::kDeepestContent);
    const std::uint32_t hash =
        prefetched_[(prefetches_ - (stages * kCallsInStage)) % prefetched_.size()];
    std::size_t at = hash & mask_;
    while (slots_[at].entry != nullptr && slots_[at].hash != hash) at = (at + 1) & mask_;
    return slots_[at].entry;
  }

  void make_dirty(Entry& entry);
  void measure(Entry& entry);
  void drop_expired(Link& list, std::size_t most, std::int64_t now);
  void drop(Entry& entry);
  void place(const Slot& slot);
  void resize_index(std::size_t slots);

  /// Open addressing with linear probing; a power of two in size.
  std::vector<Slot> slots_;
  std::size_t mask_ = 0;
  std::size_t entries_ = 0;
  /// The hashes of the last calls of prefetch().
  mutable std::array<std::uint32_t, 32> prefetched_{};
  mutable std::size_t prefetches_ = 0;
  /// Oldest first. Each entry is in one of them.
  Link dirty_;
  Link being_written_;
  Link clean_;
  std::vector<Entry*> unsettled_;
  std::size_t entry_bytes_ = 0;
  std::size_t dirty_bytes_ = 0;
};

}  // namespace weir::keyed
