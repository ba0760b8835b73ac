#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <span>
#include <stop_token>
#include <string>

#include "base/byte_buffer.h"
#include "connectors/kafka/sink/dead_letter_writer.h"
#include "connectors/kafka/sink/record_router.h"

namespace weir::kafka {

/// A record of a block that the router left in doubt.
struct Doubt {
  /// Its bytes in the block.
  std::size_t begin = 0;
  std::size_t end = 0;
  std::string origin;
};

/// Asks the brokers about the topics and partitions that the task did not know. That takes time,
/// so the task leaves such records in their block, and this decides them on the sender's thread,
/// before the block is logged.
class SecondLook {
 public:
  /// The references must outlive it.
  SecondLook(const SinkConfig& config, TopicDirectory& topics, DeadLetterWriter& letters,
             const OperatorContext& context);

  /// `block`, with each record in doubt either accepted or replaced by a letter. The doubts arose
  /// no later than `since`. Blocks. Throws PermanentError for a refusal if there are no letters.
  ByteBuffer settle(std::string_view block, std::span<const Doubt> doubts, TimePoint since,
                    const std::stop_token& cancelled);

 private:
  Verdict decide(OutgoingRecord& record, TimePoint since, const std::stop_token& cancelled);
  /// Makes the directory's knowledge of `topic` no older than `since`, which may be yet to come.
  void look(const std::string& topic, TimePoint since, const std::stop_token& cancelled);

  const SinkConfig& config_;
  TopicDirectory& topics_;
  DeadLetterWriter& letters_;
  Counter& records_out_;
  Counter& records_rejected_;
  RecordRouter router_;
  /// Made when it is first needed.
  std::unique_ptr<Cluster> cluster_;
  std::map<std::string, TimePoint> looked_at_;
};

}  // namespace weir::kafka
