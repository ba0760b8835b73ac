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
};

/// A figure that is unknown is absent.
using Figures = std::map<Figure, double>;
/// By operator name and subtask.
using JobFigures = std::map<std::pair<std::string, std::size_t>, Figures>;

/// Without the rates.
JobFigures figures_of(const std::string& job_name, const std::vector<MetricSample>& samples);
void add_rates(const JobFigures& before, Clock::duration elapsed, JobFigures& now);

/// One operator's subtasks as a whole: the busiest share, the earliest watermark, and sums. The lag
/// is known only if every subtask's is.
Figures combine(const JobFigures& figures, const std::string& operator_name);

}  // namespace weir
