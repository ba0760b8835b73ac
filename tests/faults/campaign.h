#pragma once

#include <chrono>
#include <string_view>
#include <vector>

#include "tests/faults/schedule.h"

namespace weir::e2e {

struct StepResult {
  /// The kinds that Weir met. One that joins others may find nothing left to hit.
  std::vector<std::string_view> fired;
  /// From the end of the last fault until both jobs had committed new output.
  std::chrono::milliseconds healing{};
};

/// Injects the step's faults, ends them, and waits for the jobs to heal by themselves. Throws if
/// the first fault does not fire, a job fails or hangs, or a process crashes.
StepResult run_step(World& world, const Step& step);

}  // namespace weir::e2e
