#pragma once

#include <string_view>

namespace weir {

/// All the processes of a cluster must be of one release.
inline constexpr std::string_view kRelease = WEIR_VERSION;

}  // namespace weir
