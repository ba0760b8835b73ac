#include "connectors/kafka/source/source_coordinator.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "base/error.h"
#include "base/log.h"
#include "connectors/kafka/source/assignment.h"
#include "connectors/kafka/source/offset_rules.h"
#include "connectors/kafka/source/source_state.h"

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
                 .bound = config_.bound ? config_.bound->to_string() : ""};
    if (context_.saved) {
      saved_identity_ = decode_source_identity(context_.saved->state.coordinator);
      check_same_input();
    }
    for (const std::string& name : config_.topics) {
      identity_.topics.push_back(cluster_->topic(name));
    }
    splits_ = context_.saved ? restored_splits() : first_splits();
    return {};
  }

  OperatorState prepare(Attempt /*attempt*/, const std::string& /*lineage*/) override {
    cluster_.reset();
    std::vector<std::vector<Split>> shares(context_.parallelism);
    for (const auto& [where, split] : splits_) {
      const auto topic = std::ranges::find(identity_.topics, where.topic, &TopicInfo::name);
      shares[range_owner(where.partition, topic->partitions, shares.size())].push_back(split);
    }
    OperatorState state{.coordinator = encode(identity_)};
    for (const std::vector<Split>& share : shares)
      state.subtasks.push_back({.bytes = encode(share)});
    return state;
  }

 private:
  using Splits = std::map<TopicPartition, Split>;

  void check_same_input() const {
    const auto refuse = [&](const std::string& difference) {
      throw UsageError(
          fmt::format("the checkpoint in {} holds offsets {}. To start over, use --fresh",
                      quote_path(context_.run.checkpoint_location), difference));
    };
    if (saved_identity_.cluster_id != identity_.cluster_id) {
      refuse(fmt::format(
          "from Kafka cluster {}, but {} is cluster {}", quote(saved_identity_.cluster_id),
          quote(config_.properties.at("bootstrap.servers")), quote(identity_.cluster_id)));
    }
    for (const TopicInfo& topic : saved_identity_.topics) {
      if (!std::ranges::contains(config_.topics, topic.name) && !context_.run.discards_state) {
        refuse(fmt::format("of topic {}, but the table now reads topic {}", quote(topic.name),
                           quote(config_.topics.front())));
      }
    }
  }

  Splits first_splits() {
    Splits splits;
    for (const auto& [where, offset] :
         resolve_start(config_, partitions_of(identity_.topics), *cluster_)) {
      splits[where] = {.partition = where, .next_offset = offset};
    }
    set_bounds(splits);
    return splits;
  }

  Splits restored_splits() {
    Splits splits;
    for (const SubtaskState& subtask : context_.saved->state.subtasks) {
      for (const Split& split : decode_splits(subtask.bytes)) {
        if (std::ranges::contains(config_.topics, split.partition.topic))
          splits[split.partition] = split;
      }
    }
    const bool was_recreated = drop_recreated_topics(splits);
    // A bound is resolved once, unless the job has reached it or no longer asks for that one.
    const bool keeps_bounds = config_.bound && identity_.bound == saved_identity_.bound &&
                              !context_.saved->finished && !was_recreated &&
                              splits.size() == partitions_of(saved_identity_.topics).size() &&
                              identity_.topics.size() == saved_identity_.topics.size();
    if (keeps_bounds) return splits;

    std::vector<TopicPartition> added = partitions_of(identity_.topics);
    std::erase_if(added, [&](const TopicPartition& where) { return splits.contains(where); });
    for (const auto& [where, offset] : cluster_->start_offsets(added)) {
      splits[where] = {.partition = where, .next_offset = offset};
    }
    set_bounds(splits);
    return splits;
  }

  /// Returns whether there were any.
  bool drop_recreated_topics(Splits& splits) const {
    const auto dropped = std::erase_if(splits, [&](const auto& entry) {
      const Split& split = entry.second;
      const std::string& name = split.partition.topic;
      const TopicInfo& now = *std::ranges::find(identity_.topics, name, &TopicInfo::name);
      const TopicInfo& then = *std::ranges::find(saved_identity_.topics, name, &TopicInfo::name);
      const bool same_id = now.id == then.id || now.id.empty() || then.id.empty();
      if (same_id && split.partition.partition < now.partitions) return false;
      const std::string loss = fmt::format(
          "{} was deleted and made again, so whatever it held from offset {} on is lost",
          split.partition.to_string(), split.next_offset);
      if (!config_.skip_lost_records) {
        throw PermanentError(loss +
                             ". Set 'scan.data-loss.policy' to 'skip' to read the new topic from "
                             "its beginning, or start over with --fresh");
      }
      log::warn("Reading from the beginning: " + loss);
      return true;
    });
    return dropped > 0;
  }

  void set_bounds(Splits& splits) {
    const Offsets stops = config_.bound
                              ? resolve_bound(config_, partitions_of(identity_.topics), *cluster_)
                              : Offsets();
    for (auto& [where, split] : splits) {
      split.stop_offset = config_.bound ? std::optional(stops.at(where)) : std::nullopt;
    }
  }

  const SourceConfig& config_;
  CoordinatorContext context_;
  std::unique_ptr<Cluster> cluster_;
  SourceIdentity identity_;
  SourceIdentity saved_identity_;
  Splits splits_;
};

}  // namespace

std::shared_ptr<Coordinator> make_source_coordinator(const SourceConfig& config,
                                                     const CoordinatorContext& context) {
  return std::make_shared<SourceCoordinator>(config, context);
}

}  // namespace weir::kafka
