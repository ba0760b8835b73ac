#pragma once

#include <string>

#include "base/blocking.h"
#include "connectors/kafka/client/consumer.h"
#include "connectors/kafka/source/offset_gauges.h"
#include "runtime/metrics/metrics.h"

namespace weir::kafka {

/// Commits a subtask's offsets to its consumer group, one request at a time. The group only shows
/// progress and seeds later starts, so a failure is logged and counted and the job goes on.
class OffsetCommitter {
 public:
  /// The references must outlive it.
  OffsetCommitter(Consumer& consumer, OffsetGauges& gauges, const MetricGroup& metrics);

  /// Replaces any offsets that are still waiting for their turn. Does not block.
  void commit(Offsets offsets);
  /// Takes in the answer to the last request, if it comes within `wait`.
  void poll(Duration wait = Duration(0));
  /// Blocks until the newest offsets are committed, trying again until the deadline.
  void finish(const Deadline& deadline);

 private:
  void send_waiting();

  Consumer& consumer_;
  OffsetGauges& gauges_;
  Counter& succeeded_;
  Counter& failed_;
  Offsets newest_;
  bool is_waiting_ = false;
  bool is_in_flight_ = false;
  /// Why the last request failed, if it did.
  std::string failure_;
};

}  // namespace weir::kafka
