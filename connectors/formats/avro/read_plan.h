#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "connectors/formats/avro/conversion.h"
#include "connectors/formats/avro/schema.h"
#include "runtime/data/types.h"

namespace weir::avro {

struct ReadStep;

/// A field of the writer's record, or a field of the ROW that the record lacks.
struct ReadMember {
  std::string name;
  /// The field's type if the message holds it, and otherwise null.
  const Type* written = nullptr;
  /// Null if the field is skipped.
  const ReadStep* step = nullptr;
  /// The place among the ROW's fields.
  std::size_t slot = 0;
  /// What the step reads if the message does not hold the field.
  std::string default_value;
};

/// How to read a value of one Avro type as one SQL type.
struct ReadStep {
  Conversion conversion = Conversion::kMismatch;
  /// Null for a NOT NULL field that the record lacks.
  const Type* from = nullptr;
  DataType to;
  /// For each branch of a union; or the one for an array's items or a map's values.
  std::vector<const ReadStep*> parts;
  /// The record's fields in its own order, and then those that it lacks.
  std::vector<ReadMember> members;
  /// Whether the members fill their slots from first to last.
  bool is_in_order = true;
  /// Whether every value that has all its parts meets a mismatch.
  bool is_hopeless = false;

  /// The cause of a kMismatch.
  std::string mismatch() const;
};

/// A field of the table that the writer's schema lacks, and that has no default.
struct Absence {
  std::string path;
  /// The last part of the path.
  std::string name;
  /// The fields of the writer's record that go to no column.
  std::vector<std::string> unused;
};

/// Resolves a writer's schema against the wanted columns of a table. Where they do not fit, the
/// plan has a kMismatch, which only spoils the messages that come to it. It never changes once
/// made.
class ReadPlan {
 public:
  /// `reader` may be null. It supplies aliases and defaults.
  ReadPlan(std::shared_ptr<const AvroSchema> writer, std::shared_ptr<const AvroSchema> reader,
           const Schema& columns, const std::vector<std::size_t>& wanted);
  ReadPlan(const ReadPlan&) = delete;
  ReadPlan& operator=(const ReadPlan&) = delete;

  /// A kRow whose slots are the wanted columns, a kMismatch, or a kUnion of these.
  const ReadStep& root() const { return *root_; }
  const std::vector<Absence>& absences() const { return absences_; }
  /// Names a column that can never be read, and the cause.
  std::optional<std::string> find_mismatch() const;

 private:
  class Resolver;

  std::shared_ptr<const AvroSchema> writer_;
  std::shared_ptr<const AvroSchema> reader_;
  std::deque<ReadStep> steps_;
  const ReadStep* root_ = nullptr;
  std::vector<Absence> absences_;
};

}  // namespace weir::avro
