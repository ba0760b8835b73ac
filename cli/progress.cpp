#include "cli/progress.h"

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include "base/text.h"
#include "connectors/kafka/source/metric_names.h"
#include "runtime/metrics/figures.h"
#include "runtime/metrics/names.h"
#include "runtime/table/bad_row_handler.h"

namespace weir::cli {
namespace {

std::string bar(std::uint64_t done, std::uint64_t remaining) {
  constexpr std::size_t kWidth = 20;
  const std::uint64_t total = done + remaining;
  const std::size_t filled = total == 0 ? kWidth : done * kWidth / total;
  return fmt::format("[{:<{}}] {:3}%  ", std::string(filled, '#'), kWidth,
                     total == 0 ? 100 : done * 100 / total);
}

}  // namespace

Progress measure_progress(const JobGraph& graph, const MetricRegistry& metrics) {
  std::set<std::string> sources;
  std::set<std::string> sinks;
  std::size_t source_subtasks = 0;
  for (const Node& node : graph.nodes()) {
    const bool takes_letters =
        !node.inputs.empty() && node.inputs[0].side_output == dead_letters::kTag;
    if (!takes_letters) sinks.insert(node.name);
    for (const Edge& edge : node.inputs) sinks.erase(graph.nodes()[edge.node].name);
    if (node.inputs.empty()) {
      sources.insert(node.name);
      source_subtasks += node.parallelism;
    }
  }

  Progress progress;
  std::uint64_t lag = 0;
  std::size_t known_lags = 0;
  for (const MetricSample& sample : metrics.collect()) {
    const auto is = [&](MetricName metric) { return sample.metric.name == metric.name; };
    const auto is_of = [&](const std::set<std::string>& operators) {
      return operators.contains(sample.labels.at("operator"));
    };
    const auto amount = static_cast<std::uint64_t>(value_of(sample));
    if (is(metric::kRecordsIn) && is_of(sources)) progress.records_read += amount;
    if (is(metric::kRecordsOut) && is_of(sinks)) progress.rows_written += amount;
    if (is(metric::kRecordsRejected)) progress.rejected += amount;
    if (is(kafka::metric::kLag)) lag += amount;
    if (is(kafka::metric::kLagMax)) ++known_lags;
    if (is(kafka::metric::kRemaining)) progress.remaining = progress.remaining.value_or(0) + amount;
    if (is(metric::kLastCheckpointTime)) {
      progress.checkpoint_age =
          Duration(epoch_millis_now() - std::llround(value_of(sample) * 1000));
    }
  }
  if (known_lags == source_subtasks) progress.lag = lag;
  return progress;
}

std::string progress_line(const Progress& progress, std::uint64_t rows_per_second,
                          std::size_t width) {
  std::string line = progress.remaining ? bar(progress.records_read, *progress.remaining) : "";
  line += fmt::format("{} rows/s | lag {} | ", with_commas(rows_per_second),
                      progress.lag ? with_commas(*progress.lag) : "unknown");
  line += progress.checkpoint_age
              ? fmt::format("last checkpoint {} s ago", progress.checkpoint_age->count() / 1000)
              : "no checkpoint";
  line += fmt::format(" | {} in, {} out", with_commas(progress.records_read),
                      with_commas(progress.rows_written));
  if (progress.rejected > 0) line += fmt::format(", {} rejected", with_commas(progress.rejected));
  // A line that wraps cannot be redrawn. Whole parts go first, from the right.
  while (line.size() >= width) {
    const std::size_t last_part = line.rfind(" | ");
    line.resize(last_part != std::string::npos ? last_part : std::max<std::size_t>(width, 1) - 1);
    if (line.empty()) break;
  }
  return line;
}

}  // namespace weir::cli
