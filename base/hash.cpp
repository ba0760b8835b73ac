#include "base/hash.h"

#include <xxhash.h>

namespace weir {

std::uint64_t checksum(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

}  // namespace weir
