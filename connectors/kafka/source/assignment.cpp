#include "connectors/kafka/source/assignment.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "base/hash.h"

namespace weir::kafka {
namespace {

/// Each subtask gets a run of a topic's partitions, and the first few get one more.
Owners assign_ranges(const std::vector<TopicPartition>& sorted, std::size_t subtasks) {
  std::map<std::string, std::size_t> sizes;
  for (const TopicPartition& partition : sorted) ++sizes[partition.topic];
  Owners owners;
  auto next = sorted.begin();
  for (const auto& [topic, size] : sizes) {
    for (std::size_t subtask = 0; subtask < subtasks; ++subtask) {
      const std::size_t run = size / subtasks + (subtask < size % subtasks ? 1 : 0);
      for (std::size_t i = 0; i < run; ++i) owners[*next++] = subtask;
    }
  }
  return owners;
}

/// With no previous owners, this deals the partitions out in turn.
Owners assign_evenly(const std::vector<TopicPartition>& sorted, std::size_t subtasks,
                     const Owners& previous) {
  const std::size_t each = sorted.size() / subtasks;
  std::size_t spare = sorted.size() % subtasks;
  std::vector<std::size_t> sizes(subtasks);
  Owners owners;
  for (const TopicPartition& partition : sorted) {
    const auto owner = previous.find(partition);
    if (owner == previous.end() || owner->second >= subtasks) continue;
    std::size_t& size = sizes[owner->second];
    if (size > each || (size == each && spare == 0)) continue;
    if (size++ == each) --spare;
    owners.insert(*owner);
  }
  for (const TopicPartition& partition : sorted) {
    if (owners.contains(partition)) continue;
    const auto smallest = std::ranges::min_element(sizes);
    ++*smallest;
    owners[partition] = smallest - sizes.begin();
  }
  return owners;
}

}  // namespace

std::string to_string(Assignor assignor) {
  constexpr std::array kNames = {"range", "roundrobin", "sticky", "cooperative-sticky"};
  return kNames.at(std::to_underlying(assignor));
}

Owners assign(Assignor assignor, std::vector<TopicPartition> partitions, std::size_t subtasks,
              const Owners& previous) {
  std::ranges::sort(partitions);
  if (assignor == Assignor::kRange) return assign_ranges(partitions, subtasks);
  if (assignor == Assignor::kRoundRobin) return assign_evenly(partitions, subtasks, {});
  return assign_evenly(partitions, subtasks, previous);
}

std::vector<std::size_t> share_sizes(const Owners& owners, std::size_t subtasks) {
  std::vector<std::size_t> sizes(subtasks);
  for (const auto& [partition, subtask] : owners) ++sizes[subtask];
  return sizes;
}

std::vector<std::size_t> turns_after(Assignor assignor, const Owners& owners,
                                     std::size_t subtasks) {
  if (assignor == Assignor::kRange) return {};
  const std::vector<std::size_t> sizes = share_sizes(owners, subtasks);
  std::vector<std::size_t> turns(subtasks);
  std::ranges::iota(turns, 0);
  std::ranges::stable_sort(turns, {}, [&](std::size_t subtask) { return sizes[subtask]; });
  return turns;
}

std::size_t owner_of_new_partition(const TopicPartition& partition,
                                   const std::vector<TopicInfo>& assigned,
                                   const std::vector<std::size_t>& turns, std::size_t subtasks) {
  const auto index = static_cast<std::size_t>(partition.partition);
  const auto topic = std::ranges::find(assigned, partition.topic, &TopicInfo::name);
  if (topic == assigned.end()) return (checksum(partition.topic) % subtasks + index) % subtasks;
  if (turns.empty()) return index % subtasks;
  // Topics that grow alike start at different turns.
  return turns[(index - topic->partitions + (topic - assigned.begin())) % subtasks];
}

}  // namespace weir::kafka
