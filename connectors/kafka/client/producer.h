#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/blocking.h"
#include "connectors/kafka/client/properties.h"
#include "connectors/kafka/client/topic_partition.h"

namespace weir::kafka {

class TopicQueue;
struct Membership;

/// A view whose data() is null is a null key or value.
struct OutgoingRecord {
  /// Leaves the choice to the key's murmur2 hash, as in Java's client; or, with no key, to
  /// whichever partition is being filled.
  static constexpr std::int32_t kAnyPartition = -1;

  std::string_view key;
  std::string_view value;
  std::int32_t partition = kAnyPartition;
  /// In epoch milliseconds, and above 0, which the client takes for none. With none, the record is
  /// stamped when it is sent.
  std::optional<std::int64_t> timestamp;
  /// As headers.h lays them out.
  std::string_view headers;
  /// Empty for the topic of whoever is given the record.
  std::string_view topic;
};

/// The size of a batch that holds this record alone, which is what a broker holds against a
/// topic's max.message.bytes.
std::size_t size_on_wire(const OutgoingRecord& record);

/// What a header adds to that.
std::size_t size_on_wire(std::string_view name, std::string_view value);

/// Calls block, come one at a time, and throw an Error or Cancelled. After that the producer is
/// only good for abort_transaction() and for destruction, which drops what was not delivered.
class Producer {
 public:
  explicit Producer(Properties properties);
  ~Producer();

  /// Copies and queues the records, in order, for `topic` whatever they name. Waits while the queue
  /// is full. 'batch.size' holds for all topics, so for one whose `batch_limit` is below it no more
  /// than that is queued at a time, which is slow.
  void send(std::string_view topic, std::span<const OutgoingRecord> records,
            const Deadline& deadline,
            std::size_t batch_limit = std::numeric_limits<std::size_t>::max());
  /// Returns once every record has been delivered.
  void flush(const Deadline& deadline);
  /// Throws if a record has failed since the last call.
  void check_deliveries();

  /// Asks how many partitions the topics have, without waiting for the answer. Does nothing while
  /// an earlier question is open.
  void ask_for_partitions(const std::vector<std::string>& topics);
  /// The answer, once; empty until it is there, and if it failed. From then on, records that name
  /// no partition are spread over that many.
  std::map<std::string, std::int32_t> take_partition_counts();

  /// Takes over the 'transactional.id': fences its last holder and ends what that left open.
  void init_transactions(const Deadline& deadline);
  void begin_transaction();
  /// Makes a group's offsets part of the transaction.
  void send_offsets(const Offsets& offsets, const Membership& member, const Deadline& deadline);
  /// Flushes and commits. After an error, the commit may or may not have happened.
  void commit_transaction(const Deadline& deadline);
  void abort_transaction(const Deadline& deadline);

  /// The last commit took more than one request. A copy may still be on its way and would commit
  /// the next transaction early, so this producer must not begin one.
  bool commit_was_repeated() const;

 private:
  struct State;

  void enqueue(TopicQueue& queue, std::span<const OutgoingRecord> records,
               const Deadline& deadline);

  std::unique_ptr<State> state_;
};

}  // namespace weir::kafka
