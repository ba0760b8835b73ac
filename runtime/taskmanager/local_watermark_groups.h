#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "runtime/graph/job_graph.h"
#include "runtime/graph/watermark_group.h"

namespace weir {

/// The alignment groups of a job, as one TaskManager sees them during one attempt.
class LocalWatermarkGroups {
 public:
  /// `slots` are the job's slots that the TaskManager has, each once.
  LocalWatermarkGroups(const JobGraph& graph, std::span<const std::size_t> slots);

  /// Null unless the node is a source that is aligned.
  WatermarkGroup* group_of(const Node& node);

  /// How often to exchange watermarks with the JobManager. None if there is no need.
  std::optional<Duration> update_interval() const { return update_interval_; }
  GroupWatermarks lowest_here() const;
  void set_lowest_elsewhere(const GroupWatermarks& watermarks);

 private:
  std::map<std::string, WatermarkGroup> groups_;
  std::optional<Duration> update_interval_;
};

}  // namespace weir
