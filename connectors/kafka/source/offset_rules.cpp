#include "connectors/kafka/source/offset_rules.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/error.h"
#include "base/log.h"

namespace weir::kafka {
namespace {

using Kind = OffsetRule::Kind;

Offsets specific_offsets(const SourceConfig& config, const OffsetRule& rule,
                         const std::vector<TopicPartition>& partitions, Cluster& cluster) {
  Offsets offsets;
  for (const auto& [partition, offset] : rule.specific) {
    const TopicPartition listed{config.topics.front(), partition};
    if (!std::ranges::contains(partitions, listed)) {
      throw UsageError("the specific offsets name " + listed.to_string() +
                       ", which does not exist");
    }
    offsets[listed] = offset;
  }
  if (offsets.size() == partitions.size()) return offsets;
  if (config.properties.contains("group.id")) offsets.merge(cluster.committed_offsets(partitions));
  offsets.merge(cluster.start_offsets(partitions));
  return offsets;
}

/// For kGroup, only the partitions that have an offset.
Offsets resolve(const SourceConfig& config, const OffsetRule& rule,
                const std::vector<TopicPartition>& partitions, Cluster& cluster) {
  switch (rule.kind) {
    case Kind::kEarliest:
      return cluster.start_offsets(partitions);
    case Kind::kLatest:
      return cluster.end_offsets(partitions);
    case Kind::kGroup:
      return cluster.committed_offsets(partitions);
    case Kind::kSpecific:
      return specific_offsets(config, rule, partitions, cluster);
    case Kind::kTimestamp:
      break;
  }
  // The ends first, or a record that arrives between the two queries would be passed over.
  Offsets ends = cluster.end_offsets(partitions);
  Offsets offsets = cluster.offsets_at_time(partitions, rule.epoch_millis);
  offsets.merge(ends);
  return offsets;
}

void require_all(const SourceConfig& config, const Offsets& committed,
                 const std::vector<TopicPartition>& partitions, std::string_view remedy) {
  for (const TopicPartition& partition : partitions) {
    if (committed.contains(partition)) continue;
    throw UsageError(fmt::format("group {} has no committed offset for {}. {}",
                                 quote(config.properties.at("group.id")), partition.to_string(),
                                 remedy));
  }
}

/// Replaces the group's offsets that are missing or that retention has overtaken.
void apply_reset(const SourceConfig& config, const std::vector<TopicPartition>& partitions,
                 Cluster& cluster, Offsets& offsets) {
  const Offsets starts = cluster.start_offsets(partitions);
  const Offsets resets = resolve(config, {.kind = *config.reset}, partitions, cluster);
  for (const auto& [partition, reset] : resets) {
    Offset& offset = offsets.try_emplace(partition, reset).first->second;
    if (offset >= starts.at(partition)) continue;
    log::warn(fmt::format(
        "The group's offset {} is gone from {}; 'properties.auto.offset.reset' starts it at {}",
        offset, partition.to_string(), reset));
    offset = reset;
  }
}

}  // namespace

Offsets resolve_start(const SourceConfig& config, const std::vector<TopicPartition>& partitions,
                      Cluster& cluster) {
  Offsets offsets = resolve(config, config.start, partitions, cluster);
  if (config.start.kind != Kind::kGroup) return offsets;
  if (config.reset) apply_reset(config, partitions, cluster, offsets);
  require_all(config, offsets, partitions,
              "Set 'properties.auto.offset.reset' to 'earliest' or 'latest', or choose another "
              "'scan.startup.mode'");
  return offsets;
}

Offsets resolve_bound(const SourceConfig& config, const std::vector<TopicPartition>& partitions,
                      Cluster& cluster) {
  Offsets offsets = resolve(config, *config.bound, partitions, cluster);
  require_all(config, offsets, partitions, "Choose another 'scan.bounded.mode'");
  return offsets;
}

}  // namespace weir::kafka
