#pragma once

#include <vector>

#include "connectors/kafka/client/cluster.h"
#include "connectors/kafka/source/source_config.h"

namespace weir::kafka {

/// Where `config` starts, and where it stops, in each of `partitions`. Throws UsageError if the
/// options do not settle that.
Offsets resolve_start(const SourceConfig& config, const std::vector<TopicPartition>& partitions,
                      Cluster& cluster);
Offsets resolve_bound(const SourceConfig& config, const std::vector<TopicPartition>& partitions,
                      Cluster& cluster);

}  // namespace weir::kafka
