#include "runtime/data/items.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <unordered_map>
#include <utility>

namespace weir {
namespace {

template <typename T>
Item bytes_at(const Column& column, std::size_t row) {
  return {reinterpret_cast<const char*>(&column.values<T>()[row]), sizeof(T)};
}

void append_canonical(const DataType& type, Item item, ByteBuffer& out);

void append_canonical_item(const DataType& type, Item item, ByteBuffer& out) {
  if (is_null(item)) return append_item(item, out);
  const std::size_t start = begin_item(out);
  append_canonical(type, item, out);
  finish_item(out, start);
}

void append_sorted_entries(const DataType& map, ItemReader items, ByteBuffer& out) {
  std::vector<std::string> entries;
  ByteBuffer entry;
  while (!items.at_end()) {
    entry.clear();
    append_canonical_item(map.child(0), items.next(), entry);
    append_canonical_item(map.child(1), items.next(), entry);
    entries.emplace_back(entry.view());
  }
  std::ranges::sort(entries);
  for (const std::string& sorted : entries) out.append(sorted);
}

/// State is keyed by this form, so it never changes.
void append_canonical(const DataType& type, Item item, ByteBuffer& out) {
  if (type.is_floating() && std::isnan(value_of<double>(item))) {
    return out.append_raw(std::numeric_limits<double>::quiet_NaN());
  }
  if (!type.is_nested()) return out.append(item);
  ItemReader items(item);
  if (type.id == TypeId::kMap) return append_sorted_entries(type, items, out);
  for (std::size_t i = 0; !items.at_end(); ++i) {
    append_canonical_item(type.child(child_at(type, i)), items.next(), out);
  }
}

}  // namespace

Item item_at(const Column& column, std::size_t row) {
  if (column.is_null(row)) return {};
  switch (column.storage()) {
    case Storage::kBool:
      return bytes_at<std::uint8_t>(column, row);
    case Storage::kInt64:
      return bytes_at<std::int64_t>(column, row);
    case Storage::kDouble:
      return bytes_at<double>(column, row);
    case Storage::kInt128:
      return bytes_at<Int128>(column, row);
    case Storage::kBytes:
      return column.nullable_bytes(row);
  }
  std::unreachable();
}

void append_to_column(Item item, Column& column) {
  if (is_null(item)) return column.append_null();
  switch (column.storage()) {
    case Storage::kBool:
      return column.append(value_of<std::uint8_t>(item));
    case Storage::kInt64:
      return column.append(value_of<std::int64_t>(item));
    case Storage::kDouble:
      return column.append(value_of<double>(item));
    case Storage::kInt128:
      return column.append(value_of<Int128>(item));
    case Storage::kBytes:
      return column.append_bytes(item);
  }
}

void read_items(std::string_view nested, Items& items) {
  for (ItemReader reader(nested); !reader.at_end();) items.push_back(reader.next());
}

void finish_item(ByteBuffer& nested, std::size_t start) {
  const std::size_t size = nested.size() - start;
  std::size_t prefix = size + 1;
  // begin_item() left one byte for the prefix, and a long item needs more.
  std::size_t extra = 0;
  for (std::size_t rest = prefix; rest >= 0x80; rest >>= 7) ++extra;
  if (extra > 0) {
    nested.commit(nested.spare(extra) + extra);
    std::memmove(nested.data() + start + extra, nested.data() + start, size);
  }
  char* out = nested.data() + start - 1;
  for (; prefix >= 0x80; prefix >>= 7) *out++ = static_cast<char>(prefix | 0x80);
  *out = static_cast<char>(prefix);
}

bool has_one_spelling(const DataType& type) {
  if (!type.is_nested()) return !type.is_floating();
  return type.id != TypeId::kMap &&
         std::ranges::all_of(*type.children, has_one_spelling, &Field::type);
}

Item CanonicalItems::respell(Item item) {
  ByteBuffer spelling;
  append_canonical(type_, item, spelling);
  return spellings_.emplace_front(spelling.view());
}

void merge_repeated_keys(const DataType& key_type, Items& entries) {
  // Up to this many keys, a search costs less than a hash table.
  constexpr std::size_t kFewKeys = 24;
  const bool searches = entries.size() <= 2 * kFewKeys && has_one_spelling(key_type);
  CanonicalItems canonical(key_type);
  std::unordered_map<std::optional<Item>, std::size_t> places;
  std::size_t kept = 0;
  for (std::size_t i = 0; i < entries.size(); i += 2) {
    const Item key = entries[i];
    std::size_t place = 0;
    if (searches) {
      while (place < kept && !same_bytes(entries[place], key)) place += 2;
    } else {
      const std::optional<Item> name = is_null(key) ? std::nullopt : std::optional(canonical(key));
      place = places.try_emplace(name, kept).first->second;
    }
    entries[place] = key;
    entries[place + 1] = entries[i + 1];
    if (place == kept) kept += 2;
  }
  entries.resize(kept);
}

}  // namespace weir
