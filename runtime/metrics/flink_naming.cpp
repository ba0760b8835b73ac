#include "runtime/metrics/flink_naming.h"

#include <array>
#include <cmath>
#include <map>
#include <set>
#include <unistd.h>
#include <utility>

#include <fmt/format.h>

#include "base/hash.h"
#include "runtime/metrics/figures.h"
#include "runtime/metrics/names.h"

namespace weir {
namespace {

constexpr std::string_view kOperatorScope = "flink_taskmanager_job_task_operator_";

/// As over REST, each operator counts as a task of its own.
constexpr auto kRuntimeNames = std::to_array<FlinkName>({
    {metric::kRecordsIn, "flink_taskmanager_job_task_operator_numRecordsIn"},
    {metric::kRecordsOut, "flink_taskmanager_job_task_operator_numRecordsOut"},
    {metric::kRecordsLate, "flink_taskmanager_job_task_operator_numLateRecordsDropped"},
    {metric::kRecordsRejected, "flink_taskmanager_job_task_operator_numRecordsInErrors"},
    {metric::kWatermark, "flink_taskmanager_job_task_operator_currentInputWatermark", 1000},
    {metric::kWatermark, "flink_taskmanager_job_task_operator_currentOutputWatermark", 1000},
    {metric::kRecordsIn, "flink_taskmanager_job_task_numRecordsIn"},
    {metric::kRecordsOut, "flink_taskmanager_job_task_numRecordsOut"},
    {metric::kWatermark, "flink_taskmanager_job_task_currentInputWatermark", 1000},
    {metric::kBusy, "flink_taskmanager_job_task_busyTimeMsPerSecond", 1000},
    {metric::kBackPressured, "flink_taskmanager_job_task_backPressuredTimeMsPerSecond", 1000},
    {metric::kCheckpointsCompleted, "flink_jobmanager_job_numberOfCompletedCheckpoints"},
    {metric::kCheckpointsFailed, "flink_jobmanager_job_numberOfFailedCheckpoints"},
    {metric::kCheckpointsCompleted, "flink_jobmanager_job_totalNumberOfCheckpoints"},
    {metric::kCheckpointsFailed, "flink_jobmanager_job_totalNumberOfCheckpoints"},
    {metric::kLastCheckpointDuration, "flink_jobmanager_job_lastCheckpointDuration", 1000},
    {metric::kLastCheckpointSize, "flink_jobmanager_job_lastCheckpointFullSize"},
    {metric::kLastCheckpointSize, "flink_jobmanager_job_lastCheckpointSize"},
    {metric::kJobRestarts, "flink_jobmanager_job_numRestarts"},
});

/// Flink does this to label values too.
std::string filtered(std::string_view text) {
  std::string result;
  for (const char c : text) {
    const bool is_kept =
        (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == ':';
    const bool continues_character = (c & 0xC0) == 0x80;
    if (!continues_character) result += is_kept ? c : '_';
  }
  return result;
}

/// `identity` holds the labels of the job's or the deployment's info metric.
Labels flink_labels(const Labels& ours, const Labels& identity, const FlinkName& rule) {
  Labels labels = identity;
  if (ours.contains("subtask")) {
    const std::string& name = ours.at("operator");
    const std::string attempt = std::move(labels.extract("attempt").mapped());
    labels["task_id"] = flink_id_of(name);
    labels["task_name"] = name;
    labels["task_attempt_id"] = flink_id_of(
        fmt::format("{} {} {} {}", identity.at("job_id"), attempt, ours.at("subtask"), name));
    labels["task_attempt_num"] = attempt;
    labels["subtask_index"] = ours.at("subtask");
    if (rule.name.starts_with(kOperatorScope)) {
      labels["operator_id"] = labels["task_id"];
      labels["operator_name"] = name;
    }
  }
  for (const char* key : {"topic", "partition"}) {
    if (ours.contains(key) && !rule.sums_partitions) labels[key] = ours.at(key);
  }
  return labels;
}

}  // namespace

FlinkNaming::FlinkNaming(std::span<const FlinkName> of_connectors)
    : names_(kRuntimeNames.begin(), kRuntimeNames.end()) {
  names_.insert(names_.end(), of_connectors.begin(), of_connectors.end());
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  host_ = host.data();
}

std::vector<MetricSample> FlinkNaming::translate(const std::vector<MetricSample>& samples) const {
  // By metric and job name. As in Flink, a job's series end with it.
  std::map<std::pair<std::string_view, std::string>, Labels> identities;
  for (const auto& [name, labels, value] : samples) {
    if (name.name != metric::kJobInfo.name && name.name != metric::kDeploymentInfo.name) continue;
    (identities[{name.name, labels.at("job_name")}] = labels)["host"] = host_;
  }

  std::map<std::pair<std::string_view, Labels>, std::pair<std::string_view, double>> series;
  for (const MetricSample& sample : samples) {
    for (const FlinkName& rule : names_) {
      if (rule.ours.name != sample.metric.name) continue;
      const MetricName info =
          sample.labels.contains("subtask") ? metric::kDeploymentInfo : metric::kJobInfo;
      const auto identity = identities.find({info.name, sample.labels.at("job_name")});
      if (identity == identities.end()) continue;
      auto& [help, value] =
          series[{rule.name, flink_labels(sample.labels, identity->second, rule)}];
      help = rule.ours.name;
      value += std::round(value_of(sample) * rule.scale + rule.shift);
    }
  }

  std::vector<MetricSample> translated;
  // Filtering can make two series alike, as of topics 'a-b' and 'a.b'. A scrape may hold only one.
  std::set<std::pair<std::string_view, Labels>> served;
  for (const auto& [key, entry] : series) {
    Labels labels = key.second;
    for (auto& [name, value] : labels) value = filtered(value);
    if (!served.emplace(key.first, labels).second) continue;
    translated.emplace_back(MetricName{key.first, entry.first}, std::move(labels),
                            MetricSample::Gauge{entry.second});
  }
  return translated;
}

std::string flink_id_of(const std::string& name) {
  return fmt::format("{:016x}{:016x}", checksum(name), checksum("/" + name));
}

}  // namespace weir
