#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>

#include "base/ids.h"
#include "state/operator_state.h"

namespace weir {

/// Everything that a job needs to go on from one consistent point.
struct Checkpoint {
  CheckpointNumber number;
  /// The attempt that published it.
  Attempt attempt;
  /// Shared by all checkpoints that descend from one fresh start.
  std::string lineage;
  std::string job_name;
  std::uint64_t fingerprint = 0;
  /// Epoch milliseconds.
  std::int64_t created_at = 0;
  /// Bounded input was used up, and all output committed.
  bool finished = false;
  /// By the operator's uid.
  std::map<std::string, OperatorState> operators;

  bool has_pending_output() const {
    return std::ranges::any_of(operators,
                               [](const auto& entry) { return entry.second.has_pending_output(); });
  }
  bool operator==(const Checkpoint&) const = default;
};

}  // namespace weir
