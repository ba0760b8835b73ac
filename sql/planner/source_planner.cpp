#include "sql/planner/source_planner.h"

#include <algorithm>
#include <set>
#include <span>
#include <string>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/hash.h"
#include "base/text.h"
#include "runtime/graph/row_batch_codec.h"
#include "runtime/table/bad_row_handler.h"
#include "sql/binder/table_definition.h"
#include "sql/expr/printer.h"
#include "sql/operators/changelog_operators.h"
#include "sql/operators/key_encoder.h"
#include "sql/operators/late_rows.h"
#include "sql/operators/watermark_generator.h"
#include "sql/planner/plan_text.h"
#include "sql/planner/table_planning.h"

namespace weir::sql {
namespace {

constexpr Int128 kNanosPerMilli = 1'000'000;

Edge side_edge(NodeIndex node, std::string_view tag) {
  return {.node = node,
          .side_output = std::string(tag),
          .routing = Routing::kRebalance,
          .codec = row_batch_codec()};
}

/// Tells the reads of one table apart. Values go by their spelling, so variables do not show.
/// The plain read is marked too, or it could take over the state of one that had a hint.
std::string mark_of(const TableDefinition& table, const std::map<TablePtr, ColumnSet>& scanned) {
  const auto is_twin = [&](const auto& other) {
    return other.first.get() != &table && other.first->offset == table.offset;
  };
  if (std::ranges::none_of(scanned, is_twin)) return "";
  OptionMap hinted;
  for (const ast::Option& option :
       std::span(table.declaration.options).last(table.hinted_options)) {
    const std::string& key = option.key.text;
    hinted[key] = is_secret_key(key) ? "" : option.template_text.value_or(option.value);
  }
  return fmt::format(" with options {:016x}", checksum(fmt::format("{}", hinted)));
}

[[noreturn]] void refuse_second_read(const TableDefinition& table, Offset offset) {
  throw SqlError(offset, fmt::format("table {} is read in two ways that a checkpoint cannot tell "
                                     "apart; declare a second table with CREATE TABLE ... LIKE",
                                     quote(table.stored.name)));
}

}  // namespace

ScanRequest SourcePlanner::request_for(const TableDefinition& table, const Stream& stream) const {
  const ColumnSet& columns = scanned_.at(stream.table);
  ScanRequest request{.columns = {columns.begin(), columns.end()}};
  if (!table.watermark) return request;
  request.watermarks = make_watermark_factory(substitute({table.watermark}, stream.columns)[0]);
  const ExprPtr& time = table.projection[*table.event_time];
  // If no query reads the time, the watermark stands for it.
  const bool is_read = std::ranges::includes(columns, columns_in({time}));
  request.event_times =
      is_read ? make_watermark_factory(substitute({time}, stream.columns)[0]) : request.watermarks;
  if (time->type.id == TypeId::kTimestampLtz) return request;
  request.instant_of = [zone = settings_.session.zone](std::int64_t reading) mutable {
    return static_cast<std::int64_t>(zone.to_instant(reading * kNanosPerMilli) / kNanosPerMilli);
  };
  return request;
}

const Stream& SourcePlanner::read(const TablePtr& table, Offset offset) {
  if (const auto found = sources_.find(table); found != sources_.end()) return found->second.stream;
  const ColumnSet& columns = scanned_.at(table);
  Stream stream{
      .columns = columns_as_declared(*table, columns, context_.plugins, settings_.session),
      .table = table,
      .key = UpsertKey(table->stored.primary_key)};
  ConnectorPlan plan = plan_source(*table, request_for(*table, stream), context_);
  // Numbering the readers would swap their offsets when the statements are reordered.
  if (!plan.uid.empty()) plan.uid += mark_of(*table, scanned_);
  if (graph_.is_taken(plan.uid)) refuse_second_read(*table, offset);

  std::vector<std::string> names;
  for (const std::size_t column : columns) {
    names.push_back(describe_column(table->stored.columns[column]));
  }
  plan.details.push_back(names.empty() ? "columns: none"
                                       : fmt::format("columns: {}", fmt::join(names, ", ")));
  if (table->watermark) {
    plan.details.push_back("watermark: " + to_sql(*table->watermark));
    describe_time_zone({table->watermark}, settings_.session, plan.details);
  }
  stream.node = graph_.add({.uid = plan.uid,
                            .name = "source:" + table->stored.name,
                            .details = std::move(plan.details),
                            .factory = std::move(plan.factory),
                            .parallelism = plan.parallelism.value_or(settings_.job.parallelism),
                            .changelog = plan.changelog});
  tables_in_order_.push_back(table);
  SourceTable& source =
      sources_[table] = {.node = stream.node, .stream = stream, .plan = std::move(plan)};
  collect_dead_letters(stream);
  if (settings_.changes_repeat && source.plan.changelog == ChangelogMode::kRetract) {
    if (stream.key.empty()) {
      throw SqlError(table->offset,
                     fmt::format("table {} needs a PRIMARY KEY to tell repeated changes by, since "
                                 "'table.exec.source.cdc-events-duplicate' is set",
                                 quote(table->stored.name)));
    }
    // An upsert does no harm when it comes again.
    source.stream = as_upserts(stream);
  }
  return source.stream;
}

const Stream& SourcePlanner::read_to_match(const TablePtr& table, const ColumnSet& columns,
                                           Offset offset) {
  const Stream& stream = read(table, offset);
  if (graph_.node_of(stream).changelog != ChangelogMode::kRetract) return stream;
  const std::optional<std::size_t> column = metadata_of_changes(*table, columns, context_.plugins);
  if (!column) return stream;
  if (!stream.key.empty()) return normalize(table, offset);
  std::string notice = fmt::format(
      "each change to a row of table {} brings its own {}, so an old row may fail to be taken "
      "back. Give the table a PRIMARY KEY",
      quote(table->stored.name), quote(table->stored.columns[*column].name));
  if (!std::ranges::contains(context_.notices, notice)) {
    context_.notices.push_back(std::move(notice));
  }
  return stream;
}

Stream SourcePlanner::as_upserts(Stream stream) {
  if (graph_.node_of(stream).changelog == ChangelogMode::kUpsert) return stream;
  const Table& stored = stream.table->stored;
  stream.node = graph_.add_chained(
      {.name = "upsert:" + stored.name,
       .details = {describe_key(stored)},
       .factory = make_upsert_factory(make_key_encoder(stream.positions(stored.primary_key))),
       .changelog = ChangelogMode::kUpsert},
      stream);
  return stream;
}

const Stream& SourcePlanner::normalize(const TablePtr& table, Offset offset) {
  SourceTable& source = sources_.at(table);
  if (source.normalized) return *source.normalized;
  const Table& stored = table->stored;
  if (stored.primary_key.empty()) {
    fail_unsupported(offset, "WHERE on a table of upserts without a PRIMARY KEY");
  }
  const Stream upserts = as_upserts(source.stream);
  const auto keys = make_key_encoder(upserts.positions(stored.primary_key));
  const std::string rows = describe_rows(stored, scanned_.at(table));
  // Without the rows up to its offsets, deletes would be lost; so the two start over together.
  graph_.sign(source.node, "offsets, beside " + rows);
  source.normalized = upserts;
  source.normalized->node = graph_.add_keyed(
      {.uid = "normalize:" + stored.name + mark_of(*table, scanned_),
       .signature = rows,
       .name = "normalize:" + stored.name,
       .details = {describe_key(stored), "keep: the row of each key, to take it back, " +
                                             describe_lifetime(settings_.state_ttl)},
       .factory = make_normalize_factory(keys, settings_.state_ttl),
       .changelog = ChangelogMode::kRetract},
      upserts.node, keys, settings_.job.parallelism);
  return *source.normalized;
}

void SourcePlanner::note_sink(const TablePtr& table, const TableDefinition& sink,
                              const OptionMap& guarantee) {
  // Neither a new order of the INSERTs nor a table added below may rename the letters' state.
  SourceTable& source = sources_.at(table);
  if (!guarantee.empty() && (source.guarantee.empty() || sink.offset < source.guarantee_at)) {
    source.guarantee = guarantee;
    source.guarantee_at = sink.offset;
  }
}

void SourcePlanner::collect_dead_letters(const Stream& stream) {
  if (!stream.table || plan_of(stream.table).bad_rows != BadRowPolicy::kDeadLetter) return;
  sources_.at(stream.table).dead_letters.push_back(side_edge(stream.node, dead_letters::kTag));
}

void SourcePlanner::collect_late_rows(const TablePtr& table, NodeIndex node, std::size_t port,
                                      const Stream& input) {
  Table rows{.name = graph_.node(node).uid + (port == 0 ? "" : " right")};
  std::set<std::string> names;
  for (Field field : input.carried()) {
    while (!names.insert(field.name).second) field.name += '_';
    rows.columns.push_back({field.name, field.type});
  }
  sources_.at(table).late_rows.push_back({side_edge(node, kLateRowTags.at(port)), std::move(rows)});
}

/// Such rows are few, so one subtask with one producer writes them all.
void SourcePlanner::add_side_sink(std::string name, ConnectorPlan plan, std::vector<Edge> inputs) {
  graph_.add({.uid = plan.uid,
              .name = std::move(name),
              .details = std::move(plan.details),
              .factory = std::move(plan.factory),
              .inputs = std::move(inputs)});
}

void SourcePlanner::finish() {
  for (const TablePtr& table : tables_in_order_) {
    const SourceTable& source = sources_.at(table);
    if (!source.dead_letters.empty()) {
      ConnectorPlan plan = plan_dead_letters(*table, source.plan, source.guarantee, context_);
      if (graph_.is_taken(plan.uid)) refuse_second_read(*table, table->offset);
      add_side_sink("dead-letters:" + table->stored.name, std::move(plan), source.dead_letters);
    }
    for (const LateRowOutput& late : source.late_rows) {
      add_side_sink("late-rows:" + table->stored.name,
                    plan_late_rows(*table, source.plan, late.rows, source.guarantee, context_),
                    {late.edge});
    }
  }
}

}  // namespace weir::sql
