#pragma once

#include <algorithm>
#include <map>

#include "runtime/graph/watermark_group.h"
#include "runtime/jobmanager/slot_pool.h"

namespace weir {

/// Tells each TaskManager of an attempt where the others hold its alignment groups.
class WatermarkRelay {
 public:
  WatermarkRelay() = default;
  explicit WatermarkRelay(const Slots& slots) {
    for (const Slot& slot : slots) reports_[slot.task_manager];
  }

  /// Takes the lowest watermarks of one, and returns the lowest of all the others.
  GroupWatermarks exchange(const TaskManagerId& from, GroupWatermarks watermarks) {
    reports_[from] = watermarks;
    for (auto& [group, lowest] : watermarks) {
      lowest = kFinalWatermark;
      for (const auto& [other, report] : reports_) {
        if (other == from) continue;
        const auto found = report.find(group);
        lowest = std::min(lowest, found == report.end() ? kNoWatermark : found->second);
      }
    }
    return watermarks;
  }

 private:
  std::map<TaskManagerId, GroupWatermarks> reports_;
};

}  // namespace weir
