#pragma once

#include <string>

#include "tests/e2e/harness/checker.h"
#include "tests/faults/broker_cluster.h"

namespace weir::e2e {

/// What became of each transactional batch of a topic that is neither compacted nor being written.
/// It is read from the leaders' segment files, so no client's filtering has a part in it.
Outcomes read_outcomes(BrokerCluster& brokers, const std::string& topic);

}  // namespace weir::e2e
