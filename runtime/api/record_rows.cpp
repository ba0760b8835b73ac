#include "runtime/api/record_rows.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "base/utf8.h"
#include "runtime/api/user_code.h"
#include "runtime/data/byte_reader.h"
#include "runtime/data/decimal.h"
#include "runtime/data/items.h"
#include "runtime/data/temporal.h"

namespace weir::api {
namespace {

/// Keeps the first fault in a row, so that the walk over it can go on to its end.
class FirstFault {
 public:
  [[gnu::cold]] void note(const Shape& shape, std::string_view cause) {
    note(fmt::format("column {}: {}", quote(shape.path), cause));
  }
  void note(std::string cause) {
    if (!cause_) cause_ = std::move(cause);
  }
  std::optional<std::string> take() { return std::exchange(cause_, std::nullopt); }

 private:
  std::optional<std::string> cause_;
};

/// Writes rows as weir::Encoder would write their records.
class RecordWriter {
 public:
  explicit RecordWriter(const RecordShape& shape) : shape_(shape) {}

  ByteBuffer& bytes() { return out_; }

  /// Returns why the row does not fit, if it does not.
  std::optional<std::string> write_row(const DecodedRows& rows, std::size_t row) {
    for (std::size_t i = 0; i <= shape_.columns.size(); ++i) {
      if (shape_.kind_at == i) {
        out_.append_raw(rows.kinds.empty() ? RowKind::kInsert : rows.kinds[row]);
      }
      if (i < shape_.columns.size()) write(shape_.columns[i], item_at(rows.columns[i], row));
    }
    return fault_.take();
  }

 private:
  void write(const Shape& shape, Item item) {
    if (shape.type.nullable) out_.append_raw(!is_null(item));
    if (is_null(item)) {
      if (!shape.type.nullable) fault_.note(shape, "it is NULL, and its member is not optional");
      return;
    }
    switch (shape.type.id) {
      case TypeId::kTinyInt:
      case TypeId::kSmallInt:
      case TypeId::kInt:
      case TypeId::kBigInt:
        if (shape.is_unsigned) check_unsigned(shape, value_of<std::int64_t>(item));
        return out_.append(item.substr(0, shape.width));
      case TypeId::kDecimal:
        return out_.append(item.substr(0, shape.width));
      case TypeId::kFloat:
        return out_.append_raw(static_cast<float>(value_of<double>(item)));
      case TypeId::kVarchar:
      case TypeId::kVarbinary:
        write_length(item.size());
        return out_.append(item);
      case TypeId::kTime:
        return out_.append_raw(value_of<std::int64_t>(item) / shape.nanos_per_tick);
      case TypeId::kTimestamp:
      case TypeId::kTimestampLtz:
        return write_timestamp(shape, value_of<Int128>(item));
      case TypeId::kArray:
      case TypeId::kMap:
      case TypeId::kRow:
        return write_items(shape, item);
      default:
        return out_.append(item);
    }
  }

  void check_unsigned(const Shape& shape, std::int64_t value) {
    const std::size_t bits = 8 * shape.width;
    if (value >= 0 && (bits == 64 || value >> bits == 0)) return;
    fault_.note(shape, fmt::format("{} is out of range for a std::uint{}_t", value, bits));
  }

  void write_timestamp(const Shape& shape, Int128 nanos) {
    const Int128 ticks = truncate_fraction(nanos, shape.type.precision) / shape.nanos_per_tick;
    if (!fits_int64(ticks)) {
      fault_.note(shape, "64 bits of nanoseconds only reach from 1677 to 2262");
    }
    out_.append_raw(static_cast<std::int64_t>(ticks));
  }

  void write_items(const Shape& shape, Item nested) {
    std::size_t rounds = 1;
    if (shape.type.id != TypeId::kRow) {
      std::size_t count = 0;
      for (ItemReader items(nested); !items.at_end(); items.next()) ++count;
      rounds = count / shape.children.size();
      write_length(rounds);
    }
    for (ItemReader items(nested); rounds > 0; --rounds) {
      for (const Shape& child : shape.children) write(child, items.next());
    }
  }

  void write_length(std::size_t length) {
    for (; length > 0x7f; length >>= 7) out_.push_back(static_cast<char>(length | 0x80));
    out_.push_back(static_cast<char>(length));
  }

  const RecordShape& shape_;
  ByteBuffer out_;
  FirstFault fault_;
};

/// Reads what weir::Encoder wrote, into columns.
class RecordReader {
 public:
  RecordReader(std::string_view bytes, const RecordShape& shape, ChangelogMode changelog)
      : in_(bytes, "the encoding of a record"), shape_(shape), changelog_(changelog) {
    for (const Shape& column : shape.columns) columns_.emplace_back(column.type.storage());
  }

  /// Adds a row in any case. Returns why it must not be used, if it must not.
  std::optional<std::string> read_row() {
    for (std::size_t i = 0; i <= columns_.size(); ++i) {
      if (shape_.kind_at == i) read_kind();
      if (i < columns_.size()) read_column(shape_.columns[i], columns_[i]);
    }
    return fault_.take();
  }

  RowBatch finish() {
    in_.require(in_.rest().empty(), "it does not match the type's signature");
    const std::size_t rows = columns_.front().size();
    std::vector<ColumnPtr> columns;
    columns.reserve(columns_.size());
    for (Column& column : columns_) columns.push_back(share(std::move(column)));
    return {
        rows, std::move(columns),
        kinds_.empty() ? nullptr : std::make_shared<const std::vector<RowKind>>(std::move(kinds_))};
  }

 private:
  void read_kind() {
    const auto kind = in_.number<RowKind>();
    in_.require(kind <= RowKind::kDelete, "it has an unknown RowKind");
    if (changelog_ != ChangelogMode::kAppend) return kinds_.push_back(kind);
    if (kind != RowKind::kInsert) {
      fault_.note("its RowKind is not kInsert, and the format cannot hold updates or deletes");
    }
  }

  void read_column(const Shape& shape, Column& column) {
    if (shape.type.nullable && !in_.flag()) return column.append_null();
    if (!shape.type.is_nested()) return append_to_column(read_scalar(shape), column);
    read_items(shape, column.unfinished_bytes());
    column.finish_bytes();
  }

  void read_items(const Shape& shape, ByteBuffer& out) {
    for (std::size_t left = shape.type.id == TypeId::kRow ? 1 : read_length(); left > 0; --left) {
      for (const Shape& child : shape.children) read_item(child, out);
    }
  }

  void read_item(const Shape& shape, ByteBuffer& out) {
    if (shape.type.nullable && !in_.flag()) return append_item({}, out);
    if (!shape.type.is_nested()) return append_item(read_scalar(shape), out);
    const std::size_t start = begin_item(out);
    read_items(shape, out);
    finish_item(out, start);
  }

  /// The result lasts until the next call.
  Item read_scalar(const Shape& shape) {
    switch (shape.type.id) {
      case TypeId::kBoolean:
        return held(in_.flag());
      case TypeId::kFloat:
        return held<double>(in_.number<float>());
      case TypeId::kDouble:
        return in_.bytes(sizeof(double));
      case TypeId::kDecimal:
        return held(read_decimal(shape));
      case TypeId::kVarchar:
        return read_text(shape);
      case TypeId::kVarbinary:
        return in_.bytes(read_length());
      case TypeId::kDate:
      case TypeId::kTime:
      case TypeId::kTimestamp:
      case TypeId::kTimestampLtz:
        return read_time(shape);
      default:
        return held(read_integer(shape));
    }
  }

  std::int64_t read_integer(const Shape& shape) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, in_.bytes(shape.width).data(), shape.width);
    const std::size_t spare = shape.is_unsigned ? 0 : 64 - (8 * shape.width);
    const std::int64_t value = static_cast<std::int64_t>(bits << spare) >> spare;
    if (shape.is_unsigned && value < 0) {
      fault_.note(shape, fmt::format("{} is out of range for BIGINT", bits));
    }
    return value;
  }

  Int128 read_decimal(const Shape& shape) {
    const Int128 value =
        shape.width == sizeof(Int128) ? in_.number<Int128>() : in_.number<std::int64_t>();
    if (!fits_precision(value, shape.type.precision)) {
      fault_.note(shape, fmt::format("it has more than {} digits", shape.type.precision));
    }
    return value;
  }

  Item read_text(const Shape& shape) {
    const std::string_view text = in_.bytes(read_length());
    if (const std::optional<std::size_t> bad = find_invalid_utf8(text)) {
      fault_.note(shape, fmt::format("it is not UTF-8 at byte {}; for bytes, use a "
                                     "std::vector<std::uint8_t>",
                                     *bad));
    }
    return text;
  }

  Item read_time(const Shape& shape) {
    const auto ticks = in_.number<std::int64_t>();
    const Int128 nanos = Int128{ticks} * shape.nanos_per_tick;
    if (shape.type.id == TypeId::kTime) {
      if (nanos < 0 || nanos >= kNanosPerDay) fault_.note(shape, "it is not within one day");
      return held(static_cast<std::int64_t>(nanos));
    }
    const bool is_date = shape.type.id == TypeId::kDate;
    if (!(is_date ? date_in_range(ticks) : timestamp_in_range(nanos))) {
      fault_.note(shape, "it is not in the years 0000 to 9999");
    }
    return is_date ? held(ticks) : held(nanos);
  }

  std::size_t read_length() {
    std::size_t length = 0;
    for (unsigned shift = 0;; shift += 7) {
      in_.require(shift < 64, "a length has no end");
      const auto byte = in_.number<std::uint8_t>();
      length |= std::size_t{byte & 0x7FU} << shift;
      if (byte <= 0x7f) return length;
    }
  }

  template <typename T>
  Item held(T value) {
    std::memcpy(scratch_, &value, sizeof value);
    return {scratch_, sizeof value};
  }

  ByteReader in_;
  const RecordShape& shape_;
  const ChangelogMode changelog_;
  std::vector<Column> columns_;
  std::vector<RowKind> kinds_;
  FirstFault fault_;
  char scratch_[sizeof(Int128)] = {};
};

}  // namespace

std::unique_ptr<abi::Records> records_from(DecodedRows& rows, const RecordShape& shape,
                                           const abi::Type& type) {
  RecordWriter writer(shape);
  const std::vector<RowIndex> messages = std::exchange(rows.message_of_row, {});
  rows.message_of_row.reserve(messages.size());
  for (std::size_t row = 0; row < messages.size();) {
    const RowIndex message = messages[row];
    const std::size_t bytes_before = writer.bytes().size();
    const std::size_t rows_before = rows.message_of_row.size();
    std::optional<std::string> fault;
    for (; row < messages.size() && messages[row] == message; ++row) {
      if (!fault) fault = writer.write_row(rows, row);
      rows.message_of_row.push_back(message);
    }
    if (!fault) continue;
    writer.bytes().truncate(bytes_before);
    rows.message_of_row.resize(rows_before);
    rows.rejections.push_back({message, *std::move(fault)});
  }
  std::ranges::sort(rows.rejections, {}, &Rejection::message);

  return call_user_code("", [&] {
    std::unique_ptr<abi::Records> records = type.make_records();
    records->decode(writer.bytes().view(), rows.message_of_row.size());
    return records;
  });
}

ConvertedRecords rows_from(const abi::Records& records, const RecordShape& shape,
                           ChangelogMode changelog) {
  std::string bytes;
  call_user_code("", [&] { records.encode(bytes); });
  RecordReader reader(bytes, shape, changelog);
  std::vector<Rejection> faults;
  for (std::size_t row = 0; row < records.timestamps.size(); ++row) {
    if (std::optional<std::string> fault = reader.read_row()) {
      faults.push_back({row, *std::move(fault)});
    }
  }
  return {reader.finish(), std::move(faults)};
}

}  // namespace weir::api
