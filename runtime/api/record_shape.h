#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/options.h"
#include "runtime/data/types.h"

/// A job's own type as SQL's columns. A signature says all about a type's encoding, and neither
/// ever changes (see weir/codec.h), so a job needs no further code to use a format.
namespace weir::api {

/// A part of a record: its type in SQL, and what else it takes to know its encoding.
struct Shape {
  /// On the wire, for a member of a struct.
  std::string name;
  /// For errors: the names from the column down to here, with dots between them.
  std::string path;
  /// Nullable exactly for a std::optional.
  DataType type;
  /// The bytes of an integer or a DECIMAL.
  std::size_t width = 0;
  bool is_unsigned = false;
  /// For a TIME or a timestamp.
  std::int64_t nanos_per_tick = 1;
  /// One for each child of `type`.
  std::vector<Shape> children;
};

struct RecordShape {
  std::vector<Shape> columns;
  /// How many columns come before the RowKind, if there is one.
  std::optional<std::size_t> kind_at;

  Schema schema() const;
};

/// A struct has a column for each member, and any other type is the one column `value`.
/// `wire_names` are by the member's path, such as "buyer.first_name". Throws UsageError.
RecordShape shape_of(std::string_view signature, const OptionMap& wire_names);

}  // namespace weir::api
