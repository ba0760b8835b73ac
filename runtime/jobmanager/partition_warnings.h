#pragma once

#include <span>
#include <string>
#include <vector>

#include "runtime/metrics/figures.h"

namespace weir {

/// What stands out about the partitions that each subtask of a running source reads: idle subtasks,
/// skew, and partitions that hold others up. Each is to follow the source's name.
std::vector<std::string> partition_warnings(std::span<const PartitionFigures> subtasks);

}  // namespace weir
