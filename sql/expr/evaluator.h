#pragma once

#include <vector>

#include "runtime/data/row_batch.h"
#include "sql/expr/expression.h"

// Runs expressions a column at a time. Each function throws RowError with a position in `batch`.

namespace weir::sql {

/// One value for each row of the batch.
ColumnPtr evaluate(const Expr& expr, const RowBatch& batch);

/// One value for each of `rows`: at least one, ascending.
ColumnPtr evaluate(const Expr& expr, const RowBatch& batch, const std::vector<RowIndex>& rows);

/// The rows, in order, for which every condition is TRUE. A condition sees only the rows that
/// passed those before it.
std::vector<RowIndex> select_rows(const Exprs& conditions, const RowBatch& batch);

}  // namespace weir::sql
