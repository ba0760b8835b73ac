#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "connectors/kafka/sink/sink_config.h"
#include "connectors/kafka/sink/sink_state.h"
#include "state/operator_state.h"

namespace weir::kafka {

struct SegmentReplay {
  SegmentNumber segment = 0;
  std::string file_name;
  /// An earlier replay got this far.
  std::uint64_t blocks_committed = 0;

  bool operator==(const SegmentReplay&) const = default;
};

struct ReplayPlan {
  /// By old subtask, in order.
  std::map<std::size_t, std::vector<SegmentReplay>> replays;
  /// No marker and no saved segment is past this one.
  SegmentNumber last_segment = 0;
  std::vector<std::string> warnings;
};

/// Decides what of a sink's saved output is not committed yet, given each subtask's committed
/// marker as read after fencing. Where the two contradict each other, `policy` decides; kFail
/// throws PermanentError.
ReplayPlan plan_replay(const OperatorState& saved, const std::map<std::size_t, Marker>& markers,
                       RecoveryPolicy policy);

/// Throws as plan_replay() would under kFail, for what the markers of later attempts already show
/// before fencing. A run with a stale checkpoint can so give up without disturbing a healthy one.
void check_not_stale(const OperatorState& saved, const std::map<std::size_t, Marker>& markers);

/// Whether the markers show commits that came after `saved`.
bool has_output_since(const OperatorState& saved, const std::map<std::size_t, Marker>& markers);

}  // namespace weir::kafka
