#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tests/faults/fault_kind.h"

namespace weir::e2e {

struct PlannedFault {
  const FaultKind* kind = nullptr;
  /// For the fault's own choices.
  std::uint64_t seed = 0;
};

/// Faults that are in effect together. The jobs heal before the next step.
struct Step {
  std::vector<PlannedFault> faults;
  /// For the pauses between them, and the order in which they end.
  std::uint64_t seed = 0;

  std::string text() const;
};

enum class ClusterKind : std::uint8_t { kSingle, kHighlyAvailable };

const std::vector<FaultKind>& all_fault_kinds(ClusterKind cluster = ClusterKind::kSingle);

/// Steps with `count` faults in all, which depend on the arguments alone. `names` limits the kinds,
/// and then each leads a step in turn. Throws std::invalid_argument for an unknown one.
std::vector<Step> plan_faults(std::uint64_t seed, std::size_t count,
                              const std::vector<std::string>& names = {},
                              ClusterKind cluster = ClusterKind::kSingle);

}  // namespace weir::e2e
