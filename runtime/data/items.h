#pragma once

#include <cstddef>
#include <cstring>
#include <forward_list>
#include <string>
#include <string_view>
#include <vector>

#include "base/byte_buffer.h"
#include "runtime/data/column.h"
#include "runtime/data/nested.h"
#include "runtime/data/types.h"

/// Tools for the items of nested values, which nested.h lays out.
namespace weir {

/// A value as a column of its type stores it. A view whose data() is null is NULL.
using Item = std::string_view;
using Items = std::vector<Item>;

inline bool is_null(Item item) { return item.data() == nullptr; }

/// The value of an item that is not NULL. `T` goes with its storage, and is not for kBytes.
template <typename T>
T value_of(Item item) {
  T value;
  std::memcpy(&value, item.data(), sizeof value);
  return value;
}

/// A view into the column.
Item item_at(const Column& column, std::size_t row);
/// Appends a row.
void append_to_column(Item item, Column& column);

/// Appends views of the items of `nested` to `items`.
void read_items(std::string_view nested, Items& items);

/// Which of the type's children describes the item at `position`.
inline std::size_t child_at(const DataType& nested, std::size_t position) {
  return position % nested.children->size();
}

/// To build an item in place, append its bytes between these two. `start` is what the first gave.
inline std::size_t begin_item(ByteBuffer& nested) {
  nested.push_back(0);
  return nested.size();
}
void finish_item(ByteBuffer& nested, std::size_t start);

/// Whether values of the type that are the same always have the same bytes. Those of a MAP, whose
/// entries come in any order, do not; nor do those of NaN.
bool has_one_spelling(const DataType& type);

/// Gives items of one type a form in which they are the same exactly if their bytes are. As for
/// keys, NaN is the same as NaN, and 0.0 is not the same as -0.0.
class CanonicalItems {
 public:
  explicit CanonicalItems(const DataType& type) : type_(type), is_plain_(has_one_spelling(type)) {}

  /// NULL stays NULL. The result lasts until clear(), and no longer than `item`.
  Item operator()(Item item) { return is_plain_ || is_null(item) ? item : respell(item); }
  void clear() { spellings_.clear(); }

 private:
  Item respell(Item item);

  DataType type_;
  bool is_plain_;
  std::forward_list<std::string> spellings_;
};

/// Equality of bytes, where NULL equals only NULL.
inline bool same_bytes(Item left, Item right) {
  return left == right && is_null(left) == is_null(right);
}

/// Makes keys and values in turn fit for a MAP: a repeated key keeps its first place and its last
/// value.
void merge_repeated_keys(const DataType& key_type, Items& entries);

}  // namespace weir
