#pragma once

#include <cstddef>
#include <cstdint>

namespace weir::kafka {

/// The subtask that reads a partition, by Kafka's range strategy: each gets a run of a topic's
/// partitions, and the first few get one more if they do not divide evenly.
inline std::size_t range_owner(std::int32_t partition, std::int32_t partitions,
                               std::size_t subtasks) {
  const auto index = static_cast<std::size_t>(partition);
  const std::size_t each = static_cast<std::size_t>(partitions) / subtasks;
  const std::size_t with_one_more = static_cast<std::size_t>(partitions) % subtasks;
  const std::size_t in_longer_runs = with_one_more * (each + 1);
  if (index < in_longer_runs) return index / (each + 1);
  return with_one_more + (index - in_longer_runs) / each;
}

/// The subtask that reads a partition added while the job runs. This carries on where range_owner
/// left off, so the shares stay even and nothing moves.
inline std::size_t owner_of_new_partition(std::int32_t partition, std::size_t subtasks) {
  return static_cast<std::size_t>(partition) % subtasks;
}

}  // namespace weir::kafka
