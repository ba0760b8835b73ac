#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "runtime/graph/job_graph.h"
#include "runtime/graph/signature.h"
#include "state/checkpoint.h"

namespace weir {

enum class StateFate : std::uint8_t {
  kKept,
  kNew,      ///< The job has the operator, and the checkpoint does not.
  kLost,     ///< The reverse.
  kChanged,  ///< Both do, but its state means something else now.
};

/// What becomes of each operator's state, by uid, if `graph` goes on from `checkpoint`.
inline std::map<std::string, StateFate> state_fates(const JobGraph& graph,
                                                    const Checkpoint& checkpoint) {
  std::map<std::string, StateFate> fates;
  for (const auto& [uid, state] : checkpoint.operators) {
    if (!state.is_disposable) fates[uid] = StateFate::kLost;
  }
  for (const Node& node : graph.nodes()) {
    if (node.uid.empty()) continue;
    const auto saved = checkpoint.operators.find(node.uid);
    if (saved == checkpoint.operators.end()) {
      fates[node.uid] = StateFate::kNew;
    } else {
      fates[node.uid] = can_take_over(saved->second.signature, node.signature)
                            ? StateFate::kKept
                            : StateFate::kChanged;
    }
  }
  return fates;
}

}  // namespace weir
