#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/byte_buffer.h"
#include "base/time.h"
#include "connectors/kafka/client/cluster.h"

struct rd_kafka_message_s;  // NOLINT(readability-identifier-naming): librdkafka's name.

namespace weir::kafka {

/// Partitions are known by their place in the order in which they were first assigned.
using PartitionIndex = std::uint32_t;

/// What one poll found. A view whose data() is null is a null key or value.
struct Fetched {
  struct Position {
    PartitionIndex partition = 0;
    Offset offset = 0;
  };

  /// A partition does not hold the offset to read next. Reading it has stopped.
  struct Gap {
    PartitionIndex partition = 0;
    /// Set if a new leader lacks records that were read: other records may stand from here on.
    std::optional<Offset> cut_back_to;
    /// The brokers know no such partition, as after its topic was deleted.
    bool is_unknown = false;
  };

  /// One entry in each for every record.
  std::vector<Position> positions;
  std::vector<std::string_view> keys;
  std::vector<std::string_view> values;
  std::vector<const rd_kafka_message_s*> messages;

  /// A partition had nothing more to read before this offset. That also passes over commit
  /// markers and aborted records, which are never seen.
  std::vector<Position> ends;
  std::vector<Gap> gaps;

  bool empty() const { return positions.empty() && ends.empty() && gaps.empty(); }

  // What few readers need is looked up on demand.
  /// In epoch milliseconds, or -1.
  std::int64_t timestamp(std::size_t record) const;
  /// As Java's client names it: "CreateTime", "LogAppendTime" or "NoTimestampType".
  std::string_view timestamp_type(std::size_t record) const;
  std::optional<std::int32_t> leader_epoch(std::size_t record) const;
  /// As headers.h lays them out. Throws PermanentError if they cannot be read.
  void append_headers(std::size_t record, ByteBuffer& headers) const;
};

/// Where a log was cut back to, if that is what the client's reason for an offset reset says.
std::optional<Offset> truncation_point(std::string_view reason);

struct CommitResult {
  Offsets offsets;
  /// Empty on success.
  std::string failure;
};

/// Reads the partitions that it is given; it never joins a group. Calls come one at a time, and
/// wait for a broker only where they say so.
class Consumer {
 public:
  /// Being able to pause costs a buffer for each partition, in place of one for all.
  enum class Pausing : std::uint8_t { kOff, kOn };

  /// `on_ready` runs on another thread when a poll that found nothing would now find something.
  /// commit() needs a 'group.id'. With one, polls throw if the ACLs deny the group.
  Consumer(Properties properties, Isolation isolation, std::function<void()> on_ready = nullptr,
           Pausing pausing = Pausing::kOff);
  ~Consumer();

  /// Starts reading partitions, or moves within ones that have been released. `epochs` has the
  /// leader epoch of the record before a start, where that is known: if the log has lost that
  /// record since, a poll reports the gap.
  void assign(const Offsets& starts, const std::map<TopicPartition, std::int32_t>& epochs = {});
  void release(const TopicPartition& partition);
  /// Needs Pausing::kOn. Polls pass over a paused partition, and what was fetched of it is kept.
  /// Resuming does not call `on_ready`.
  void set_paused(const TopicPartition& partition, bool is_paused);

  /// From now on, the records of a partition stand together in each poll's result.
  void gather_partitions();
  /// Needs gather_partitions(). Takes back the last poll's records from `begin` up to `end`, which
  /// are its last of their partition. They come again with that partition's next record or end.
  void put_back(std::size_t begin, std::size_t end);

  /// The result and its views last until the next poll. Throws if records cannot be read.
  const Fetched& poll(std::size_t most_records, Duration wait = Duration(0));

  /// Starts a commit, whose result poll_commit() gives.
  void commit(const Offsets& offsets);
  std::optional<CommitResult> poll_commit(Duration wait = Duration(0));

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace weir::kafka
