#pragma once

#include "runtime/table/connector.h"
#include "sql/binder/expression_tools.h"
#include "sql/binder/relation_fwd.h"
#include "sql/expr/session.h"

// The planner's dealings with connectors. Their errors come out as SqlError, pointing into the
// CREATE TABLE.

namespace weir::sql {

ConnectorPlan plan_source(const TableDefinition& table, const ScanRequest& request,
                          const PlanningContext& context);
ConnectorPlan plan_sink(const TableDefinition& table, const PlanningContext& context);
/// `source` is the plan of `table`.
ConnectorPlan plan_dead_letters(const TableDefinition& table, const ConnectorPlan& source,
                                const OptionMap& guarantee, const PlanningContext& context);
/// The same for the late rows of one operator.
ConnectorPlan plan_late_rows(const TableDefinition& table, const ConnectorPlan& source,
                             const Table& rows, const OptionMap& guarantee,
                             const PlanningContext& context);
/// Nothing if the table's connector has no lookups.
std::optional<LookupPlan> plan_lookup(const TableDefinition& table, const ScanRequest& request,
                                      const PlanningContext& context);

/// The table as a sink. If it has a primary key, that also holds the metadata columns that say
/// where a row is put, since a row is only replaced or deleted in the same place.
Table sink_table(const TableDefinition& table, const Plugins& plugins);

/// Whether the table's format writes out each row that is taken back, so that upserts will not do.
bool writes_retractions(const TableDefinition& table, const Plugins& plugins);
/// For a source of retractions: one of `columns` that tells of a change and not of its row, so that
/// a retraction differs there from the row that it takes back.
std::optional<std::size_t> metadata_of_changes(const TableDefinition& table,
                                               const ColumnSet& columns, const Plugins& plugins);

/// For each column of `schema`, a reference to its place in batches that carry only some; null for
/// the others.
Exprs layout_of(const Schema& schema, const ColumnSet& carried);

/// The same for a source's stored columns, with metadata cast from the connector's type.
Exprs columns_as_declared(const TableDefinition& table, const ColumnSet& carried,
                          const Plugins& plugins, const Session& session);
/// `values`, which are the columns that a sink writes, as its connector takes them.
Exprs columns_as_written(const TableDefinition& table, Exprs values, const Plugins& plugins,
                         const Session& session);

}  // namespace weir::sql
