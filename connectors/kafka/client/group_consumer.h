#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/blocking.h"
#include "base/byte_buffer.h"
#include "connectors/kafka/client/properties.h"
#include "connectors/kafka/client/topic_partition.h"

// NOLINTBEGIN(readability-identifier-naming): librdkafka's names.
struct rd_kafka_op_s;
struct rd_kafka_consumer_group_metadata_s;
// NOLINTEND(readability-identifier-naming)

namespace weir::kafka {

/// A record that owns its bytes. It must not outlive its consumer. A view whose data() is null is
/// a null key or value.
struct Received {
  struct Release {
    void operator()(rd_kafka_op_s* event) const;
  };

  std::string_view topic;
  std::int32_t partition = 0;
  Offset offset = 0;
  /// In epoch milliseconds, or -1.
  std::int64_t timestamp = -1;
  /// As Java's client names it.
  std::string_view timestamp_type;
  std::string_view key;
  std::string_view value;
  /// As headers.h lays them out.
  ByteBuffer headers;
  /// The client cannot read them, and `headers` is empty.
  bool has_bad_headers = false;
  std::unique_ptr<rd_kafka_op_s, Release> event;
};

/// A partition had nothing more to read before this offset.
struct PartitionEnd {
  TopicPartition partition;
  Offset offset = 0;
};

/// The group waits until this is answered: an assignment with accept(), the others with release().
struct Rebalance {
  enum class Kind : std::uint8_t { kAssigned, kRevoked, kLost };

  Kind kind = Kind::kAssigned;
  std::vector<TopicPartition> partitions;
};

/// Something that the client will get over by itself.
struct Trouble {
  std::string text;
};

/// Lets the brokers refuse the offsets of a transaction if the group has moved on without us.
struct Membership {
  std::shared_ptr<rd_kafka_consumer_group_metadata_s> metadata;
};

/// A member of a consumer group. It commits only when told to. Calls come one at a time.
class GroupConsumer {
 public:
  using Event = std::variant<std::monostate, Received, PartitionEnd, Rebalance, Trouble>;

  /// `on_ready` runs on another thread when a poll that found nothing would now find something.
  GroupConsumer(Properties properties, std::function<void()> on_ready);
  /// Leaves the group, unless it has a 'group.instance.id'.
  ~GroupConsumer();

  /// In place of the topics before.
  void subscribe(const std::vector<std::string>& topics);

  /// Does not wait. Calling it is what keeps the member in its group. If it throws, no further
  /// record may be used, as the client may have skipped some.
  Event poll();

  /// Starts reading. Without a subscription, it may be given any partitions.
  void accept(const Offsets& starts);
  void release();

  /// False if the client is not ready for it yet. Until it is true, records may come from anywhere.
  bool seek(const TopicPartition& partition, Offset offset);
  /// Reading resumes after the last record that poll() gave. release() ends the pause.
  void set_paused(const TopicPartition& partition, bool is_paused);

  /// Waits for the answer. After an error, the commit may still happen.
  void commit(const Offsets& offsets, const Deadline& deadline);
  /// Throws TransientError if the member knows that it has dropped out of its group.
  Membership membership() const;

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace weir::kafka
