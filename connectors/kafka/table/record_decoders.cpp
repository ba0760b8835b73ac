#include "connectors/kafka/table/record_decoders.h"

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

/// `preferred`, with its nulls filled from `fallback`.
Column coalesce(const Column& preferred, const Column& fallback) {
  Column merged(preferred.storage());
  for (std::size_t row = 0; row < preferred.size(); ++row) {
    merged.append_from(preferred.is_null(row) ? fallback : preferred, row);
  }
  return merged;
}

/// Adds the records whose key gave no row. One that the format was told to ignore has no cause.
void require_keys(const RecordRun& run, std::span<const RowIndex> key_row_of, RowIndex no_key,
                  bool ignores_bad_keys, std::vector<Rejection>& bad_keys) {
  std::vector<Rejection> missing;
  std::vector<Rejection> empty;
  for (std::size_t record = 0; record < run.count; ++record) {
    if (run.keys()[record].data() == nullptr) {
      missing.push_back({record, "it has no key, which a record of an upsert table needs"});
    } else if (key_row_of[record] == no_key) {
      empty.push_back({record, ignores_bad_keys ? "" : "its key holds no row"});
    }
  }
  // Only a record's first fault is reported.
  bad_keys.insert(bad_keys.begin(), missing.begin(), missing.end());
  bad_keys.insert(bad_keys.end(), empty.begin(), empty.end());
}

class KeyAndValueDecoder : public RecordDecoder {
 public:
  KeyAndValueDecoder(std::unique_ptr<Decoder> keys, std::unique_ptr<Decoder> values,
                     std::vector<ColumnPlace> places)
      : keys_(std::move(keys)), values_(std::move(values)), places_(std::move(places)) {}

  DecodedRows decode(const RecordRun& run) final {
    DecodedRows key_rows = keys_->decode(run.keys());
    std::vector<Rejection> bad_keys = std::move(key_rows.rejections);
    // Each key column gets one more row, a NULL, for the records whose key gave none.
    const auto no_key = static_cast<RowIndex>(key_rows.message_of_row.size());
    for (Column& column : key_rows.columns) column.append_null();
    std::vector<RowIndex> key_row_of(run.count, no_key);
    for (RowIndex row = 0; row < no_key; ++row) {
      const RowIndex message = key_rows.message_of_row[row];
      if (std::exchange(key_row_of[message], row) != no_key) {
        bad_keys.push_back({message, "it holds more than one row"});
      }
    }
    for (Rejection& rejection : bad_keys) rejection.cause.insert(0, "in its key, ");
    if (needs_keys())
      require_keys(run, key_row_of, no_key, key_rows.ignored_messages > 0, bad_keys);

    DecodedRows rows = decode_values(*values_, run.values());
    reject_records(std::move(bad_keys), rows);
    rows.ignored_messages += std::erase_if(
        rows.rejections, [](const Rejection& rejection) { return rejection.cause.empty(); });
    rows.ignored_values += key_rows.ignored_values + (needs_keys() ? 0 : key_rows.ignored_messages);

    std::vector<RowIndex> picks;
    picks.reserve(rows.message_of_row.size());
    for (const RowIndex message : rows.message_of_row) picks.push_back(key_row_of[message]);
    rows.columns = combine(key_rows.columns, picks, rows.columns);
    return rows;
  }

 protected:
  virtual bool needs_keys() const { return false; }
  virtual DecodedRows decode_values(Decoder& decoder, std::span<const std::string_view> values) {
    return decoder.decode(values);
  }

 private:
  std::vector<Column> combine(const std::vector<Column>& of_keys, std::span<const RowIndex> picks,
                              std::vector<Column>& of_values) const {
    std::vector<Column> columns;
    for (const auto& [in_key, in_value] : places_) {
      if (in_value) columns.push_back(std::move(of_values[*in_value]));
      if (!in_key) continue;
      if (!in_value) {
        columns.push_back(of_keys[*in_key].take(picks));
      } else if (columns.back().may_have_nulls()) {
        columns.back() = coalesce(columns.back(), of_keys[*in_key].take(picks));
      }
    }
    return columns;
  }

  std::unique_ptr<Decoder> keys_;
  std::unique_ptr<Decoder> values_;
  std::vector<ColumnPlace> places_;
};

class UpsertDecoder final : public KeyAndValueDecoder {
 public:
  using KeyAndValueDecoder::KeyAndValueDecoder;

 private:
  bool needs_keys() const override { return true; }

  /// The format never sees a tombstone, since some would make a row of it.
  DecodedRows decode_values(Decoder& decoder, std::span<const std::string_view> values) override {
    std::vector<std::string_view> present;
    std::vector<RowIndex> record_of;
    for (RowIndex record = 0; record < values.size(); ++record) {
      if (values[record].data() == nullptr) continue;
      present.push_back(values[record]);
      record_of.push_back(record);
    }
    DecodedRows rows = decoder.decode(present);
    for (Rejection& rejection : rows.rejections) rejection.message = record_of[rejection.message];
    for (RowIndex& message : rows.message_of_row) message = record_of[message];
    rows.kinds.assign(rows.message_of_row.size(), RowKind::kUpdateAfter);
    if (present.size() < values.size()) add_deletes(values, rows);
    return rows;
  }

  static void add_deletes(std::span<const std::string_view> values, DecodedRows& rows) {
    const std::vector<RowIndex> updates = std::exchange(rows.message_of_row, {});
    const auto null_row = static_cast<RowIndex>(updates.size());
    std::vector<RowIndex> picks;
    RowIndex next = 0;
    for (RowIndex record = 0; record < values.size(); ++record) {
      if (values[record].data() == nullptr) picks.push_back(null_row);
      while (next < updates.size() && updates[next] == record) picks.push_back(next++);
      rows.message_of_row.resize(picks.size(), record);
    }
    rows.kinds.clear();
    for (const RowIndex pick : picks) {
      rows.kinds.push_back(pick == null_row ? RowKind::kDelete : RowKind::kUpdateAfter);
    }
    for (Column& column : rows.columns) {
      column.append_null();
      column = column.take(picks);
    }
  }
};

}  // namespace

std::unique_ptr<RecordDecoder> make_append_decoder(std::unique_ptr<Decoder> keys,
                                                   std::unique_ptr<Decoder> values,
                                                   std::vector<ColumnPlace> places) {
  if (!keys) return std::make_unique<ValueDecoder>(std::move(values));
  return std::make_unique<KeyAndValueDecoder>(std::move(keys), std::move(values),
                                              std::move(places));
}

std::unique_ptr<RecordDecoder> make_upsert_decoder(std::unique_ptr<Decoder> keys,
                                                   std::unique_ptr<Decoder> values,
                                                   std::vector<ColumnPlace> places) {
  return std::make_unique<UpsertDecoder>(std::move(keys), std::move(values), std::move(places));
}

void reject_records(std::vector<Rejection> faults, DecodedRows& rows) {
  if (faults.empty()) return;
  std::ranges::stable_sort(faults, {}, &Rejection::message);
  std::vector<RowIndex> kept;
  std::vector<RowIndex> messages;
  std::vector<RowKind> kinds;
  for (RowIndex row = 0; row < rows.message_of_row.size(); ++row) {
    const RowIndex message = rows.message_of_row[row];
    const auto fault = std::ranges::lower_bound(faults, message, {}, &Rejection::message);
    if (fault == faults.end() || fault->message != message) {
      kept.push_back(row);
      messages.push_back(message);
      if (!rows.kinds.empty()) kinds.push_back(rows.kinds[row]);
    } else if (row == 0 || rows.message_of_row[row - 1] != message) {
      rows.rejections.push_back(*fault);
    }
  }
  std::ranges::sort(rows.rejections, {}, &Rejection::message);
  for (Column& column : rows.columns) column = column.take(kept);
  rows.message_of_row = std::move(messages);
  rows.kinds = std::move(kinds);
}

}  // namespace weir::kafka
