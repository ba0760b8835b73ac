#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "connectors/formats/avro/conversion.h"
#include "connectors/formats/avro/schema.h"
#include "runtime/data/types.h"

namespace weir::avro {

/// How to write a value of one SQL type as one Avro type.
struct WriteStep {
  Conversion conversion = Conversion::kMismatch;
  /// Not a union.
  const Type* to = nullptr;
  DataType from;
  /// The index of `to` in its union, encoded; empty if there is no union.
  std::string branch;
  /// The bytes for NULL, if the schema has a place for it.
  std::optional<std::string> null;
  /// The one step for an array's items or a map's values, or one for each of a record's fields.
  std::vector<WriteStep> parts;

  /// For a record's field: its name in the table, and its place among the ROW's fields. One that
  /// the ROW lacks has no place, and `null` is its default.
  std::string name;
  std::optional<std::size_t> slot;
};

struct WritePlan {
  std::shared_ptr<const AvroSchema> schema;
  /// Its parts are the steps for the columns.
  WriteStep root;
};

/// Throws UsageError unless the schema has a place for every column, and the table or a default
/// gives a value to every field.
WritePlan plan_writing(const Schema& columns, std::shared_ptr<const AvroSchema> schema);

}  // namespace weir::avro
