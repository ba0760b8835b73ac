#include "runtime/jobmanager/slot_pool.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace weir {

void SlotPool::add(const TaskManagerId& task_manager, std::size_t slots, std::string data_address) {
  offers_[task_manager] = {.free = slots, .data_address = std::move(data_address)};
}

std::optional<Slots> SlotPool::take(const std::string& job_id, std::size_t count) {
  give_back(job_id);
  if (free_slots() < count) return std::nullopt;
  Slots slots;
  while (slots.size() < count) {
    // Where this job has least, and among those where most is free.
    const auto best = std::ranges::min_element(offers_, {}, [&](const auto& entry) {
      const Offer& offer = entry.second;
      const auto own = offer.held.find(job_id);
      return std::tuple(offer.free == 0, own == offer.held.end() ? 0 : own->second, ~offer.free);
    });
    --best->second.free;
    ++best->second.held[job_id];
    slots.push_back({best->first, best->second.data_address});
  }
  return slots;
}

void SlotPool::give_back(const std::string& job_id) {
  for (auto& [id, offer] : offers_) {
    if (const auto held = offer.held.extract(job_id)) offer.free += held.mapped();
  }
}

std::size_t SlotPool::free_slots() const {
  std::size_t count = 0;
  for (const auto& [id, offer] : offers_) count += offer.free;
  return count;
}

std::size_t SlotPool::used_slots(const TaskManagerId& task_manager) const {
  std::size_t count = 0;
  for (const auto& [job_id, held] : offers_.at(task_manager).held) count += held;
  return count;
}

std::size_t SlotPool::slots_of(const std::string& job_id) const {
  std::size_t count = 0;
  for (const auto& [id, offer] : offers_) {
    if (const auto held = offer.held.find(job_id); held != offer.held.end()) count += held->second;
  }
  return count;
}

}  // namespace weir
