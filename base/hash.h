#pragma once

#include <cstdint>
#include <string_view>

namespace weir {

/// XXH3, 64 bits, seed 0. Stored formats depend on it, so it never changes.
std::uint64_t checksum(std::string_view bytes);

}  // namespace weir
