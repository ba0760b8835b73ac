#include "connectors/kafka/table/record_codecs.h"

#include <algorithm>
#include <utility>

namespace weir::kafka {
namespace {

class ValueDecoder final : public RecordDecoder {
 public:
  explicit ValueDecoder(std::unique_ptr<Decoder> values) : values_(std::move(values)) {}

  DecodedRows decode(const RecordRun& run) override { return values_->decode(run.values()); }

 private:
  std::unique_ptr<Decoder> values_;
};

class KeyAndValueDecoder final : public RecordDecoder {
 public:
  KeyAndValueDecoder(std::unique_ptr<Decoder> keys, std::unique_ptr<Decoder> values,
                     std::vector<bool> is_from_key)
      : keys_(std::move(keys)), values_(std::move(values)), is_from_key_(std::move(is_from_key)) {}

  DecodedRows decode(const RecordRun& run) override {
    DecodedRows key_rows = keys_->decode(run.keys());
    std::vector<Rejection> bad_keys = std::move(key_rows.rejections);
    // Each key column gets one more row, a NULL, for the records whose key gave none.
    const auto no_key = static_cast<RowIndex>(key_rows.message_of_row.size());
    std::vector<RowIndex> key_row_of(run.count, no_key);
    for (RowIndex row = 0; row < no_key; ++row) {
      const RowIndex message = key_rows.message_of_row[row];
      if (std::exchange(key_row_of[message], row) != no_key) {
        bad_keys.push_back({message, "it holds more than one row"});
      }
    }

    DecodedRows rows = values_->decode(run.values());
    if (!bad_keys.empty()) reject_records(std::move(bad_keys), rows);
    rows.ignored_values += key_rows.ignored_values + key_rows.ignored_messages;

    std::vector<RowIndex> picks;
    picks.reserve(rows.message_of_row.size());
    for (const RowIndex message : rows.message_of_row) picks.push_back(key_row_of[message]);
    std::vector<Column> columns;
    auto key_column = key_rows.columns.begin();
    auto value_column = rows.columns.begin();
    for (const bool from_key : is_from_key_) {
      if (from_key) key_column->append_null();
      columns.push_back(from_key ? (key_column++)->take(picks) : std::move(*value_column++));
    }
    rows.columns = std::move(columns);
    return rows;
  }

 private:
  /// Takes out the rows of the records with bad keys. A record that gave no row needs no key.
  static void reject_records(std::vector<Rejection> bad_keys, DecodedRows& rows) {
    std::vector<RowIndex> kept;
    std::vector<RowIndex> kept_messages;
    std::ranges::stable_sort(bad_keys, {}, &Rejection::message);
    for (RowIndex row = 0; row < rows.message_of_row.size(); ++row) {
      const RowIndex message = rows.message_of_row[row];
      const auto bad = std::ranges::lower_bound(bad_keys, message, {}, &Rejection::message);
      if (bad == bad_keys.end() || bad->message != message) {
        kept.push_back(row);
        kept_messages.push_back(message);
      } else if (row == 0 || rows.message_of_row[row - 1] != message) {
        rows.rejections.push_back({message, "in its key, " + bad->cause});
      }
    }
    std::ranges::sort(rows.rejections, {}, &Rejection::message);
    for (Column& column : rows.columns) column = column.take(kept);
    rows.message_of_row = std::move(kept_messages);
  }

  std::unique_ptr<Decoder> keys_;
  std::unique_ptr<Decoder> values_;
  std::vector<bool> is_from_key_;
};

/// An encoder, and the columns that it takes.
class BoundEncoder {
 public:
  explicit BoundEncoder(const PartEncoder& part)
      : encoder_(part.make_encoder()), columns_(part.columns) {}

  Column encode(const RowBatch& rows) {
    std::vector<ColumnPtr> columns;
    columns.reserve(columns_.size());
    for (const std::size_t index : columns_) columns.push_back(rows.columns()[index]);
    return encoder_->encode(columns, rows.size());
  }

 private:
  std::unique_ptr<Encoder> encoder_;
  std::vector<std::size_t> columns_;
};

class KeyAndValueEncoder final : public RecordEncoder {
 public:
  KeyAndValueEncoder(const std::optional<PartEncoder>& key, const PartEncoder& value)
      : value_(value) {
    if (key) key_.emplace(*key);
  }

  EncodedRecords encode(const RowBatch& rows) override {
    return {.keys = key_ ? std::optional(key_->encode(rows)) : std::nullopt,
            .values = value_.encode(rows)};
  }

 private:
  std::optional<BoundEncoder> key_;
  BoundEncoder value_;
};

}  // namespace

std::unique_ptr<RecordDecoder> make_record_decoder(std::unique_ptr<Decoder> keys,
                                                   std::unique_ptr<Decoder> values,
                                                   std::vector<bool> is_from_key) {
  if (!keys) return std::make_unique<ValueDecoder>(std::move(values));
  return std::make_unique<KeyAndValueDecoder>(std::move(keys), std::move(values),
                                              std::move(is_from_key));
}

std::unique_ptr<RecordEncoder> make_record_encoder(const std::optional<PartEncoder>& key,
                                                   const PartEncoder& value) {
  return std::make_unique<KeyAndValueEncoder>(key, value);
}

}  // namespace weir::kafka
