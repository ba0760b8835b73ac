// Map and list state: an entry's payload is a Collection. A list is a map whose keys only rise.

#include <new>

#include "state/keyed/collection.h"
#include "state/keyed/tables.h"

namespace weir::keyed {
namespace {

class CollectionTable : public Table {
 public:
  CollectionTable(StoreCore& core, const StateSpec& spec, bool is_new)
      : Table(state_id_of(spec.name), sizeof(Collection), spec.ttl, is_new),
        kind_{.core = core,
              .table = *this,
              .type = spec.type,
              .reads_refresh = spec.ttl && spec.reads_refresh_ttl} {}

  void prefetch_content(Entry& entry, std::size_t depth) const final { of(entry).prefetch(depth); }
  bool has_content() const final { return true; }
  std::size_t measure(Entry& entry) final { return of(entry).measure(); }
  bool is_empty(Entry& entry) const final { return of(entry).is_empty(); }
  bool has_erasures(Entry& entry) const final { return of(entry).has_erasures(); }
  void write_back(Entry& entry, Changes& changes) final { of(entry).write_back(changes); }
  void destroy_payload(Entry& entry) noexcept final { of(entry).~Collection(); }

 protected:
  StoreCore& core() const { return kind_.core; }

  Collection& open(const StateKey& key) {
    Entry* const entry = core().cache.find(*this, key);
    return entry != nullptr ? of(*entry) : insert(key);
  }

  /// Null if the key is known to have nothing.
  Collection* open_existing(const StateKey& key) {
    if (Entry* const entry = core().cache.find(*this, key)) return &of(*entry);
    return is_all_cached() ? nullptr : &insert(key);
  }

 private:
  static Collection& of(Entry& entry) {
    return *std::launder(static_cast<Collection*>(entry.payload()));
  }

  Collection& insert(const StateKey& key) {
    Entry& entry = core().cache.insert(*this, key);
    entry.written_at = core().now;
    entry.has_payload = true;
    return *new (entry.payload()) Collection(kind_, entry);
  }

  const CollectionKind kind_;
};

class MapTable final : public CollectionTable, public MapState {
 public:
  using CollectionTable::CollectionTable;

  const void* find(const StateKey& key, std::string_view map_key) override {
    Collection* const map = open_existing(key);
    return map != nullptr ? map->find(map_key) : nullptr;
  }
  UpdatedObject update(const StateKey& key, std::string_view map_key) override {
    return open(key).update(map_key);
  }
  void* overwrite(const StateKey& key, std::string_view map_key) override {
    return open(key).overwrite(map_key);
  }
  void erase(const StateKey& key, std::string_view map_key) override {
    if (Collection* const map = open_existing(key)) map->erase(map_key);
  }
  void for_each(const StateKey& key, const Visitor& visit) override {
    if (Collection* const map = open_existing(key)) map->for_each(visit);
  }
  void clear(const StateKey& key) override {
    if (Collection* const map = open_existing(key)) map->clear();
  }
};

class ListTable final : public CollectionTable, public ListState {
 public:
  using CollectionTable::CollectionTable;

  void* append(const StateKey& key) override {
    return open(key).append(list_position(core().next_list_position++));
  }
  void for_each(const StateKey& key, const Visitor& visit) override {
    Collection* const list = open_existing(key);
    if (list == nullptr) return;
    const std::string end = list_position(core().next_list_position);
    list->for_each([&](std::string_view position, const void* object) {
      return position < end && visit(object);
    });
  }
  void clear(const StateKey& key) override {
    if (Collection* const list = open_existing(key)) list->clear();
  }
};

}  // namespace

std::unique_ptr<Table> make_list_table(StoreCore& core, const StateSpec& spec, bool is_new) {
  return std::make_unique<ListTable>(core, spec, is_new);
}

std::unique_ptr<Table> make_map_table(StoreCore& core, const StateSpec& spec, bool is_new) {
  return std::make_unique<MapTable>(core, spec, is_new);
}

}  // namespace weir::keyed
