#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "runtime/graph/operator.h"
#include "sql/expr/expression.h"

namespace weir::sql {

struct CalcProgram {
  /// An output that is declared NOT NULL.
  struct Required {
    std::size_t output = 0;
    /// The cause in the RowError for a NULL.
    std::string complaint;
  };

  Exprs conditions;
  /// Evaluated only for the rows that meet every condition.
  Exprs outputs;
  std::vector<Required> required;
  /// Counts a row with a NULL in a required output as filtered, and does not fail.
  bool drops_nulls = false;
};

/// Filters and projects RowBatches; keeps no state.
std::shared_ptr<const OperatorFactory> make_calc_factory(CalcProgram program);

}  // namespace weir::sql
