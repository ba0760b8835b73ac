#pragma once

#include <compare>
#include <cstddef>
#include <map>
#include <string>

#include "state/operator_state.h"

namespace weir {

/// One subtask of one chain of a job.
struct TaskId {
  /// Index into JobGraph::chains().
  std::size_t chain = 0;
  std::size_t subtask = 0;

  auto operator<=>(const TaskId&) const = default;
};

/// What a task's operators hold at a barrier, by uid.
using TaskSnapshot = std::map<std::string, SubtaskState>;

}  // namespace weir
