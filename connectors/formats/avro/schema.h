#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weir::avro {

enum class Kind : std::uint8_t {
  kNull,
  kBoolean,
  kInt,
  kLong,
  kFloat,
  kDouble,
  kBytes,
  kString,
  kFixed,
  kEnum,
  kArray,
  kMap,
  kRecord,
  kUnion,
};

/// What a logical type makes of a number or of bytes.
enum class Meaning : std::uint8_t {
  kPlain,
  kDecimal,
  kBigDecimal,
  kUuid,
  kDate,
  kTime,
  kTimestamp
};

struct Type;

struct RecordField {
  std::string name;
  std::vector<std::string> aliases;
  const Type* type = nullptr;
  /// In the binary encoding. A default that does not suit its type counts as none.
  std::optional<std::string> default_value;
};

/// Types point at each other, and a record may lead back to itself.
struct Type {
  Kind kind = Kind::kNull;
  Meaning meaning = Meaning::kPlain;
  /// The full name of a record, an enum or a fixed; and the name of a logical type.
  std::string name;
  std::string logical_name;
  /// A time or a timestamp counts in seconds with this many fraction digits. A decimal has them.
  int scale = 0;
  /// Of a decimal.
  int precision = 0;
  /// Of a fixed.
  std::size_t size = 0;
  std::vector<std::string> symbols;
  /// A union's branches, or the one type of an array's items or a map's values.
  std::vector<const Type*> parts;
  std::vector<RecordField> fields;
  /// Whether its values take no bytes.
  bool is_empty = false;
  /// False for a record while its fields are being parsed.
  bool is_complete = true;

  const RecordField* find_field(std::string_view called) const;
  /// The position of a union's first branch of that kind.
  std::optional<std::size_t> find_branch(Kind wanted) const;
  /// For errors: "long (timestamp-millis)", "record 'shop.Order'", "[null, string]".
  std::string to_string() const;
};

/// As a schema spells it: "long".
std::string_view name_of(Kind kind);

/// A parsed schema, which owns its types. It never changes, so threads may share it.
struct AvroSchema {
  std::deque<Type> types;
  const Type* root = nullptr;
  /// The first field whose default does not suit its type. Registries hold many such schemas.
  std::optional<std::string> field_with_bad_default;
};

}  // namespace weir::avro
