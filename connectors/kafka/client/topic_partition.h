#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <string>

#include "base/text.h"

namespace weir::kafka {

using Offset = std::int64_t;

struct TopicPartition {
  std::string topic;
  std::int32_t partition = 0;

  /// "topic 'orders', partition 3".
  std::string to_string() const {
    return "topic " + quote(topic) + ", partition " + std::to_string(partition);
  }
  auto operator<=>(const TopicPartition&) const = default;
};

using Offsets = std::map<TopicPartition, Offset>;

}  // namespace weir::kafka
