#include "sql/parser/type_limits.h"

#include <fmt/format.h>

#include "base/text.h"
#include "sql/parser/limits.h"

namespace weir::sql {
namespace {

std::optional<std::string> measure(const DataType& type, std::size_t depth, std::size_t& parts) {
  if (!type.is_nested()) return std::nullopt;
  if (depth == kMaxNesting) {
    return fmt::format("this type is nested deeper than the limit of {} levels", kMaxNesting);
  }
  parts += type.children->size();
  if (parts > kMaxColumns) {
    return fmt::format("this type has more than the limit of {} fields", with_commas(kMaxColumns));
  }
  for (const Field& child : *type.children) {
    if (auto excess = measure(child.type, depth + 1, parts)) return excess;
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> exceeded_limit(const DataType& type) {
  std::size_t parts = 0;
  return measure(type, 0, parts);
}

}  // namespace weir::sql
