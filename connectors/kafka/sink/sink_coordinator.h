#pragma once

#include <memory>

#include "connectors/kafka/sink/producer_pool.h"
#include "connectors/kafka/sink/sink_config.h"
#include "runtime/graph/coordinator.h"

namespace weir::kafka {

/// Checks that the saved state and the markers belong to this job, reads the topic's rules and,
/// for exactly-once, recovers. The references must outlive it.
std::shared_ptr<Coordinator> make_sink_coordinator(const SinkConfig& config, ProducerPool& pool,
                                                   const CoordinatorContext& context);

}  // namespace weir::kafka
