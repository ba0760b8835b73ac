#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "connectors/formats/protobuf/definition.h"
#include "runtime/data/types.h"

namespace weir::protobuf {

struct IntegerRange {
  Int128 min = 0;
  Int128 max = 0;

  bool holds(Int128 value) const { return value >= min && value <= max; }
};

/// How one value of a field becomes a SQL value, and back.
enum class Conversion : std::uint8_t {
  kBoolean,
  kInteger,  ///< An integer or an enum, as an integer or a DECIMAL.
  kFloat,
  kDouble,
  kText,
  kBytes,
  kEnumName,
  kRow,        ///< A child for each field of the ROW.
  kMapEntry,   ///< The children are the key and the value.
  kWrapper,    ///< The child is the value.
  kTimestamp,  ///< The children are the seconds and the nanoseconds.
};

/// A column or a part of one, and the field that holds it. The tree follows the SQL type, so it
/// ends even where the message type is recursive.
struct Mapping {
  const FieldType* field = nullptr;
  /// For a repeated field, the ARRAY or the MAP.
  DataType type;
  /// An ARRAY's element; otherwise the same as `type`.
  DataType value_type;
  Conversion conversion = Conversion::kRow;
  /// For kInteger: what the side that receives the value can hold.
  IntegerRange range;
  std::vector<Mapping> children;
};

struct TableMapping {
  /// Owns the types that `columns` point at.
  std::shared_ptr<const Definition> definition;
  std::vector<Mapping> columns;
};

enum class Direction : std::uint8_t { kRead, kWrite };

/// Throws UsageError for a column that has no field, or whose type does not suit its field.
std::shared_ptr<const TableMapping> map_columns(const Schema& schema,
                                                std::shared_ptr<const Definition> definition,
                                                Direction direction);

}  // namespace weir::protobuf
