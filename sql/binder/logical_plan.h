#pragma once

#include <cstddef>
#include <memory>
#include <variant>
#include <vector>

#include "sql/binder/table_definition.h"
#include "sql/expr/expression.h"

namespace weir::sql {

struct Relation;
using RelationPtr = std::shared_ptr<const Relation>;

/// Reads a table's stored columns. It has no input.
struct Scan {
  TablePtr table;
};

/// Keeps the rows of its input that meet every condition, and computes columns from them.
struct Calc {
  Exprs conditions;
  Exprs outputs;
};

/// Keeps the first row that arrives for each value of some columns of its input.
struct Deduplicate {
  std::vector<std::size_t> keys;
  Offset offset = 0;
};

/// Numbers the rows of each key in a last column. It cannot run: a filter above it must keep only
/// number 1, and then reads `first_rows` instead, which has the same columns.
struct RowNumber {
  RelationPtr first_rows;
  Offset offset = 0;
};

/// What a query computes, with no word on how. It never changes, so the readers of a view share it.
struct Relation {
  std::variant<Scan, Calc, Deduplicate, RowNumber> operation;
  std::vector<RelationPtr> inputs;
  Schema schema;
  /// How many queries and views it is built on, one above the other.
  std::size_t nesting = 0;
};

/// An INSERT.
struct Insertion {
  Offset offset = 0;
  TablePtr sink;
  /// Gives exactly the columns that the sink writes, in their types.
  RelationPtr query;
};

/// The table as a query sees it.
RelationPtr read_table(const TablePtr& table);

/// `calc` over `input`. It merges with a Calc below it, so that a column of a view is computed only
/// where it is used, and only for rows that are kept. Throws ExpressionError past a limit.
RelationPtr make_calc(const RelationPtr& input, Calc calc, Schema schema);

}  // namespace weir::sql
