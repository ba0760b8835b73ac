#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/byte_buffer.h"
#include "base/time.h"
#include "state/keyed/key_groups.h"

/// The kinds of keyed state. They hold live objects, which are serialised only when they are
/// written back. A pointer to one is good until that object is erased or the store is trimmed.
namespace weir {

/// How to make, measure and serialise the objects of one state. The store owns their memory, which
/// is aligned for any scalar type. All calls come from the store's user, never from another thread.
class StateType {
 public:
  virtual ~StateType() = default;

  virtual std::size_t size() const = 0;
  /// Makes an empty object, such as a new accumulator.
  virtual void construct(void* place) const = 0;
  virtual void destroy(void* object) const noexcept = 0;
  /// Roughly the memory that the object holds beyond size(). The budget depends on it.
  virtual std::size_t heap_bytes(const void* object) const = 0;

  virtual void encode(const void* object, ByteBuffer& out) const = 0;
  /// Fills a newly constructed object from exactly what encode() wrote.
  virtual void decode(std::string_view bytes, void* object) const = 0;
};

struct StateSpec {
  /// Unique in its operator.
  std::string name;
  /// What the bytes mean, in words. Saved state with another signature is refused, never misread.
  std::string signature;
  std::shared_ptr<const StateType> type;
  /// A value, element or entry is gone once this much processing time has passed since it was
  /// written. It may differ from run to run.
  std::optional<Duration> ttl;
  /// Reading counts as writing, for the TTL.
  bool reads_refresh_ttl = false;
};

/// Whose state is meant. It refers to the caller's bytes, and is hashed once for many accesses.
class StateKey {
 public:
  /// `key` is what the edge's KeyEncoder wrote. `scope` tells apart several states of one key, such
  /// as its windows.
  explicit StateKey(std::string_view key, std::string_view scope = {})
      : key_(key), scope_(scope), key_hash_(checksum(key)) {}

  /// The same key in another scope.
  StateKey in(std::string_view scope) const {
    StateKey other = *this;
    other.scope_ = scope;
    return other;
  }

  std::string_view key() const { return key_; }
  std::string_view scope() const { return scope_; }
  std::uint64_t key_hash() const { return key_hash_; }
  KeyGroup group() const { return static_cast<KeyGroup>(key_hash_ % kKeyGroups); }

 private:
  std::string_view key_;
  std::string_view scope_;
  std::uint64_t key_hash_;
};

/// An object that the caller may change in place.
struct UpdatedObject {
  void* object = nullptr;
  /// There was none, so it has just been constructed.
  bool is_new = false;
};

/// One object for each key. Aggregating state is this, with the accumulator as the object.
class ValueState {
 public:
  virtual ~ValueState() = default;

  /// Null if there is none.
  virtual const void* find(const StateKey& key) = 0;
  virtual UpdatedObject update(const StateKey& key) = 0;
  /// An object for the caller to overwrite whole, which may or may not hold the old value. Unlike
  /// update() it never reads the disk.
  virtual void* overwrite(const StateKey& key) = 0;
  virtual void erase(const StateKey& key) = 0;

  /// Says that `key` will be used soon, so that a batch can overlap its waits for memory.
  virtual void prefetch(const StateKey& key) const = 0;
};

/// A sorted map for each key. Its entries are stored one by one, so it may exceed memory.
class MapState {
 public:
  /// The arguments last for the call. It may use any state, this map included, but must not trim
  /// the store. It returns whether to go on.
  using Visitor = std::function<bool(std::string_view map_key, const void* object)>;

  virtual ~MapState() = default;

  /// As in ValueState.
  virtual const void* find(const StateKey& key, std::string_view map_key) = 0;
  virtual UpdatedObject update(const StateKey& key, std::string_view map_key) = 0;
  virtual void* overwrite(const StateKey& key, std::string_view map_key) = 0;
  virtual void erase(const StateKey& key, std::string_view map_key) = 0;

  /// In the order of the map keys' bytes.
  virtual void for_each(const StateKey& key, const Visitor& visit) = 0;
  virtual void clear(const StateKey& key) = 0;
};

/// A list for each key. Its elements are stored one by one, so it may exceed memory.
class ListState {
 public:
  /// As in MapState.
  using Visitor = std::function<bool(const void* object)>;

  virtual ~ListState() = default;

  /// A new last element for the caller to fill. It never reads the disk.
  virtual void* append(const StateKey& key) = 0;
  /// Oldest first. Elements that the visitor appends are not visited.
  virtual void for_each(const StateKey& key, const Visitor& visit) = 0;
  virtual void clear(const StateKey& key) = 0;
};

enum class TimeDomain : std::uint8_t { kEvent, kProcessing };

struct Timer {
  /// Epoch milliseconds.
  std::int64_t time = 0;
  std::string key;
  std::string scope;
};

/// The timers of one time domain, at most one for each time, key and scope. They may exceed
/// memory. Each call searches a tree, so a hot path should not set the same timer again and again.
class Timers {
 public:
  virtual ~Timers() = default;

  virtual void set(std::int64_t time, const StateKey& key) = 0;
  virtual void erase(std::int64_t time, const StateKey& key) = 0;

  virtual std::optional<std::int64_t> earliest() = 0;
  /// Removes and returns the earliest timer, if its time is at or before `limit`.
  virtual std::optional<Timer> pop_due(std::int64_t limit) = 0;
};

}  // namespace weir
