#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/metrics/metrics.h"

namespace weir {

/// What Flink's Prometheus reporter calls one of our counters or gauges. Metrics that come to the
/// same name and labels are added up.
struct FlinkName {
  MetricName ours;
  /// A string literal.
  std::string_view name;
  /// Flink's value is ours times `scale`, plus `shift`.
  double scale = 1;
  double shift = 0;
  /// Flink has one series for all of a subtask's partitions.
  bool sums_partitions = false;
};

/// Repeats metrics as Flink would serve them, for dashboards and alerts that were made for it.
class FlinkNaming {
 public:
  /// The runtime's own names need not be given.
  explicit FlinkNaming(std::span<const FlinkName> of_connectors);

  /// Gauges, with the samples of one metric next to each other. Safe from any thread.
  std::vector<MetricSample> translate(const std::vector<MetricSample>& samples) const;

 private:
  std::vector<FlinkName> names_;
  std::string host_;
};

/// The 32 hex digits that stand for `name` where Flink has an id, in metrics and over REST.
std::string flink_id_of(const std::string& name);

}  // namespace weir
