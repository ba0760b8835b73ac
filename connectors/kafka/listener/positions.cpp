#include "connectors/kafka/listener/positions.h"

#include <algorithm>
#include <cstdint>
#include <vector>

namespace weir::listener {

kafka::Offsets resolve(const Positions& positions, kafka::Cluster& cluster) {
  std::vector<kafka::TopicPartition> need_start;
  std::vector<kafka::TopicPartition> need_end;
  std::map<std::int64_t, std::vector<kafka::TopicPartition>> by_time;
  for (const auto& [partition, position] : positions) {
    using enum Position::Kind;
    if (position.kind == kBeginning || position.kind == kOffset) need_start.push_back(partition);
    if (position.kind != kBeginning) need_end.push_back(partition);
    // To the brokers, a negative time means an end of the log.
    if (position.kind == kTime) {
      by_time[std::max<std::int64_t>(position.value, 0)].push_back(partition);
    }
  }
  // The ends come before the times, so that a record written in between is not passed over.
  const kafka::Offsets ends = cluster.end_offsets(need_end);
  kafka::Offsets offsets = cluster.start_offsets(need_start);
  for (auto& [partition, offset] : offsets) {
    const Position& position = positions.at(partition);
    if (position.kind != Position::Kind::kOffset) continue;
    offset = std::max(offset, std::min(position.value, ends.at(partition)));
  }
  for (const auto& [time, partitions] : by_time) {
    offsets.merge(cluster.offsets_at_time(partitions, time));
  }
  offsets.insert(ends.begin(), ends.end());
  return offsets;
}

}  // namespace weir::listener
