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
#include "sql/binder/expression_binder.h"
#include "sql/expr/printer.h"
#include "sql/operators/calc_operator.h"
#include "sql/operators/deduplicate_operator.h"
#include "sql/operators/key_encoder.h"
#include "sql/operators/watermark_generator.h"
#include "sql/parser/limits.h"
#include "sql/planner/column_pruning.h"
#include "sql/planner/option_errors.h"
#include "sql/planner/state_names.h"

namespace weir::sql {
namespace {

/// The output of a node, which carries some of a relation's columns.
struct Stream {
  NodeIndex node = 0;
  /// For each column of the relation, a reference to its place in the batches; null if pruned.
  Exprs columns;
};

Exprs layout_of(const Schema& schema, const ColumnSet& carried) {
  Exprs columns(schema.size());
  std::size_t position = 0;
  for (const std::size_t column : carried) columns[column] = column_ref(position++, schema[column]);
  return columns;
}

std::string describe_column(const TableColumn& column) {
  return fmt::format("{} {}{}", to_sql_name(column.name), column.type.to_string(),
                     column.metadata_key ? " METADATA FROM " + quote(*column.metadata_key) : "");
}

/// Runs a connector's planning, and points its errors into the CREATE TABLE.
template <typename Step>
ConnectorPlan plan_connector(const TableDefinition& table, const Plugins& plugins,
                             const Step& step) {
  const auto fail_at_table = [&](const UsageError& error) {
    return SqlError(table.offset,
                    fmt::format("table {}: {}", quote(table.stored.name),
                                without_variables(error.what(), table.declaration.options)));
  };
  try {
    return step(plugins.connector(OptionReader(table.stored.options), "connector"));
  } catch (const OptionError& error) {
    rethrow_at_key(error, table.declaration.options);
    throw fail_at_table(error);
  } catch (const UsageError& error) {
    throw fail_at_table(error);
  }
}

class Planner {
 public:
  Planner(std::span<const Insertion> insertions, const Settings& settings, const Plugins& plugins,
          Notices& notices)
      : settings_(settings),
        context_{.config = settings.job, .plugins = plugins, .notices = notices},
        shared_(find_shared_columns(insertions)),
        state_names_(name_states(insertions)) {}

  void add(const Insertion& insertion) {
    const Stream stream = at_place(insertion.offset, [&] {
      return place(*insertion.query, all_columns(*insertion.query), insertion);
    });
    add_sink(insertion, stream.node);
  }

  JobGraph take() { return std::move(graph_); }

 private:
  Stream place(const Relation& relation, const ColumnSet& wanted, const Insertion& insertion) {
    return std::visit(
        [&](const auto& operation) { return place(relation, operation, wanted, insertion); },
        relation.operation);
  }

  Stream place(const Relation& relation, const Scan& scan, const ColumnSet& /*wanted*/,
               const Insertion& insertion) {
    if (const auto found = sources_.find(scan.table); found != sources_.end()) return found->second;
    const TableDefinition& table = *scan.table;
    const ColumnSet& columns = shared_.scanned.at(scan.table);
    Stream stream{.columns = layout_of(relation.schema, columns)};
    ScanRequest request{.columns = {columns.begin(), columns.end()}};
    if (table.watermark) {
      request.watermarks = make_watermark_factory(substitute({table.watermark}, stream.columns)[0]);
    }
    ConnectorPlan plan = plan_connector(table, context_.plugins, [&](const Connector& connector) {
      return connector.plan_source(table.stored, request, context_);
    });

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
      describe_time_zone({table.watermark}, plan.details);
    }
    stream.node = graph_.add({.uid = plan.uid,
                              .name = "source:" + table.stored.name,
                              .details = std::move(plan.details),
                              .factory = std::move(plan.factory),
                              .parallelism = plan.parallelism.value_or(settings_.job.parallelism),
                              .changelog = plan.changelog});
    return sources_[scan.table] = stream;
  }

  Stream place(const Relation& relation, const Calc& calc, const ColumnSet& wanted,
               const Insertion& insertion) {
    const Stream input =
        place(*relation.inputs[0], columns_read(relation, calc, wanted), insertion);
    Exprs outputs;
    for (const std::size_t column : wanted) outputs.push_back(calc.outputs[column]);
    CalcProgram program{.conditions = substitute(calc.conditions, input.columns),
                        .outputs = substitute(outputs, input.columns),
                        .drops_nulls = settings_.drops_nulls};
    std::vector<std::string> details = describe_calc(program, relation.schema, wanted);
    if (&relation == insertion.query.get()) require_not_null(insertion, program, details);

    const Node& upstream = graph_.nodes()[input.node];
    if (!calc.conditions.empty() && upstream.changelog == ChangelogMode::kUpsert) {
      // An update that fails the condition would leave the row's old version standing.
      fail_unsupported(insertion.offset, "WHERE on a table of upserts");
    }
    const NodeIndex node = graph_.add({.name = "calc:" + insertion.sink->stored.name,
                                       .details = std::move(details),
                                       .factory = make_calc_factory(std::move(program)),
                                       .inputs = {{.node = input.node}},
                                       .parallelism = upstream.parallelism,
                                       .changelog = upstream.changelog});
    return {.node = node, .columns = layout_of(relation.schema, wanted)};
  }

  /// The readers of a view share its deduplication, and so its state.
  Stream place(const Relation& relation, const Deduplicate& deduplicate,
               const ColumnSet& /*wanted*/, const Insertion& insertion) {
    const auto found = deduplications_.find(&relation);
    if (found != deduplications_.end()) return found->second;
    Stream stream = place(*relation.inputs[0], shared_.deduplicated.at(&relation), insertion);
    if (graph_.nodes()[stream.node].changelog != ChangelogMode::kAppend) {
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
    const std::optional<Duration> ttl = settings_.state_ttl;
    details.push_back(ttl ? "keep: the first row, and its key for " + to_text(*ttl)
                          : "keep: the first row, and its key for ever");

    const std::shared_ptr<const KeyEncoder> keys = make_key_encoder(std::move(positions));
    stream.node =
        graph_.add({.uid = unused_uid(state_names_.at(&relation)),
                    .signature = fmt::format("the keys seen, of type ({})", fmt::join(types, ", ")),
                    .name = "deduplicate:" + insertion.sink->stored.name,
                    .details = std::move(details),
                    .factory = make_deduplicate_factory(keys, ttl),
                    .inputs = {{.node = stream.node,
                                .routing = Routing::kHash,
                                .codec = row_batch_codec(),
                                .keys = keys}},
                    .parallelism = settings_.job.parallelism});
    if (!ttl && !deduplicate.keys.empty()) {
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

  std::vector<std::string> describe_calc(const CalcProgram& program, const Schema& schema,
                                         const ColumnSet& outputs) const {
    std::vector<std::string> details;
    for (const ExprPtr& condition : program.conditions)
      details.push_back("where: " + to_sql(*condition));
    std::size_t position = 0;
    for (const std::size_t column : outputs) {
      const std::string value = to_sql(*program.outputs[position++]);
      const std::string name = to_sql_name(schema[column].name);
      details.push_back(value == name ? "select: " + name
                                      : fmt::format("select: {} AS {}", value, name));
    }
    Exprs all = program.conditions;
    all.insert(all.end(), program.outputs.begin(), program.outputs.end());
    describe_time_zone(all, details);
    return details;
  }

  void describe_time_zone(const Exprs& exprs, std::vector<std::string>& details) const {
    if (std::ranges::any_of(exprs, &Expr::uses_time_zone)) {
      details.push_back("time zone: " + settings_.session.zone.name());
    }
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

  void add_sink(const Insertion& insertion, NodeIndex input) {
    const TableDefinition& table = *insertion.sink;
    const Table sink = table.as_sink();
    ConnectorPlan plan = plan_connector(table, context_.plugins, [&](const Connector& connector) {
      return connector.plan_sink(sink, context_);
    });
    if (!plan.uid_option.empty() && is_taken(plan.uid)) refuse_shared_uid(insertion, plan);
    const Node& upstream = graph_.nodes()[input];
    if (upstream.changelog > plan.changelog) {
      throw SqlError(insertion.offset,
                     fmt::format("this query updates and deletes rows, which table {} cannot take",
                                 quote(sink.name)));
    }
    const std::size_t wanted = plan.parallelism.value_or(upstream.parallelism);
    const std::size_t parallelism =
        upstream.changelog == ChangelogMode::kAppend ? wanted : upstream.parallelism;
    if (parallelism != wanted) {
      context_.notices.push_back(fmt::format(
          "the parallelism of table {} has no effect: to keep updates in order, it runs with that "
          "of its input, {}",
          quote(sink.name), upstream.parallelism));
    }
    std::vector<std::string> written;
    written.reserve(sink.columns.size());
    for (const TableColumn& column : sink.columns) written.push_back(describe_column(column));
    plan.details.push_back(fmt::format("columns: {}", fmt::join(written, ", ")));
    sinks_.push_back(insertion.sink);
    graph_.add({.uid = unused_uid(plan.uid),
                .name = "sink:" + sink.name,
                .details = std::move(plan.details),
                .factory = std::move(plan.factory),
                .inputs = {edge_from(input, parallelism)},
                .parallelism = parallelism,
                .changelog = upstream.changelog});
  }

  Edge edge_from(NodeIndex input, std::size_t parallelism) const {
    if (graph_.nodes()[input].parallelism == parallelism) return {.node = input};
    return {.node = input, .routing = Routing::kRebalance, .codec = row_batch_codec()};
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
  std::map<TablePtr, Stream> sources_;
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
  return planner.take();
}

}  // namespace weir::sql
