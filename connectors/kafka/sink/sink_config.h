#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "connectors/kafka/client/producer.h"
#include "connectors/kafka/client/properties.h"
#include "connectors/kafka/client/topic_pattern.h"
#include "runtime/data/row_batch.h"
#include "runtime/graph/operator.h"

namespace weir::kafka {

/// An exactly-once sink's uid is this and its transactional id prefix.
inline constexpr std::string_view kExactlyOnceUidPrefix = "kafka-transactions:";

enum class Guarantee : std::uint8_t { kNone, kAtLeastOnce, kExactlyOnce };

enum class Partitioner : std::uint8_t {
  kDefault,     ///< By the key's hash, or in sticky batches.
  kFixed,       ///< Subtask modulo partitions.
  kRoundRobin,  ///< Each record to the next partition.
};

/// What to do with a checkpoint's pending output when the commit markers contradict it.
enum class RecoveryPolicy : std::uint8_t { kFail, kReplay, kSkip };

/// Each column that is there has a value for every row.
struct EncodedRecords {
  /// kBytes.
  std::optional<Column> keys;
  Column values;
  /// kInt64. A null leaves the choice to the partitioner.
  ColumnPtr partitions;
  /// kInt64, in epoch milliseconds. A null takes the time of sending.
  ColumnPtr timestamps;
  /// kBytes, as client/headers.h lays them out.
  ColumnPtr headers;
  /// kBytes. Only for a sink with a list or a pattern of topics.
  ColumnPtr topics;
};

/// Turns rows into records. One instance serves one subtask.
class RecordEncoder {
 public:
  virtual ~RecordEncoder() = default;

  /// Throws RowError.
  virtual EncodedRecords encode(const RowBatch& rows) = 0;
};

/// Turns the values of a C++ job into records. One instance serves one subtask.
class ObjectEncoder {
 public:
  /// The record's views last for the call. If it names no partition, the sink's partitioner does.
  using Writer = std::function<void(const OutgoingRecord&)>;
  using Refuser = std::function<void(const std::string& cause)>;

  virtual ~ObjectEncoder() = default;

  /// Writes or refuses each value in turn, for a topic with that many `partitions`.
  virtual void encode(const Batch& batch, std::int32_t partitions, const Writer& write,
                      const Refuser& refuse) = 0;
  /// As in Operator.
  virtual void close() = 0;
};

/// Holds records back, and writes only the newest of each key.
struct UpsertBuffer {
  /// How many distinct keys make it drain.
  std::size_t max_rows = 0;
  /// How long a record may wait.
  Duration interval{0};
};

struct SinkConfig {
  /// If not, each record must name its topic.
  bool has_one_topic() const { return !topic.empty(); }

  Properties properties;
  /// One of these three is set: the topic, or those that a record may name.
  std::string topic;
  std::vector<std::string> topic_list;
  std::optional<TopicPattern> topic_pattern;

  Guarantee guarantee = Guarantee::kAtLeastOnce;
  Partitioner partitioner = Partitioner::kDefault;
  /// The object encoder names the partitions.
  bool has_own_partitioner = false;
  std::optional<UpsertBuffer> buffer;

  /// Takes the rows that cannot be written. If it is empty, such a row stops the job.
  std::string errors_topic;
  /// The records are dead letters already, so one that is too large is cut to fit.
  bool holds_dead_letters = false;

  // For exactly-once.
  std::string prefix;
  Duration transaction_timeout{0};
  RecoveryPolicy recovery_policy = RecoveryPolicy::kFail;

  /// One of these two is set.
  std::function<std::unique_ptr<RecordEncoder>()> make_encoder;
  std::function<std::unique_ptr<ObjectEncoder>(const OperatorContext&)> make_object_encoder;
};

}  // namespace weir::kafka
