#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "runtime/data/types.h"

namespace weir::json {

/// Where a value stands in its row. Each step lives on the stack of the call that takes it, so a
/// path costs next to nothing until an error needs its text.
struct ValuePath {
  /// Null for a column.
  const ValuePath* parent = nullptr;
  /// The type of the parent.
  TypeId container = TypeId::kRow;
  /// Of a column or a field, or a MAP's key.
  std::string_view name;
  /// Of an ARRAY's element, from 1 as in SQL.
  std::size_t position = 0;

  ValuePath field(std::string_view called) const { return {this, TypeId::kRow, called}; }
  ValuePath entry(std::string_view key) const { return {this, TypeId::kMap, key}; }
  ValuePath element(std::size_t at) const { return {this, TypeId::kArray, {}, at}; }

  /// "a.b[2]".
  std::string text() const;
  /// "column 'a.b[2]': <cause>".
  std::string complain(std::string_view cause) const;
};

}  // namespace weir::json
