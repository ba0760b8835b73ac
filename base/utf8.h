#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace weir {

/// Where the first malformed character starts, if there is one.
std::optional<std::size_t> find_invalid_utf8(std::string_view text);

}  // namespace weir
