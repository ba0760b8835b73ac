#include "runtime/web/views.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "runtime/metrics/flink_naming.h"
#include "runtime/net/address.h"
#include "runtime/proto/release.h"
#include "runtime/web/json.h"
#include "state/keyed/key_groups.h"

namespace weir::view {
namespace {

constexpr std::array kJobStates = {"CREATED",  "INITIALIZING", "RUNNING",  "RESTARTING",
                                   "FAILING",  "CANCELLING",   "FINISHED", "FAILED",
                                   "CANCELED", "SUSPENDED"};
/// What the tasks are said to be in each of those.
constexpr std::array kTaskStates = {"SCHEDULED", "INITIALIZING", "RUNNING",  "SCHEDULED",
                                    "CANCELING", "CANCELING",    "FINISHED", "FAILED",
                                    "CANCELED",  "CANCELED"};
constexpr std::array kAllTaskStates = {"CREATED", "SCHEDULED",  "DEPLOYING", "INITIALIZING",
                                       "RUNNING", "FINISHED",   "CANCELING", "CANCELED",
                                       "FAILED",  "RECONCILING"};
constexpr std::array kRoutings = {"FORWARD", "HASH", "REBALANCE", "BROADCAST"};
constexpr std::array kErrorKinds = {"UsageError", "PermanentError", "TransientError",
                                    "FencedError"};

template <typename Names, typename Enum>
std::string name_in(const Names& names, Enum value) {
  return names.at(std::to_underlying(value));
}

template <typename Items, typename Convert>
Json array_of(const Items& items, Convert convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

std::int64_t end_time(const JobStatus& job) {
  return job.result ? job.entered_at.at(job.state) : -1;
}

void add_times(const JobStatus& job, Json& out) {
  out["start-time"] = job.submitted_at;
  out["end-time"] = end_time(job);
  out["duration"] = (job.result ? end_time(job) : epoch_millis_now()) - job.submitted_at;
}

Json task_counts(const JobStatus& job, std::size_t count, bool in_lower_case = false) {
  Json counts;
  for (const std::string state : kAllTaskStates) {
    counts[in_lower_case ? to_lower(state) : state] =
        state == name_in(kTaskStates, job.state) ? count : 0;
  }
  return counts;
}

/// Null if it is unknown.
Json whole(const Figures& figures, Figure figure, double scale = 1) {
  const auto found = figures.find(figure);
  if (found == figures.end()) return nullptr;
  // The final watermark is the largest number there is, which rounding would overflow.
  return std::llround(std::clamp(found->second * scale, -9e18, 9e18));
}

Json share(const Figures& figures, Figure figure) {
  const auto found = figures.find(figure);
  return found == figures.end() ? Json() : Json(std::round(found->second * 100) / 100);
}

std::string vertex_id(const OperatorStatus& vertex) { return flink_id_of(vertex.name); }

Json vertex_details(const JobStatus& job, const OperatorStatus& vertex) {
  Json out = {{"id", vertex_id(vertex)},
              {"name", vertex.name},
              {"maxParallelism", kKeyGroups},
              {"parallelism", vertex.parallelism},
              {"status", name_in(kTaskStates, job.state)}};
  add_times(job, out);
  out["tasks"] = task_counts(job, vertex.parallelism);
  for (const auto& [name, figure] :
       {std::pair("read", Figure::kRecordsIn), std::pair("write", Figure::kRecordsOut)}) {
    const Json records = whole(vertex.figures, figure);
    Json& metrics = out["metrics"];
    metrics[fmt::format("{}-records", name)] = records.is_null() ? Json(0) : records;
    metrics[fmt::format("{}-records-complete", name)] = !records.is_null();
    // Batches mostly travel by pointer, so there are no bytes to count.
    metrics[fmt::format("{}-bytes", name)] = 0;
    metrics[fmt::format("{}-bytes-complete", name)] = false;
  }
  return out;
}

Json plan_node(const JobStatus& job, const OperatorStatus& vertex) {
  Json node = {
      {"id", vertex_id(vertex)}, {"parallelism", vertex.parallelism}, {"description", vertex.name}};
  for (std::size_t i = 0; i < vertex.inputs.size(); ++i) {
    node["inputs"].push_back({{"num", i},
                              {"id", vertex_id(job.operators[vertex.inputs[i].node])},
                              {"ship_strategy", name_in(kRoutings, vertex.inputs[i].routing)}});
  }
  return node;
}

Json checkpoint_entry(const std::optional<CheckpointRecord>& record) {
  if (!record) return nullptr;
  const std::int64_t ended_at = record->triggered_at + record->took.count();
  Json out = {{"id", record->number},
              {"status", record->failure.empty() ? "COMPLETED" : "FAILED"},
              {"is_savepoint", record->is_savepoint},
              {"checkpoint_type", record->is_savepoint ? "SAVEPOINT" : "CHECKPOINT"},
              {"trigger_timestamp", record->triggered_at},
              {"latest_ack_timestamp", ended_at},
              {"state_size", record->size},
              {"end_to_end_duration", record->took.count()}};
  if (record->failure.empty()) {
    out["external_path"] = record->path;
  } else {
    out["failure_timestamp"] = ended_at;
    out["failure_message"] = record->failure;
  }
  return out;
}

template <typename Measure>
Json summary_of(const CheckpointHistory& history, Measure measure) {
  std::vector<std::int64_t> values;
  std::int64_t sum = 0;
  for (const CheckpointRecord& record : history.recent) {
    if (record.failure.empty()) sum += values.emplace_back(measure(record));
  }
  if (values.empty()) values.push_back(0);
  return {{"min", std::ranges::min(values)},
          {"max", std::ranges::max(values)},
          {"avg", sum / std::ssize(values)}};
}

Json partition_status(const PartitionFigures::value_type& entry) {
  const auto& [where, figures] = entry;
  return {{"topic", where.first},
          {"partition", where.second},
          {"offset", whole(figures, Figure::kPosition)},
          {"lag", whole(figures, Figure::kLag)},
          {"lag_seconds", share(figures, Figure::kLagSeconds)},
          {"watermark", whole(figures, Figure::kWatermark, 1000)},
          {"idle", whole(figures, Figure::kIsIdle) == 1},
          {"paused", whole(figures, Figure::kIsPaused) == 1}};
}

Json assignment_status(const OperatorStatus& source) {
  if (source.assignment_strategy.empty()) return nullptr;
  Json subtasks;
  for (const PartitionFigures& partitions : source.partitions) {
    subtasks.push_back(
        {{"subtask", subtasks.size()}, {"partitions", array_of(partitions, partition_status)}});
  }
  return {{"strategy", source.assignment_strategy},
          {"subtasks", subtasks},
          {"warnings", source.warnings}};
}

Json input_status(const OperatorStatus::Input& input) {
  return {{"operator", input.node}, {"routing", to_lower(name_in(kRoutings, input.routing))}};
}

Json operator_status(const OperatorStatus& one) {
  const Figures& figures = one.figures;
  return {{"name", one.name},
          {"role", one.inputs.empty() ? "source"
                   : one.is_sink      ? "sink"
                                      : "operator"},
          {"parallelism", one.parallelism},
          {"inputs", array_of(one.inputs, input_status)},
          {"records_in", whole(figures, Figure::kRecordsIn)},
          {"records_out", whole(figures, Figure::kRecordsOut)},
          {"records_filtered", whole(figures, Figure::kFiltered)},
          {"records_late", whole(figures, Figure::kLate)},
          {"records_rejected", whole(figures, Figure::kRejected)},
          {"records_in_per_second", whole(figures, Figure::kInPerSecond)},
          {"records_out_per_second", whole(figures, Figure::kOutPerSecond)},
          {"busy", share(figures, Figure::kBusy)},
          {"back_pressured", share(figures, Figure::kBackPressured)},
          {"watermark", whole(figures, Figure::kWatermark, 1000)},
          {"state_bytes", whole(figures, Figure::kStateSize)},
          {"lag", whole(figures, Figure::kLag)},
          {"records_remaining", whole(figures, Figure::kRemaining)},
          {"assignment", assignment_status(one)}};
}

Json job_status(const JobStatus& job) {
  Json out = {{"id", job.id},
              {"name", job.name},
              {"state", name_in(kJobStates, job.state)},
              {"parallelism", job.parallelism},
              {"restarts", job.restarts},
              {"detail", job.detail},
              {"has_run", job.has_run},
              {"start_time", job.submitted_at},
              {"end_time", job.result ? Json(end_time(job)) : Json()},
              {"now", epoch_millis_now()},
              {"slots", job.slots},
              {"operators", array_of(job.operators, operator_status)},
              {"checkpoint_interval_ms",
               job.checkpoint_interval ? Json(job.checkpoint_interval->count()) : Json()},
              {"checkpoints_completed", job.checkpoints.completed},
              {"checkpoints_failed", job.checkpoints.failed},
              {"last_checkpoint", nullptr},
              {"last_failure", nullptr}};
  if (job.result && job.result->outcome == JobResult::Outcome::kAlreadyFinished) {
    out["detail"] = "it had already finished. To run it again, use --fresh";
  }
  if (job.result && job.result->outcome == JobResult::Outcome::kStopped)
    out["detail"] = "it was stopped";
  if (const std::optional<CheckpointRecord>& last = job.checkpoints.last_completed) {
    out["last_checkpoint"] = {{"id", last->number},
                              {"time", last->triggered_at + last->took.count()},
                              {"duration_ms", last->took.count()},
                              {"bytes", last->size}};
  }
  if (!job.failures.empty()) {
    const FailureRecord& last = job.failures.front();
    const Error& cause = job.result && job.result->error ? *job.result->error : last.error;
    out["last_failure"] = {{"time", last.time},
                           {"kind", name_in(kErrorKinds, cause.kind())},
                           {"message", cause.what()}};
  }
  return out;
}

}  // namespace

std::string overview(const std::vector<JobStatus>& jobs,
                     const std::vector<TaskManagerStatus>& task_managers) {
  std::size_t slots = 0;
  std::size_t free_slots = 0;
  for (const TaskManagerStatus& one : task_managers) {
    slots += one.slots;
    free_slots += one.free_slots;
  }
  const auto count = [&](JobState state) {
    return std::ranges::count(jobs, state, &JobStatus::state);
  };
  return to_text(Json{{"taskmanagers", task_managers.size()},
                      {"slots-total", slots},
                      {"slots-available", free_slots},
                      {"jobs-running", std::ranges::count_if(
                                           jobs, [](const JobStatus& job) { return !job.result; })},
                      {"jobs-finished", count(JobState::kFinished)},
                      {"jobs-cancelled", count(JobState::kCanceled)},
                      {"jobs-failed", count(JobState::kFailed)},
                      {"flink-version", fmt::format("weir-{}", kRelease)},
                      {"flink-commit", ""}});
}

std::string job_ids(const std::vector<JobStatus>& jobs) {
  const auto entry = [](const JobStatus& job) {
    return Json{{"id", job.id}, {"status", name_in(kJobStates, job.state)}};
  };
  return to_text(Json{{"jobs", array_of(jobs, entry)}});
}

std::string job_overviews(const std::vector<JobStatus>& jobs) {
  const auto entry = [](const JobStatus& job) {
    Json out = {{"jid", job.id}, {"name", job.name}, {"state", name_in(kJobStates, job.state)}};
    add_times(job, out);
    std::int64_t changed_at = job.submitted_at;
    for (const auto& [state, time] : job.entered_at) changed_at = std::max(changed_at, time);
    out["last-modification"] = changed_at;
    std::size_t tasks = 0;
    for (const OperatorStatus& one : job.operators) tasks += one.parallelism;
    out["tasks"] = task_counts(job, tasks, true);
    out["tasks"]["total"] = tasks;
    return out;
  };
  return to_text(Json{{"jobs", array_of(jobs, entry)}});
}

std::string job_details(const JobStatus& job) {
  Json out = {{"jid", job.id},
              {"name", job.name},
              {"state", name_in(kJobStates, job.state)},
              {"job-type", "STREAMING"}};
  add_times(job, out);
  out["maxParallelism"] = kKeyGroups;
  out["now"] = epoch_millis_now();
  for (const char* state : kJobStates) out["timestamps"][state] = 0;
  for (const auto& [state, time] : job.entered_at)
    out["timestamps"][name_in(kJobStates, state)] = time;
  out["vertices"] =
      array_of(job.operators, [&](const OperatorStatus& one) { return vertex_details(job, one); });
  out["status-counts"] = task_counts(job, job.operators.size());
  out["plan"] = {{"jid", job.id},
                 {"name", job.name},
                 {"type", "STREAMING"},
                 {"nodes", array_of(job.operators, [&](const OperatorStatus& one) {
                    return plan_node(job, one);
                  })}};
  return to_text(out);
}

std::string job_state(const JobStatus& job) {
  return field("status", name_in(kJobStates, job.state));
}

std::string checkpoints(const JobStatus& job) {
  const CheckpointHistory& history = job.checkpoints;
  const int in_progress = history.is_in_progress ? 1 : 0;
  Json restored;
  if (const std::optional<CheckpointRecord>& last = history.last_restored) {
    restored = {{"id", last->number},
                {"restore_timestamp", last->triggered_at},
                {"is_savepoint", last->is_savepoint},
                {"external_path", last->path}};
  }
  return to_text(Json{
      {"counts",
       {{"restored", history.restored},
        {"total", history.completed + history.failed + in_progress},
        {"in_progress", in_progress},
        {"completed", history.completed},
        {"failed", history.failed}}},
      {"summary",
       {{"state_size", summary_of(history, [](const CheckpointRecord& one) { return one.size; })},
        {"end_to_end_duration",
         summary_of(history, [](const CheckpointRecord& one) { return one.took.count(); })}}},
      {"latest",
       {{"completed", checkpoint_entry(history.last_completed)},
        {"savepoint", checkpoint_entry(history.last_savepoint)},
        {"failed", checkpoint_entry(history.last_failed)},
        {"restored", restored}}},
      {"history", array_of(history.recent, checkpoint_entry)}});
}

std::string exceptions(const JobStatus& job) {
  const auto entry = [](const FailureRecord& failure) {
    return Json{{"exceptionName", name_in(kErrorKinds, failure.error.kind())},
                {"stacktrace", failure.error.what()},
                {"timestamp", failure.time},
                {"taskName", failure.task.empty() ? Json() : Json(failure.task)},
                {"concurrentExceptions", Json::array()}};
  };
  Json out = {{"exceptionHistory",
               {{"entries", array_of(job.failures, entry)},
                {"truncated", job.restarts > job.failures.size()}}}};
  if (!job.failures.empty()) {
    out["root-exception"] = job.failures.front().error.what();
    out["timestamp"] = job.failures.front().time;
  }
  return to_text(out);
}

std::string operation(const OperationStatus& operation) {
  Json out = {{"status", {{"id", operation.is_done ? "COMPLETED" : "IN_PROGRESS"}}},
              {"operation", nullptr}};
  if (operation.is_done && operation.error) {
    out["operation"]["failure-cause"] = {{"class", name_in(kErrorKinds, operation.error->kind())},
                                         {"stack-trace", operation.error->what()}};
  } else if (operation.is_done) {
    out["operation"] = Json::object();
    if (!operation.savepoint_path.empty()) out["operation"]["location"] = operation.savepoint_path;
  }
  return to_text(out);
}

std::string task_managers(const std::vector<TaskManagerStatus>& task_managers) {
  const auto entry = [](const TaskManagerStatus& one) {
    return Json{{"id", one.id},
                {"path", one.data_address},
                {"dataPort", Address::parse(one.data_address).value_or(Address()).port},
                // Despite its name, Flink gives a point in time.
                {"timeSinceLastHeartbeat", one.heard_at},
                {"slotsNumber", one.slots},
                {"freeSlots", one.free_slots},
                {"hardware", {{"cpuCores", one.cores}, {"physicalMemory", one.memory}}}};
  };
  return to_text(Json{{"taskmanagers", array_of(task_managers, entry)}});
}

std::string status(const JobStatus& job) { return to_text(job_status(job)); }

std::string statuses(const std::vector<JobStatus>& jobs) {
  return to_text(array_of(jobs, job_status));
}

std::string field(const std::string& name, const std::string& value) {
  return to_text(Json{{name, value}});
}

std::string error(const std::string& message) {
  return to_text(Json{{"errors", Json::array({message})}});
}

}  // namespace weir::view
