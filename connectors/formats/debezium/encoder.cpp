#include "connectors/formats/debezium/encoder.h"

#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "connectors/formats/debezium/logical_types.h"
#include "connectors/formats/json/escape.h"
#include "runtime/data/row_kinds.h"
#include "runtime/table/changelog_format.h"

namespace weir::debezium {
namespace {

/// Writes Kafka Connect's schema for what the `json` format makes of a type.
class SchemaWriter {
 public:
  explicit SchemaWriter(json::TimestampStandard timestamps) : timestamps_(timestamps) {}

  std::string envelope(const Schema& columns) const {
    const DataType row = DataType::row(columns);
    DataType op = DataType::string();
    op.nullable = false;
    DataType event = DataType::row({{"before", row}, {"after", row}, {"op", op}});
    event.nullable = false;
    return "{" + members(event) + "}";
  }

 private:
  std::string members(const DataType& type) const {
    return fmt::format(R"("type":{},"optional":{})", type_of(type), type.nullable);
  }

  /// The value of "type", and the members that go with it.
  std::string type_of(const DataType& type) const {
    switch (type.id) {
      case TypeId::kBoolean:
        return R"("boolean")";
      case TypeId::kTinyInt:
        return R"("int8")";
      case TypeId::kSmallInt:
        return R"("int16")";
      case TypeId::kInt:
      case TypeId::kIntervalYearMonth:
        return R"("int32")";
      case TypeId::kBigInt:
      case TypeId::kIntervalDayTime:
        return R"("int64")";
      case TypeId::kFloat:
        return R"("float")";
      case TypeId::kDouble:
        return R"("double")";
      case TypeId::kDecimal:
        // Connect takes a number for these bytes too.
        return fmt::format(R"("bytes","name":"{}","version":1,"parameters":{{"scale":"{}",)"
                           R"("connect.decimal.precision":"{}"}})",
                           kDecimalName, type.scale, type.precision);
      case TypeId::kBinary:
      case TypeId::kVarbinary:
        return R"("bytes")";
      case TypeId::kNull:
      case TypeId::kChar:
      case TypeId::kVarchar:
      case TypeId::kDate:
      case TypeId::kTime:
        return R"("string")";
      case TypeId::kTimestamp:
      case TypeId::kTimestampLtz:
        return type_of_timestamp(type.precision);
      case TypeId::kArray:
        return fmt::format(R"("array","items":{{{}}})", members(type.child(0)));
      case TypeId::kMap:
        return fmt::format(R"("map","keys":{{{}}},"values":{{{}}})", members(type.child(0)),
                           members(type.child(1)));
      case TypeId::kRow:
        return fmt::format(R"("struct","fields":[{}])", fields_of(*type.children));
    }
    std::unreachable();
  }

  std::string type_of_timestamp(int precision) const {
    using enum json::TimestampStandard;
    const int unit = json::epoch_scale(timestamps_);
    if (unit == 0) return R"("string")";
    if (timestamps_ == kEpochSeconds || precision + unit > 9) return R"("double")";
    return fmt::format(R"("int64","name":"{}","version":1)",
                       timestamps_ == kEpochMillis ? kMillisTimestampName : kMicrosTimestampName);
  }

  std::string fields_of(const Schema& fields) const {
    std::string text;
    for (const Field& field : fields) {
      ByteBuffer name;
      json::append_string(name, field.name, json::Supplementary::kEscaped);
      text += fmt::format(R"({}{{{},"field":{}}})", text.empty() ? "" : ",", members(field.type),
                          name.view());
    }
    return text;
  }

  json::TimestampStandard timestamps_;
};

/// The text around a row.
struct Wrapping {
  std::string head;
  std::string tail;
};

/// As in Flink, each row is an event of its own, so an update is a delete and then a create.
class DebeziumEncoder final : public ChangeEncoder {
 public:
  DebeziumEncoder(std::unique_ptr<Encoder> rows, const Schema& schema, const Settings& settings)
      : rows_(std::move(rows)) {
    const std::string opening =
        settings.has_schema ? fmt::format(R"({{"schema":{},"payload":{{)",
                                          SchemaWriter(settings.timestamps).envelope(schema))
                            : "{";
    const std::string closing = settings.has_schema ? "}}" : "}";
    const bool omits = settings.omit_null_fields;
    create_ = {opening + (omits ? "" : R"("before":null,)") + R"("after":)",
               R"(,"op":"c")" + closing};
    delete_ = {opening + R"("before":)",
               (omits ? R"(,"op":"d")" : R"(,"after":null,"op":"d")") + closing};
  }

  Column encode(std::span<const ColumnPtr> columns, std::size_t rows) override {
    return encode_changes(columns, std::vector(rows, RowKind::kInsert));
  }

  Column encode_changes(std::span<const ColumnPtr> columns,
                        std::span<const RowKind> kinds) override {
    const Column objects = rows_->encode(columns, kinds.size());
    Column messages(Storage::kBytes);
    messages.reserve(kinds.size(), objects.byte_size() + (kinds.size() * (delete_.head.size() +
                                                                          delete_.tail.size())));
    for (std::size_t row = 0; row < kinds.size(); ++row) {
      const Wrapping& wrapping = is_retraction(kinds[row]) ? delete_ : create_;
      ByteBuffer& out = messages.unfinished_bytes();
      out.append(wrapping.head);
      out.append(objects.bytes(row));
      out.append(wrapping.tail);
      messages.finish_bytes();
    }
    return messages;
  }

 private:
  std::unique_ptr<Encoder> rows_;
  Wrapping create_;
  Wrapping delete_;
};

}  // namespace

std::unique_ptr<Encoder> make_encoder(std::unique_ptr<Encoder> rows, const Schema& schema,
                                      const Settings& settings) {
  return std::make_unique<DebeziumEncoder>(std::move(rows), schema, settings);
}

}  // namespace weir::debezium
