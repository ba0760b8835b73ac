#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/byte_buffer.h"
#include "connectors/formats/debezium/document.h"
#include "connectors/formats/debezium/logical_types.h"
#include "connectors/formats/debezium/settings.h"
#include "connectors/formats/json/value_path.h"

namespace weir::debezium {

/// Copies the rows of events, and on the way turns Debezium's times and decimals into what the
/// `json` format reads. Only the values of temporal and numeric columns can change.
class Respeller {
 public:
  /// `fields` are the columns that the query uses. At first it expects no schema.
  Respeller(Schema fields, Settings settings);

  /// The schema of the events to come, which may be absent. Nothing of it is kept by reference.
  void expect(const Value& schema);

  /// Appends `row`, which is an object. A value that cannot be read becomes one that its column
  /// refuses, and the first of them is explained in the result.
  std::optional<std::string> append(const Value& row, ByteBuffer& out);

 private:
  /// A column, or a part of one, that may need respelling.
  struct Node {
    std::string name;
    TypeId type = TypeId::kRow;
    LogicalType logical;
    /// The element of an ARRAY, the value of a MAP, or some fields of a ROW, sorted by name.
    std::vector<Node> children;
  };

  static std::optional<Node> plan(const Field& field, const Value& schema);
  static std::vector<Node> plan_fields(const Schema& fields, const Value& schema);

  void visit_fields(const std::vector<Node>& fields, const Value& row,
                    const json::ValuePath* parent);
  void visit(const Node& node, const Value& value, const json::ValuePath& path);
  /// These two append the value, or what stands for it.
  Spelt append_temporal_value(const Node& node, const Value& value) const;
  Spelt append_numeric_value(const Node& node, const Value& value) const;
  std::string schema_advice() const;

  const Schema fields_;
  const Settings settings_;
  std::vector<Node> columns_;

  // Of the row that is being copied.
  ByteBuffer* out_ = nullptr;
  /// Its first byte that has been neither copied nor replaced.
  const char* rest_ = nullptr;
  std::optional<std::string> fault_;
};

}  // namespace weir::debezium
