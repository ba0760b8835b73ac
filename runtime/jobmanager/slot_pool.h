#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <vector>

#include "runtime/proto/transport.h"

namespace weir {

/// For each slot of a job, the TaskManager that has it. Slot i runs subtask i of every chain.
using Slots = std::vector<TaskManagerId>;

/// The free slots of the registered TaskManagers.
class SlotPool {
 public:
  void add(const TaskManagerId& task_manager, std::size_t slots) { free_[task_manager] += slots; }

  /// `count` slots, each from the TaskManager that then has most free; or none, if there are
  /// too few.
  std::optional<Slots> take(std::size_t count);
  void give_back(const Slots& slots);

 private:
  std::map<TaskManagerId, std::size_t> free_;
};

}  // namespace weir
