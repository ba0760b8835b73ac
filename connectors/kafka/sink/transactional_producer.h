#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>

#include "connectors/kafka/client/producer.h"
#include "connectors/kafka/sink/dispatcher.h"
#include "connectors/kafka/sink/marker_topic.h"
#include "connectors/kafka/sink/sink_config.h"
#include "connectors/kafka/sink/sink_state.h"

namespace weir::kafka {

/// Takes over a subtask's transactional id, which aborts whatever its last holder left open, and
/// returns the producer that now holds it. Blocks.
std::unique_ptr<Producer> fence(const SinkConfig& config, const SinkTarget& target,
                                std::size_t subtask, const std::stop_token& cancelled);

/// Writes under one subtask's transactional id, in transactions that each end with a commit
/// marker. Calls block, one at a time; after an error only abandon() may follow.
class TransactionalProducer {
 public:
  /// `fenced` is the producer that recovery made for this id; without one, the id is taken over
  /// anew. The references must outlive it.
  TransactionalProducer(const SinkConfig& config, const SinkTarget& target, TopicDirectory& topics,
                        std::size_t subtask, std::unique_ptr<Producer> fenced,
                        const std::stop_token& cancelled);

  /// Begins a transaction if none is open.
  void send(std::span<const OutgoingRecord> records);
  void flush();
  /// Commits what was sent, with a marker for this position. See Marker.
  void commit(SegmentNumber segment, std::optional<std::uint64_t> blocks = std::nullopt);

  /// Throws if a record has failed meanwhile. Also looks for added partitions.
  void check();
  /// Throws FencedError if a newer run has taken the prefix.
  void check_not_overtaken() { markers_.check_not_overtaken(target_.writer); }

  /// Tries briefly to abort the open transaction, so that readers need not wait for its timeout.
  void abandon();
  /// Hands the producer on, unless it is not safe to use again.
  std::unique_ptr<Producer> release() { return std::move(producer_); }

 private:
  void begin_if_needed();
  Deadline deadline() const { return {config_.transaction_timeout, cancelled_}; }

  const SinkConfig& config_;
  const SinkTarget& target_;
  const std::size_t subtask_;
  const std::stop_token cancelled_;
  MarkerTopic markers_;
  Dispatcher dispatcher_;
  std::unique_ptr<Producer> producer_;
  bool in_transaction_ = false;
};

}  // namespace weir::kafka
