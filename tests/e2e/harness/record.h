#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace weir::e2e {

struct Record {
  std::optional<std::string> key;
  std::string value;
  std::int32_t partition = 0;
  /// In epoch milliseconds. Writing 0 takes the current time.
  std::int64_t timestamp = 0;
};

using Records = std::vector<Record>;

}  // namespace weir::e2e
