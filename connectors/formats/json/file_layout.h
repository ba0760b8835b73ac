#pragma once

#include "runtime/table/text_format.h"

namespace weir::json {

/// For files whose values are on one line each, or are pretty-printed. A broken value takes the
/// lines that are laid out as its parts, and none of the next value's.
TextLayout file_layout();

}  // namespace weir::json
