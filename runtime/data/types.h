#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

namespace weir {

__extension__ using Int128 = __int128;
__extension__ using UInt128 = unsigned __int128;

/// Flink SQL's types. Each comment says how a column holds the value.
enum class TypeId : std::uint8_t {
  kNull,     ///< The type of a bare NULL; kBool, and every row is null.
  kBoolean,  ///< kBool: 0 or 1.
  kTinyInt,  ///< kInt64, as are the wider integers, within the type's own range.
  kSmallInt,
  kInt,
  kBigInt,
  kFloat,    ///< kDouble, already rounded to single precision.
  kDouble,   ///< kDouble.
  kDecimal,  ///< kInt128: the value times ten to the scale.
  kChar,     ///< kBytes: valid UTF-8, as is kVarchar.
  kVarchar,
  kBinary,  ///< kBytes, as is kVarbinary.
  kVarbinary,
  kDate,               ///< kInt64: days since 1970-01-01.
  kTime,               ///< kInt64: nanoseconds since midnight.
  kTimestamp,          ///< kInt128: nanoseconds since 1970-01-01 00:00 on a zoneless clock.
  kTimestampLtz,       ///< kInt128: nanoseconds since the Unix epoch.
  kIntervalYearMonth,  ///< kInt64: months.
  kIntervalDayTime,    ///< kInt64: milliseconds.
  kArray,              ///< kBytes, laid out as nested.h says, as are kMap and kRow.
  kMap,
  kRow,
};

/// The physical layouts of a column. They are few so that kernels are few.
enum class Storage : std::uint8_t {
  kBool,    ///< std::uint8_t
  kInt64,   ///< std::int64_t
  kDouble,  ///< double
  kInt128,  ///< Int128
  kBytes,   ///< Any number of bytes.
};

struct Field;
using Schema = std::vector<Field>;

struct DataType {
  /// The length of STRING and BYTES.
  static constexpr std::int32_t kMaxLength = std::numeric_limits<std::int32_t>::max();
  static constexpr std::int32_t kMaxDecimalPrecision = 38;

  TypeId id = TypeId::kNull;
  /// Digits of a DECIMAL, fraction digits of a time or timestamp, length of text or bytes.
  std::int32_t precision = 0;
  /// Fraction digits of a DECIMAL.
  std::int32_t scale = 0;
  bool nullable = true;
  /// An ARRAY's element, a MAP's key and value, or a ROW's fields; null for a scalar. Equal lists
  /// are one object that is never freed, so a type stays cheap to copy and to compare.
  const Schema* children = nullptr;

  static constexpr DataType string() { return {.id = TypeId::kVarchar, .precision = kMaxLength}; }
  static constexpr DataType bytes() { return {.id = TypeId::kVarbinary, .precision = kMaxLength}; }
  static constexpr DataType decimal(std::int32_t precision, std::int32_t scale) {
    return {.id = TypeId::kDecimal, .precision = precision, .scale = scale};
  }
  static DataType array(const DataType& element);
  static DataType map(const DataType& key, const DataType& value);
  static DataType row(Schema fields);

  constexpr bool is_integer() const { return id >= TypeId::kTinyInt && id <= TypeId::kBigInt; }
  constexpr bool is_floating() const { return id == TypeId::kFloat || id == TypeId::kDouble; }
  constexpr bool is_numeric() const { return id >= TypeId::kTinyInt && id <= TypeId::kDecimal; }
  constexpr bool is_text() const { return id == TypeId::kChar || id == TypeId::kVarchar; }
  constexpr bool is_binary() const { return id == TypeId::kBinary || id == TypeId::kVarbinary; }
  constexpr bool is_timestamp() const {
    return id == TypeId::kTimestamp || id == TypeId::kTimestampLtz;
  }
  constexpr bool is_nested() const { return id >= TypeId::kArray; }

  /// The type of one of the children.
  const DataType& child(std::size_t index) const;
  Storage storage() const;
  /// As in SQL: "DECIMAL(10, 2)", "STRING NOT NULL".
  std::string to_string() const;

  bool operator==(const DataType&) const = default;
};

struct Field {
  std::string name;
  DataType type;

  bool operator==(const Field&) const = default;
};

}  // namespace weir
