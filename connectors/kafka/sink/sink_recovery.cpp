#include "connectors/kafka/sink/sink_recovery.h"

#include <algorithm>
#include <iterator>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "base/blocking.h"
#include "base/kill_point.h"
#include "base/log.h"
#include "connectors/kafka/sink/marker_topic.h"
#include "connectors/kafka/sink/record_block.h"
#include "connectors/kafka/sink/redo_segment.h"
#include "connectors/kafka/sink/replay_plan.h"
#include "connectors/kafka/sink/topic_rules.h"
#include "connectors/kafka/sink/transactional_producer.h"

namespace weir::kafka {
namespace {

using Producers = std::map<std::size_t, std::unique_ptr<Producer>>;

/// A replay commits this often, so that no backlog is too large for the transaction timeout.
constexpr std::size_t kReplayTransactionBytes = std::size_t{8} << 20;
constexpr int kFencingRounds = 5;

/// Fences every id that may have a transaction open, and returns the markers, which are then final.
MarkerLog fence_all(const SinkConfig& config, const SinkTarget& target, MarkerTopic& markers,
                    Producers& producers, const std::stop_token& cancelled) {
  for (int round = 0; round < kFencingRounds; ++round) {
    const MarkerLog written = markers.read_uncommitted();
    written.check_not_overtaken(target.writer.run_id, target.writer.first_attempt, target.prefix);
    for (const auto& [subtask, marker] : written.markers) producers.try_emplace(subtask);
    run_in_parallel(producers.size(), [&](std::size_t index) {
      auto& [subtask, producer] = *std::next(producers.begin(), index);
      producer = fence(config, target, subtask, cancelled);
    });
    if (std::optional<MarkerLog> committed = markers.read_committed(target.writer)) {
      committed->check_not_overtaken(target.writer.run_id, target.writer.first_attempt,
                                     target.prefix);
      return *committed;
    }
    log::warn(fmt::format("A transaction is still open in topic {}; fencing again",
                          quote(marker_topic_name(target.prefix))));
  }
  throw TransientError(fmt::format(
      "cannot read the commit markers in topic {}: a transaction stays open there, although every "
      "id with the prefix was fenced",
      quote(marker_topic_name(target.prefix))));
}

/// The topics may have changed since a record was logged, and so may the sink's options.
class ReplayCheck {
 public:
  /// The references must outlive it.
  ReplayCheck(const SinkConfig& config, const SinkTarget& target, TopicDirectory& topics,
              std::stop_token cancelled)
      : config_(config), target_(target), topics_(topics), cancelled_(std::move(cancelled)) {}

  /// Leaves the directory knowing each record's topic. Throws PermanentError.
  void require_acceptable(std::span<const OutgoingRecord> records) {
    const CheckTime time{.now = epoch_millis_now(), .is_before_logging = false};
    std::shared_ptr<const KnownTopics> known = topics_.current();
    for (const OutgoingRecord& record : records) {
      const std::string_view topic =
          record.topic.empty() ? std::string_view(target_.topic) : record.topic;
      if (const auto found = known->find(topic); found != known->end() &&
                                                 record.partition < found->second.partitions &&
                                                 is_acceptable(record, found->second, time)) {
        continue;
      }
      look_again(record, std::string(topic), time);
      known = topics_.current();
    }
  }

 private:
  void look_again(const OutgoingRecord& record, const std::string& topic, CheckTime time) {
    constexpr std::string_view kCannot =
        "cannot replay a row that the checkpoint has yet to commit";
    if (!cluster_) cluster_.emplace(config_.properties, Isolation::kUncommitted, cancelled_);
    const std::optional<TopicInfo> info = cluster_->find_topic(topic);
    if (!info) {
      throw PermanentError(fmt::format("{} to topic {}: the topic does not exist. Create it again",
                                       kCannot, quote(topic)));
    }
    const TopicRules rules =
        read_topic_rules(*cluster_, *info, {target_.largest_record, "the Kafka client"});
    if (record.partition >= rules.partitions) {
      throw PermanentError(fmt::format(
          "{} to {}: the topic was made again with fewer partitions. Add that partition", kCannot,
          TopicPartition{topic, record.partition}.to_string()));
    }
    if (!is_acceptable(record, rules, time)) {
      throw PermanentError(fmt::format("{}, until the topic's setting allows it: {}", kCannot,
                                       explain_refusal(record, topic, rules, time)));
    }
    topics_.put(topic, rules);
  }

  const SinkConfig& config_;
  const SinkTarget& target_;
  TopicDirectory& topics_;
  const std::stop_token cancelled_;
  std::optional<Cluster> cluster_;
};

/// Returns how many records it wrote.
std::size_t replay_segment(const SegmentReplay& segment, const std::string& path,
                           ReplayCheck& check, TransactionalProducer& producer) {
  SegmentReader reader(path);
  std::vector<OutgoingRecord> records;
  std::size_t count = 0;
  std::size_t uncommitted_bytes = 0;
  const auto commit = [&](std::optional<std::uint64_t> blocks) {
    producer.flush();
    pass_kill_point(KillPoint::kRecoveryDuringReplay);
    producer.commit(segment.segment, blocks);
    uncommitted_bytes = 0;
  };
  for (std::uint64_t index = 0; const auto block = reader.next_block(); ++index) {
    if (index < segment.blocks_committed) continue;
    if (uncommitted_bytes >= kReplayTransactionBytes) commit(index);
    read_records(*block, records);
    check.require_acceptable(records);
    producer.send(records);
    count += records.size();
    uncommitted_bytes += block->size();
  }
  commit(std::nullopt);
  return count;
}

}  // namespace

RecoveredSink recover_sink(const SinkConfig& config, const SinkTarget& target,
                           const OperatorState* saved, std::size_t parallelism,
                           const std::string& attachment_directory,
                           const std::stop_token& cancelled) {
  MarkerTopic markers(config.properties, target.prefix, cancelled);
  markers.create_if_missing();
  markers.write_claim(target.writer);

  RecoveredSink recovered;
  const std::size_t known = std::max(parallelism, saved != nullptr ? saved->subtasks.size() : 0);
  for (std::size_t subtask = 0; subtask < known; ++subtask)
    recovered.producers.try_emplace(subtask);
  const MarkerLog log = fence_all(config, target, markers, recovered.producers, cancelled);
  if (saved == nullptr) {
    for (const auto& [subtask, marker] : log.markers) {
      recovered.last_segment = std::max(recovered.last_segment, marker.segment);
    }
    return recovered;
  }
  if (saved->has_pending_output()) pass_kill_point(KillPoint::kRecoveryAfterFence);

  const ReplayPlan plan = plan_replay(*saved, log.markers, config.recovery_policy);
  for (const std::string& warning : plan.warnings) log::warn(warning);
  recovered.last_segment = plan.last_segment;
  run_in_parallel(plan.replays.size(), [&](std::size_t index) {
    const auto& [subtask, segments] = *std::next(plan.replays.begin(), index);
    std::unique_ptr<Producer>& holder = recovered.producers.at(subtask);
    TopicDirectory topics(target.topics);
    ReplayCheck check(config, target, topics, cancelled);
    TransactionalProducer producer(config, target, topics, subtask, std::move(holder), cancelled);
    std::size_t records = 0;
    const std::optional<Error> error = error_from([&] {
      for (const SegmentReplay& segment : segments) {
        records += replay_segment(segment, attachment_directory + "/" + segment.file_name, check,
                                  producer);
      }
    });
    producer.abandon();
    if (error) throw Error(*error);
    holder = producer.release();
    log::info(fmt::format("Replayed and committed {} of subtask {} to {}",
                          count_of(records, "record"), subtask, name_output(target)));
  });
  return recovered;
}

}  // namespace weir::kafka
