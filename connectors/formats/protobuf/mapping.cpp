#include "connectors/formats/protobuf/mapping.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "connectors/formats/json/value_path.h"
#include "runtime/data/decimal.h"

namespace weir::protobuf {
namespace {

using json::ValuePath;

template <typename T>
constexpr IntegerRange kRangeOf = {std::numeric_limits<T>::min(), std::numeric_limits<T>::max()};

std::optional<IntegerRange> range_of(const DataType& type) {
  if (type.id == TypeId::kTinyInt) return kRangeOf<std::int8_t>;
  if (type.id == TypeId::kSmallInt) return kRangeOf<std::int16_t>;
  if (type.id == TypeId::kInt) return kRangeOf<std::int32_t>;
  if (type.id == TypeId::kBigInt) return kRangeOf<std::int64_t>;
  if (type.id != TypeId::kDecimal || type.scale != 0) return std::nullopt;
  return IntegerRange{1 - power_of_ten(type.precision), power_of_ten(type.precision) - 1};
}

struct IntegerKind {
  IntegerRange range;
  /// Flink's type for it, which takes only the lower half of an unsigned range.
  TypeId in_flink;
  std::string_view advice;
};

/// For an integer or an enum.
IntegerKind integer_kind(Kind kind) {
  switch (kind) {
    case Kind::kUint32:
    case Kind::kFixed32:
      return {kRangeOf<std::uint32_t>, TypeId::kInt, "BIGINT"};
    case Kind::kUint64:
    case Kind::kFixed64:
      return {kRangeOf<std::uint64_t>, TypeId::kBigInt, "DECIMAL(20, 0) or BIGINT"};
    case Kind::kInt64:
    case Kind::kSint64:
    case Kind::kSfixed64:
      return {kRangeOf<std::int64_t>, TypeId::kBigInt, "BIGINT"};
    default:
      return {kRangeOf<std::int32_t>, TypeId::kInt, kind == Kind::kEnum ? "STRING or INT" : "INT"};
  }
}

/// A schema may give Google's names to types of its own.
bool has_only_scalars(const MessageType& message, std::size_t count) {
  return message.fields.size() == count &&
         std::ranges::none_of(message.fields, [](const FieldType& field) {
           return field.is_repeated || field.message != nullptr;
         });
}

bool is_timestamp(const MessageType& message) {
  return message.name == "google.protobuf.Timestamp" && has_only_scalars(message, 2) &&
         message.fields[0].kind == Kind::kInt64 && message.fields[1].kind == Kind::kInt32;
}

bool is_wrapper(const MessageType& message) {
  return message.name.starts_with("google.protobuf.") && message.name.ends_with("Value") &&
         has_only_scalars(message, 1) && message.fields[0].name == "value";
}

/// What to declare for one value of the field.
std::string advice_for(const FieldType& field) {
  if (field.message != nullptr) {
    if (is_timestamp(*field.message)) return "TIMESTAMP_LTZ";
    return is_wrapper(*field.message) ? advice_for(field.message->fields[0]) : "a ROW";
  }
  if (field.kind == Kind::kBool) return "BOOLEAN";
  if (field.kind == Kind::kFloat || field.kind == Kind::kDouble || field.kind == Kind::kString ||
      field.kind == Kind::kBytes) {
    return to_upper(field.type_name);
  }
  return std::string(integer_kind(field.kind).advice);
}

/// "orderId" and "ORDER_ID" give the same.
std::string squashed(std::string_view name) {
  std::string text = to_lower(name);
  std::erase(text, '_');
  return text;
}

const FieldType& find_field(const MessageType& message, const ValuePath& path) {
  const auto found = std::ranges::find(message.fields, path.name, &FieldType::name);
  if (found != message.fields.end()) return *found;
  std::vector<std::string> names;
  std::string hint;
  for (const FieldType& field : message.fields) {
    names.push_back(field.name);
    if (squashed(field.name) == squashed(path.name))
      hint = fmt::format("; did you mean {}?", quote(field.name));
  }
  if (std::ranges::contains(message.oneofs, path.name)) hint = ". Name the fields of that oneof";
  if (hint.empty()) hint = did_you_mean(path.name, names);
  throw UsageError(
      path.complain(fmt::format("{} has no field {}{}", message.name, quote(path.name), hint)));
}

class Mapper {
 public:
  explicit Mapper(Direction direction) : reads_(direction == Direction::kRead) {}

  /// `parent` is null for a table's columns.
  std::vector<Mapping> map_fields(const Schema& schema, const MessageType& message,
                                  const ValuePath* parent) const {
    std::vector<Mapping> mappings;
    for (const Field& column : schema) {
      const ValuePath path{.parent = parent, .name = column.name};
      const FieldType& field = find_field(message, path);
      // A C++ job can give two members one name.
      if (std::ranges::contains(mappings, &field, &Mapping::field)) {
        throw UsageError(path.complain("it is declared twice"));
      }
      mappings.push_back(map_field(column.type, field, path));
    }
    for (const FieldType& field : message.fields) {
      if (reads_ || !field.is_required) continue;
      if (std::ranges::contains(mappings, &field, &Mapping::field)) continue;
      const ValuePath path{.parent = parent, .name = field.name};
      throw UsageError(path.complain(
          fmt::format("it must be declared, since {} requires that field", message.name)));
    }
    return mappings;
  }

 private:
  Mapping map_field(const DataType& type, const FieldType& field, const ValuePath& path) const {
    Mapping mapping{.field = &field, .type = type, .value_type = type};
    if (field.is_map) {
      if (type.id != TypeId::kMap) refuse(type, "map", "a MAP", path);
      mapping.conversion = Conversion::kMapEntry;
      for (const std::size_t i : {0, 1}) {
        const FieldType& part = field.message->fields[i];
        mapping.children.push_back(map_field(type.child(i), part, path.field(part.name)));
      }
      return mapping;
    }
    if (field.is_repeated) {
      if (type.id != TypeId::kArray) refuse(type, "repeated " + field.type_name, "an ARRAY", path);
      mapping.value_type = type.child(0);
    }
    if (!(field.message != nullptr ? map_message(mapping, path) : map_scalar(mapping))) {
      refuse(mapping.value_type, field.type_name, advice_for(field), path);
    }
    return mapping;
  }

  /// These two finish the mapping, and return whether its type suits the field.
  bool map_message(Mapping& mapping, const ValuePath& path) const {
    const MessageType& message = *mapping.field->message;
    const DataType& type = mapping.value_type;
    if (type.id == TypeId::kRow) {
      mapping.conversion = Conversion::kRow;
      mapping.children = map_fields(*type.children, message, &path);
    } else if (is_wrapper(message)) {
      mapping.conversion = Conversion::kWrapper;
      mapping.children = {map_field(type, message.fields[0], path)};
    } else if (is_timestamp(message) && type.is_timestamp()) {
      mapping.conversion = Conversion::kTimestamp;
      for (const FieldType& part : message.fields) {
        mapping.children.push_back(map_field({.id = TypeId::kBigInt}, part, path));
      }
    } else {
      return false;
    }
    return true;
  }

  bool map_scalar(Mapping& mapping) const {
    const DataType& type = mapping.value_type;
    switch (mapping.field->kind) {
      case Kind::kBool:
        mapping.conversion = Conversion::kBoolean;
        return type.id == TypeId::kBoolean;
      case Kind::kFloat:
        mapping.conversion = Conversion::kFloat;
        return reads_ ? type.is_floating() : type.id == TypeId::kFloat;
      case Kind::kDouble:
        mapping.conversion = Conversion::kDouble;
        return reads_ ? type.id == TypeId::kDouble : type.is_floating();
      case Kind::kString:
        mapping.conversion = type.is_text() ? Conversion::kText : Conversion::kBytes;
        return type.is_text() || (reads_ && type.is_binary());
      case Kind::kBytes:
        mapping.conversion = Conversion::kBytes;
        return type.is_binary();
      case Kind::kEnum:
        mapping.conversion = Conversion::kEnumName;
        return type.is_text() || map_integer(mapping);
      default:
        return map_integer(mapping);
    }
  }

  bool map_integer(Mapping& mapping) const {
    const std::optional<IntegerRange> column = range_of(mapping.value_type);
    if (!column) return false;
    const IntegerKind field = integer_kind(mapping.field->kind);
    mapping.conversion = Conversion::kInteger;
    mapping.range = reads_ ? *column : field.range;
    return !reads_ || mapping.field->kind == Kind::kEnum ||
           mapping.value_type.id == field.in_flink ||
           (column->holds(field.range.min) && column->holds(field.range.max));
  }

  [[noreturn]] void refuse(const DataType& type, std::string_view field_type,
                           std::string_view advice, const ValuePath& path) const {
    throw UsageError(
        path.complain(fmt::format("{} cannot {} Protobuf's {}; use {}", type.to_string(),
                                  reads_ ? "hold" : "be written as", field_type, advice)));
  }

  bool reads_;
};

}  // namespace

std::shared_ptr<const TableMapping> map_columns(const Schema& schema,
                                                std::shared_ptr<const Definition> definition,
                                                Direction direction) {
  std::vector<Mapping> columns = Mapper(direction).map_fields(schema, definition->root(), nullptr);
  return std::make_shared<const TableMapping>(std::move(definition), std::move(columns));
}

}  // namespace weir::protobuf
