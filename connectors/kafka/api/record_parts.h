#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"

/// The parts of a Kafka record, between a job's way to hold them and the connector's.
namespace weir::kafka {

inline std::optional<std::string_view> unless_null(std::string_view bytes) {
  return bytes.data() == nullptr ? std::nullopt : std::optional(bytes);
}

inline std::string_view or_null(std::optional<std::string_view> bytes) {
  if (!bytes) return {};
  return bytes->empty() ? std::string_view("") : *bytes;
}

/// To the connector, a negative partition would mean any.
inline std::int32_t checked_partition(std::int32_t partition) {
  if (partition >= 0) return partition;
  throw PermanentError("a record is meant for partition " + std::to_string(partition));
}

}  // namespace weir::kafka
