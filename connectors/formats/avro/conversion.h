#pragma once

#include <cstdint>

#include "connectors/formats/avro/schema.h"
#include "runtime/data/types.h"

namespace weir::avro {

/// How a value passes between an Avro type and a SQL type.
enum class Conversion : std::uint8_t {
  kMismatch,
  kNull,
  kBoolean,
  kInteger,
  kFloat,
  kDouble,
  kText,
  kBytes,
  kSymbol,
  kUuid,
  kDecimal,
  kDate,
  kTime,
  kTimestamp,
  kArray,
  kMap,
  kRow,
  /// The rest are only for reading.
  kIntegerToReal,
  kIntegerToDecimal,
  kBigDecimal,
  kTextToTimestamp,
  kUnion,
};

/// These look at the two types themselves, and not at their parts.
Conversion conversion_for_reading(const Type& from, const DataType& to);
/// A mismatch wherever fraction digits could be lost. `to` is not a union.
Conversion conversion_for_writing(const DataType& from, const Type& to);

/// The fraction digits of a time or a timestamp. A plain number counts milliseconds, as in Flink.
inline int fraction_digits(const Type& type) {
  return type.meaning == Meaning::kPlain ? 3 : type.scale;
}

}  // namespace weir::avro
