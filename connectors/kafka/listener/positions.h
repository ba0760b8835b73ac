#pragma once

#include <map>

#include "connectors/kafka/client/cluster.h"
#include "weir/listener/container.h"

namespace weir::listener {

using Positions = std::map<kafka::TopicPartition, Position>;

/// Finds an offset for each that its partition has. Blocks.
kafka::Offsets resolve(const Positions& positions, kafka::Cluster& cluster);

}  // namespace weir::listener
