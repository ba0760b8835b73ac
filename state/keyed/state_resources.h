#pragma once

#include <cstddef>
#include <memory>
#include <string>

namespace weir {

struct StateConfig {
  /// For the caches, memtables and block cache of all the keyed subtasks of a process.
  std::size_t memory_budget = std::size_t{256} << 20;
  /// Where working files go; empty for the system's temporary directory.
  std::string local_directory;
};

/// What the keyed subtasks of a process share. Safe from any thread.
class StateResources;

/// Takes no memory, disk or threads until a subtask uses it.
std::shared_ptr<StateResources> make_state_resources(const StateConfig& config);

}  // namespace weir
