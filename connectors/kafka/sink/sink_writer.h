#pragma once

#include <memory>

#include "connectors/kafka/sink/producer_pool.h"
#include "connectors/kafka/sink/sink_config.h"
#include "runtime/graph/operator.h"

namespace weir::kafka {

/// The task's side of a sink subtask: it encodes, checks and routes rows, and queues them for the
/// sender. The references must outlive it.
std::unique_ptr<Operator> make_sink_writer(const SinkConfig& config, ProducerPool& pool,
                                           const OperatorContext& context);

}  // namespace weir::kafka
