#include "connectors/kafka/sink/sink_coordinator.h"

#include <algorithm>
#include <thread>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/blocking.h"
#include "base/log.h"
#include "connectors/kafka/client/dead_letter.h"
#include "connectors/kafka/sink/marker_topic.h"
#include "connectors/kafka/sink/replay_plan.h"
#include "connectors/kafka/sink/sink_recovery.h"
#include "connectors/kafka/sink/topic_rules.h"

namespace weir::kafka {
namespace {

constexpr Duration kWatchForLife = std::chrono::seconds(5);

/// Whoever wrote the marker with the highest attempt; null if there is no marker.
const WriterId* last_writer(const MarkerLog& log) {
  const auto last = std::ranges::max_element(
      log.markers, {}, [](const auto& entry) { return entry.second.writer.attempt; });
  return last == log.markers.end() ? nullptr : &last->second.writer;
}

/// Throws unless the topic can take every letter, and keeps them.
TopicRules read_rules_for_letters(Cluster& cluster, const std::string& topic,
                                  const Properties& properties) {
  TopicRules rules = read_topic_rules(cluster, cluster.topic(topic), limit_for_letters(properties));
  if (rules.needs_keys) {
    throw PermanentError(fmt::format(
        "topic {} cannot hold dead letters, since it is compacted: it would refuse those without a "
        "key, and drop others later. Set its cleanup.policy to 'delete'",
        quote(topic)));
  }
  if (rules.size_limit < kSmallestLetterLimit) {
    throw PermanentError(
        fmt::format("topic {} cannot hold dead letters: raise its max.message.bytes to at least {}",
                    quote(topic), kSmallestLetterLimit));
  }
  return rules;
}

/// Fills in the target's topics and sizes. The topics of a pattern are only known once rows name
/// them.
void read_topics(Cluster& cluster, const SinkConfig& config, SinkTarget& target) {
  const ClientLimit client = limit_for_rows(config.properties);
  target.largest_batch = client.bytes;
  target.largest_record = config.topic_pattern ? client.bytes : 0;
  const auto add = [&](const std::string& topic, TopicRules rules) {
    target.largest_record = std::max(target.largest_record, rules.size_limit);
    if (topic != config.errors_topic) {
      target.largest_batch = std::min(target.largest_batch, rules.size_limit);
    }
    target.topics[topic] = std::move(rules);
  };
  for (const std::string& topic :
       config.has_one_topic() ? std::vector{config.topic} : config.topic_list) {
    add(topic, config.holds_dead_letters ? read_rules_for_letters(cluster, topic, config.properties)
                                         : read_topic_rules(cluster, cluster.topic(topic), client));
  }
  if (!config.errors_topic.empty()) {
    add(config.errors_topic,
        read_rules_for_letters(cluster, config.errors_topic, config.properties));
  }
}

class SinkCoordinator final : public Coordinator {
 public:
  SinkCoordinator(const SinkConfig& config, ProducerPool& pool, CoordinatorContext context)
      : config_(config), pool_(pool), context_(std::move(context)), run_(context_.run) {}

  ~SinkCoordinator() override {
    for (std::size_t subtask = 0; subtask < context_.parallelism; ++subtask) {
      pool_.take(target_, subtask);
    }
  }

  bool holds_transactions() const override { return is_exactly_once(); }

  Attempt survey() override {
    Cluster cluster(config_.properties, Isolation::kUncommitted, context_.cancelled);
    target_ = {.cluster_id = cluster.id(), .topic = config_.topic, .prefix = config_.prefix};
    std::optional<SinkTarget> saved;
    if (context_.saved) saved = decode_sink_target(context_.saved->state.coordinator);
    if (saved && !context_.saved->is_savepoint) check_same_output(*saved);
    read_topics(cluster, config_, target_);
    if (saved && context_.saved->state.has_pending_output()) {
      // The producers that replay go on to serve the subtasks.
      target_.largest_record = std::max(target_.largest_record, saved->largest_record);
    }
    if (!is_exactly_once()) return {};

    const MarkerLog log = markers_of(config_.prefix).read_uncommitted();
    if (run_.first_attempt != Attempt()) {
      log.check_not_overtaken(run_.id, run_.first_attempt, config_.prefix);
    } else if (run_.only_aborts) {
      is_left_alone_ = !has_dead_writer(log, saved);
    } else if (const WriterId* last = last_writer(log); last != nullptr && !run_.fresh) {
      if (run_.is_taken_up && saved && last->lineage != saved->writer.lineage &&
          last->attempt > saved->writer.attempt) {
        // Only a user's start may overtake one that began while no JobManager ran this.
        log.check_not_overtaken(saved->writer.run_id, saved->writer.attempt, config_.prefix);
      }
      check_prefix_is_ours(*last, saved);
      if (state_to_recover() != nullptr && config_.recovery_policy == RecoveryPolicy::kFail) {
        check_not_stale(*state_to_recover(), log.markers);
      }
    }
    if (saved && context_.saved->is_savepoint &&
        has_output_since(context_.saved->state, log.markers)) {
      log::warn(fmt::format(
          "Output has been committed to {} since the savepoint, and is written a second time",
          name_output(target_)));
    }
    return log.highest_attempt();
  }

  bool settle(const std::string& uid, const SavedState& discarded, Attempt attempt) override {
    if (!uid.starts_with(kExactlyOnceUidPrefix)) return false;
    SinkTarget old = decode_sink_target(discarded.state.coordinator);
    if (old.cluster_id != target_.cluster_id) return false;
    Cluster cluster(config_.properties, Isolation::kUncommitted, context_.cancelled);
    if (!old.topic.empty() && !cluster.find_topic(old.topic)) return false;
    if (old.prefix != config_.prefix) {
      // This job gives the prefix up, so it must not disturb one that has taken it since.
      const MarkerLog log = markers_of(old.prefix).read_uncommitted();
      if (log.highest_attempt() >= attempt) return false;
    }
    // The replay reads the rules of the topics that it meets.
    old.topics.clear();
    if (old.largest_batch == 0) old.largest_batch = old.largest_record;
    old.writer = writer_of(attempt, discarded.lineage);
    recover_sink(for_transactions(config_), old, &discarded.state, 0, context_.attachment_directory,
                 context_.cancelled);
    return true;
  }

  OperatorState prepare(Attempt attempt, const std::string& lineage) override {
    if (attempt == run_.first_attempt && !run_.only_aborts) {
      for (const auto& [topic, rules] : target_.topics) {
        if (topic != config_.errors_topic) warn_of_empty_partitions(topic, rules);
      }
    }
    if (is_exactly_once() && !is_left_alone_) {
      target_.writer = writer_of(attempt, lineage);
      RecoveredSink recovered =
          recover_sink(config_, target_, state_to_recover(), context_.parallelism,
                       context_.attachment_directory, context_.cancelled);
      target_.base_segment = recovered.last_segment;
      for (std::size_t subtask = 0; subtask < context_.parallelism; ++subtask) {
        pool_.put(target_, subtask, std::move(recovered.producers.at(subtask)));
      }
    }
    return {.coordinator = encode(target_),
            .subtasks = std::vector<SubtaskState>(context_.parallelism),
            .is_disposable = !is_exactly_once()};
  }

 private:
  bool is_exactly_once() const { return config_.guarantee == Guarantee::kExactlyOnce; }

  /// A savepoint's output is all committed, so the sink starts as a new one does.
  const OperatorState* state_to_recover() const {
    return context_.saved && !context_.saved->is_savepoint ? &context_.saved->state : nullptr;
  }

  /// A sink of any guarantee can settle another's output.
  static SinkConfig for_transactions(SinkConfig config) {
    if (config.guarantee != Guarantee::kExactlyOnce) {
      config.transaction_timeout = std::chrono::minutes(1);
      config.properties["acks"] = "all";
      config.properties["enable.idempotence"] = "true";
    }
    return config;
  }

  MarkerTopic markers_of(const std::string& prefix) const {
    return {config_.properties, prefix, context_.cancelled};
  }

  WriterId writer_of(Attempt attempt, const std::string& lineage) const {
    return {.job_name = run_.job_name,
            .lineage = lineage,
            .run_id = run_.id,
            .first_attempt = run_.first_attempt,
            .attempt = attempt};
  }

  void check_same_output(const SinkTarget& saved) const {
    if (saved.cluster_id == target_.cluster_id && saved.topic == target_.topic) return;
    throw UsageError(
        fmt::format("the checkpoint in {} is of a job that wrote to {} in Kafka cluster {}, not to "
                    "{} in cluster {}. To start over, use --fresh",
                    quote_path(run_.checkpoint_location), name_output(saved),
                    quote(saved.cluster_id), name_output(target_), quote(target_.cluster_id)));
  }

  void check_prefix_is_ours(const WriterId& last, const std::optional<SinkTarget>& saved) const {
    if (last.job_name != run_.job_name && (!saved || last.attempt > saved->writer.attempt)) {
      throw UsageError(fmt::format(
          "the transactional id prefix {} is in use by job {}, and two jobs cannot share one. Give "
          "job {} another 'sink.transactional-id-prefix', or take the prefix over with --fresh",
          quote(config_.prefix), quote(last.job_name), quote(run_.job_name)));
    }
    // Dead letters can be turned off and on. A lost checkpoint shows at the job's own sink.
    if (saved || config_.holds_dead_letters) return;
    throw UsageError(fmt::format(
        "topic {} shows that job {} has committed output, but {} has no checkpoint of it. Starting "
        "over would write that output again. Point 'execution.checkpointing.dir' at the job's "
        "checkpoints, or start over anyway with --fresh",
        quote(marker_topic_name(config_.prefix)), quote(run_.job_name),
        quote_path(run_.checkpoint_location)));
  }

  /// The lock on the checkpoint directory keeps out only a run that uses that directory. Any
  /// other shows that it lives by committing, which throws. False if it holds no reader up anyway.
  bool has_dead_writer(const MarkerLog& log, const std::optional<SinkTarget>& saved) const {
    const WriterId* last = last_writer(log);
    if (last == nullptr || (saved && last->attempt <= saved->writer.attempt)) return true;
    if (last->job_name != run_.job_name) {
      throw UsageError(
          fmt::format("the transactional id prefix {} is in use by job {}, not by job {}",
                      quote(config_.prefix), quote(last->job_name), quote(run_.job_name)));
    }
    const Deadline shortest(kWatchForLife, context_.cancelled);
    const Deadline longest(kWatchForLife + run_.checkpoint_interval.value_or(Duration(0)),
                           context_.cancelled);
    log::info(fmt::format(
        "The last run of job {} did not use {}; watching for up to {} whether it is alive",
        quote(run_.job_name), quote_path(run_.checkpoint_location), to_text(longest.limit())));
    MarkerTopic markers = markers_of(config_.prefix);
    Cluster committed(config_.properties, Isolation::kCommitted, context_.cancelled);
    Cluster written(config_.properties, Isolation::kUncommitted, context_.cancelled);
    std::vector<TopicInfo> topics;
    for (const auto& [topic, rules] : target_.topics) topics.push_back(written.topic(topic));
    const auto partitions = partitions_of(topics);
    while (true) {
      std::this_thread::sleep_for(Duration(500));
      // With a pattern, any topic may have the transaction.
      const bool is_open = config_.topic_pattern ||
                           committed.end_offsets(partitions) != written.end_offsets(partitions);
      if (markers.read_uncommitted().markers != log.markers) {
        throw UsageError(fmt::format("job {} is still running: it is committing to {}",
                                     quote(run_.job_name), name_output(target_)));
      }
      if ((is_open ? longest : shortest).expired()) return is_open;
    }
  }

  void warn_of_empty_partitions(const std::string& topic, const TopicRules& rules) const {
    constexpr std::size_t kMostListed = 32;
    const auto partitions = static_cast<std::size_t>(rules.partitions);
    if (config_.partitioner != Partitioner::kFixed || context_.parallelism >= partitions) return;
    std::vector<std::string> empty;
    for (std::size_t i = context_.parallelism; i < partitions; ++i)
      empty.push_back(std::to_string(i));
    if (empty.size() > kMostListed) empty = {empty.front() + " to " + empty.back()};
    log::warn(fmt::format(
        "With the fixed partitioner and {}, these partitions of topic {} stay empty: {}",
        count_of(context_.parallelism, "subtask"), quote(topic), fmt::join(empty, ", ")));
  }

  const SinkConfig& config_;
  ProducerPool& pool_;
  const CoordinatorContext context_;
  const Run& run_;
  SinkTarget target_;
  bool is_left_alone_ = false;
};

}  // namespace

std::shared_ptr<Coordinator> make_sink_coordinator(const SinkConfig& config, ProducerPool& pool,
                                                   const CoordinatorContext& context) {
  return std::make_shared<SinkCoordinator>(config, pool, context);
}

}  // namespace weir::kafka
