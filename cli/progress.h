#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "base/time.h"
#include "runtime/graph/job_graph.h"
#include "runtime/metrics/metrics.h"

namespace weir::cli {

/// A job's metrics, summed up for a person.
struct Progress {
  std::uint64_t records_read = 0;
  std::uint64_t rows_written = 0;
  std::uint64_t rejected = 0;
  /// None while any subtask's is unknown.
  std::optional<std::uint64_t> lag;
  /// Only for bounded input.
  std::optional<std::uint64_t> remaining;
  std::optional<Duration> checkpoint_age;
};

Progress measure_progress(const JobGraph& graph, const MetricRegistry& metrics);

/// One line of fewer than `width` characters.
std::string progress_line(const Progress& progress, std::uint64_t rows_per_second,
                          std::size_t width);

}  // namespace weir::cli
