#pragma once

#include <memory>

#include "runtime/table/format.h"

namespace weir::json {

/// Flink's `json`: an object for each row, with a field for each column.
std::unique_ptr<const Format> make_format();

}  // namespace weir::json
