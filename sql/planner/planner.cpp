#include "sql/planner/planner.h"

#include <algorithm>
#include <map>
#include <stdexcept>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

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
#include "sql/planner/option_errors.h"
#include "sql/planner/plan_text.h"
#include "sql/planner/state_names.h"
#include "sql/planner/table_planning.h"
#include "sql/planner/upsert_key.h"

namespace weir::sql {
namespace {

/// The output of a node, which carries some of a relation's columns.
struct Stream {
  NodeIndex node = 0;
  /// For each column of the relation, how to get it from the batches; null if pruned.
  Exprs columns;
  /// The table that the rows were read from.
  TablePtr table;
  UpsertKey key;
  /// A row may come out differently when it is taken back.
  bool is_volatile = false;
};

/// A table that is read, and what the dead letters of its rows need.
struct SourceTable {
  Stream stream;
  /// The same rows with retractions, once a query has needed those.
  std::optional<Stream> normalized;
  ConnectorPlan plan;
  std::vector<Edge> dead_letters;
  /// Of the first exactly-once sink that it feeds.
  OptionMap guarantee;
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
    add_sink(insertion, stream);
  }

  JobGraph finish() {
    for (const TablePtr& table : tables_in_order_) add_dead_letter_sink(table);
    return std::move(graph_);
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

    if (is_taken(plan.uid)) {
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
    for (const std::size_t key : table.primary_key)
      positions.push_back(upserts.columns[key]->column);
    const std::shared_ptr<const KeyEncoder> keys = make_key_encoder(std::move(positions));
    normalized = upserts;
    normalized->node =
        add_keyed({.uid = "normalize:" + table.name,
                   .signature = describe_rows(table, shared_.scanned.at(upserts.table)),
                   .name = "normalize:" + table.name,
                   .details = {describe_key(table),
                               "keep: the row of each key, to take it back, " + lifetime()},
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
        feeds_sink ? insertion.sink->as_sink().primary_key : std::vector<std::size_t>();
    // Upserts can stay as they are if each just replaces the sink's row of the same key. An update
    // that fails a condition, say, must take the row's old version away.
    const bool keeps_upserts = calc.conditions.empty() && (input.key.empty() || key.is(sink_key));
    if (changelog_of(input) == ChangelogMode::kUpsert && !keeps_upserts) {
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
                        .changelog = changelog_of(input),
                        .key_outputs = sink_key};
    std::vector<std::string> details =
        describe_calc(program, relation.schema, wanted, settings_.session);
    if (feeds_sink) require_not_null(insertion, program, details);
    if (std::ranges::any_of(calc.conditions, &Expr::is_volatile))
      warn_of_volatility(input, insertion);

    const Stream stream{
        .node = graph_.add({.name = "calc:" + insertion.sink->stored.name,
                            .details = std::move(details),
                            .factory = make_calc_factory(std::move(program)),
                            .inputs = {{.node = input.node}},
                            .parallelism = parallelism_of(input),
                            .changelog = changelog_of(input)}),
        .columns = layout_of(relation.schema, wanted),
        .table = input.table,
        .key = key,
        .is_volatile = input.is_volatile || std::ranges::any_of(outputs, &Expr::is_volatile)};
    collect_dead_letters(stream);
    return stream;
  }

  /// The readers of a view share its deduplication, and so its state.
  Stream place(const Relation& relation, const Deduplicate& deduplicate,
               const ColumnSet& /*wanted*/, const Insertion& insertion) {
    const auto found = deduplications_.find(&relation);
    if (found != deduplications_.end()) return found->second;
    Stream stream = place(*relation.inputs[0], shared_.deduplicated.at(&relation), insertion);
    if (changelog_of(stream) != ChangelogMode::kAppend) {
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
    details.push_back("keep: the first row, and its key " + lifetime());

    const std::shared_ptr<const KeyEncoder> keys = make_key_encoder(std::move(positions));
    stream.node =
        add_keyed({.uid = state_names_.at(&relation),
                   .signature = fmt::format("the keys seen, of type ({})", fmt::join(types, ", ")),
                   .name = "deduplicate:" + insertion.sink->stored.name,
                   .details = std::move(details),
                   .factory = make_deduplicate_factory(keys, settings_.state_ttl)},
                  stream.node, keys, settings_.job.parallelism);
    if (!settings_.state_ttl && !deduplicate.keys.empty()) {
      context_.notices.push_back(
          fmt::format("the state of {} is unbounded: it keeps every key for ever. Set "
                      "'table.exec.state.ttl' to forget a key after a time",
                      quote(graph_.nodes()[stream.node].name)));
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

  void add_sink(const Insertion& insertion, Stream input) {
    const Table sink = insertion.sink->as_sink();
    ConnectorPlan plan = plan_sink(*insertion.sink, context_);
    if (!plan.uid_option.empty() && is_taken(plan.uid)) refuse_shared_uid(insertion, plan);
    const std::size_t wanted = plan.parallelism.value_or(parallelism_of(input));
    if (changelog_of(input) == ChangelogMode::kRetract &&
        plan.changelog == ChangelogMode::kUpsert && !sink.primary_key.empty()) {
      input.node = add_upserts(insertion, input, wanted);
    }
    if (changelog_of(input) > plan.changelog) {
      throw SqlError(insertion.offset,
                     fmt::format("this query updates and deletes rows, which table {} cannot take",
                                 quote(sink.name)));
    }
    const bool can_move =
        changelog_of(input) == ChangelogMode::kAppend || !sink.primary_key.empty();
    const std::size_t parallelism = can_move ? wanted : parallelism_of(input);
    if (parallelism != wanted) {
      context_.notices.push_back(fmt::format(
          "the parallelism of table {} has no effect: to keep updates in order, it runs with that "
          "of its input, {}",
          quote(sink.name), parallelism));
    }
    std::vector<std::string> written;
    written.reserve(sink.columns.size());
    for (const TableColumn& column : sink.columns) written.push_back(describe_column(column));
    plan.details.push_back(fmt::format("columns: {}", fmt::join(written, ", ")));
    sinks_.push_back(insertion.sink);
    if (OptionMap& guarantee = sources_.at(input.table).guarantee; guarantee.empty()) {
      guarantee = plan.guarantee;
    }
    graph_.add({.uid = unused_uid(plan.uid),
                .name = "sink:" + sink.name,
                .details = std::move(plan.details),
                .factory = std::move(plan.factory),
                .inputs = {edge_to_sink(input, sink, parallelism)},
                .parallelism = parallelism,
                .changelog = changelog_of(input)});
  }

  /// Turns retractions into upserts by the sink's key.
  NodeIndex add_upserts(const Insertion& insertion, const Stream& input, std::size_t parallelism) {
    const Table sink = insertion.sink->as_sink();
    const std::shared_ptr<const KeyEncoder> keys = make_key_encoder(sink.primary_key);
    if (input.key.is_within(sink.primary_key)) {
      return graph_.add({.name = "upsert:" + sink.name,
                         .details = {describe_key(sink)},
                         .factory = make_upsert_factory(keys),
                         .inputs = {{.node = input.node}},
                         .parallelism = parallelism_of(input),
                         .changelog = ChangelogMode::kUpsert});
    }
    if (input.is_volatile) warn_of_volatility(input, insertion);
    return add_keyed({.uid = "materialize:" + sink.name,
                      .signature = describe_rows(sink, all_columns(*insertion.query)),
                      .name = "materialize:" + sink.name,
                      .details = {describe_key(sink),
                                  "keep: every row of a key, to show the newest, " + lifetime()},
                      .factory = make_materialize_factory(keys, settings_.state_ttl),
                      .changelog = ChangelogMode::kUpsert},
                     input.node, keys, parallelism);
  }

  void warn_of_volatility(const Stream& input, const Insertion& insertion) {
    if (changelog_of(input) != ChangelogMode::kRetract) return;
    context_.notices.push_back(fmt::format(
        "the query for table {} applies a function such as NOW() or RAND() to rows that are "
        "updated. An old row may then fail to be taken back, and stay in the table",
        quote(insertion.sink->stored.name)));
  }

  /// The changes to one key stay in order.
  Edge edge_to_sink(const Stream& input, const Table& sink, std::size_t parallelism) const {
    if (parallelism_of(input) == parallelism) return {.node = input.node};
    if (sink.primary_key.empty()) {
      return {.node = input.node, .routing = Routing::kRebalance, .codec = row_batch_codec()};
    }
    return hash_edge(input.node, make_key_encoder(sink.primary_key));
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

  NodeIndex add_keyed(Node node, NodeIndex input, std::shared_ptr<const KeyEncoder> keys,
                      std::size_t parallelism) {
    node.uid = unused_uid(node.uid);
    node.inputs = {hash_edge(input, std::move(keys))};
    node.parallelism = parallelism;
    return graph_.add(std::move(node));
  }

  static Edge hash_edge(NodeIndex input, std::shared_ptr<const KeyEncoder> keys) {
    return {.node = input,
            .routing = Routing::kHash,
            .codec = row_batch_codec(),
            .keys = std::move(keys)};
  }

  /// How long state keeps a key, for a plan.
  std::string lifetime() const {
    return settings_.state_ttl ? "for " + to_text(*settings_.state_ttl) : "for ever";
  }

  ChangelogMode changelog_of(const Stream& stream) const {
    return graph_.nodes()[stream.node].changelog;
  }
  std::size_t parallelism_of(const Stream& stream) const {
    return graph_.nodes()[stream.node].parallelism;
  }

  [[noreturn]] void refuse_shared_uid(const Insertion& insertion, const ConnectorPlan& plan) const {
    const std::string cause =
        std::ranges::contains(sinks_, insertion.sink)
            ? fmt::format(
                  "two INSERTs write to table {}, but each needs its own {}; declare a "
                  "second table with another value",
                  quote(insertion.sink->stored.name), quote(plan.uid_option))
            : fmt::format("option {} has the same value for another sink; each needs its own",
                          quote(plan.uid_option));
    rethrow_at_key(OptionError(plan.uid_option, cause), insertion.sink->declaration.options);
    throw SqlError(insertion.offset, cause);
  }

  bool is_taken(const std::string& uid) const {
    return !uid.empty() && std::ranges::contains(graph_.nodes(), uid, &Node::uid);
  }

  std::string unused_uid(const std::string& wanted) {
    std::string uid = wanted;
    for (std::size_t& copies = uid_copies_[wanted]; is_taken(uid);) {
      uid = fmt::format("{}#{}", wanted, ++copies + 1);
    }
    return uid;
  }

  const Settings& settings_;
  PlanningContext context_;
  SharedColumns shared_;
  std::map<const Relation*, std::string> state_names_;
  std::map<TablePtr, SourceTable> sources_;
  std::vector<TablePtr> tables_in_order_;
  std::map<const Relation*, Stream> deduplications_;
  std::vector<TablePtr> sinks_;
  std::map<std::string, std::size_t> uid_copies_;
  JobGraph graph_;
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
