#include "connectors/formats/avro/conversion.h"

namespace weir::avro {
namespace {

using enum Conversion;

Conversion only_if(bool fits, Conversion conversion) { return fits ? conversion : kMismatch; }

Conversion for_number(const Type& avro, const DataType& sql) {
  if (sql.is_integer()) return kInteger;
  if (avro.meaning == Meaning::kDate) return only_if(sql.id == TypeId::kDate, kDate);
  if (avro.meaning == Meaning::kTime) return only_if(sql.id == TypeId::kTime, kTime);
  if (avro.meaning == Meaning::kTimestamp) return only_if(sql.is_timestamp(), kTimestamp);
  if (sql.is_floating()) return kIntegerToReal;
  if (sql.id == TypeId::kDecimal) return kIntegerToDecimal;
  if (sql.id == TypeId::kDate) return only_if(avro.kind == Kind::kInt, kDate);
  // For a finer column, the unit of a plain number would be a guess.
  if (sql.precision > 3) return kMismatch;
  if (sql.id == TypeId::kTime) return only_if(avro.kind == Kind::kInt, kTime);
  return only_if(sql.is_timestamp() && avro.kind == Kind::kLong, kTimestamp);
}

Conversion for_bytes(const Type& avro, const DataType& sql) {
  if (sql.is_binary()) return kBytes;
  const bool is_decimal = sql.id == TypeId::kDecimal;
  switch (avro.meaning) {
    case Meaning::kDecimal:
      return only_if(is_decimal && avro.scale <= DataType::kMaxDecimalPrecision, kDecimal);
    case Meaning::kBigDecimal:
      return only_if(is_decimal, kBigDecimal);
    case Meaning::kUuid:
      return only_if(sql.is_text(), avro.kind == Kind::kFixed ? kUuid : kText);
    case Meaning::kTimestamp:
      return sql.is_timestamp() ? kTextToTimestamp : only_if(sql.is_text(), kText);
    default:
      return only_if(sql.is_text() && avro.kind != Kind::kFixed, kText);
  }
}

}  // namespace

Conversion conversion_for_reading(const Type& from, const DataType& to) {
  switch (from.kind) {
    case Kind::kNull:
      return kNull;
    case Kind::kBoolean:
      return only_if(to.id == TypeId::kBoolean, kBoolean);
    case Kind::kInt:
    case Kind::kLong:
      return for_number(from, to);
    case Kind::kFloat:
      return only_if(to.is_floating(), kFloat);
    case Kind::kDouble:
      return only_if(to.id == TypeId::kDouble, kDouble);
    case Kind::kBytes:
    case Kind::kString:
    case Kind::kFixed:
      return for_bytes(from, to);
    case Kind::kEnum:
      return only_if(to.is_text(), kSymbol);
    case Kind::kArray:
      return only_if(to.id == TypeId::kArray, kArray);
    case Kind::kMap:
      return only_if(to.id == TypeId::kMap && to.child(0).is_text(), kMap);
    case Kind::kRecord:
      return only_if(to.id == TypeId::kRow, kRow);
    case Kind::kUnion:
      return kUnion;
  }
  return kMismatch;
}

Conversion conversion_for_writing(const DataType& from, const Type& to) {
  if (to.kind == Kind::kFloat) return only_if(from.id == TypeId::kFloat, kFloat);
  if (to.kind == Kind::kDouble) return only_if(from.is_floating(), kDouble);
  const Conversion conversion = conversion_for_reading(to, from);
  switch (conversion) {
    case kNull:
      return only_if(from.id == TypeId::kNull, kNull);
    case kBytes:
      return only_if(to.kind != Kind::kString, kBytes);
    case kDecimal:
      return only_if(from.scale <= to.scale, kDecimal);
    case kTime:
    case kTimestamp:
      return only_if(from.precision <= fraction_digits(to), conversion);
    default:
      return only_if(conversion <= kRow, conversion);
  }
}

}  // namespace weir::avro
