#pragma once

#include <functional>
#include <string>

#include "runtime/data/items.h"
#include "sql/expr/cast.h"

// A nested value is converted by converting its items. Those of a whole batch are laid out as one
// column for each child of the type, so that the kernels for scalars do the work.

namespace weir::sql {

/// For each child of a nested type, the expression that `convert` makes of a column of that child.
Exprs converters_for(const DataType& nested,
                     const std::function<ExprPtr(const ExprPtr& item, std::size_t child)>& convert);

/// Appends the result for one value, given its converted items.
using Assembler = std::function<void(Items& items, Column& out)>;

/// A call, named `name` and of type `type`, that converts the items of `value` and assembles them.
/// With OnFailure::kNull, an item that TRY_CAST cannot convert makes the whole result NULL.
ExprPtr convert_items(std::string name, const DataType& type, const ExprPtr& value,
                      Exprs converters, Assembler assemble,
                      OnFailure on_failure = OnFailure::kFail);

/// `value` as `to`, which has the same shape. `convert` casts an item to a child of `to`.
ExprPtr cast_items(const ExprPtr& value, const DataType& to, OnFailure on_failure,
                   const std::function<ExprPtr(const ExprPtr& item, const DataType& to)>& convert);

/// `[1, NULL]`, `{a=1, b=2}` or `(1, a)`.
ExprPtr nested_to_text(const ExprPtr& value, const Session& session);

}  // namespace weir::sql
