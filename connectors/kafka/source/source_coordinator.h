#pragma once

#include <memory>

#include "connectors/kafka/source/source_config.h"
#include "runtime/graph/coordinator.h"

namespace weir::kafka {

/// Checks that saved offsets belong to these topics, resolves the offsets that are not saved, and
/// deals the partitions out to the subtasks. `config` must outlive it.
std::shared_ptr<Coordinator> make_source_coordinator(const SourceConfig& config,
                                                     const CoordinatorContext& context);

}  // namespace weir::kafka
