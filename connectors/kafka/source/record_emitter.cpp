#include "connectors/kafka/source/record_emitter.h"

#include <utility>

#include <fmt/format.h>

#include "connectors/kafka/source/kept_record.h"
#include "connectors/kafka/source/metric_names.h"
#include "runtime/data/row_batch.h"
#include "runtime/data/slice.h"
#include "runtime/metrics/names.h"

namespace weir::kafka {
namespace {

/// The kind of dead letter for a row that is too far ahead.
constexpr std::string_view kFutureEventTime = "weir.FutureEventTime";
/// A row waits for its witnesses through no more records than this, as some may hold no row.
constexpr std::size_t kMostRecordsAwaited = 1024;

/// Null for a row whose event time cannot be computed, which fails later with its watermark.
ColumnPtr event_times_of(WatermarkGenerator& generator, const RowBatch& rows) {
  ColumnPtr all;
  if (!error_from([&] { all = generator.propose(rows); })) return all;
  Column times(Storage::kInt64);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (error_from([&] { times.append_from(*generator.propose(slice(rows, row, row + 1)), 0); })) {
      times.append_null();
    }
  }
  return share(std::move(times));
}

std::size_t count_distinct(std::span<const RowIndex> ascending) {
  std::size_t count = ascending.empty() ? 0 : 1;
  for (std::size_t i = 1; i < ascending.size(); ++i) count += ascending[i] != ascending[i - 1];
  return count;
}

}  // namespace

RecordEmitter::RecordEmitter(const SourceConfig& config, const OperatorContext& context,
                             SplitWatermarks& watermarks)
    : config_(config),
      watermarks_(watermarks),
      decoder_(config.make_decoder ? config.make_decoder() : nullptr),
      object_decoder_(config.make_object_decoder ? config.make_object_decoder(context) : nullptr),
      records_in_(context.metrics.counter(weir::metric::kRecordsIn)),
      records_filtered_(context.metrics.counter(weir::metric::kRecordsFiltered)),
      records_rejected_(context.metrics.counter(weir::metric::kRecordsRejected)),
      values_ignored_(context.metrics.counter(metric::kValuesIgnored)),
      bad_rows_(config.bad_records, ChangelogMode::kAppend, context, "for the watermark"),
      event_times_(config.future_skew ? config.future_skew->event_times() : nullptr),
      instant_of_(config.future_skew ? config.future_skew->instant_of : nullptr) {}

void RecordEmitter::name_splits(std::span<const Split> splits) {
  auto names = std::make_shared<std::vector<std::string>>();
  for (const Split& split : splits) names->push_back(split.partition.to_string());
  split_names_ = std::move(names);
  if (event_times_) judges_.resize(splits.size(), SkewJudge(config_.future_skew->most));
}

std::size_t RecordEmitter::emit(std::uint32_t split, const RecordRun& run, bool is_last,
                                Output& out) {
  if (!object_decoder_) return emit_rows(split, run, is_last, out);
  emit_objects(split, run, out);
  return run.count;
}

void RecordEmitter::close() {
  if (object_decoder_) object_decoder_->close();
}

std::size_t RecordEmitter::emit_rows(std::uint32_t split, RecordRun run, bool is_last,
                                     Output& out) {
  DecodedRows rows = decoder_->decode(run);
  RowBatch batch = batch_of(split, run, rows);
  Outliers outliers;
  if (event_times_) {
    const std::size_t judged =
        find_outliers(split, run, batch, rows.message_of_row, is_last, outliers);
    if (judged == 0) return 0;
    if (std::exchange(run.count, judged) != judged) {
      rows = decoder_->decode(run);
      batch = batch_of(split, run, rows);
    }
  }
  records_in_.add(run.count);
  reject(split, run, rows.rejections, out);
  const std::size_t rejected = rows.rejections.size() + rows.ignored_messages;
  records_rejected_.add(rows.ignored_messages);
  records_filtered_.add(run.count - rejected - count_distinct(rows.message_of_row));
  values_ignored_.add(rows.ignored_values);
  if (!outliers.empty()) batch = without_outliers(batch, outliers, out);
  if (batch.size() > 0) {
    bad_rows_.emit_good_rows(batch, [this](const RowBatch& part) { return observe(part); }, out);
  }
  return run.count;
}

RowBatch RecordEmitter::batch_of(std::uint32_t split, const RecordRun& run,
                                 DecodedRows& rows) const {
  std::vector<ColumnPtr> columns;
  columns.reserve(rows.columns.size());
  for (Column& column : rows.columns) columns.push_back(share(std::move(column)));
  return {rows.message_of_row.size(), std::move(columns),
          rows.kinds.empty() ? nullptr
                             : std::make_shared<const std::vector<RowKind>>(std::move(rows.kinds)),
          origins_of(split, run, rows.message_of_row)};
}

std::size_t RecordEmitter::find_outliers(std::uint32_t split, const RecordRun& run,
                                         const RowBatch& rows, std::span<const RowIndex> records,
                                         bool is_last, Outliers& outliers) {
  const ColumnPtr times = event_times_of(*event_times_, rows);
  std::vector<SkewJudge::Row> timed;
  std::vector<RowIndex> places;
  timed.reserve(rows.size());
  places.reserve(rows.size());
  for (RowIndex row = 0; row < rows.size(); ++row) {
    if (times->is_null(row)) continue;
    const std::int64_t time = times->values<std::int64_t>()[row];
    // The row that an update replaces is from the past, and no witness against the present.
    if (rows.kind(row) == RowKind::kUpdateBefore && !times->is_null(row + 1) &&
        time <= times->values<std::int64_t>()[row + 1]) {
      continue;
    }
    timed.push_back({.event_time = time,
                     .instant = instant_of_ ? instant_of_(time) : time,
                     .written_at = run.fetched.timestamp(run.first + records[row])});
    places.push_back(row);
  }

  SkewJudge& judge = judges_[split];
  const std::int64_t now = epoch_millis_now();
  for (std::size_t i = 0; i < timed.size(); ++i) {
    const std::size_t record = records[places[i]];
    const SkewJudge::Verdict verdict = judge.judge(
        std::span(timed).subspan(i), is_last || run.count - record >= kMostRecordsAwaited, now);
    if (verdict == SkewJudge::Verdict::kGood) continue;
    if (verdict == SkewJudge::Verdict::kNeedsMoreRows) {
      std::erase_if(outliers,
                    [&](const auto& outlier) { return records[outlier.first] == record; });
      return record;
    }
    outliers.emplace_back(places[i], judge.explain(timed[i], verdict));
  }
  return run.count;
}

RowBatch RecordEmitter::without_outliers(const RowBatch& rows, const Outliers& outliers,
                                         Output& out) {
  std::vector<bool> is_dropped(rows.size());
  for (const auto& [row, cause] : outliers) {
    if (is_dropped[row]) continue;
    is_dropped[row] = true;
    // An update goes as a whole.
    if (rows.kind(row) == RowKind::kUpdateBefore) is_dropped[row + 1] = true;
    if (row > 0 && rows.kind(row - 1) == RowKind::kUpdateBefore) is_dropped[row - 1] = true;
    if (bad_rows_.fails()) {
      records_rejected_.add();
      throw PermanentError(fmt::format(
          "cannot use the row from {}: {}. To pass over such rows, set 'scan.errors.policy' to "
          "'skip' or 'dead-letter'",
          rows.origin_of(row), cause));
    }
    bad_rows_.reject(slice(rows, row, row + 1), kFutureEventTime, cause, out);
  }
  std::vector<RowIndex> good;
  for (RowIndex row = 0; row < rows.size(); ++row) {
    if (!is_dropped[row]) good.push_back(row);
  }
  return rows.take(good);
}

BatchPtr RecordEmitter::observe(const RowBatch& rows) {
  try {
    watermarks_.observe(rows, rows.origins()->rows);
  } catch (const RowError& error) {
    if (!bad_rows_.fails()) throw;
    throw PermanentError(fmt::format("cannot compute the watermark of the row from {}: {}",
                                     rows.origin_of(error.row()), error.what()));
  }
  return std::make_shared<const RowBatch>(rows);
}

void RecordEmitter::emit_objects(std::uint32_t split, const RecordRun& run, Output& out) {
  const DecodedObjects objects = object_decoder_->decode(run);
  // Only now, since a format that is not ready gets the same records again.
  records_in_.add(run.count);
  reject(split, run, objects.rejections, out);
  records_filtered_.add(objects.filtered);
  if (!objects.batch) return;
  watermarks_.observe(split, objects.proposed_watermark);
  out.emit(objects.batch);
}

std::shared_ptr<const Origins> RecordEmitter::origins_of(std::uint32_t split, const RecordRun& run,
                                                         std::span<const RowIndex> records) const {
  const auto origins = std::make_shared<Origins>(split_names_);
  origins->rows.resize(records.size());
  for (std::size_t row = 0; row < records.size(); ++row) {
    origins->rows[row] = {split, run.offset(records[row])};
  }
  if (config_.bad_records != BadRowPolicy::kDeadLetter) return origins;

  Column kept(Storage::kBytes);
  origins->record_of_row.reserve(records.size());
  for (std::size_t row = 0; row < records.size(); ++row) {
    if (row == 0 || records[row] != records[row - 1]) {
      keep_record(run, records[row], kept.unfinished_bytes());
      kept.finish_bytes();
    }
    origins->record_of_row.push_back(static_cast<RowIndex>(kept.size() - 1));
  }
  origins->records = share(std::move(kept));
  return origins;
}

void RecordEmitter::reject(std::uint32_t split, const RecordRun& run,
                           std::span<const Rejection> rejections, Output& out) {
  for (const Rejection& rejection : rejections) {
    const auto record = static_cast<RowIndex>(rejection.message);
    const RowBatch place(1, {}, nullptr, origins_of(split, run, {&record, 1}));
    if (bad_rows_.fails()) {
      records_rejected_.add();
      throw PermanentError(fmt::format(
          "cannot read the record at {}: {}. To pass over such records, set 'scan.errors.policy' "
          "to 'skip' or 'dead-letter'",
          place.origin_of(0), rejection.cause));
    }
    bad_rows_.reject(place, dead_letters::kUnreadableRecord, rejection.cause, out);
  }
}

}  // namespace weir::kafka
