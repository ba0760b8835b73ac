#pragma once

#include <string_view>

#include "sql/expr/call.h"

// What others need of the operators on ARRAY, MAP and ROW. Failures are ExpressionErrors.

namespace weir::sql {

/// `row.name`.
ExprPtr field_of(const ExprPtr& row, std::string_view name);

/// A nested value in the form that has the same bytes whenever it is the same, so that it can be
/// compared or be a key. Any other value is given back.
ExprPtr canonical(const ExprPtr& value);

/// Converts the call's first argument, an ARRAY or a MAP, and its second, so that the second has
/// the type of the elements or the keys. Returns that type.
DataType unify_with_first_child(Call& call);

/// Refuses the call if converting `from` to `common` would round a DECIMAL, at any depth, since
/// values that differ would then be equal.
void require_no_rounding(const Call& call, const DataType& from, const DataType& common);

/// Refuses the call if values of the type cannot be put in order.
void require_order(const Call& call, const DataType& type);

}  // namespace weir::sql
