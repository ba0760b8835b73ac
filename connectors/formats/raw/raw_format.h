#pragma once

#include <memory>

#include "runtime/table/format.h"

namespace weir::raw {

/// Flink's `raw`: the whole message is the value of one column.
std::unique_ptr<const Format> make_format();

}  // namespace weir::raw
