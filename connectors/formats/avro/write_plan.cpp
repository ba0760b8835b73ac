#include "connectors/formats/avro/write_plan.h"

#include <algorithm>
#include <expected>
#include <utility>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "connectors/formats/avro/binary.h"

namespace weir::avro {
namespace {

using Planned = std::expected<WriteStep, std::string>;

std::string encoded_index(std::size_t index) {
  ByteBuffer bytes;
  append_long(static_cast<std::int64_t>(index), bytes);
  return std::string(bytes.view());
}

std::optional<std::string> encoded_null(const Type& type) {
  if (type.kind == Kind::kNull) return "";
  return type.find_branch(Kind::kNull).transform(encoded_index);
}

/// Whether the branch takes every value of the type, and is what a reader would expect for it.
bool is_natural(const DataType& from, const Type& branch) {
  if (from.is_text()) return branch.kind == Kind::kString;
  if (from.is_binary()) return branch.kind == Kind::kBytes && branch.meaning == Meaning::kPlain;
  if (from.id == TypeId::kBigInt && branch.kind != Kind::kLong) return false;
  const bool is_temporal = from.id >= TypeId::kDate && from.id <= TypeId::kTimestampLtz;
  return (is_temporal || from.id == TypeId::kDecimal) == (branch.meaning != Meaning::kPlain);
}

/// Plans `to` itself, or the best branch if it is a union. `plan` takes a type that is not one.
template <typename Plan>
Planned plan_branch(const DataType& from, const Type& to, const Plan& plan) {
  Planned best = to.kind == Kind::kUnion ? std::unexpected("") : plan(to);
  for (std::size_t index = 0; to.kind == Kind::kUnion && index < to.parts.size(); ++index) {
    const Type& branch = *to.parts[index];
    if (best && (is_natural(from, *best->to) || !is_natural(from, branch))) continue;
    Planned step = plan(branch);
    if (step) step->branch = encoded_index(index);
    if (step || (!best && branch.kind != Kind::kNull)) best = std::move(step);
  }
  if (!best && best.error().empty()) return plan(to);
  if (best) best->null = encoded_null(to);
  return best;
}

Planned plan_value(const DataType& from, const Type& to, const std::string& path);

Planned plan_field(const Schema& fields, const RecordField& field, const std::string& prefix) {
  const auto found = std::ranges::find(fields, field.name, &Field::name);
  if (found == fields.end()) {
    const auto filler = field.default_value ? field.default_value : encoded_null(*field.type);
    if (filler) return WriteStep{.null = filler};
    return std::unexpected(fmt::format("field {} of the Avro schema has no column and no default",
                                       quote(prefix + field.name)));
  }
  Planned step = plan_value(found->type, *field.type, prefix + field.name);
  if (step) {
    step->name = field.name;
    step->slot = found - fields.begin();
  }
  return step;
}

/// `prefix` is empty for the table, and otherwise the ROW's path and a dot.
Planned plan_record(const Schema& fields, const Type& record, const std::string& prefix) {
  for (const Field& field : fields) {
    if (record.find_field(field.name) != nullptr) continue;
    std::vector<std::string> names;
    names.reserve(record.fields.size());
    for (const RecordField& known : record.fields) names.push_back(known.name);
    return std::unexpected(fmt::format("column {} has no field in Avro's {}{}",
                                       quote(prefix + field.name), record.to_string(),
                                       did_you_mean(field.name, names)));
  }
  WriteStep step{.conversion = Conversion::kRow, .to = &record};
  for (const RecordField& field : record.fields) {
    Planned part = plan_field(fields, field, prefix);
    if (!part) return part;
    step.parts.push_back(std::move(*part));
  }
  return step;
}

Planned plan_value(const DataType& from, const Type& to, const std::string& path) {
  return plan_branch(from, to, [&](const Type& branch) -> Planned {
    WriteStep step{.conversion = conversion_for_writing(from, branch), .to = &branch};
    if (step.conversion == Conversion::kMismatch) {
      return std::unexpected(fmt::format("column {}: {} cannot be written as Avro's {}",
                                         quote(path), from.to_string(), to.to_string()));
    }
    if (from.is_nested()) {
      Planned inner = step.conversion == Conversion::kRow
                          ? plan_record(*from.children, branch, path + ".")
                          : plan_value(from.children->back().type, *branch.parts.front(), path);
      if (!inner) return inner;
      if (step.conversion == Conversion::kRow) {
        step = std::move(*inner);
      } else {
        step.parts.push_back(std::move(*inner));
      }
    }
    step.from = from;
    return step;
  });
}

Planned plan_message(const Schema& columns, const Type& root) {
  if (root.kind == Kind::kRecord || root.find_branch(Kind::kRecord) || columns.size() != 1) {
    return plan_branch(DataType{.id = TypeId::kRow}, root, [&](const Type& branch) -> Planned {
      if (branch.kind == Kind::kRecord) return plan_record(columns, branch, "");
      return std::unexpected(
          fmt::format("the Avro schema is {}, but a table of several columns needs a record",
                      root.to_string()));
    });
  }
  // Keys are often a bare string or number.
  Planned only = plan_value(columns.front().type, root, columns.front().name);
  if (!only) return only;
  only->name = columns.front().name;
  only->slot = 0;
  return WriteStep{.conversion = Conversion::kRow, .parts = {std::move(*only)}};
}

}  // namespace

WritePlan plan_writing(const Schema& columns, std::shared_ptr<const AvroSchema> schema) {
  Planned root = plan_message(columns, *schema->root);
  if (!root) throw UsageError(root.error());
  return {std::move(schema), std::move(*root)};
}

}  // namespace weir::avro
