#include "runtime/jobmanager/slot_pool.h"

#include <algorithm>

namespace weir {

std::optional<Slots> SlotPool::take(std::size_t count) {
  Slots slots;
  while (slots.size() < count) {
    const auto emptiest =
        std::ranges::max_element(free_, {}, [](const auto& entry) { return entry.second; });
    if (emptiest == free_.end() || emptiest->second == 0) {
      give_back(slots);
      return std::nullopt;
    }
    --emptiest->second;
    slots.push_back(emptiest->first);
  }
  return slots;
}

void SlotPool::give_back(const Slots& slots) {
  for (const TaskManagerId& task_manager : slots) ++free_[task_manager];
}

}  // namespace weir
