#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "runtime/graph/operator.h"
#include "runtime/table/bad_rows.h"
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

  BadRowPolicy bad_rows = BadRowPolicy::kFail;
  /// Follows the cause in a dead letter, since several queries may fail on one record.
  std::string purpose;
  ChangelogMode changelog = ChangelogMode::kAppend;
  /// For kUpsert, where a delete holds only its key: the outputs that are computed for one. Its
  /// other outputs are NULL.
  std::vector<std::size_t> key_outputs;
};

/// Filters and projects RowBatches; keeps no state.
std::shared_ptr<const OperatorFactory> make_calc_factory(CalcProgram program);

}  // namespace weir::sql
