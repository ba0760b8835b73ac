#include "connectors/formats/json/encoder.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "connectors/formats/json/base64.h"
#include "connectors/formats/json/escape.h"
#include "runtime/data/decimal.h"
#include "runtime/data/number_text.h"
#include "runtime/data/row_batch.h"
#include "runtime/data/temporal.h"

namespace weir::json {
namespace {

/// Room for any value but text and bytes, with its quotes.
constexpr std::size_t kMaxScalarText =
    std::max({kMaxIntegerText, kMaxFloatingText, kMaxDecimalText, kMaxTemporalText}) + 3;

/// What comes before a value, with the comma: `,"name":`.
class Label {
 public:
  explicit Label(std::string_view name) {
    text_.push_back(',');
    append_string(text_, name, Supplementary::kEscaped);
    text_.push_back(':');
    std::memset(text_.spare(kStep), 0, kStep);
  }

  std::size_t room() const { return text_.size() + kStep; }

  /// Copies in steps of a fixed size, which needs no call.
  char* write(char* out) const {
    const std::string_view text = text_.view();
    for (std::size_t i = 0; i < text.size(); i += kStep) {
      std::memcpy(out + i, text.data() + i, kStep);
    }
    return out + text.size();
  }

 private:
  static constexpr std::size_t kStep = 16;

  ByteBuffer text_;
};

char* write_text(char* out, std::string_view text) {
  return std::copy_n(text.begin(), text.size(), out);
}

char* write_quoted(char* out, auto write_content) {
  *out = '"';
  out = write_content(out + 1);
  *out = '"';
  return out + 1;
}

/// JSON has no NaN and no infinity, so those become strings.
char* write_floating(char* out, double value, TypeId type) {
  const auto write = [&](char* at) {
    return type == TypeId::kFloat ? write_float(at, static_cast<float>(value))
                                  : write_double(at, value);
  };
  return std::isfinite(value) ? write(out) : write_quoted(out, write);
}

/// With a fraction only if the time is not a whole number of units.
char* write_epoch(char* out, Int128 nanos, int scale) {
  char* end = write_decimal_plain(out, nanos, scale);
  while (*(end - 1) == '0') --end;
  return *(end - 1) == '.' ? end - 1 : end;
}

[[noreturn]] void reject_time(const Field& field, std::size_t row) {
  throw RowError(row, fmt::format("column {}: the value is outside the years 0000 to 9999",
                                  quote(field.name)));
}

class JsonEncoder final : public Encoder {
 public:
  JsonEncoder(const Schema& schema, Settings settings) : settings_(std::move(settings)) {
    for (const Field& field : schema) outputs_.push_back({field, Label(field.name)});
  }

  Column encode(std::span<const ColumnPtr> columns, std::size_t rows) override {
    Column messages(Storage::kBytes);
    messages.reserve(rows, estimate_size(columns, rows));
    for (std::size_t row = 0; row < rows; ++row) {
      append_row(messages.unfinished_bytes(), columns, row);
      messages.finish_bytes();
    }
    return messages;
  }

 private:
  struct Output {
    Field field;
    Label label;
  };

  /// Usually a little too much, so that the buffer does not have to move.
  std::size_t estimate_size(std::span<const ColumnPtr> columns, std::size_t rows) const {
    constexpr std::size_t kUsualScalarText = 8;
    std::size_t size = 0;
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      size += rows * (outputs_[i].label.room() + kUsualScalarText);
      if (columns[i]->storage() == Storage::kBytes) size += columns[i]->byte_size();
    }
    return size;
  }

  void append_row(ByteBuffer& out, std::span<const ColumnPtr> columns, std::size_t row) const {
    const std::size_t start = out.size();
    const ColumnPtr* next_column = columns.data();
    for (const Output& output : outputs_) {
      const Column& column = **next_column++;
      const bool is_null = column.is_null(row);
      if (is_null && settings_.omit_null_fields) continue;
      char* const next = output.label.write(out.spare(output.label.room() + kMaxScalarText));
      if (is_null) {
        out.commit(write_text(next, "null"));
      } else if (column.storage() == Storage::kBytes) {
        out.commit(next);
        append_bytes(out, output.field.type, column.bytes(row));
      } else {
        out.commit(write_scalar(next, output.field, column, row));
      }
    }
    // The opening brace takes the place of the first label's comma.
    if (out.size() == start) out.push_back(',');
    out.data()[start] = '{';
    out.push_back('}');
  }

  static void append_bytes(ByteBuffer& out, const DataType& type, std::string_view value) {
    if (type.is_text()) {
      append_string(out, value, Supplementary::kEscaped);
    } else {
      out.push_back('"');
      append_base64(out, value);
      out.push_back('"');
    }
  }

  char* write_scalar(char* out, const Field& field, const Column& column, std::size_t row) const {
    const auto integer = [&] { return column.values<std::int64_t>()[row]; };
    const auto wide = [&] { return column.values<Int128>()[row]; };
    switch (field.type.id) {
      case TypeId::kNull:
        return write_text(out, "null");
      case TypeId::kBoolean:
        return write_text(out, column.values<std::uint8_t>()[row] != 0 ? "true" : "false");
      case TypeId::kTinyInt:
      case TypeId::kSmallInt:
      case TypeId::kInt:
      case TypeId::kBigInt:
      case TypeId::kIntervalYearMonth:
      case TypeId::kIntervalDayTime:
      case TypeId::kArray:
      case TypeId::kMap:
      case TypeId::kRow:
        return write_integer(out, integer());
      case TypeId::kFloat:
      case TypeId::kDouble:
        return write_floating(out, column.values<double>()[row], field.type.id);
      case TypeId::kDecimal:
        return settings_.plain_decimals ? write_decimal_plain(out, wide(), field.type.scale)
                                        : write_decimal_stripped(out, wide(), field.type.scale);
      case TypeId::kDate:
        if (!date_in_range(integer())) reject_time(field, row);
        return write_quoted(out, [&](char* at) { return write_date(at, integer()); });
      case TypeId::kTime:
        return write_quoted(out,
                            [&](char* at) { return write_time(at, integer(), kShortestFraction); });
      case TypeId::kTimestamp:
      case TypeId::kTimestampLtz:
        if (!timestamp_in_range(wide())) reject_time(field, row);
        return write_instant(out, wide(), field.type.id);
      case TypeId::kChar:
      case TypeId::kVarchar:
      case TypeId::kBinary:
      case TypeId::kVarbinary:
        break;
    }
    std::unreachable();
  }

  char* write_instant(char* out, Int128 nanos, TypeId type) const {
    if (const int scale = epoch_scale(settings_.timestamps)) return write_epoch(out, nanos, scale);
    const char separator = settings_.timestamps == TimestampStandard::kSql ? ' ' : 'T';
    return write_quoted(out, [&](char* at) {
      at = write_timestamp(at, nanos, kShortestFraction, separator);
      if (type == TypeId::kTimestampLtz) *at++ = 'Z';
      return at;
    });
  }

  Settings settings_;
  std::vector<Output> outputs_;
};

}  // namespace

std::unique_ptr<Encoder> make_encoder(const Schema& schema, const Settings& settings) {
  return std::make_unique<JsonEncoder>(schema, settings);
}

}  // namespace weir::json
