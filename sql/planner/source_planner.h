#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <vector>

#include "runtime/table/connector.h"
#include "sql/binder/expression_tools.h"
#include "sql/binder/logical_plan.h"
#include "sql/planner/graph_draft.h"
#include "sql/planner/settings.h"

namespace weir::sql {

/// Gives each table that is read one source, which all its readers share, and the sinks for those
/// of its rows that are bad or late. Failures are SqlErrors, at `offset` if they have no better
/// place.
class SourcePlanner {
 public:
  /// The references must outlive it. `scanned` is that of SharedColumns.
  SourcePlanner(GraphDraft& graph, const std::map<TablePtr, ColumnSet>& scanned,
                const Settings& settings, const PlanningContext& context)
      : graph_(graph), scanned_(scanned), settings_(settings), context_(context) {}

  /// Adds the table's source, unless it has one. The calls below need that.
  const Stream& read(const TablePtr& table, Offset offset);
  /// The changes to a table as retractions of the rows that were last given. Its readers share
  /// them, and so the state.
  const Stream& normalize(const TablePtr& table, Offset offset);
  /// As read(), for a reader that looks for a retracted row by its values in `columns`.
  const Stream& read_to_match(const TablePtr& table, const ColumnSet& columns, Offset offset);
  const ConnectorPlan& plan_of(const TablePtr& table) const { return sources_.at(table).plan; }

  /// Says that the table's rows reach a sink, which has this ConnectorPlan::guarantee.
  void note_sink(const TablePtr& table, const TableDefinition& sink, const OptionMap& guarantee);
  /// Takes the dead letters of the stream's node, if its table has any.
  void collect_dead_letters(const Stream& stream);
  /// Takes the rows of `input` that were late at `port` of `node`, for the table to keep.
  void collect_late_rows(const TablePtr& table, NodeIndex node, std::size_t port,
                         const Stream& input);

  /// Adds the sinks for what was collected.
  void finish();

 private:
  struct LateRowOutput {
    Edge edge;
    Table rows;
  };

  struct SourceTable {
    NodeIndex node = 0;
    /// What its readers get.
    Stream stream;
    std::optional<Stream> normalized;
    ConnectorPlan plan;
    std::vector<Edge> dead_letters;
    std::vector<LateRowOutput> late_rows;
    /// Of the exactly-once sink that it feeds, or of the one that is declared first.
    OptionMap guarantee;
    Offset guarantee_at = 0;
  };

  ScanRequest request_for(const TableDefinition& table, const Stream& stream) const;
  Stream as_upserts(Stream stream);
  void add_side_sink(std::string name, ConnectorPlan plan, std::vector<Edge> inputs);

  GraphDraft& graph_;
  const std::map<TablePtr, ColumnSet>& scanned_;
  const Settings& settings_;
  const PlanningContext& context_;
  std::map<TablePtr, SourceTable> sources_;
  std::vector<TablePtr> tables_in_order_;
};

}  // namespace weir::sql
