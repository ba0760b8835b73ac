#pragma once

#include <cstddef>
#include <vector>

#include "connectors/kafka/source/source_state.h"
#include "connectors/kafka/source/topic_watcher.h"

namespace weir::kafka {

/// Picks, from a watcher's successive views, the new partitions that one subtask has to read.
class PartitionFinder {
 public:
  /// `identity` must outlive it.
  PartitionFinder(const SourceIdentity& identity, std::size_t subtask, std::size_t subtasks)
      : identity_(identity), subtask_(subtask), subtasks_(subtasks), known_(identity.topics) {}

  /// A topic that was known, and that `view` shows to be gone or made again. Null if there is none.
  const TopicInfo* find_deleted(const TopicView& view) const;
  /// Each partition is given once, and starts at its beginning.
  std::vector<Split> take_new(const TopicView& view);

 private:
  const SourceIdentity& identity_;
  const std::size_t subtask_;
  const std::size_t subtasks_;
  /// In the order of the views, with the partitions known so far, whoever reads them.
  std::vector<TopicInfo> known_;
};

}  // namespace weir::kafka
