#pragma once

#include "runtime/api/blueprint.h"
#include "runtime/api/node_kind.h"
#include "runtime/graph/job_graph.h"

namespace weir::api {

/// Turns what a job described into its graph, node for node. `more_kinds` are those of connectors.
/// Throws UsageError.
JobGraph plan_graph(const std::vector<NodeSpec>& nodes, const JobConfig& config,
                    const NodeKinds& more_kinds, Notices& notices,
                    const WallClock& clock = epoch_millis_now);

}  // namespace weir::api
