#include "state/keyed/cache.h"

#include <algorithm>
#include <limits>
#include <new>
#include <utility>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"

namespace weir::keyed {
namespace {

constexpr std::size_t kFewestSlots = 16;
/// However quiet the store, each settle() may drop this many expired entries.
constexpr std::size_t kLeastSweep = 1024;

bool is_empty(const Link& list) { return list.next == &list; }

Entry& first_of(const Link& list) { return *static_cast<Entry*>(list.next); }

void unlink(Link& link) {
  link.previous->next = link.next;
  link.next->previous = link.previous;
}

void move_to_end(Link& list, Link& link) {
  unlink(link);
  link.previous = list.previous;
  link.next = &list;
  list.previous->next = &link;
  list.previous = &link;
}

void move_all_to_end(Link& list, Link& from) {
  if (is_empty(from)) return;
  from.next->previous = list.previous;
  list.previous->next = from.next;
  from.previous->next = &list;
  list.previous = from.previous;
  from.next = from.previous = &from;
}

std::size_t allocation_size(const Table& table, std::size_t name_size) {
  if (table.payload_size() == 0) return sizeof(Entry) + name_size;
  return Entry::payload_offset(name_size) + table.payload_size();
}

void destroy(Entry& entry) {
  if (entry.has_payload) entry.table->destroy_payload(entry);
  ::operator delete(&entry);
}

bool is_expired(const Entry& entry, std::int64_t now) {
  return entry.table->is_expired(entry.written_at, now);
}

}  // namespace

Cache::Cache() { resize_index(kFewestSlots); }

Cache::~Cache() {
  for (Link* list : {&dirty_, &being_written_, &clean_}) {
    for (Link* link = list->next; link != list;) {
      destroy(*static_cast<Entry*>(std::exchange(link, link->next)));
    }
  }
}

Entry& Cache::insert(Table& table, const StateKey& key) {
  const std::size_t name_size = key.key().size() + key.scope().size();
  if (name_size > Changes::kLargestRow) {
    throw PermanentError(fmt::format("a key of keyed state takes {}, and the limit is {}",
                                     count_of(name_size, "byte"),
                                     with_commas(Changes::kLargestRow)));
  }
  if (entries_ >= slots_.size() / 2) resize_index(slots_.size() * 2);

  Entry& entry = *new (::operator new(allocation_size(table, name_size))) Entry();
  table.note_insertion(key);
  entry.table = &table;
  entry.hash = hash_of(table, key);
  entry.key_size = static_cast<std::uint32_t>(key.key().size());
  entry.scope_size = static_cast<std::uint32_t>(key.scope().size());
  entry.group = key.group();
  std::ranges::copy(key.scope(),
                    std::ranges::copy(key.key(), reinterpret_cast<char*>(&entry + 1)).out);

  place({.entry = &entry, .hash = entry.hash});
  ++entries_;
  move_to_end(clean_, entry);
  touch(entry);
  return entry;
}

void Cache::make_dirty(Entry& entry) {
  entry.is_dirty = true;
  dirty_bytes_ += entry.bytes;
  move_to_end(dirty_, entry);
}

void Cache::settle(std::int64_t now) {
  // More than were added, so that expired entries cannot pile up.
  const std::size_t sweep = kLeastSweep + (2 * unsettled_.size());
  for (Entry* entry : unsettled_) {
    entry->is_unsettled = false;
    // An empty entry that is clean stays, to save asking the disk again.
    if (entry->is_dirty && entry->table->is_empty(*entry) && !entry->table->has_erasures(*entry)) {
      drop(*entry);
    } else {
      measure(*entry);
    }
  }
  unsettled_.clear();
  drop_expired(clean_, sweep, now);
  drop_expired(dirty_, sweep, now);
}

void Cache::measure(Entry& entry) {
  const std::size_t bytes = allocation_size(*entry.table, entry.key_size + entry.scope_size) +
                            kAllocationOverhead +
                            (entry.has_payload ? entry.table->measure(entry) : 0);
  const std::uint32_t before = std::exchange(
      entry.bytes, std::min<std::size_t>(bytes, std::numeric_limits<std::uint32_t>::max()));
  entry_bytes_ = entry_bytes_ - before + entry.bytes;
  if (entry.is_dirty) dirty_bytes_ = dirty_bytes_ - before + entry.bytes;
}

/// Even a dirty entry can go: whatever the database has of it is older, so it has expired too.
void Cache::drop_expired(Link& list, std::size_t most, std::int64_t now) {
  for (; most > 0 && !is_empty(list) && is_expired(first_of(list), now); --most) {
    drop(first_of(list));
  }
}

void Cache::write_back(Changes& changes, std::int64_t now) {
  for (Link* link = dirty_.next; link != &dirty_;) {
    Entry& entry = *static_cast<Entry*>(std::exchange(link, link->next));
    __builtin_prefetch(link);
    if (is_expired(entry, now)) {
      drop(entry);
      continue;
    }
    entry.table->write_back(entry, changes);
    measure(entry);
    entry.is_dirty = false;
  }
  dirty_bytes_ = 0;
  move_all_to_end(being_written_, dirty_);
}

void Cache::on_landed() { move_all_to_end(clean_, being_written_); }

void Cache::evict(std::size_t target, std::int64_t now) {
  while (bytes() > target && !is_empty(clean_)) {
    Entry& entry = first_of(clean_);
    if (std::exchange(entry.was_used, false)) {
      move_to_end(clean_, entry);
      continue;
    }
    if (!entry.table->is_empty(entry) && !is_expired(entry, now)) entry.table->note_eviction();
    drop(entry);
  }
}

void Cache::drop(Entry& entry) {
  std::size_t hole = entry.hash & mask_;
  while (slots_[hole].entry != &entry) hole = (hole + 1) & mask_;
  // Moves back the slots that could not be found across the hole.
  for (std::size_t at = (hole + 1) & mask_; slots_[at].entry != nullptr; at = (at + 1) & mask_) {
    if (((at - slots_[at].hash) & mask_) >= ((at - hole) & mask_)) {
      slots_[std::exchange(hole, at)] = slots_[at];
    }
  }
  slots_[hole] = {};
  --entries_;

  entry_bytes_ -= entry.bytes;
  if (entry.is_dirty) dirty_bytes_ -= entry.bytes;
  unlink(entry);
  destroy(entry);
  if (slots_.size() > kFewestSlots && entries_ < slots_.size() / 8) resize_index(slots_.size() / 2);
}

void Cache::place(const Slot& slot) {
  std::size_t at = slot.hash & mask_;
  while (slots_[at].entry != nullptr) at = (at + 1) & mask_;
  slots_[at] = slot;
}

void Cache::resize_index(std::size_t slots) {
  const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(slots));
  mask_ = slots - 1;
  for (const Slot& slot : old) {
    if (slot.entry != nullptr) place(slot);
  }
}

}  // namespace weir::keyed
