#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <span>

#include "runtime/data/items.h"
#include "sql/expr/kernel.h"

// Kernels that treat values of every type alike, as items. One copy of their code serves all types.

namespace weir::sql {

/// Appends the result for one row to `out`. `scratch` is an empty list for it to use.
using ItemFunction = std::function<void(std::span<const Item> args, Items& scratch, Column& out)>;

inline constexpr std::size_t kAllOperands = std::numeric_limits<std::size_t>::max();

/// A NULL among the first `strict` operands gives NULL without a call. Each batch gets a fresh copy
/// of `function`, as for per_row().
Kernel per_row_of_items(ItemFunction function, std::size_t strict = kAllOperands);

/// Appends the nested value that has these items. Throws ValueError if it is too long.
void put_nested(Column& out, std::span<const Item> items);

}  // namespace weir::sql
