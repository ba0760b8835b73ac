#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "connectors/kafka/source/source_config.h"

namespace weir::kafka {

/// As PartitionedSource::explain.
std::vector<std::string> explain_source(const SourceConfig& config, std::size_t subtasks,
                                        const OperatorState* saved);

}  // namespace weir::kafka
