#include "connectors/kafka/source/record_emitter.h"

#include <utility>

#include <fmt/format.h>

#include "connectors/kafka/source/kept_record.h"
#include "connectors/kafka/source/metric_names.h"
#include "runtime/data/row_batch.h"
#include "runtime/metrics/names.h"

namespace weir::kafka {
namespace {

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
      bad_rows_(config.bad_records, ChangelogMode::kAppend, context, "for the watermark") {}

void RecordEmitter::name_splits(std::span<const Split> splits) {
  auto names = std::make_shared<std::vector<std::string>>();
  for (const Split& split : splits) names->push_back(split.partition.to_string());
  split_names_ = std::move(names);
}

void RecordEmitter::emit(std::uint32_t split, const RecordRun& run, Output& out) {
  records_in_.add(run.count);
  object_decoder_ ? emit_objects(split, run, out) : emit_rows(split, run, out);
}

void RecordEmitter::close() {
  if (object_decoder_) object_decoder_->close();
}

void RecordEmitter::emit_rows(std::uint32_t split, const RecordRun& run, Output& out) {
  DecodedRows rows = decoder_->decode(run);
  reject(split, run, rows.rejections, out);
  const std::size_t rejected = rows.rejections.size() + rows.ignored_messages;
  records_rejected_.add(rows.ignored_messages);
  records_filtered_.add(run.count - rejected - count_distinct(rows.message_of_row));
  values_ignored_.add(rows.ignored_values);
  if (rows.message_of_row.empty()) return;

  std::vector<ColumnPtr> columns;
  columns.reserve(rows.columns.size());
  for (Column& column : rows.columns) columns.push_back(share(std::move(column)));
  const RowBatch batch(rows.message_of_row.size(), std::move(columns),
                       rows.kinds.empty()
                           ? nullptr
                           : std::make_shared<const std::vector<RowKind>>(std::move(rows.kinds)),
                       origins_of(split, run, rows.message_of_row));
  bad_rows_.emit_good_rows(batch, [this](const RowBatch& part) { return observe(part); }, out);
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
          "to 'skip'{}",
          place.origin_of(0), rejection.cause, decoder_ ? " or 'dead-letter'" : ""));
    }
    bad_rows_.reject(place, dead_letters::kUnreadableRecord, rejection.cause, out);
  }
}

}  // namespace weir::kafka
