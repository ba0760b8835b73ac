#include "connectors/kafka/table/record_encoders.h"

#include <set>
#include <utility>

#include "connectors/formats/json/encoder.h"
#include "connectors/kafka/client/dead_letter.h"
#include "connectors/kafka/source/kept_record.h"
#include "runtime/data/row_kinds.h"
#include "runtime/table/bad_row_handler.h"
#include "runtime/table/changelog_format.h"

namespace weir::kafka {
namespace {

/// An encoder, and the columns that it takes.
class BoundEncoder {
 public:
  explicit BoundEncoder(const PartEncoder& part)
      : encoder_(part.make_encoder()), columns_(part.columns) {}

  bool writes_kinds() const {
    return dynamic_cast<const ChangeEncoder*>(encoder_.get()) != nullptr;
  }

  Column encode(const RowBatch& rows) {
    std::vector<ColumnPtr> columns;
    columns.reserve(columns_.size());
    for (const std::size_t index : columns_) columns.push_back(rows.columns()[index]);
    return encode_rows(*encoder_, columns, rows);
  }

 private:
  std::unique_ptr<Encoder> encoder_;
  std::vector<std::size_t> columns_;
};

class TableEncoder final : public RecordEncoder {
 public:
  TableEncoder(const std::optional<PartEncoder>& key, const PartEncoder& value,
               const WrittenMetadata& metadata)
      : value_(value), metadata_(metadata) {
    if (key) key_.emplace(*key);
  }

  EncodedRecords encode(const RowBatch& rows) override {
    const bool has_tombstones = rows.kinds() && !value_.writes_kinds();
    EncodedRecords records{.keys = key_ ? std::optional(key_->encode(rows)) : std::nullopt,
                           .values = has_tombstones ? encode_changes(rows) : value_.encode(rows)};
    metadata_.add_to(records, rows);
    return records;
  }

 private:
  Column encode_changes(const RowBatch& rows) {
    const AddedRows added(rows);
    if (added.are_all()) return value_.encode(rows);
    if (added.indexes().empty()) return added.spread(Column(Storage::kBytes));
    try {
      return added.spread(
          value_.encode(RowBatch(rows.size(), rows.columns()).take(added.indexes())));
    } catch (const RowError& error) {
      throw RowError(added.indexes()[error.row()], error.what());
    }
  }

  std::optional<BoundEncoder> key_;
  BoundEncoder value_;
  WrittenMetadata metadata_;
};

class DeadLetterEncoder final : public RecordEncoder {
 public:
  explicit DeadLetterEncoder(std::string consumer_group) : group_(std::move(consumer_group)) {}

  EncodedRecords encode(const RowBatch& rows) override {
    Column keys(Storage::kBytes);
    Column values(Storage::kBytes);
    Column headers(Storage::kBytes);
    for (std::size_t row = 0; row < rows.size(); ++row) {
      KeptRecord record = read_kept_record(rows.column(dead_letters::kRecord).bytes(row));
      record.original.consumer_group = group_;
      keys.append_nullable_bytes(record.key);
      values.append_nullable_bytes(record.value);
      append_failure_headers(record.headers, rows.column(dead_letters::kKind).bytes(row),
                             rows.column(dead_letters::kMessage).bytes(row),
                             headers.unfinished_bytes());
      append_original_headers(record.original, headers.unfinished_bytes());
      headers.finish_bytes();
    }
    return {
        .keys = std::move(keys), .values = std::move(values), .headers = share(std::move(headers))};
  }

 private:
  std::string group_;
};

class LateRowEncoder final : public RecordEncoder {
 public:
  explicit LateRowEncoder(const Schema& schema)
      : encoder_(json::make_encoder(
            schema, {.null_keys = json::NullKeyMode::kLiteral, .null_key_literal = "null"})) {}

  EncodedRecords encode(const RowBatch& rows) override {
    return {.values = encoder_->encode(rows.columns(), rows.size())};
  }

 private:
  std::unique_ptr<Encoder> encoder_;
};

}  // namespace

std::unique_ptr<RecordEncoder> make_record_encoder(const std::optional<PartEncoder>& key,
                                                   const PartEncoder& value,
                                                   const WrittenMetadata& metadata) {
  return std::make_unique<TableEncoder>(key, value, metadata);
}

std::unique_ptr<RecordEncoder> make_dead_letter_encoder(std::string consumer_group) {
  return std::make_unique<DeadLetterEncoder>(std::move(consumer_group));
}

std::unique_ptr<RecordEncoder> make_late_row_encoder(const Table& rows) {
  Schema schema;
  schema.reserve(rows.columns.size());
  std::set<std::string> taken;
  for (const TableColumn& column : rows.columns) {
    // A reader of JSON would keep only one of two equal names.
    std::string name = column.name;
    for (int i = 0; !taken.insert(name).second; ++i) name = column.name + std::to_string(i);
    schema.push_back({std::move(name), column.type});
  }
  return std::make_unique<LateRowEncoder>(schema);
}

}  // namespace weir::kafka
