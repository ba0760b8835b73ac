#include "connectors/kafka/source/record_emitter.h"

#include <utility>

#include <fmt/format.h>

#include "base/log.h"
#include "connectors/kafka/source/metric_names.h"
#include "runtime/data/row_batch.h"
#include "runtime/metrics/names.h"

namespace weir::kafka {
namespace {

using namespace std::chrono_literals;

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
      values_ignored_(context.metrics.counter(metric::kValuesIgnored)) {}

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
  for (const Rejection& rejection : rows.rejections) {
    reject(run, rejection);
  }
  const std::size_t rejected = rows.rejections.size() + rows.ignored_messages;
  records_rejected_.add(rows.ignored_messages);
  records_filtered_.add(run.count - rejected - count_distinct(rows.message_of_row));
  values_ignored_.add(rows.ignored_values);
  if (rows.message_of_row.empty()) return;

  const auto origins = std::make_shared<Origins>(split_names_);
  origins->rows.resize(rows.message_of_row.size());
  for (std::size_t row = 0; row < origins->rows.size(); ++row) {
    origins->rows[row] = {split, run.offset(rows.message_of_row[row])};
  }
  std::vector<ColumnPtr> columns;
  columns.reserve(rows.columns.size());
  for (Column& column : rows.columns) columns.push_back(share(std::move(column)));
  const auto batch =
      std::make_shared<const RowBatch>(origins->rows.size(), std::move(columns), nullptr, origins);
  try {
    watermarks_.observe(*batch, origins->rows);
  } catch (const RowError& error) {
    throw PermanentError(fmt::format("cannot compute the watermark of the row from {}: {}",
                                     batch->origin_of(error.row()), error.what()));
  }
  out.emit(batch);
}

void RecordEmitter::emit_objects(std::uint32_t split, const RecordRun& run, Output& out) {
  const DecodedObjects objects = object_decoder_->decode(run);
  for (const Rejection& rejection : objects.rejections) {
    reject(run, rejection);
  }
  records_filtered_.add(objects.filtered);
  if (!objects.batch) return;
  watermarks_.observe(split, objects.proposed_watermark);
  out.emit(objects.batch);
}

void RecordEmitter::reject(const RecordRun& run, const Rejection& rejection) {
  records_rejected_.add();
  if (config_.bad_records == BadRowPolicy::kSkip && Clock::now() < next_rejection_log_) return;
  const std::string what = fmt::format("record at {}, offset {}: {}", run.partition.to_string(),
                                       run.offset(rejection.message), rejection.cause);
  if (config_.bad_records == BadRowPolicy::kFail) {
    throw PermanentError(fmt::format(
        "cannot read the {}. To pass over such records, set 'scan.errors.policy' to 'skip'", what));
  }
  next_rejection_log_ = Clock::now() + 1s;
  log::warn(fmt::format("Skipping the {} ({} so far in this subtask)", what,
                        with_commas(records_rejected_.value())));
}

}  // namespace weir::kafka
