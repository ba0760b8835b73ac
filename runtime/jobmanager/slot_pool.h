#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runtime/proto/transport.h"

namespace weir {

struct Slot {
  TaskManagerId task_manager;
  std::string data_address;
};

/// Slot i of a job runs subtask i of every chain.
using Slots = std::vector<Slot>;

/// The slots of the registered TaskManagers, and which jobs hold them.
class SlotPool {
 public:
  void add(const TaskManagerId& task_manager, std::size_t slots, std::string data_address = "");
  void remove(const TaskManagerId& task_manager) { offers_.erase(task_manager); }

  /// Replaces what the job holds with `count` slots, spread evenly over the TaskManagers. If there
  /// are too few it holds none, so that jobs never wait for each other.
  std::optional<Slots> take(const std::string& job_id, std::size_t count);
  void give_back(const std::string& job_id);

  std::size_t free_slots() const;
  std::size_t used_slots(const TaskManagerId& task_manager) const;
  std::size_t slots_of(const std::string& job_id) const;

 private:
  struct Offer {
    std::size_t free = 0;
    std::string data_address;
    /// By job id.
    std::map<std::string, std::size_t> held;
  };

  std::map<TaskManagerId, Offer> offers_;
};

}  // namespace weir
