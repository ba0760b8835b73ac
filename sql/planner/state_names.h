#pragma once

#include <map>
#include <span>
#include <string>

#include "sql/binder/logical_plan.h"

namespace weir::sql {

/// The uid of each Deduplicate: its table and its keys in terms of that table's columns, so that it
/// outlasts edits to views, filters, projections and the order of statements. Only where that does
/// not tell two apart, the sink is added, and then the conditions. Two that are still equal see the
/// same rows. Throws SqlError.
std::map<const Relation*, std::string> name_states(std::span<const Insertion> insertions);

}  // namespace weir::sql
