#pragma once

#include <cstdint>
#include <expected>
#include <string>
#include <string_view>

#include "base/byte_buffer.h"
#include "connectors/formats/debezium/document.h"

// The types that Kafka Connect and Debezium lay over numbers and bytes, and their values as the
// `json` format spells them.

namespace weir::debezium {

inline constexpr std::string_view kDecimalName = "org.apache.kafka.connect.data.Decimal";
inline constexpr std::string_view kMillisTimestampName = "io.debezium.time.Timestamp";
inline constexpr std::string_view kMicrosTimestampName = "io.debezium.time.MicroTimestamp";

struct LogicalType {
  enum class Kind : std::uint8_t {
    kUnknown,  ///< There is no schema.
    kOther,
    kDate,
    kTime,
    kTimestamp,
    kDecimal,
    kVariableDecimal,
  };

  /// That which a field's schema names.
  static LogicalType of(const Value& schema);

  bool is_temporal() const { return kind >= Kind::kDate && kind <= Kind::kTimestamp; }
  bool is_decimal() const { return kind >= Kind::kDecimal; }

  Kind kind = Kind::kUnknown;
  /// A decimal's scale, as the schema gives it.
  std::string scale;
  /// The power of ten that turns the unit of a time or a timestamp into nanoseconds.
  int unit = 0;
};

/// An error is said of the value, as in "is out of range"; nothing has been appended then.
using Spelt = std::expected<void, std::string>;

/// Appends a JSON string for a `number` of that type, which is temporal. A column of type `column`
/// can read it, unless it would lose something.
Spelt append_temporal(ByteBuffer& out, std::string_view number, const LogicalType& type,
                      TypeId column);

/// Appends a JSON number. `base64` holds its digits as a big-endian integer in two's complement.
Spelt append_decimal(ByteBuffer& out, std::string_view base64, std::string_view scale);

}  // namespace weir::debezium
