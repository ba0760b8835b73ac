#include "runtime/jobmanager/partition_warnings.h"

#include <algorithm>
#include <cstdint>

#include <fmt/format.h>

#include "base/text.h"
#include "runtime/graph/partitioned_source.h"

namespace weir {
namespace {

double or_zero(const Figures& figures, Figure figure) {
  const auto found = figures.find(figure);
  return found == figures.end() ? 0 : found->second;
}

void warn_of_skewed_lag(std::span<const PartitionFigures> subtasks,
                        std::vector<std::string>& warnings) {
  // Less is what a subtask that keeps up may show between two batches.
  constexpr double kLeastLag = 1000;
  constexpr double kTimesTheOthers = 4;
  std::vector<double> lags;
  double total = 0;
  double others = -1;
  for (const PartitionFigures& partitions : subtasks) {
    double& lag = lags.emplace_back();
    for (const auto& [partition, figures] : partitions) {
      if (!figures.contains(Figure::kLag)) return;
      lag += figures.at(Figure::kLag);
    }
    total += lag;
    others += partitions.empty() ? 0 : 1;
  }
  const auto worst = std::ranges::max_element(lags);
  if (others < 1 || *worst < kLeastLag || *worst < kTimesTheOthers * (total - *worst) / others) {
    return;
  }
  warnings.push_back(
      fmt::format("has a skewed lag: subtask {} is {} behind, and the others together {}",
                  worst - lags.begin(), count_of(static_cast<std::uint64_t>(*worst), "record"),
                  with_commas(static_cast<std::uint64_t>(total - *worst))));
}

void warn_of_waiting(std::span<const PartitionFigures> subtasks,
                     std::vector<std::string>& warnings) {
  std::size_t paused = 0;
  bool has_watermarks = false;
  std::vector<const PartitionFigures::key_type*> silent;
  for (const PartitionFigures& partitions : subtasks) {
    for (const auto& [partition, figures] : partitions) {
      paused += or_zero(figures, Figure::kIsPaused) > 0 ? 1 : 0;
      if (figures.contains(Figure::kWatermark)) {
        has_watermarks = true;
      } else if (or_zero(figures, Figure::kIsIdle) == 0 && or_zero(figures, Figure::kLag) == 0) {
        silent.push_back(&partition);
      }
    }
  }
  if (paused > 0) {
    warnings.push_back(
        fmt::format("has paused {} until the lowest watermark of its alignment group catches up",
                    count_of(paused, "partition")));
  }
  if (has_watermarks && !silent.empty()) {
    warnings.push_back(fmt::format(
        "has no watermark yet from topic {}, partition {}{}. A silent partition holds event time "
        "back until an idle timeout passes",
        quote(silent.front()->first), silent.front()->second,
        silent.size() > 1 ? fmt::format(", nor from {} more", silent.size() - 1) : ""));
  }
}

}  // namespace

std::vector<std::string> partition_warnings(std::span<const PartitionFigures> subtasks) {
  std::vector<std::size_t> counts;
  for (const PartitionFigures& partitions : subtasks) counts.push_back(partitions.size());
  std::vector<std::string> warnings = share_warnings(counts);
  warn_of_skewed_lag(subtasks, warnings);
  warn_of_waiting(subtasks, warnings);
  return warnings;
}

}  // namespace weir
