#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "connectors/kafka/client/handle.h"
#include "connectors/kafka/client/producer.h"

namespace weir::kafka {

/// Hands a producer's records for one topic to librdkafka, and chooses their partitions. Only
/// producer.cpp includes this header.
class TopicQueue {
 public:
  TopicQueue(const Handle& handle, const std::string& topic);

  /// Copies one or more records from the front of `records`, and takes off those that were
  /// accepted. Returns the first refusal, if any; after a full queue, the order still holds.
  rd_kafka_resp_err_t take_some(std::span<const OutgoingRecord>& records);

  /// Must come before the handle is destroyed, and this object's own destruction after.
  void close() { topic_.reset(); }

 private:
  /// Runs inside a produce call; or later, on the client's thread, for records that were queued
  /// before it knew the topic's partitions.
  static std::int32_t choose_partition(const rd_kafka_topic_t* topic, const void* key,
                                       std::size_t key_size, std::int32_t partitions, void* self,
                                       void* message);
  rd_kafka_resp_err_t take_one(std::span<const OutgoingRecord>& records);
  rd_kafka_resp_err_t take_alike(std::span<const OutgoingRecord>& records, std::int32_t partition);

  std::unique_ptr<rd_kafka_topic_t, Deleter<rd_kafka_topic_destroy>> topic_;
  std::vector<rd_kafka_message_t> messages_;
  /// Where records without a key go; -1 until the partitioner has been asked again.
  std::atomic<std::int32_t> sticky_ = -1;
  std::atomic<std::uint32_t> turn_;
  TimePoint sticky_until_;
};

}  // namespace weir::kafka
