#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <span>

#include "sql/binder/logical_plan.h"

namespace weir::sql {

/// Positions in a schema.
using ColumnSet = std::set<std::size_t>;

/// The columns of its input that a Calc reads to give the `wanted` outputs.
ColumnSet columns_read(const Relation& relation, const Calc& calc, const ColumnSet& wanted);

ColumnSet all_columns(const Relation& relation);

/// The columns that the shared steps of a job must carry, for all their readers together.
struct SharedColumns {
  /// For each table that is read, the stored columns that any query, its watermark or its key uses.
  std::map<TablePtr, ColumnSet> scanned;
  /// For each Deduplicate, its keys among them.
  std::map<const Relation*, ColumnSet> deduplicated;
};

/// Throws SqlError for a ROW_NUMBER() that is no deduplication.
SharedColumns find_shared_columns(std::span<const Insertion> insertions);

}  // namespace weir::sql
