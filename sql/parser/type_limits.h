#pragma once

#include <optional>
#include <string>

#include "runtime/data/types.h"

namespace weir::sql {

/// Says which limit of limits.h the type exceeds, if any. It stops early, since a type that is
/// built from copies of another can be huge when it is written out.
std::optional<std::string> exceeded_limit(const DataType& type);

}  // namespace weir::sql
