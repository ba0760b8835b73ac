#include "state/keyed/collection.h"

#include <new>
#include <utility>

namespace weir::keyed {
namespace {

constexpr std::size_t kTreeNodeBytes = 32 + kAllocationOverhead;
constexpr std::size_t kPageRows = 128;
constexpr std::size_t kPageBytes = std::size_t{256} << 10;

std::size_t erased_bytes(std::string_view map_key) {
  return kTreeNodeBytes + sizeof(std::string) + map_key.size() + sizeof(Generation);
}

struct FreeMemory {
  void operator()(void* memory) const { ::operator delete(memory); }
};

/// Counts a visit for as long as it lasts.
class Visit {
 public:
  explicit Visit(std::uint32_t& visits) : visits_(++visits) {}
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit() { --visits_; }

  bool is_nested() const { return visits_ > 1; }

 private:
  std::uint32_t& visits_;
};

}  // namespace

void Collection::Destroy::operator()(void* object) const {
  type->destroy(object);
  FreeMemory()(object);
}

Collection::Collection(const CollectionKind& kind, Entry& entry)
    : kind_(kind), entry_(entry), is_whole_(kind.table.is_all_cached()) {}

const void* Collection::find(std::string_view map_key) {
  const auto found = find_or_load(map_key);
  if (found == items_.end()) return nullptr;
  return kind_.reads_refresh ? change(found->second) : found->second.object.get();
}

UpdatedObject Collection::update(std::string_view map_key) {
  const auto found = find_or_load(map_key);
  if (found != items_.end()) return {.object = change(found->second), .is_new = false};
  return {.object = change(create(map_key, /*may_be_stored=*/false)), .is_new = true};
}

void* Collection::overwrite(std::string_view map_key) {
  const auto found = find_cached(map_key);
  return change(found != items_.end() ? found->second : create(map_key, !is_whole_));
}

void* Collection::append(std::string_view map_key) {
  return change(insert(items_.end(), map_key)->second);
}

void Collection::erase(std::string_view map_key) {
  const auto found = items_.find(map_key);
  const bool is_cached = found != items_.end();
  if (!is_cached && is_whole_) return;
  if (!is_cached || found->second.may_be_stored) mark_erased(map_key);
  if (is_cached) forget(found);
  kind_.core.cache.change(entry_, kind_.core.now);
}

void Collection::for_each(const MapState::Visitor& visit) {
  const Visit scope(visits_);
  bool has_kept_all = true;
  std::optional<std::string> after;
  do {
    std::optional<std::string> last = is_whole_ ? std::nullopt : load_page(after);
    if (!last && has_kept_all) is_whole_ = true;
    if (!visit_cached(after, last, visit)) return;
    // The visit around a nested one still needs its page.
    if (!is_whole_ && is_large() && !scope.is_nested()) {
      forget_transient(after, last);
      has_kept_all = false;
    }
    after = std::move(last);
  } while (after);
}

void Collection::clear() {
  // RocksDB slows down with many erased ranges, so only a large collection gets one.
  for (std::optional<std::string> after; !is_whole_ && !is_large();) {
    after = load_page(after);
    is_whole_ = !after;
  }
  for (auto item = items_.begin(); item != items_.end(); item = forget(item)) {
    if (is_whole_ && item->second.may_be_stored) mark_erased(item->first);
  }
  if (!std::exchange(is_whole_, true)) {
    for (auto erased = erased_.begin(); erased != erased_.end();) erased = forget(erased);
    cleared_in_ = kind_.core.current;
  }
  kind_.core.cache.change(entry_, kind_.core.now);
}

std::size_t Collection::measure() {
  for (Item* item : unmeasured_) {
    if (item == nullptr) continue;
    item->unmeasured_at.reset();
    bytes_ -= std::exchange(item->heap_bytes, kind_.type->heap_bytes(item->object.get()));
    bytes_ += item->heap_bytes;
  }
  unmeasured_.clear();
  return bytes_ + (unmeasured_.capacity() * sizeof(void*));
}

void Collection::write_back(Changes& changes) {
  const StoreCore& core = kind_.core;
  const auto key_writer = [this](std::string_view map_key) {
    return [this, map_key](ByteBuffer& out) {
      kind_.table.append_prefix(out, entry_);
      out.append(map_key);
    };
  };
  if (cleared_in_ == core.current) {
    const std::string prefix(row_key("").view());
    changes.erase_range({prefix, end_of_prefix(prefix)});
  }

  // A collection that changes all the time is never clean, so a large one must shrink here.
  const bool must_shrink = is_large();
  for (auto at = items_.begin(); at != items_.end();) {
    Item& item = at->second;
    if (is_expired(item.written_at)) {
      at = forget(at);
    } else if (must_shrink && item.generation <= core.landed) {
      at = forget(at);
      is_whole_ = false;
    } else {
      if (item.generation == core.current) {
        changes.put(key_writer(at->first), [&](ByteBuffer& out) {
          append_written_at(out, item.written_at);
          kind_.type->encode(item.object.get(), out);
        });
        item.may_be_stored = true;
      }
      ++at;
    }
  }
  for (auto at = erased_.begin(); at != erased_.end();) {
    if (at->second == core.current) changes.erase(key_writer(at->first));
    at = at->second <= core.landed ? forget(at) : std::next(at);
  }
}

std::size_t Collection::fixed_bytes(std::string_view map_key) const {
  return kTreeNodeBytes + sizeof(Items::value_type) + map_key.size() + kind_.type->size() +
         kAllocationOverhead;
}

ByteBuffer Collection::row_key(std::string_view map_key) const {
  ByteBuffer key;
  kind_.table.append_prefix(key, entry_);
  key.append(map_key);
  return key;
}

/// An expired item is forgotten with no erasure: its row is no newer, so that has expired too.
Collection::Items::iterator Collection::find_cached(std::string_view map_key) {
  const auto found = items_.find(map_key);
  if (found == items_.end()) return found;
  if (is_expired(found->second.written_at)) {
    forget(found);
    return items_.end();
  }
  found->second.is_transient = false;
  return found;
}

Collection::Items::iterator Collection::find_or_load(std::string_view map_key) {
  const auto found = find_cached(map_key);
  if (found != items_.end() || is_whole_ || erased_.contains(map_key)) return found;
  std::string value;
  return kind_.core.database.get(row_key(map_key).view(), value) ? load(map_key, value) : found;
}

Collection::Items::iterator Collection::load(std::string_view map_key, std::string_view row_value) {
  const StoredValue stored = parse_stored_value(row_value);
  if (is_expired(stored.written_at)) return items_.end();
  const auto added = insert(items_.end(), map_key);
  Item& item = added->second;
  item.written_at = stored.written_at;
  item.may_be_stored = true;
  kind_.type->decode(stored.object, item.object.get());
  item.heap_bytes = kind_.type->heap_bytes(item.object.get());
  bytes_ += item.heap_bytes;
  kind_.core.cache.touch(entry_);
  return added;
}

/// Caches the next few stored items. Returns the map key of the last, unless none follows.
std::optional<std::string> Collection::load_page(const std::optional<std::string>& after) {
  ByteBuffer from = row_key("");
  const std::size_t prefix_size = from.size();
  if (after) {
    from.append(*after);
    from.push_back('\0');
  }
  std::optional<std::string> last;
  std::size_t rows = 0;
  std::size_t bytes = 0;
  kind_.core.database.scan(from.view(), [&](std::string_view key, std::string_view value) {
    const std::string_view map_key = key.substr(prefix_size);
    if (!items_.contains(map_key) && !erased_.contains(map_key)) {
      const auto loaded = load(map_key, value);
      if (loaded != items_.end()) loaded->second.is_transient = true;
    }
    bytes += value.size();
    if (++rows == kPageRows || bytes >= kPageBytes) last = map_key;
    return !last;
  });
  return last;
}

bool Collection::visit_cached(const std::optional<std::string>& after,
                              const std::optional<std::string>& last,
                              const MapState::Visitor& visit) {
  // A copy, as the visitor may erase its item.
  std::string map_key;
  auto at = after ? items_.upper_bound(*after) : items_.begin();
  while (at != items_.end() && (!last || at->first <= *last)) {
    if (is_expired(at->second.written_at)) {
      at = forget(at);
      continue;
    }
    if (kind_.reads_refresh) change(at->second);
    map_key = at->first;
    const std::uint64_t forgotten = items_forgotten_;
    if (!visit(map_key, at->second.object.get())) return false;
    at = items_forgotten_ == forgotten ? std::next(at) : items_.upper_bound(map_key);
  }
  return true;
}

void Collection::forget_transient(const std::optional<std::string>& after,
                                  const std::optional<std::string>& last) {
  auto at = after ? items_.upper_bound(*after) : items_.begin();
  while (at != items_.end() && (!last || at->first <= *last)) {
    at = at->second.is_transient ? forget(at) : std::next(at);
  }
}

Collection::Items::iterator Collection::insert(Items::const_iterator hint,
                                               std::string_view map_key) {
  const StateType& type = *kind_.type;
  std::unique_ptr<void, FreeMemory> memory(::operator new(type.size()));
  type.construct(memory.get());
  Item item{.object = {memory.release(), Destroy{&type}}};
  bytes_ += fixed_bytes(map_key);
  return items_.emplace_hint(hint, map_key, std::move(item));
}

Collection::Item& Collection::create(std::string_view map_key, bool may_be_stored) {
  Item& item = insert(items_.end(), map_key)->second;
  const auto erased = erased_.find(map_key);
  item.may_be_stored = may_be_stored || erased != erased_.end();
  if (erased != erased_.end()) forget(erased);
  return item;
}

void* Collection::change(Item& item) {
  item.written_at = kind_.core.now;
  item.generation = kind_.core.current;
  item.is_transient = false;
  if (!item.unmeasured_at) {
    unmeasured_.push_back(&item);
    item.unmeasured_at = static_cast<std::uint32_t>(unmeasured_.size() - 1);
  }
  kind_.core.cache.change(entry_, kind_.core.now);
  return item.object.get();
}

void Collection::mark_erased(std::string_view map_key) {
  if (erased_.emplace(map_key, kind_.core.current).second) bytes_ += erased_bytes(map_key);
}

Collection::Items::iterator Collection::forget(Items::iterator item) {
  if (item->second.unmeasured_at) unmeasured_[*item->second.unmeasured_at] = nullptr;
  bytes_ -= fixed_bytes(item->first) + item->second.heap_bytes;
  ++items_forgotten_;
  return items_.erase(item);
}

Collection::Erased::iterator Collection::forget(Erased::iterator erased) {
  bytes_ -= erased_bytes(erased->first);
  return erased_.erase(erased);
}

}  // namespace weir::keyed
