#include "connectors/kafka/source/source_coordinator.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "base/error.h"
#include "base/log.h"
#include "connectors/kafka/source/offset_rules.h"
#include "connectors/kafka/source/source_state.h"
#include "runtime/graph/partitioned_source.h"

namespace weir::kafka {
namespace {

class SourceCoordinator final : public Coordinator {
 public:
  SourceCoordinator(const SourceConfig& config, CoordinatorContext context)
      : config_(config), context_(std::move(context)) {
    // With auto-commit there are no checkpoints, and the group has the newer offsets.
    if (context_.saved && context_.saved->is_outdated &&
        config.commit_mode == CommitMode::kPeriodic &&
        config.start.kind == OffsetRule::Kind::kGroup) {
      context_.saved.reset();
    }
  }

  Attempt survey() override {
    cluster_ = std::make_unique<Cluster>(config_.properties, config_.isolation, context_.cancelled);
    identity_ = {.cluster_id = cluster_->id(),
                 .bound = config_.bound ? config_.bound->to_string() : "",
                 .pattern = config_.pattern ? config_.pattern->text() : ""};
    if (context_.saved) load_saved_splits();
    find_topics();
    if (context_.saved) {
      update_saved_splits();
    } else {
      add_splits(resolve_start(config_, partitions_of(identity_.topics), *cluster_));
      set_bounds();
    }
    return {};
  }

  OperatorState prepare(Attempt /*attempt*/, const std::string& /*lineage*/) override {
    cluster_.reset();
    const std::size_t subtasks = context_.parallelism;
    const Owners owners =
        assign(config_.assignor, partitions_of(identity_.topics), subtasks, saved_owners_);
    identity_.turns = turns_after(config_.assignor, owners, subtasks);
    warn_about(owners);

    std::vector<std::vector<Split>> shares(subtasks);
    for (const auto& [where, split] : splits_) shares[owners.at(where)].push_back(split);
    OperatorState state{.coordinator = encode(identity_)};
    for (const std::vector<Split>& share : shares)
      state.subtasks.push_back({.bytes = encode(share)});
    return state;
  }

 private:
  [[noreturn]] void refuse(const std::string& difference) const {
    throw UsageError(
        fmt::format("the checkpoint in {} holds offsets {}. To start over, use --fresh",
                    quote_path(context_.run.checkpoint_location), difference));
  }

  /// Leaves out the topics that the table no longer reads, if the user allows that.
  void load_saved_splits() {
    const OperatorState& state = context_.saved->state;
    saved_identity_ = decode_source_identity(state.coordinator);
    if (saved_identity_.cluster_id != identity_.cluster_id) {
      refuse(fmt::format(
          "from Kafka cluster {}, but {} is cluster {}", quote(saved_identity_.cluster_id),
          quote(config_.properties.at("bootstrap.servers")), quote(identity_.cluster_id)));
    }
    for (const TopicInfo& topic : saved_identity_.topics) saved_ids_[topic.name] = topic.id;
    std::set<std::string> dropped;
    for (std::size_t subtask = 0; subtask < state.subtasks.size(); ++subtask) {
      for (Split& split : decode_splits(state.subtasks[subtask].bytes)) {
        const std::string& topic = split.partition.topic;
        if (!config_.reads(topic)) {
          dropped.insert(topic);
          continue;
        }
        std::string& id = saved_ids_[topic];
        if (!split.topic_id.empty()) id = std::exchange(split.topic_id, "");
        saved_owners_[split.partition] = subtask;
        splits_[split.partition] = split;
      }
    }
    std::erase_if(saved_ids_, [&](const auto& entry) { return !config_.reads(entry.first); });
    for (const std::string& topic : dropped) {
      if (!context_.run.discards_state) {
        refuse(
            fmt::format("of topic {}, but the table now reads {}. To discard those offsets, use -n",
                        quote(topic), config_.input_text()));
      }
      log::warn("Discarding the offsets of topic " + quote(topic));
    }
  }

  void find_topics() {
    std::vector<std::string> names = config_.topics;
    if (config_.pattern) {
      // Saved topics are asked for by name, as a listing leaves out those that we may not see.
      std::set<std::string> matched;
      for (const auto& [where, split] : splits_) matched.insert(where.topic);
      for (const std::string& name : cluster_->topic_names()) {
        if (config_.reads(name)) matched.insert(name);
      }
      names.assign(matched.begin(), matched.end());
    }
    // A listed topic that the job has never seen may be mistyped, so it has to exist.
    for (const std::string& name : config_.topics) {
      if (!saved_ids_.contains(name)) cluster_->topic(name);
    }
    identity_.topics = cluster_->describe_patiently(names);
    if (!config_.pattern) return;
    std::erase_if(identity_.topics, [](const TopicInfo& topic) { return !topic.exists(); });
    if (identity_.topics.empty() && !config_.discovers_partitions && !config_.bound) {
      throw PermanentError(
          fmt::format("no topic matches the pattern {}, and none would be found later, since "
                      "'scan.topic-partition-discovery.interval' is 0",
                      quote(identity_.pattern)));
    }
  }

  void update_saved_splits() {
    drop_lost_splits();
    if (keeps_bounds()) {
      identity_.topics = saved_identity_.topics;
      return;
    }
    std::vector<TopicPartition> added = partitions_of(identity_.topics);
    std::erase_if(added, [&](const TopicPartition& where) { return splits_.contains(where); });
    add_splits(cluster_->start_offsets(added));
    set_bounds();
  }

  /// A bound is resolved once, unless the job has reached it or now asks for something else.
  bool keeps_bounds() const {
    return config_.bound && identity_.bound == saved_identity_.bound && !context_.saved->finished &&
           identity_.pattern == saved_identity_.pattern &&
           (config_.pattern || identity_.topics.size() == saved_identity_.topics.size()) &&
           splits_.size() == partitions_of(saved_identity_.topics).size();
  }

  void drop_lost_splits() {
    std::erase_if(splits_, [&](const auto& entry) {
      const auto& [where, split] = entry;
      const auto now = std::ranges::find(identity_.topics, where.topic, &TopicInfo::name);
      const bool exists = now != identity_.topics.end() && now->exists();
      const std::string& saved_id = saved_ids_.at(where.topic);
      if (exists && where.partition < now->partitions &&
          (now->id == saved_id || now->id.empty() || saved_id.empty())) {
        return false;
      }
      const std::string loss = fmt::format(
          "{} was deleted{}, so whatever it held from offset {} on is lost", where.to_string(),
          exists ? " and made again" : " and does not exist now", split.next_offset);
      if (!config_.skip_lost_records) {
        throw PermanentError(fmt::format(
            "{}. Set 'scan.data-loss.policy' to 'skip' to {}, or start over with --fresh", loss,
            exists ? "read the new topic from its beginning" : "go on without it"));
      }
      log::warn((exists ? "Reading from the beginning: " : "Going on without it: ") + loss);
      return true;
    });
  }

  void add_splits(const Offsets& starts) {
    for (const auto& [where, offset] : starts) {
      splits_[where] = {.partition = where, .next_offset = offset};
    }
  }

  void set_bounds() {
    const Offsets stops = config_.bound
                              ? resolve_bound(config_, partitions_of(identity_.topics), *cluster_)
                              : Offsets();
    for (auto& [where, split] : splits_) {
      split.stop_offset = config_.bound ? std::optional(stops.at(where)) : std::nullopt;
    }
  }

  void warn_about(const Owners& owners) const {
    if (owners.empty() && config_.pattern) {
      return log::warn(fmt::format("No topic matches the pattern {}{}", quote(identity_.pattern),
                                   config_.bound ? ", so the bounded source ends at once"
                                                 : " yet. Waiting for one, and looking every " +
                                                       to_text(config_.listing_interval)));
    }
    for (const TopicInfo& topic : identity_.topics) {
      if (!topic.exists()) log::warn(fmt::format("Topic {} does not exist now", quote(topic.name)));
    }
    for (const std::string& warning : share_warnings(share_sizes(owners, context_.parallelism))) {
      log::warn(fmt::format("The source of {} {}", config_.input_text(), warning));
    }
  }

  const SourceConfig& config_;
  CoordinatorContext context_;
  std::unique_ptr<Cluster> cluster_;
  SourceIdentity identity_;
  std::map<TopicPartition, Split> splits_;

  SourceIdentity saved_identity_;
  /// By name, for the saved topics that the table still reads.
  std::map<std::string, std::string> saved_ids_;
  Owners saved_owners_;
};

}  // namespace

std::shared_ptr<Coordinator> make_source_coordinator(const SourceConfig& config,
                                                     const CoordinatorContext& context) {
  return std::make_shared<SourceCoordinator>(config, context);
}

}  // namespace weir::kafka
