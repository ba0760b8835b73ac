#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "state/keyed/tables.h"

namespace weir::keyed {

/// What all collections of one state have in common.
struct CollectionKind {
  StoreCore& core;
  const Table& table;
  std::shared_ptr<const StateType> type;
  bool reads_refresh = false;
};

/// The cached part of one key's map, which is the payload of that key's entry. It holds all changes
/// that have not landed, and whichever stored items were read.
class Collection {
 public:
  Collection(const CollectionKind& kind, Entry& entry);

  /// As in MapState.
  const void* find(std::string_view map_key);
  UpdatedObject update(std::string_view map_key);
  void* overwrite(std::string_view map_key);
  void erase(std::string_view map_key);
  void for_each(const MapState::Visitor& visit);
  void clear();
  /// Like overwrite(), for a map key that is higher than any that the map has ever had.
  void* append(std::string_view map_key);

  /// As in Table.
  void prefetch(std::size_t depth) const {
    if (items_.empty()) return;
    const auto& [map_key, item] = *items_.begin();
    if (depth > 0) return __builtin_prefetch(item.object.get());
    __builtin_prefetch(reinterpret_cast<const char*>(&map_key) - sizeof(void*));
    __builtin_prefetch(&item.generation);
  }
  std::size_t measure();
  bool is_empty() const { return is_whole_ && items_.empty(); }
  bool has_erasures() const { return !erased_.empty() || cleared_in_ > kind_.core.landed; }
  void write_back(Changes& changes);

 private:
  struct Destroy {
    const StateType* type;
    void operator()(void* object) const;
  };

  struct Item {
    std::unique_ptr<void, Destroy> object;
    std::int64_t written_at = 0;
    /// Of its last change; 0 for one that was only read.
    Generation generation = 0;
    std::size_t heap_bytes = 0;
    /// Its place in unmeasured_.
    std::optional<std::uint32_t> unmeasured_at;
    bool may_be_stored = false;
    /// It was read only for a visit, so no caller holds a pointer to it.
    bool is_transient = false;
  };

  using Items = std::map<std::string, Item, std::less<>>;
  using Erased = std::map<std::string, Generation, std::less<>>;

  bool is_expired(std::int64_t written_at) const {
    return kind_.table.is_expired(written_at, kind_.core.now);
  }
  bool is_large() const { return bytes_ > kind_.core.large_collection; }
  std::size_t fixed_bytes(std::string_view map_key) const;
  ByteBuffer row_key(std::string_view map_key) const;

  Items::iterator find_cached(std::string_view map_key);
  Items::iterator find_or_load(std::string_view map_key);
  Items::iterator load(std::string_view map_key, std::string_view row_value);
  std::optional<std::string> load_page(const std::optional<std::string>& after);
  bool visit_cached(const std::optional<std::string>& after, const std::optional<std::string>& last,
                    const MapState::Visitor& visit);
  void forget_transient(const std::optional<std::string>& after,
                        const std::optional<std::string>& last);

  Items::iterator insert(Items::const_iterator hint, std::string_view map_key);
  Item& create(std::string_view map_key, bool may_be_stored);
  void* change(Item& item);
  void mark_erased(std::string_view map_key);
  Items::iterator forget(Items::iterator item);
  Erased::iterator forget(Erased::iterator erased);

  const CollectionKind& kind_;
  Entry& entry_;
  Items items_;
  /// Map keys whose rows may still be in the database. None of them is in items_.
  Erased erased_;
  /// Items that may have changed in place; null for those that are gone.
  std::vector<Item*> unmeasured_;
  std::size_t bytes_ = 0;
  /// When all rows were last erased at once, unread.
  Generation cleared_in_ = 0;
  /// Tells a visit that its iterator may be invalid.
  std::uint64_t items_forgotten_ = 0;
  std::uint32_t visits_ = 0;
  /// The database has nothing that items_ lacks.
  bool is_whole_;
};

}  // namespace weir::keyed
