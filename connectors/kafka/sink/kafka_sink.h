#pragma once

#include <memory>

#include "connectors/kafka/sink/sink_config.h"
#include "runtime/graph/operator.h"

namespace weir::kafka {

class ProducerPool;

/// One for each process.
std::shared_ptr<ProducerPool> make_producer_pool();

/// A sink that takes RowBatches, or what its ObjectEncoder does.
std::shared_ptr<const OperatorFactory> make_sink(SinkConfig config,
                                                 std::shared_ptr<ProducerPool> pool);

}  // namespace weir::kafka
