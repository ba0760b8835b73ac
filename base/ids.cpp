#include "base/ids.h"

#include <random>

#include <fmt/format.h>

namespace weir {

std::string random_id() {
  std::random_device entropy;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", entropy(), entropy(), entropy(), entropy());
}

}  // namespace weir
