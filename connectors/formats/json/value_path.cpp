#include "connectors/formats/json/value_path.h"

#include <fmt/format.h>

#include "base/text.h"

namespace weir::json {

std::string ValuePath::text() const {
  if (parent == nullptr) return std::string(name);
  if (container == TypeId::kArray) return fmt::format("{}[{}]", parent->text(), position);
  if (container == TypeId::kMap) return fmt::format("{}['{}']", parent->text(), name);
  return fmt::format("{}.{}", parent->text(), name);
}

std::string ValuePath::complain(std::string_view cause) const {
  return fmt::format("column {}: {}", quote(text()), cause);
}

}  // namespace weir::json
