#pragma once

#include <cstddef>
#include <string_view>

namespace weir::json {

/// TextLayout::find_end for files whose values are on one line each, or are pretty-printed. A
/// broken value takes the lines that are laid out as its parts, and none of the next value's.
std::size_t find_message_end(std::string_view text, bool is_all);

}  // namespace weir::json
