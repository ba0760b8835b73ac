#pragma once

#include <chrono>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "weir/listener/record.h"

/// A container, and the settings that it is made from.
namespace weir::listener::inline v1 {

struct TopicPartition {
  std::string topic = {};
  std::int32_t partition = 0;

  auto operator<=>(const TopicPartition&) const = default;
};

/// Where to seek to.
struct Position {
  enum class Kind : std::uint8_t { kBeginning, kEnd, kOffset, kTime };

  static Position beginning() { return {Kind::kBeginning}; }
  static Position end() { return {Kind::kEnd}; }
  /// Or the nearest that the partition has.
  static Position offset(std::int64_t offset) { return {Kind::kOffset, offset}; }
  /// The first record stamped then or later; the end if there is none.
  static Position time(std::int64_t epoch_millis) { return {Kind::kTime, epoch_millis}; }

  Kind kind = Kind::kBeginning;
  std::int64_t value = 0;
};

/// The consumers of one endpoint. Any thread may call it, a listener's or a callback's too.
/// Later releases may add pure virtual functions, which a subclass of yours would have to follow.
class Container {
 public:
  enum class State : std::uint8_t { kStopped, kRunning, kPausing, kPaused, kStopping, kFailed };

  virtual ~Container() = default;

  virtual const std::string& id() const = 0;
  virtual State state() const = 0;
  /// Why it last failed; empty if it has been started since.
  virtual std::string error() const = 0;
  virtual std::vector<TopicPartition> assigned_partitions() const = 0;

  /// Does not wait for the brokers. A container that is stopping starts again afterwards. From
  /// its own `on_failure`, it does nothing if another thread has asked for a stop.
  virtual void start() = 0;
  /// Lets running calls end, commits and leaves the group. It waits for all that, unless it is
  /// called from a listener or a callback.
  virtual void stop() = 0;
  /// The same, but it never waits. For a thread that a listener or a callback may be waiting for.
  virtual void request_stop() = 0;

  /// Takes effect when running calls end, and lasts through rebalances and restarts. The consumers
  /// stay in their group.
  virtual void pause() = 0;
  /// Leaves alone the partitions that were paused by name.
  virtual void resume() = 0;
  virtual void pause(const TopicPartition& partition) = 0;
  virtual void resume(const TopicPartition& partition) = 0;

  /// Takes effect when the running call ends, and is committed. False if the partition is not
  /// assigned to this container.
  virtual bool seek(const TopicPartition& partition, Position position) = 0;
  /// False if one of them is not assigned; the others move all the same.
  virtual bool seek(const std::vector<TopicPartition>& partitions, Position position) = 0;
  /// For the partitions of all its consumers. A callback should name its own instead.
  virtual void seek(Position position) = 0;
};

/// What to listen to. It has one of `topics`, `topic_pattern` and `partitions`.
struct Endpoint {
  std::string id = {};
  std::vector<std::string> topics = {};
  /// A regular expression in Java's syntax, for whole names.
  std::string topic_pattern = {};
  /// These are read without joining the group, which only keeps their offsets.
  std::vector<TopicPartition> partitions = {};
  /// Empty for `id`.
  std::string group = {};
  /// The number of consumers, each with a thread.
  int concurrency = 1;
  bool auto_startup = true;
};

/// When the offsets of finished records are committed.
enum class AckMode : std::uint8_t {
  kRecord,           ///< After each record.
  kBatch,            ///< After the records of each poll.
  kTime,             ///< Between polls, every `ack_time`.
  kCount,            ///< Between polls, after `ack_count` records or an empty poll.
  kCountTime,        ///< Whichever of those two comes first.
  kManual,           ///< Between polls, as far as the listener has acknowledged.
  kManualImmediate,  ///< As soon as the listener acknowledges.
};

struct BackOff {
  /// Counts the first delivery too.
  int max_attempts = 10;
  std::chrono::milliseconds initial_interval{100};
  double multiplier = 2;
  std::chrono::milliseconds max_interval{10'000};
};

/// What becomes of a record that is given up.
enum class Recovery : std::uint8_t { kDeadLetter, kSkip, kStopContainer };

struct Failure {
  enum class Stage : std::uint8_t { kKey, kValue, kListener };

  Stage stage = Stage::kListener;
  std::exception_ptr exception = {};
  /// The exception's C++ type and its what().
  std::string type = {};
  std::string message = {};
};

struct ErrorHandler {
  BackOff back_off = {};
  Recovery recovery = Recovery::kDeadLetter;
  std::string dead_letter_suffix = "-dlt";
  /// Runs before the recovery. While it throws, it is called again, and the partition waits.
  std::function<void(const Record&, const Failure&)> on_give_up = {};
};

/// Runs on the thread of the consumer that has the partitions. If it throws, the container fails.
using PartitionsCallback = std::function<void(Container&, const std::vector<TopicPartition>&)>;

/// Settings that many endpoints can share. Each container keeps a copy.
struct ContainerFactory {
  /// Kafka's, under the Java client's names or librdkafka's. 'bootstrap.servers' is required.
  std::map<std::string, std::string> properties = {};

  AckMode ack_mode = AckMode::kBatch;
  std::size_t ack_count = 1;
  std::chrono::milliseconds ack_time{5000};
  /// Whether a record that was given up is committed, or left for a later one to pass. The manual
  /// modes always leave it, and transactions and auto-commit never do.
  bool ack_on_error = true;
  /// Lets an acknowledgment stand for all earlier records of its partition too.
  bool cumulative_acks = false;
  /// A partition waits while it has this many records without an acknowledgment.
  std::size_t max_unacknowledged = 10'000;

  ErrorHandler error_handler = {};
  /// Turns transactions on. Any number of containers and processes may share it.
  std::string transactional_id_prefix = {};

  /// A poll is empty if no record comes for this long.
  std::chrono::milliseconds poll_timeout{5000};
  /// How long a stop waits for the Acknowledgments that the application still holds.
  std::chrono::milliseconds shutdown_timeout{10'000};
  std::chrono::milliseconds idle_event_interval{60'000};

  /// Before any record of them. A seek from here decides where they start.
  PartitionsCallback on_assigned = {};
  /// Before their last commit, at a stop too.
  PartitionsCallback on_revoked = {};
  /// Another member may have them already, so nothing is committed. Empty for `on_revoked`.
  PartitionsCallback on_lost = {};
  /// Every `idle_event_interval` for which a consumer's listener has had no record.
  PartitionsCallback on_idle = {};
  /// An error has stopped all consumers, and Container::error() tells it.
  std::function<void(Container&)> on_failure = {};
};

}  // namespace weir::listener::inline v1
