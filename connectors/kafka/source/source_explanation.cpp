#include "connectors/kafka/source/source_explanation.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "connectors/kafka/source/source_state.h"
#include "runtime/graph/partitioned_source.h"

namespace weir::kafka {
namespace {

using Lines = std::vector<std::string>;

std::string rule_of(Assignor assignor, std::size_t subtasks) {
  if (subtasks == 1) return "Subtask 0 reads every partition";
  if (assignor == Assignor::kRange) {
    return fmt::format(
        "Each topic is cut into {} runs of partitions, one for each subtask; the first runs take "
        "what is left over",
        subtasks);
  }
  return fmt::format(
      "The partitions of all topics, in order, go to subtasks 0 to {} in turn{}", subtasks - 1,
      assignor == Assignor::kRoundRobin ? "" : "; a rescale moves as few of them as it can");
}

void add_shares(const Owners& owners, std::size_t subtasks, Lines& lines) {
  std::vector<std::map<std::string, std::vector<std::int64_t>>> shares(subtasks);
  for (const auto& [where, subtask] : owners)
    shares[subtask][where.topic].push_back(where.partition);
  for (std::size_t subtask = 0; subtask < subtasks; ++subtask) {
    Lines topics;
    for (const auto& [topic, partitions] : shares[subtask]) {
      topics.push_back(fmt::format("{} {}", quote(topic), number_list(partitions)));
    }
    if (topics.empty()) topics.emplace_back("none");
    lines.push_back(fmt::format("  subtask {}: {}", subtask, fmt::join(topics, "; ")));
  }
  for (const std::string& warning : share_warnings(share_sizes(owners, subtasks))) {
    lines.push_back("Warning: it " + warning);
  }
}

void add_saved_shares(const SourceConfig& config, std::size_t subtasks, const OperatorState& saved,
                      Lines& lines) {
  std::vector<TopicPartition> partitions;
  Owners previous;
  for (std::size_t subtask = 0; subtask < saved.subtasks.size(); ++subtask) {
    for (const Split& split : decode_splits(saved.subtasks[subtask].bytes)) {
      if (!config.reads(split.partition.topic)) continue;
      partitions.push_back(split.partition);
      previous[split.partition] = subtask;
    }
  }
  const Owners owners = assign(config.assignor, partitions, subtasks, previous);
  std::size_t moved = 0;
  for (const auto& [where, subtask] : owners) moved += previous.at(where) != subtask ? 1 : 0;
  lines.push_back(fmt::format("With the {} that the state has, and no others, {} would move:",
                              count_of(owners.size(), "partition"), moved));
  add_shares(owners, subtasks, lines);
}

/// Partitions are numbered from 0, so the highest that the options name tells of those below.
std::int64_t partitions_named(const SourceConfig& config) {
  std::int64_t count = 0;
  for (const OffsetRule& rule : {config.start, config.bound.value_or(OffsetRule())}) {
    if (!rule.specific.empty())
      count = std::max<std::int64_t>(count, rule.specific.rbegin()->first + 1LL);
  }
  return count;
}

void add_event_time(const SourceConfig& config, Lines& lines) {
  if (!config.idle_timeout && !config.alignment) return;
  if (config.make_decoder && !config.make_watermarks) {
    lines.emplace_back("Idleness and alignment have no effect: the table has no WATERMARK");
    return;
  }
  if (config.idle_timeout) {
    lines.push_back("A partition without lag is idle after " + to_text(*config.idle_timeout));
  }
  if (config.alignment) {
    lines.push_back(
        fmt::format("A partition is paused while it is more than {} ahead of alignment group {}",
                    to_text(config.alignment->max_drift), quote(config.alignment->group)));
  }
}

}  // namespace

Lines explain_source(const SourceConfig& config, std::size_t subtasks, const OperatorState* saved) {
  // A higher number is a slip, which a start reports.
  constexpr std::int64_t kMostPartitions = 100'000;
  Lines lines = {rule_of(config.assignor, subtasks)};
  const std::int64_t named = partitions_named(config);
  if (saved != nullptr) {
    add_saved_shares(config, subtasks, *saved, lines);
  } else if (named > 0 && named <= kMostPartitions) {
    lines.push_back(fmt::format("With the {} that the specific offsets imply, and no others:",
                                count_of(named, "partition")));
    const TopicInfo topic{.name = config.topics.front(),
                          .partitions = static_cast<std::int32_t>(named)};
    add_shares(assign(config.assignor, partitions_of({topic}), subtasks), subtasks, lines);
  } else if (subtasks > 1) {
    lines.push_back(fmt::format(
        "Some subtasks stay idle {} {} partitions. Only the brokers know; 'weir status' shows it",
        config.assignor == Assignor::kRange ? "unless a topic has at least"
                                            : "unless there are at least",
        subtasks));
    if (config.assignor == Assignor::kRange && config.topics.size() != 1) {
      lines.emplace_back(
          "Warning: with several topics, the same subtasks take the leftovers of each, which may "
          "skew the shares. 'roundrobin' keeps them even");
    }
  }
  add_event_time(config, lines);
  return lines;
}

}  // namespace weir::kafka
