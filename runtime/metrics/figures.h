#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/time.h"
#include "runtime/metrics/metrics.h"

/// The metrics that a job's status shows, summed up for each subtask of each operator.
namespace weir {

enum class Figure : std::uint8_t {
  kRecordsIn,
  kRecordsOut,
  kFiltered,
  kLate,
  kRejected,
  kInPerSecond,
  kOutPerSecond,
  kBusy,
  kBackPressured,
  /// Epoch seconds.
  kWatermark,
  kStateSize,
  /// A source's lag, and what is left of bounded input.
  kLag,
  kRemaining,
  /// The rest are only known of a source's partitions.
  kLagSeconds,
  kPosition,
  kIsIdle,
  kIsPaused,
};

/// A figure that is unknown is absent.
using Figures = std::map<Figure, double>;
/// By topic and partition.
using PartitionFigures = std::map<std::pair<std::string, std::int64_t>, Figures>;

struct SubtaskFigures {
  Figures own;
  /// Those that it reads, if it is a source.
  PartitionFigures partitions;
};

/// By operator name and subtask.
using JobFigures = std::map<std::pair<std::string, std::size_t>, SubtaskFigures>;

/// Of a counter or a gauge; 0 for a histogram.
double value_of(const MetricSample& sample);

/// Without the rates.
JobFigures figures_of(const std::string& job_name, const std::vector<MetricSample>& samples);
void add_rates(const JobFigures& before, Clock::duration elapsed, JobFigures& now);

/// One operator's subtasks as a whole: the busiest share, the earliest watermark, and sums. The lag
/// is known only if every subtask's is.
Figures combine(const JobFigures& figures, const std::string& operator_name);

}  // namespace weir
