#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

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
  /// The partition that to_string() gave `text` for, if there is one.
  static std::optional<TopicPartition> from_string(std::string_view text) {
    constexpr std::string_view kBefore = "topic '";
    constexpr std::string_view kBetween = "', partition ";
    const std::size_t between = text.rfind(kBetween);
    if (!text.starts_with(kBefore) || between == std::string_view::npos) return std::nullopt;
    const std::optional<std::int64_t> number =
        parse_integer(text.substr(between + kBetween.size()));
    if (!number) return std::nullopt;
    return TopicPartition{std::string(text.substr(kBefore.size(), between - kBefore.size())),
                          static_cast<std::int32_t>(*number)};
  }

  auto operator<=>(const TopicPartition&) const = default;
};

using Offsets = std::map<TopicPartition, Offset>;

}  // namespace weir::kafka
