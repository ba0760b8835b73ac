#include "runtime/taskmanager/local_watermark_groups.h"

#include <algorithm>

#include "runtime/graph/partitioned_source.h"

namespace weir {
namespace {

std::optional<WatermarkAlignment> alignment_of(const Node& node) {
  const PartitionedSource* source = PartitionedSource::of(node);
  return source == nullptr ? std::nullopt : source->alignment();
}

}  // namespace

LocalWatermarkGroups::LocalWatermarkGroups(const JobGraph& graph,
                                           std::span<const std::size_t> slots) {
  const bool spans_processes = slots.size() < graph.slots_needed();
  std::map<std::string, std::size_t> members;
  for (const Node& node : graph.nodes()) {
    const std::optional<WatermarkAlignment> alignment = alignment_of(node);
    if (!alignment) continue;
    members[alignment->group] +=
        std::ranges::count_if(slots, [&](std::size_t slot) { return slot < node.parallelism; });
    if (!spans_processes) continue;
    update_interval_ =
        std::min(update_interval_.value_or(Duration::max()), alignment->update_interval);
  }
  for (const auto& [name, count] : members) groups_.try_emplace(name, count, spans_processes);
}

WatermarkGroup* LocalWatermarkGroups::group_of(const Node& node) {
  const std::optional<WatermarkAlignment> alignment = alignment_of(node);
  return alignment ? &groups_.at(alignment->group) : nullptr;
}

GroupWatermarks LocalWatermarkGroups::lowest_here() const {
  GroupWatermarks watermarks;
  for (const auto& [name, group] : groups_) watermarks[name] = group.lowest_here();
  return watermarks;
}

void LocalWatermarkGroups::set_lowest_elsewhere(const GroupWatermarks& watermarks) {
  for (auto& [name, group] : groups_) {
    const auto found = watermarks.find(name);
    if (found != watermarks.end()) group.set_lowest_elsewhere(found->second);
  }
}

}  // namespace weir
