#include "connectors/formats/avro/schema.h"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"

namespace weir::avro {

const RecordField* Type::find_field(std::string_view called) const {
  const auto found = std::ranges::find(fields, called, &RecordField::name);
  return found == fields.end() ? nullptr : &*found;
}

std::optional<std::size_t> Type::find_branch(Kind wanted) const {
  const auto found = std::ranges::find(parts, wanted, &Type::kind);
  if (kind != Kind::kUnion || found == parts.end()) return std::nullopt;
  return found - parts.begin();
}

std::string Type::to_string() const {
  if (kind == Kind::kUnion) {
    std::vector<std::string> branches;
    branches.reserve(parts.size());
    for (const Type* branch : parts) branches.push_back(branch->to_string());
    return fmt::format("[{}]", fmt::join(branches, ", "));
  }
  std::string text(name_of(kind));
  if (!name.empty()) text += " " + quote(name);
  if (meaning == Meaning::kDecimal)
    return fmt::format("{} (decimal {}, {})", text, precision, scale);
  return meaning == Meaning::kPlain ? text : fmt::format("{} ({})", text, logical_name);
}

std::string_view name_of(Kind kind) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"null", "boolean", "int", "long", "float", "double", "bytes", "string", "fixed", "enum",
       "array", "map", "record", "union"});
  return kNames[std::to_underlying(kind)];
}

}  // namespace weir::avro
