#include "connectors/kafka/sink/replay_plan.h"

#include <algorithm>
#include <optional>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "connectors/kafka/sink/marker_topic.h"

namespace weir::kafka {
namespace {

/// What a checkpoint says about one subtask.
struct Saved {
  /// None if the subtask need not have a marker.
  std::optional<SegmentNumber> committed;
  SegmentNumber last = 0;
  std::vector<SegmentReplay> pending;
};

Saved saved_of(const OperatorState& state, const SinkTarget& target, std::size_t subtask) {
  Saved saved{.last = target.base_segment};
  if (subtask >= state.subtasks.size()) return saved;
  saved.committed = decode_committed_segment(state.subtasks[subtask].bytes);
  saved.last = saved.committed.value_or(saved.last);
  for (const AttachedFile& file : state.subtasks[subtask].files) {
    saved.pending.push_back({.segment = ++saved.last, .file_name = file.name});
  }
  return saved;
}

class Planner {
 public:
  Planner(const SinkTarget& target, RecoveryPolicy policy) : target_(target), policy_(policy) {}

  void add(std::size_t subtask, const Saved& saved, const Marker* marker) {
    plan_.last_segment = std::max({plan_.last_segment, saved.last, marker ? marker->segment : 0});
    const bool is_ours = marker != nullptr && marker->writer.lineage == target_.writer.lineage;
    if (is_ours && marker->segment > saved.last) {
      return contradiction(
          subtask, {},
          "is ahead of the checkpoint: the checkpoint directory was put back to an older state, "
          "and going on writes some output a second time");
    }
    if (!saved.committed) return;
    if (marker == nullptr) {
      return contradiction(subtask, saved.pending, "is missing, as if the topic had been deleted");
    }
    if (!is_ours) {
      const std::string cause =
          fmt::format("was written by another start of job {}", quote(marker->writer.job_name));
      if (!saved.pending.empty()) return contradiction(subtask, saved.pending, cause);
      plan_.warnings.push_back(
          fmt::format("The {} {}, whose output this run may repeat", marker_of(subtask), cause));
      return;
    }
    if (marker->segment < *saved.committed + (marker->blocks ? 1 : 0)) {
      return contradiction(subtask, saved.pending,
                           "is behind what the checkpoint knows was committed");
    }
    for (SegmentReplay segment : saved.pending) {
      if (segment.segment == marker->segment && marker->blocks) {
        segment.blocks_committed = *marker->blocks;
      } else if (segment.segment <= marker->segment) {
        continue;
      }
      plan_.replays[subtask].push_back(segment);
    }
  }

  const ReplayPlan& plan() const { return plan_; }

 private:
  std::string marker_of(std::size_t subtask) const {
    return fmt::format("commit marker of subtask {} in topic {}", subtask,
                       quote(marker_topic_name(target_.prefix)));
  }

  void contradiction(std::size_t subtask, const std::vector<SegmentReplay>& in_doubt,
                     std::string_view cause) {
    if (policy_ == RecoveryPolicy::kFail) {
      throw PermanentError(fmt::format(
          "the {} {}. To go on, set 'sink.recovery.policy' to 'replay', which writes any output in "
          "doubt again and may duplicate it, or to 'skip', which may lose it",
          marker_of(subtask), cause));
    }
    const bool replays = policy_ == RecoveryPolicy::kReplay;
    plan_.warnings.push_back(fmt::format(
        "The {} {}. By 'sink.recovery.policy', {} {} in doubt", marker_of(subtask), cause,
        replays ? "replaying" : "skipping", count_of(in_doubt.size(), "segment")));
    if (replays && !in_doubt.empty()) plan_.replays[subtask] = in_doubt;
  }

  const SinkTarget& target_;
  const RecoveryPolicy policy_;
  ReplayPlan plan_;
};

}  // namespace

ReplayPlan plan_replay(const OperatorState& saved, const std::map<std::size_t, Marker>& markers,
                       RecoveryPolicy policy) {
  const SinkTarget target = decode_sink_target(saved.coordinator);
  Planner planner(target, policy);
  const std::size_t subtasks =
      std::max(saved.subtasks.size(), markers.empty() ? 0 : markers.rbegin()->first + 1);
  for (std::size_t subtask = 0; subtask < subtasks; ++subtask) {
    const auto marker = markers.find(subtask);
    planner.add(subtask, saved_of(saved, target, subtask),
                marker == markers.end() ? nullptr : &marker->second);
  }
  return planner.plan();
}

void check_not_stale(const OperatorState& saved, const std::map<std::size_t, Marker>& markers) {
  const SinkTarget target = decode_sink_target(saved.coordinator);
  Planner planner(target, RecoveryPolicy::kFail);
  for (const auto& [subtask, marker] : markers) {
    if (marker.writer.attempt <= target.writer.attempt) continue;
    planner.add(subtask, saved_of(saved, target, subtask), &marker);
  }
}

bool has_output_since(const OperatorState& saved, const std::map<std::size_t, Marker>& markers) {
  const SinkTarget target = decode_sink_target(saved.coordinator);
  SegmentNumber last = target.base_segment;
  for (std::size_t subtask = 0; subtask < saved.subtasks.size(); ++subtask) {
    last = std::max(last, saved_of(saved, target, subtask).last);
  }
  return std::ranges::any_of(markers, [&](const auto& entry) {
    const auto& [subtask, marker] = entry;
    // A later attempt numbers all its subtasks' segments on from the highest.
    return marker.segment >
           (marker.writer == target.writer ? saved_of(saved, target, subtask).last : last);
  });
}

}  // namespace weir::kafka
