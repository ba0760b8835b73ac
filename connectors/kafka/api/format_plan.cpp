#include "connectors/kafka/api/format_plan.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "connectors/kafka/api/record_parts.h"
#include "connectors/kafka/sink/encodable_rows.h"
#include "connectors/kafka/source/metric_names.h"
#include "runtime/api/function_host.h"
#include "runtime/api/record_batch.h"
#include "runtime/api/record_rows.h"
#include "runtime/metrics/names.h"

namespace weir::kafka {
namespace {

class FormatDecoder final : public ObjectDecoder {
 public:
  /// The references must outlive it.
  FormatDecoder(std::unique_ptr<RecordDecoder> decoder, const api::RecordShape& shape,
                const abi::Type& type, const api::EventTime& event_time,
                const OperatorContext& context)
      : decoder_(std::move(decoder)),
        shape_(shape),
        type_(type),
        event_time_(event_time),
        records_rejected_(context.metrics.counter(weir::metric::kRecordsRejected)),
        values_ignored_(context.metrics.counter(metric::kValuesIgnored)) {}

  DecodedObjects decode(const RecordRun& run) override {
    DecodedRows rows = decoder_->decode(run);
    std::unique_ptr<abi::Records> records = api::records_from(rows, shape_, type_);
    records_rejected_.add(rows.ignored_messages);
    values_ignored_.add(rows.ignored_values);

    DecodedObjects objects{.rejections = std::move(rows.rejections)};
    objects.filtered = run.count - objects.rejections.size() - rows.ignored_messages;
    records->timestamps.reserve(rows.message_of_row.size());
    std::optional<RowIndex> last;
    for (const RowIndex message : rows.message_of_row) {
      if (std::exchange(last, message) != message) --objects.filtered;
      const std::int64_t timestamp = run.fetched.timestamp(run.first + message);
      records->timestamps.push_back(timestamp < 0 ? abi::kNoTimestamp : timestamp);
    }
    if (records->timestamps.empty()) return objects;
    objects.proposed_watermark = event_time_.stamp(*records);
    objects.batch = std::make_shared<api::RecordBatch>(std::move(records));
    return objects;
  }

  void close() override {}

 private:
  const std::unique_ptr<RecordDecoder> decoder_;
  const api::RecordShape& shape_;
  const abi::Type& type_;
  const api::EventTime& event_time_;
  Counter& records_rejected_;
  Counter& values_ignored_;
};

class FormatEncoder final : public ObjectEncoder {
 public:
  /// The references must outlive it.
  FormatEncoder(std::unique_ptr<RecordEncoder> encoder, const api::RecordShape& shape,
                ChangelogMode changelog, const api::NodeSpec& spec, const OperatorContext& context)
      : encoder_(std::move(encoder)),
        shape_(shape),
        changelog_(changelog),
        host_(spec, context),
        partitioner_(spec.function ? api::clone_function<abi::KafkaPartitioner>(spec) : nullptr) {
    if (partitioner_) host_.call([&] { partitioner_->open(host_); });
  }

  void encode(const Batch& batch, std::int32_t partitions, const Writer& write,
              const Refuser& refuse) override {
    const abi::Records& records = api::records_of(batch);
    const api::ConvertedRecords converted = api::rows_from(records, shape_, changelog_);
    const auto encode_part = [&](std::size_t begin, std::size_t end) {
      encode_encodable_rows(
          *encoder_, converted.rows, begin, end,
          [&](const EncodedRecords& encoded, std::size_t first) {
            write_all(encoded, records, first, partitions, write);
          },
          [&](std::size_t /*row*/, const std::string& cause) { refuse(cause); });
    };
    std::size_t begin = 0;
    for (const Rejection& fault : converted.faults) {
      encode_part(begin, fault.message);
      refuse(fault.cause);
      begin = fault.message + 1;
    }
    encode_part(begin, batch.size());
  }

  void close() override {
    if (partitioner_) host_.call([&] { partitioner_->close(); });
  }

 private:
  /// `encoded` holds the `records` from `first` on.
  void write_all(const EncodedRecords& encoded, const abi::Records& records, std::size_t first,
                 std::int32_t partitions, const Writer& write) {
    for (std::size_t row = 0; row < encoded.values.size(); ++row) {
      OutgoingRecord record{
          .key = encoded.keys ? encoded.keys->nullable_bytes(row) : std::string_view(),
          .value = encoded.values.nullable_bytes(row)};
      if (partitioner_) {
        host_.call([&] {
          record.partition = checked_partition(
              partitioner_->partition(records, first + row, unless_null(record.key),
                                      unless_null(record.value), partitions));
        });
      }
      write(record);
    }
  }

  const std::unique_ptr<RecordEncoder> encoder_;
  const api::RecordShape& shape_;
  const ChangelogMode changelog_;
  api::FunctionHost host_;
  const std::unique_ptr<abi::KafkaPartitioner> partitioner_;
};

Table table_of(const api::NodeSpec& spec, const api::RecordShape& shape, const OptionMap& options) {
  Table table{.name = spec.name, .options = options};
  for (const Field& field : shape.schema()) table.columns.push_back({field.name, field.type});
  return table;
}

}  // namespace

FormatPlan::FormatPlan(const api::NodeSpec& spec, const abi::Type& type, const OptionMap& options,
                       const Plugins& plugins)
    : type_(type),
      shape_(api::shape_of(type.signature(), spec.options_after(kFieldNamePrefix))),
      table_(table_of(spec, shape_, options)),
      layout_(table_, plugins),
      changelog_(plugins.format(OptionReader(options), "value.format").changelog()) {
  if (changelog_ != ChangelogMode::kAppend && !shape_.kind_at) {
    throw UsageError(fmt::format(
        "format {} holds updates and deletes, so it needs a struct with a weir::RowKind member",
        quote(options.at("value.format"))));
  }
}

void FormatPlan::add_details(std::vector<std::string>& details) const {
  std::vector<std::string> columns;
  columns.reserve(table_.columns.size());
  for (const TableColumn& column : table_.columns) {
    columns.push_back(column.name + " " + column.type.to_string());
  }
  details.push_back(layout_.to_string());
  details.push_back(printable(fmt::format("columns: {}", fmt::join(columns, ", "))));
}

std::function<std::unique_ptr<ObjectDecoder>(const OperatorContext&)> FormatPlan::plan_decoder(
    const api::EventTime& event_time) const {
  std::vector<std::size_t> all(table_.columns.size());
  std::iota(all.begin(), all.end(), std::size_t{0});
  return [make_decoder = layout_.plan_decoder(all), shape = shape_, type = &type_,
          event_time](const OperatorContext& subtask) {
    return std::make_unique<FormatDecoder>(make_decoder(), shape, *type, event_time, subtask);
  };
}

std::function<std::unique_ptr<ObjectEncoder>(const OperatorContext&)> FormatPlan::plan_encoder(
    const api::NodeSpec& spec) const {
  return [make_encoder = layout_.plan_encoder(), shape = shape_, changelog = changelog_,
          spec](const OperatorContext& subtask) {
    return std::make_unique<FormatEncoder>(make_encoder(), shape, changelog, spec, subtask);
  };
}

}  // namespace weir::kafka
