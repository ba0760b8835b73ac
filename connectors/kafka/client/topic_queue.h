#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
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

  std::string_view name() const { return rd_kafka_topic_name(topic_.get()); }
  /// The client knows of at least so many.
  std::int32_t partitions() const { return partitions_; }
  /// Makes the client ask for them again, waits up to a second, and returns partitions().
  std::int32_t refresh_partitions();

  /// Counts records into rounds of at most `limit` bytes. True if this one begins another.
  bool starts_new_round(std::size_t bytes, std::size_t limit) {
    const bool is_full = round_bytes_ + bytes > limit;
    round_bytes_ = (is_full ? 0 : round_bytes_) + bytes;
    return is_full;
  }

  /// Must come before the handle is destroyed, and this object's own destruction after.
  void close() { topic_.reset(); }

 private:
  /// Runs inside a produce call; or later, on the client's thread, for records that were queued
  /// before it knew the topic's partitions.
  static std::int32_t choose_partition(const rd_kafka_topic_t* topic, const void* key,
                                       std::size_t key_size, std::int32_t partitions, void* self,
                                       void* message);
  rd_kafka_resp_err_t take_one(std::span<const OutgoingRecord>& records);
  rd_kafka_resp_err_t produce_in_full(const OutgoingRecord& record);
  rd_kafka_resp_err_t take_alike(std::span<const OutgoingRecord>& records, std::int32_t partition);

  rd_kafka_t* const client_;
  std::unique_ptr<rd_kafka_topic_t, Deleter<rd_kafka_topic_destroy>> topic_;
  std::vector<rd_kafka_message_t> messages_;
  /// Where records without a key go; -1 until the partitioner has been asked again.
  std::atomic<std::int32_t> sticky_ = -1;
  std::atomic<std::uint32_t> turn_;
  TimePoint sticky_until_;
  std::int32_t partitions_ = 0;
  std::size_t round_bytes_ = 0;
};

}  // namespace weir::kafka
