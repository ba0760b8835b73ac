#include "connectors/kafka/source/partition_finder.h"

#include "connectors/kafka/source/assignment.h"

namespace weir::kafka {

const TopicInfo* PartitionFinder::find_deleted(const TopicView& view) const {
  for (std::size_t i = 0; i < known_.size(); ++i) {
    const TopicInfo& now = view.topics[i];
    if (known_[i].exists() && (!now.exists() || now.id != known_[i].id)) return &known_[i];
  }
  return nullptr;
}

std::vector<Split> PartitionFinder::take_new(const TopicView& view) {
  std::vector<Split> splits;
  if (!view.is_answered) return splits;
  known_.resize(view.topics.size());
  for (std::size_t i = 0; i < known_.size(); ++i) {
    const TopicInfo& now = view.topics[i];
    if (now.partitions <= known_[i].partitions) continue;
    const bool is_new_topic = i >= identity_.topics.size() || !identity_.topics[i].exists();
    for (TopicPartition next{now.name, known_[i].partitions}; next.partition < now.partitions;
         ++next.partition) {
      if (owner_of_new_partition(next, identity_.topics, identity_.turns, subtasks_) != subtask_) {
        continue;
      }
      splits.push_back({.partition = next,
                        .next_offset = view.ranges.at(next).start,
                        .topic_id = is_new_topic ? now.id : ""});
    }
    known_[i] = now;
  }
  return splits;
}

}  // namespace weir::kafka
