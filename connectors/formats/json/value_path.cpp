#include "connectors/formats/json/value_path.h"

#include <fmt/format.h>

#include "base/text.h"

namespace weir::json {
namespace {

std::string text_of(const ValuePath& path) {
  if (path.parent == nullptr) return std::string(path.name);
  const std::string parent = text_of(*path.parent);
  if (path.container == TypeId::kArray) return fmt::format("{}[{}]", parent, path.position);
  if (path.container == TypeId::kMap) return fmt::format("{}['{}']", parent, path.name);
  return fmt::format("{}.{}", parent, path.name);
}

}  // namespace

std::string ValuePath::complain(std::string_view cause) const {
  return fmt::format("column {}: {}", quote(text_of(*this)), cause);
}

}  // namespace weir::json
