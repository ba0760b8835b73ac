#include "sql/planner/planner.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/hash.h"
#include "base/text.h"
#include "sql/binder/expression_binder.h"
#include "sql/binder/set_operations.h"
#include "sql/binder/table_definition.h"
#include "sql/binder/user_function.h"
#include "sql/expr/printer.h"
#include "sql/operators/calc_operator.h"
#include "sql/parser/limits.h"
#include "sql/planner/ancestry.h"
#include "sql/planner/column_pruning.h"
#include "sql/planner/placement.h"
#include "sql/planner/plan_text.h"
#include "sql/planner/sink_planner.h"
#include "sql/planner/source_planner.h"
#include "sql/planner/state_names.h"
#include "sql/planner/table_planning.h"

namespace weir::sql {
namespace {

bool any_calls_user_code(const Exprs& exprs) {
  return std::ranges::any_of(exprs, [](const ExprPtr& expr) { return calls_user_code(*expr); });
}

/// Whether a step looks for the row that an input takes back by all its values. Windows, and the
/// versions of a temporal join, go by the time that the retraction itself has.
bool matches_rows(const Relation& step, std::size_t input) {
  if (const auto* join = std::get_if<Join>(&step.operation)) {
    return input == kLeftSide || !std::holds_alternative<Join::Temporal>(join->method);
  }
  return !std::holds_alternative<WindowTable>(step.operation) &&
         !std::holds_alternative<WindowAggregate>(step.operation);
}

/// The key of a relation that only filters and projects a table; else none.
UpsertKey key_from_table(const Relation& relation) {
  if (const auto* calc = std::get_if<Calc>(&relation.operation)) {
    return key_from_table(*relation.inputs[0]).through(calc->outputs);
  }
  const auto* scan = std::get_if<Scan>(&relation.operation);
  return scan != nullptr ? UpsertKey(scan->table->stored.primary_key) : UpsertKey();
}

/// A Calc is placed once for each reader, with that reader's columns. All else is placed once.
class Planner {
 public:
  Planner(std::span<const Insertion> insertions, const Settings& settings,
          const PlanningContext& context)
      : settings_(settings),
        context_(context),
        shared_(find_shared_columns(insertions)),
        state_names_(name_states(insertions, ancestry_)) {}

  void add(Insertion insertion) {
    insertion_ = &insertion;
    const Stream stream = at_place(insertion.offset, [&] {
      return place(*insertion.query, all_columns(*insertion.query), is_materialized(insertion));
    });
    if (insertion.is_shown && graph_.updates(stream)) {
      insertion.sink = with_options(insertion.sink, {{{"changelog", insertion.offset}, "true"}});
    }
    const OptionMap guarantee = sinks_.add(insertion, stream);
    for (const TablePtr& table : ancestry_.tables_of(*insertion.query)) {
      sources_.note_sink(table, *insertion.sink, guarantee);
    }
    insertion_ = nullptr;
  }

  JobGraph finish() {
    sources_.finish();
    return graph_.finish();
  }

 private:
  class StepPlacement final : public Placement {
   public:
    StepPlacement(Planner& planner, const Relation& relation)
        : planner_(planner), relation_(relation), read_(columns_read(relation, wanted())) {}

    const Relation& relation() const override { return relation_; }
    const ColumnSet& wanted() const override { return planner_.shared_.wanted.at(&relation_); }
    const Settings& settings() const override { return planner_.settings_; }
    const PlanningContext& context() const override { return planner_.context_; }
    GraphDraft& graph() override { return planner_.graph_; }

    Stream input(std::size_t index, std::optional<std::size_t> event_time) override {
      return planner_.as_retractions(planner_.place(*relation_.inputs[index], read_[index],
                                                    matches_rows(relation_, index), event_time));
    }

    const Lineage& lineage(std::size_t input) const override {
      return planner_.ancestry_.origin_of(*relation_.inputs[input]).identity.columns;
    }

    const std::string& uid() const override { return planner_.state_names_.at(&relation_); }

    std::string name(std::string_view kind) const override {
      return fmt::format("{}:{}", kind, planner_.insertion_->sink->stored.name);
    }

    bool keeps_late_rows(std::size_t input) const override { return keeper_of(input) != nullptr; }

    void collect_late_rows(NodeIndex node, std::size_t input, const Stream& stream) override {
      if (const TablePtr table = keeper_of(input)) {
        planner_.sources_.collect_late_rows(table, node, input, stream);
      }
    }

   private:
    /// The first of the input's tables that has a place for late rows.
    TablePtr keeper_of(std::size_t input) const {
      for (const TablePtr& table : planner_.ancestry_.tables_of(*relation_.inputs[input])) {
        planner_.sources_.read(table, planner_.insertion_->offset);
        if (planner_.sources_.plan_of(table).plan_late_rows) return table;
      }
      return nullptr;
    }

    Planner& planner_;
    const Relation& relation_;
    const InputColumns read_;
  };

  /// Whether the sink of a query over one table would have to keep that query's rows.
  bool is_materialized(const Insertion& insertion) const {
    const std::vector<std::size_t> key = sink_table(*insertion.sink, context_.plugins).primary_key;
    return !key.empty() && !key_from_table(*insertion.query).is_within(key);
  }

  /// `is_matched` if the reader matches_rows(). See Placement::input() for `event_time`.
  Stream place(const Relation& relation, const ColumnSet& wanted, bool is_matched,
               std::optional<std::size_t> event_time = {}) {
    if (const auto* scan = std::get_if<Scan>(&relation.operation)) {
      return is_matched ? sources_.read_to_match(scan->table, wanted, insertion_->offset)
                        : sources_.read(scan->table, insertion_->offset);
    }
    if (const auto* calc = std::get_if<Calc>(&relation.operation)) {
      return add_calc(
          relation, *calc, wanted, event_time,
          place(*relation.inputs[0], columns_read(relation, *calc, wanted), is_matched));
    }
    // Each reader of VALUES has its own, since it may lose its state while the others keep theirs.
    const bool is_shared = !std::holds_alternative<Values>(relation.operation);
    if (is_shared && steps_.contains(&relation)) return steps_.at(&relation);
    return steps_[&relation] = at_place(relation.offset, [&] {
             StepPlacement placement(*this, relation);
             return visit_step<Stream>(
                 relation, [&](const auto& step) { return sql::place(placement, step); });
           });
  }

  Stream as_retractions(const Stream& stream) {
    if (graph_.node_of(stream).changelog != ChangelogMode::kUpsert) return stream;
    return sources_.normalize(stream.table, insertion_->offset);
  }

  [[gnu::noinline]] Stream add_calc(const Relation& relation, const Calc& calc,
                                    const ColumnSet& wanted, std::optional<std::size_t> event_time,
                                    Stream input) {
    const TableDefinition& sink = *insertion_->sink;
    const bool feeds_sink = &relation == insertion_->query.get();
    const UpsertKey key = input.key.through(calc.outputs);
    const std::vector<std::size_t> sink_key =
        feeds_sink ? sink_table(sink, context_.plugins).primary_key : std::vector<std::size_t>();
    // Upserts can stay as they are if each just replaces the sink's row of the same key. An update
    // that fails a condition, say, must take the row's old version away.
    const bool keeps_upserts =
        feeds_sink && calc.conditions.empty() && (input.key.empty() || key.is(sink_key));
    const bool has_upserts = graph_.node_of(input).changelog == ChangelogMode::kUpsert;
    if (has_upserts && (!keeps_upserts || writes_retractions(sink, context_.plugins))) {
      input = as_retractions(input);
    }

    Exprs outputs;
    for (const std::size_t column : wanted) outputs.push_back(calc.outputs[column]);
    if (feeds_sink)
      outputs = columns_as_written(sink, outputs, context_.plugins, settings_.session);
    Stream stream{.columns = layout_of(relation.schema, wanted),
                  .table = input.table,
                  .key = key,
                  .has_volatile_columns = input.has_volatile_columns ||
                                          std::ranges::any_of(outputs, &Expr::is_volatile),
                  .has_volatile_filter = input.has_volatile_filter ||
                                         std::ranges::any_of(calc.conditions, &Expr::is_volatile)};
    CalcProgram program{
        .conditions = substitute(calc.conditions, input.columns),
        .outputs = substitute(outputs, input.columns),
        .drops_nulls = feeds_sink && settings_.drops_nulls,
        .bad_rows = input.table ? sources_.plan_of(input.table).bad_rows : BadRowPolicy::kFail,
        .purpose = "in the query for table " + quote(sink.stored.name),
        .changelog = graph_.node_of(input).changelog,
        .key_outputs = sink_key};
    std::vector<std::string> details =
        describe_calc(program, relation.schema, wanted, settings_.session);
    if (feeds_sink) require_not_null(*insertion_, program, details);
    if (event_time) {
      program.required.push_back(
          {stream.position(*event_time),
           fmt::format("the event time {} is NULL; filter such rows out, or use COALESCE",
                       quote(relation.schema[*event_time].name))});
    }
    stream.derivation = checksum(fmt::format("{} {}", input.derivation, fmt::join(details, "; ")));
    stream.node = graph_.add_chained(
        {.name = "calc:" + sink.stored.name,
         .details = std::move(details),
         .factory = make_calc_factory(std::move(program)),
         .changelog = graph_.node_of(input).changelog,
         .runs_user_code = any_calls_user_code(outputs) || any_calls_user_code(calc.conditions)},
        input);
    sources_.collect_dead_letters(stream);
    return stream;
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

  const Settings& settings_;
  const PlanningContext& context_;
  Ancestry ancestry_;
  SharedColumns shared_;
  std::map<const Relation*, std::string> state_names_;
  /// The one that is being added.
  const Insertion* insertion_ = nullptr;
  std::map<const Relation*, Stream> steps_;
  GraphDraft graph_;
  SourcePlanner sources_{graph_, shared_.scanned, settings_, context_};
  SinkPlanner sinks_{graph_, settings_, context_};
};

/// What the planner would place for `relation`, but for the steps in `seen`.
struct PlanSize {
  std::size_t terms = 0;
  std::size_t steps = 0;
  std::set<const Relation*> seen;

  void add(const Relation& relation) {
    if (const auto* calc = std::get_if<Calc>(&relation.operation)) {
      for (const ExprPtr& expr : calc->conditions) terms += expr->terms;
      for (const ExprPtr& expr : calc->outputs) terms += expr->terms;
    } else if (!seen.insert(&relation).second) {
      return;
    }
    ++steps;
    for (const RelationPtr& input : relation.inputs) add(*input);
  }
};

/// Planning and running both take time in proportion to the size.
void check_size(std::span<const Insertion> insertions) {
  PlanSize size;
  for (const Insertion& insertion : insertions) {
    size.add(*insertion.query);
    if (size.terms <= kMaxExpressionTerms && size.steps <= kMaxJobSteps) continue;
    const bool has_many_terms = size.terms > kMaxExpressionTerms;
    throw SqlError(
        insertion.offset,
        fmt::format("with its views written out, the job is larger than the limit of {} {}",
                    with_commas(has_many_terms ? kMaxExpressionTerms : kMaxJobSteps),
                    has_many_terms ? "terms" : "steps"));
  }
}

/// A sink whose state is named by an option can stand only once in a job, so the INSERTs into its
/// table become one.
std::vector<Insertion> share_sinks(std::span<const Insertion> insertions,
                                   const PlanningContext& context) {
  std::map<TablePtr, std::vector<RelationPtr>> queries;
  for (const Insertion& insertion : insertions) queries[insertion.sink].push_back(insertion.query);
  std::vector<Insertion> shared;
  for (Insertion insertion : insertions) {
    std::vector<RelationPtr>& all = queries[insertion.sink];
    if (all.empty()) continue;
    if (all.size() > 1 && !plan_sink(*insertion.sink, context).uid_option.empty()) {
      insertion.query = at_place(
          insertion.offset, [&] { return make_union(std::exchange(all, {}), insertion.offset); });
    }
    shared.push_back(std::move(insertion));
  }
  return shared;
}

}  // namespace

JobGraph plan_job(std::span<const Insertion> insertions, const Settings& settings,
                  const Plugins& plugins, Notices& notices) {
  check_size(insertions);
  const PlanningContext context{.config = settings.job,
                                .plugins = plugins,
                                .notices = notices,
                                .source_idle_timeout = settings.source_idle_timeout};
  const std::vector<Insertion> shared = share_sinks(insertions, context);
  Planner planner(shared, settings, context);
  for (const Insertion& insertion : shared) planner.add(insertion);
  return planner.finish();
}

}  // namespace weir::sql
