#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <stop_token>
#include <string>

#include "connectors/kafka/client/producer.h"
#include "connectors/kafka/sink/sink_config.h"
#include "connectors/kafka/sink/sink_state.h"
#include "state/operator_state.h"

namespace weir::kafka {

struct RecoveredSink {
  /// New segments must be numbered past this one.
  SegmentNumber last_segment = 0;
  /// By subtask, the producer that holds each id; null if it may not be used again.
  std::map<std::size_t, std::unique_ptr<Producer>> producers;
};

/// Makes `target.writer` the only writer under the target's prefix, and commits the output in
/// `saved` that is not committed yet: claim, fence, read the markers, replay. `saved` is null for a
/// new sink. Ids are fenced for at least `parallelism` subtasks. Blocks.
RecoveredSink recover_sink(const SinkConfig& config, const SinkTarget& target,
                           const OperatorState* saved, std::size_t parallelism,
                           const std::string& attachment_directory,
                           const std::stop_token& cancelled);

}  // namespace weir::kafka
