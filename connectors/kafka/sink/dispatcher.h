#pragma once

#include <span>
#include <string>

#include "connectors/kafka/client/producer.h"
#include "connectors/kafka/sink/topic_directory.h"

namespace weir::kafka {

/// Stands between a subtask's producer and its directory of topics. Calls block, one at a time.
class Dispatcher {
 public:
  /// The references must outlive it.
  Dispatcher(const SinkTarget& target, TopicDirectory& topics) : target_(target), topics_(topics) {}

  /// Sends each record to its topic, which the directory must know.
  void send(Producer& producer, std::span<const OutgoingRecord> records, const Deadline& deadline);

  /// Tells the directory and the producer of added partitions. Call it about once a second or more
  /// often; it waits for the brokers only just after they have answered.
  void watch_partitions(Producer& producer);

 private:
  static constexpr Duration kWatchInterval = std::chrono::seconds(2);

  const SinkTarget& target_;
  TopicDirectory& topics_;
  TimePoint next_question_ = Clock::now() + kWatchInterval;
};

}  // namespace weir::kafka
