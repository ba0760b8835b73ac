#include "connectors/kafka/table/metadata.h"

#include <algorithm>
#include <string>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "connectors/kafka/client/headers.h"
#include "connectors/kafka/table/record_decoders.h"
#include "runtime/data/nested.h"
#include "runtime/data/temporal.h"

namespace weir::kafka {
namespace {

bool is_utf8(std::string_view text) {
  for (std::size_t length = 0; !text.empty(); text.remove_prefix(length)) {
    length = utf8_character_length(text);
    if (length == 0) return false;
  }
  return true;
}

class MetadataDecoder final : public RecordDecoder {
 public:
  MetadataDecoder(std::unique_ptr<RecordDecoder> payload,
                  std::vector<std::optional<Metadata>> layout)
      : payload_(std::move(payload)), layout_(std::move(layout)) {}

  DecodedRows decode(const RecordRun& run) override {
    DecodedRows rows = payload_->decode(run);
    std::vector<Rejection> faults;
    std::vector<Column> columns;
    columns.reserve(layout_.size());
    auto next = rows.columns.begin();
    for (const std::optional<Metadata>& metadata : layout_) {
      columns.push_back(metadata ? read(*metadata, run, faults).take(rows.message_of_row)
                                 : std::move(*next++));
    }
    rows.columns = std::move(columns);
    reject_records(std::move(faults), rows);
    return rows;
  }

 private:
  /// One value for each record.
  Column read(Metadata metadata, const RecordRun& run, std::vector<Rejection>& faults) {
    Column column(metadata_schema()[std::to_underlying(metadata)].type.storage());
    for (std::size_t record = 0; record < run.count; ++record) {
      try {
        append(metadata, run, record, column);
      } catch (const PermanentError& error) {
        faults.push_back({record, error.what()});
        column.append_null();
      }
    }
    return column;
  }

  void append(Metadata metadata, const RecordRun& run, std::size_t record, Column& column) {
    const std::size_t index = run.first + record;
    switch (metadata) {
      case Metadata::kTopic:
        return column.append_bytes(run.partition.topic);
      case Metadata::kPartition:
        return column.append<std::int64_t>(run.partition.partition);
      case Metadata::kOffset:
        return column.append(run.offset(record));
      case Metadata::kLeaderEpoch: {
        const std::optional<std::int32_t> epoch = run.fetched.leader_epoch(index);
        return epoch ? column.append<std::int64_t>(*epoch) : column.append_null();
      }
      case Metadata::kTimestamp:
        return append_timestamp(run.fetched.timestamp(index), column);
      case Metadata::kTimestampType:
        return column.append_bytes(run.fetched.timestamp_type(index));
      case Metadata::kHeaders:
        headers_.clear();
        run.fetched.append_headers(index, headers_);
        return append_map(headers_.view(), column);
    }
  }

  static void append_timestamp(std::int64_t millis, Column& column) {
    if (millis < 0) return column.append_null();
    const Int128 nanos = Int128{millis} * kNanosPerMilli;
    if (!timestamp_in_range(nanos)) {
      throw PermanentError(fmt::format("its timestamp, {} ms, is after the year 9999", millis));
    }
    column.append(nanos);
  }

  /// Of headers with one name, the last has its say.
  void append_map(std::string_view headers, Column& column) {
    entries_.clear();
    for_each_header(headers, [&](std::string_view name, std::string_view value) {
      if (!is_utf8(name)) {
        throw PermanentError(fmt::format("the name of its header {} is not UTF-8", quote(name)));
      }
      entries_.emplace_back(name, value);
    });
    std::ranges::stable_sort(entries_, {}, &Entry::first);
    for (std::size_t i = 0; i < entries_.size(); ++i) {
      if (i + 1 < entries_.size() && entries_[i + 1].first == entries_[i].first) continue;
      append_item(entries_[i].first, column.unfinished_bytes());
      append_item(entries_[i].second, column.unfinished_bytes());
    }
    column.finish_bytes();
  }

  using Entry = std::pair<std::string_view, std::string_view>;

  std::unique_ptr<RecordDecoder> payload_;
  std::vector<std::optional<Metadata>> layout_;
  /// Of the current record; kept for their capacity.
  ByteBuffer headers_;
  std::vector<Entry> entries_;
};

ColumnPtr to_epoch_millis(const Column& timestamps) {
  Column millis(Storage::kInt64, timestamps.size());
  std::ranges::transform(
      timestamps.values<Int128>(), millis.mutable_values<std::int64_t>().begin(),
      [](Int128 nanos) { return static_cast<std::int64_t>(nanos / kNanosPerMilli); });
  millis.add_nulls_of(timestamps);
  return share(std::move(millis));
}

/// A MAP of text to bytes is laid out as headers are, but may have a NULL key.
void check_header_names(const Column& maps) {
  for (std::size_t row = 0; row < maps.size(); ++row) {
    for_each_header(maps.nullable_bytes(row), [&](std::string_view name, std::string_view) {
      if (name.data() == nullptr) throw RowError(row, "a header cannot have NULL as its name");
    });
  }
}

}  // namespace

const Schema& metadata_schema() {
  static const Schema schema = {
      {"topic", DataType::string()},
      {"partition", {.id = TypeId::kInt}},
      {"offset", {.id = TypeId::kBigInt}},
      {"leader-epoch", {.id = TypeId::kInt}},
      {"timestamp", {.id = TypeId::kTimestampLtz, .precision = 3}},
      {"timestamp-type", DataType::string()},
      {"headers", DataType::map(DataType::string(), DataType::bytes())},
  };
  return schema;
}

Metadata metadata_of(const TableColumn& column, const Schema& of_format) {
  std::vector<std::string> keys;
  for (const Field& field : metadata_schema()) {
    if (field.name == column.metadata_key) return static_cast<Metadata>(keys.size());
    keys.push_back(field.name);
  }
  for (const Field& field : of_format) keys.push_back(field.name);
  const std::string key = column.metadata_key.value_or("");
  const std::string hint = did_you_mean(key, keys);
  throw UsageError(
      fmt::format("column {}: a Kafka record has no metadata {}{}", quote(column.name), quote(key),
                  hint.empty() ? fmt::format("; it has '{}'", fmt::join(keys, "', '")) : hint));
}

void refuse_to_write(const TableColumn& column) {
  throw UsageError(fmt::format("column {}: metadata {} cannot be written; declare it VIRTUAL",
                               quote(column.name), quote(*column.metadata_key)));
}

std::unique_ptr<RecordDecoder> with_metadata(std::unique_ptr<RecordDecoder> payload,
                                             std::vector<std::optional<Metadata>> layout) {
  if (std::ranges::none_of(layout, [](const auto& metadata) { return metadata.has_value(); })) {
    return payload;
  }
  return std::make_unique<MetadataDecoder>(std::move(payload), std::move(layout));
}

WrittenMetadata::WrittenMetadata(const Table& table) {
  for (std::size_t index = 0; index < table.columns.size(); ++index) {
    const TableColumn& column = table.columns[index];
    if (!column.metadata_key) continue;
    switch (metadata_of(column)) {
      case Metadata::kTopic:
        topic_ = index;
        break;
      case Metadata::kPartition:
        partition_ = index;
        break;
      case Metadata::kTimestamp:
        timestamp_ = index;
        break;
      case Metadata::kHeaders:
        headers_ = index;
        break;
      default:
        refuse_to_write(column);
    }
  }
}

void WrittenMetadata::add_to(EncodedRecords& records, const RowBatch& rows) const {
  if (topic_) records.topics = rows.columns()[*topic_];
  if (partition_) records.partitions = rows.columns()[*partition_];
  if (timestamp_) records.timestamps = to_epoch_millis(rows.column(*timestamp_));
  if (headers_) {
    check_header_names(rows.column(*headers_));
    records.headers = rows.columns()[*headers_];
  }
}

}  // namespace weir::kafka
