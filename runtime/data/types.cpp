#include "runtime/data/types.h"

#include <utility>

#include <fmt/format.h>

namespace weir {
namespace {

std::string name_of(const DataType& type) {
  const bool unlimited = type.precision == DataType::kMaxLength;
  switch (type.id) {
    case TypeId::kNull:
      return "NULL";
    case TypeId::kBoolean:
      return "BOOLEAN";
    case TypeId::kTinyInt:
      return "TINYINT";
    case TypeId::kSmallInt:
      return "SMALLINT";
    case TypeId::kInt:
      return "INT";
    case TypeId::kBigInt:
      return "BIGINT";
    case TypeId::kFloat:
      return "FLOAT";
    case TypeId::kDouble:
      return "DOUBLE";
    case TypeId::kDecimal:
      return fmt::format("DECIMAL({}, {})", type.precision, type.scale);
    case TypeId::kChar:
      return fmt::format("CHAR({})", type.precision);
    case TypeId::kVarchar:
      return unlimited ? "STRING" : fmt::format("VARCHAR({})", type.precision);
    case TypeId::kBinary:
      return fmt::format("BINARY({})", type.precision);
    case TypeId::kVarbinary:
      return unlimited ? "BYTES" : fmt::format("VARBINARY({})", type.precision);
    case TypeId::kDate:
      return "DATE";
    case TypeId::kTime:
      return fmt::format("TIME({})", type.precision);
    case TypeId::kTimestamp:
      return fmt::format("TIMESTAMP({})", type.precision);
    case TypeId::kTimestampLtz:
      return fmt::format("TIMESTAMP_LTZ({})", type.precision);
    case TypeId::kIntervalYearMonth:
      return "INTERVAL YEAR TO MONTH";
    case TypeId::kIntervalDayTime:
      return "INTERVAL DAY TO SECOND";
  }
  std::unreachable();
}

}  // namespace

Storage DataType::storage() const {
  if (id == TypeId::kNull || id == TypeId::kBoolean) return Storage::kBool;
  if (is_floating()) return Storage::kDouble;
  if (id == TypeId::kDecimal || is_timestamp()) return Storage::kInt128;
  if (is_text() || is_binary()) return Storage::kBytes;
  return Storage::kInt64;
}

std::string DataType::to_string() const { return name_of(*this) + (nullable ? "" : " NOT NULL"); }

}  // namespace weir
