#include "sql/planner/planner.h"

#include <algorithm>
#include <map>
#include <stdexcept>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/hash.h"
#include "base/text.h"
#include "runtime/graph/row_batch_codec.h"
#include "runtime/table/bad_row_handler.h"
#include "sql/binder/expression_binder.h"
#include "sql/expr/printer.h"
#include "sql/operators/calc_operator.h"
#include "sql/operators/changelog_operators.h"
#include "sql/operators/deduplicate_operator.h"
#include "sql/operators/key_encoder.h"
#include "sql/operators/watermark_generator.h"
#include "sql/parser/limits.h"
#include "sql/planner/column_pruning.h"
#include "sql/planner/graph_draft.h"
#include "sql/planner/plan_text.h"
#include "sql/planner/sink_planner.h"
#include "sql/planner/state_names.h"
#include "sql/planner/table_planning.h"

namespace weir::sql {
namespace {

/// A table that is read, and what the dead letters of its rows need.
struct SourceTable {
  Stream stream;
  /// The same rows with retractions, once a query has needed those.
  std::optional<Stream> normalized;
  ConnectorPlan plan;
  std::vector<Edge> dead_letters;
  /// Of the exactly-once sink that it feeds, or of the one that is declared first.
  OptionMap guarantee;
  Offset guarantee_at = 0;
};

class Planner {
 public:
  Planner(std::span<const Insertion> insertions, const Settings& settings, const Plugins& plugins,
          Notices& notices)
      : settings_(settings),
        context_{.config = settings.job,
                 .plugins = plugins,
                 .notices = notices,
                 .source_idle_timeout = settings.source_idle_timeout},
        shared_(find_shared_columns(insertions)),
        state_names_(name_states(insertions)) {}

  void add(const Insertion& insertion) {
    const Stream stream = at_place(insertion.offset, [&] {
      return place(*insertion.query, all_columns(*insertion.query), insertion);
    });
    OptionMap guarantee = sinks_.add(insertion, stream);
    // Neither a new order of the INSERTs nor a table added below may rename the letters' state.
    SourceTable& source = sources_.at(stream.table);
    if (!guarantee.empty() &&
        (source.guarantee.empty() || insertion.sink->offset < source.guarantee_at)) {
      source.guarantee = std::move(guarantee);
      source.guarantee_at = insertion.sink->offset;
    }
  }

  JobGraph finish() {
    for (const TablePtr& table : tables_in_order_) add_dead_letter_sink(table);
    return graph_.finish();
  }

 private:
  Stream place(const Relation& relation, const ColumnSet& wanted, const Insertion& insertion) {
    return std::visit(
        [&](const auto& operation) { return place(relation, operation, wanted, insertion); },
        relation.operation);
  }

  Stream place(const Relation& /*relation*/, const Scan& scan, const ColumnSet& /*wanted*/,
               const Insertion& insertion) {
    const auto found = sources_.find(scan.table);
    if (found != sources_.end()) return found->second.stream;
    const TableDefinition& table = *scan.table;
    const ColumnSet& columns = shared_.scanned.at(scan.table);
    Stream stream{
        .columns = columns_as_declared(table, columns, context_.plugins, settings_.session),
        .table = scan.table,
        .key = UpsertKey(table.stored.primary_key)};
    ScanRequest request{.columns = {columns.begin(), columns.end()}};
    if (table.watermark) {
      request.watermarks = make_watermark_factory(substitute({table.watermark}, stream.columns)[0]);
    }
    ConnectorPlan plan = plan_source(table, request, context_);

    if (graph_.is_taken(plan.uid)) {
      // Numbering the readers would swap their offsets when the statements are reordered.
      throw SqlError(insertion.offset,
                     fmt::format("table {} is read in two different ways, but a checkpoint knows a "
                                 "source by its table's name; declare a second table with CREATE "
                                 "TABLE ... LIKE",
                                 quote(table.stored.name)));
    }

    std::vector<std::string> read;
    for (const std::size_t column : columns)
      read.push_back(describe_column(table.stored.columns[column]));
    plan.details.push_back(read.empty() ? "columns: none"
                                        : fmt::format("columns: {}", fmt::join(read, ", ")));
    if (table.watermark) {
      plan.details.push_back("watermark: " + to_sql(*table.watermark));
      describe_time_zone({table.watermark}, settings_.session, plan.details);
    }
    stream.node = graph_.add({.uid = plan.uid,
                              .name = "source:" + table.stored.name,
                              .details = std::move(plan.details),
                              .factory = std::move(plan.factory),
                              .parallelism = plan.parallelism.value_or(settings_.job.parallelism),
                              .changelog = plan.changelog});
    tables_in_order_.push_back(scan.table);
    sources_[scan.table] = {.stream = stream, .plan = std::move(plan)};
    collect_dead_letters(stream);
    return stream;
  }

  /// The upserts of a table as retractions. Its readers share them, and so the state.
  Stream normalize(const Stream& upserts, const Insertion& insertion) {
    std::optional<Stream>& normalized = sources_.at(upserts.table).normalized;
    if (normalized) return *normalized;
    const Table& table = upserts.table->stored;
    if (table.primary_key.empty()) {
      fail_unsupported(insertion.offset, "WHERE on a table of upserts without a PRIMARY KEY");
    }
    std::vector<std::size_t> positions;
    positions.reserve(table.primary_key.size());
    for (const std::size_t key : table.primary_key)
      positions.push_back(upserts.columns[key]->column);
    const std::shared_ptr<const KeyEncoder> keys = make_key_encoder(std::move(positions));
    const std::string rows = describe_rows(table, shared_.scanned.at(upserts.table));
    // Without the rows up to its offsets, deletes would be lost; so the two start over together.
    graph_.sign(upserts.node, "offsets, beside " + rows);
    normalized = upserts;
    normalized->node = graph_.add_keyed(
        {.uid = "normalize:" + table.name,
         .signature = rows,
         .name = "normalize:" + table.name,
         .details = {describe_key(table), "keep: the row of each key, to take it back, " +
                                              describe_lifetime(settings_.state_ttl)},
         .factory = make_normalize_factory(keys, settings_.state_ttl),
         .changelog = ChangelogMode::kRetract},
        upserts.node, keys, settings_.job.parallelism);
    return *normalized;
  }

  Stream place(const Relation& relation, const Calc& calc, const ColumnSet& wanted,
               const Insertion& insertion) {
    Stream input = place(*relation.inputs[0], columns_read(relation, calc, wanted), insertion);
    const bool feeds_sink = &relation == insertion.query.get();
    const UpsertKey key = input.key.through(calc.outputs);
    const std::vector<std::size_t> sink_key =
        feeds_sink ? sink_table(*insertion.sink, context_.plugins).primary_key
                   : std::vector<std::size_t>();
    // Upserts can stay as they are if each just replaces the sink's row of the same key. An update
    // that fails a condition, say, must take the row's old version away.
    const bool keeps_upserts = calc.conditions.empty() && (input.key.empty() || key.is(sink_key));
    if (graph_.node_of(input).changelog == ChangelogMode::kUpsert && !keeps_upserts) {
      input = normalize(input, insertion);
    }

    Exprs outputs;
    for (const std::size_t column : wanted) outputs.push_back(calc.outputs[column]);
    if (feeds_sink) {
      outputs = columns_as_written(*insertion.sink, outputs, context_.plugins, settings_.session);
    }
    CalcProgram program{.conditions = substitute(calc.conditions, input.columns),
                        .outputs = substitute(outputs, input.columns),
                        .drops_nulls = settings_.drops_nulls,
                        .bad_rows = sources_.at(input.table).plan.bad_rows,
                        .purpose = "in the query for table " + quote(insertion.sink->stored.name),
                        .changelog = graph_.node_of(input).changelog,
                        .key_outputs = sink_key};
    std::vector<std::string> details =
        describe_calc(program, relation.schema, wanted, settings_.session);
    if (feeds_sink) require_not_null(insertion, program, details);
    const std::uint64_t derivation =
        checksum(fmt::format("{} {}", input.derivation, fmt::join(details, "; ")));

    const Stream stream{
        .node = graph_.add({.name = "calc:" + insertion.sink->stored.name,
                            .details = std::move(details),
                            .factory = make_calc_factory(std::move(program)),
                            .inputs = {{.node = input.node}},
                            .parallelism = graph_.node_of(input).parallelism,
                            .changelog = graph_.node_of(input).changelog}),
        .columns = layout_of(relation.schema, wanted),
        .table = input.table,
        .key = key,
        .derivation = derivation,
        .has_volatile_columns =
            input.has_volatile_columns || std::ranges::any_of(outputs, &Expr::is_volatile),
        .has_volatile_filter =
            input.has_volatile_filter || std::ranges::any_of(calc.conditions, &Expr::is_volatile)};
    collect_dead_letters(stream);
    return stream;
  }

  /// The readers of a view share its deduplication, and so its state.
  Stream place(const Relation& relation, const Deduplicate& deduplicate,
               const ColumnSet& /*wanted*/, const Insertion& insertion) {
    const auto found = deduplications_.find(&relation);
    if (found != deduplications_.end()) return found->second;
    Stream stream = place(*relation.inputs[0], shared_.deduplicated.at(&relation), insertion);
    if (graph_.node_of(stream).changelog != ChangelogMode::kAppend) {
      fail_unsupported(deduplicate.offset, "ROW_NUMBER() over rows that are updated");
    }

    std::vector<std::size_t> positions;
    std::vector<std::string> types;
    std::vector<std::string> details;
    for (const std::size_t key : deduplicate.keys) {
      positions.push_back(stream.columns[key]->column);
      types.push_back(relation.schema[key].type.to_string());
      details.push_back("key: " + to_sql_name(relation.schema[key].name));
    }
    details.push_back("keep: the first row, and its key " + describe_lifetime(settings_.state_ttl));

    const std::shared_ptr<const KeyEncoder> keys = make_key_encoder(std::move(positions));
    stream.node = graph_.add_keyed(
        {.uid = state_names_.at(&relation),
         .signature = fmt::format("the keys seen, of type ({})", fmt::join(types, ", ")),
         .name = "deduplicate:" + insertion.sink->stored.name,
         .details = std::move(details),
         .factory = make_deduplicate_factory(keys, settings_.state_ttl)},
        stream.node, keys, settings_.job.parallelism);
    if (!settings_.state_ttl && !deduplicate.keys.empty()) {
      context_.notices.push_back(
          fmt::format("the state of {} is unbounded: it keeps every key for ever. Set "
                      "'table.exec.state.ttl' to forget a key after a time",
                      quote(graph_.node_of(stream).name)));
    }
    return deduplications_[&relation] = stream;
  }

  static Stream place(const Relation& /*relation*/, const RowNumber& /*row_number*/,
                      const ColumnSet& /*wanted*/, const Insertion& /*insertion*/) {
    throw std::logic_error("column pruning refuses a ROW_NUMBER() that is left in a query");
  }

  static void require_not_null(const Insertion& insertion, CalcProgram& program,
                               std::vector<std::string>& details) {
    const Schema& schema = insertion.query->schema;
    for (std::size_t i = 0; i < schema.size(); ++i) {
      if (schema[i].type.nullable) continue;
      program.required.push_back(
          {i, fmt::format("column {} of table {} is NOT NULL, but its value is NULL; set "
                          "'table.exec.sink.not-null-enforcer' to 'DROP' to drop such rows",
                          quote(schema[i].name), quote(insertion.sink->stored.name))});
      details.push_back(fmt::format("{} if NULL: {}", program.drops_nulls ? "drop" : "fail",
                                    to_sql_name(schema[i].name)));
    }
  }

  void collect_dead_letters(const Stream& stream) {
    SourceTable& source = sources_.at(stream.table);
    if (source.plan.bad_rows != BadRowPolicy::kDeadLetter) return;
    source.dead_letters.push_back({.node = stream.node,
                                   .side_output = std::string(dead_letters::kTag),
                                   .routing = Routing::kRebalance,
                                   .codec = row_batch_codec()});
  }

  /// Letters are few, so one subtask with one producer writes them all.
  void add_dead_letter_sink(const TablePtr& table) {
    SourceTable& source = sources_.at(table);
    if (source.dead_letters.empty()) return;
    ConnectorPlan plan = plan_dead_letters(*table, source.plan, source.guarantee, context_);
    graph_.add({.uid = plan.uid,
                .name = "dead-letters:" + table->stored.name,
                .details = std::move(plan.details),
                .factory = std::move(plan.factory),
                .inputs = std::move(source.dead_letters)});
  }

  const Settings& settings_;
  PlanningContext context_;
  SharedColumns shared_;
  std::map<const Relation*, std::string> state_names_;
  std::map<TablePtr, SourceTable> sources_;
  std::vector<TablePtr> tables_in_order_;
  std::map<const Relation*, Stream> deduplications_;
  GraphDraft graph_;
  SinkPlanner sinks_{graph_, settings_, context_};
};

std::size_t count_terms(const Relation& relation) {
  std::size_t terms = 0;
  if (const auto* calc = std::get_if<Calc>(&relation.operation)) {
    for (const ExprPtr& expr : calc->conditions) terms += expr->terms;
    for (const ExprPtr& expr : calc->outputs) terms += expr->terms;
  }
  for (const RelationPtr& input : relation.inputs) terms += count_terms(*input);
  return terms;
}

/// Planning and running both take time in proportion to the terms.
void check_size(std::span<const Insertion> insertions) {
  std::size_t terms = 0;
  for (const Insertion& insertion : insertions) {
    terms += count_terms(*insertion.query);
    if (terms <= kMaxExpressionTerms) continue;
    throw SqlError(
        insertion.offset,
        fmt::format("with its views written out, the job is larger than the limit of {} terms",
                    with_commas(kMaxExpressionTerms)));
  }
}

}  // namespace

JobGraph plan_job(std::span<const Insertion> insertions, const Settings& settings,
                  const Plugins& plugins, Notices& notices) {
  check_size(insertions);
  Planner planner(insertions, settings, plugins, notices);
  for (const Insertion& insertion : insertions) planner.add(insertion);
  return planner.finish();
}

}  // namespace weir::sql
