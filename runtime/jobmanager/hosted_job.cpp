#include "runtime/jobmanager/hosted_job.h"

#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "runtime/graph/partitioned_source.h"
#include "runtime/jobmanager/partition_warnings.h"
#include "runtime/metrics/names.h"
#include "runtime/proto/conversions.h"

namespace weir {
namespace {

using Outcome = JobResult::Outcome;

constexpr std::size_t kFailuresKept = 16;

void add_partitions(const JobFigures& figures, OperatorStatus& source) {
  std::vector<PartitionFigures> subtasks;
  for (std::size_t subtask = 0; subtask < source.parallelism; ++subtask) {
    const auto found = figures.find({source.name, subtask});
    if (found == figures.end()) return;
    subtasks.push_back(found->second.partitions);
  }
  source.warnings = partition_warnings(subtasks);
  source.partitions = std::move(subtasks);
}

std::vector<OperatorStatus> operators_of(const JobGraph& graph, const JobFigures& figures,
                                         bool is_running) {
  std::vector<OperatorStatus> operators;
  for (const Node& node : graph.nodes()) {
    OperatorStatus one{.name = node.name,
                       .parallelism = node.parallelism,
                       .is_sink = true,
                       .figures = combine(figures, node.name)};
    for (const Edge& edge : node.inputs) {
      one.inputs.push_back({edge.node, edge.routing});
      operators[edge.node].is_sink = false;
    }
    if (const PartitionedSource* source = PartitionedSource::of(node)) {
      one.assignment_strategy = source->strategy();
      if (is_running) add_partitions(figures, one);
    }
    operators.push_back(std::move(one));
  }
  return operators;
}

}  // namespace

HostedJob::HostedJob(std::string id, std::shared_ptr<const PlannedJob> planned,
                     const StartOptions& options, std::unique_ptr<CheckpointStore> store,
                     Hooks hooks, Executor& main, JobManagerTransport& transport,
                     MetricRegistry& metrics)
    : hooks_(std::move(hooks)),
      main_(main),
      transport_(transport),
      store_(std::move(store)),
      tasks_(make_task_gateway(wire_id_, id, transport)),
      master_(std::move(planned), options,
              {.observer = *this,
               .main = main_,
               .blocking = blocking_,
               .copying = copying_,
               .store = *store_,
               .tasks = *tasks_,
               .metrics = metrics}),
      status_{.id = std::move(id),
              .name = master_.planned()->job.config.name,
              .submitted_at = epoch_millis_now(),
              .checkpoint_interval = master_.planned()->job.config.checkpoints.interval} {
  status_.entered_at[state()] = status_.submitted_at;
  info_ = metrics.gauge(metric::kJobInfo, {{"job_name", status_.name}, {"job_id", status_.id}},
                        [] { return 1; });
}

HostedJob::~HostedJob() {
  master_.abandon_recovery();
  blocking_.shut_down();
  copying_.shut_down();
}

void HostedJob::handle(const rpc::ToJobManager& message) {
  if (master_.attempt() != Attempt(message.attempt())) return;
  const log::Scope scope(main_.context);
  const TaskId task = rpc::read(message.task());
  switch (message.report_case()) {
    case rpc::ToJobManager::kRunning:
      return master_.on_task_running(task);
    case rpc::ToJobManager::kInputEnded:
      return master_.on_task_input_ended(task);
    case rpc::ToJobManager::kSnapshot:
      return master_.on_task_snapshot(task, BarrierId(message.snapshot().barrier()),
                                      rpc::read(message.snapshot().operators()));
    case rpc::ToJobManager::kFailed:
      return master_.on_task_failed(rpc::read(message.failed()), task);
    case rpc::ToJobManager::kExited:
      return master_.on_task_exited(task);
    case rpc::ToJobManager::kFigures:
      for (auto& [where, values] : rpc::read(message.figures()))
        figures_[where] = std::move(values);
      return;
    case rpc::ToJobManager::kWatermarksHere:
      return relay_watermarks(message);
    default:
      return;
  }
}

void HostedJob::relay_watermarks(const rpc::ToJobManager& message) {
  const std::size_t slot = message.task().subtask();
  if (slot >= master_.slots().size()) return;
  const TaskManagerId& sender = master_.slots()[slot].task_manager;
  rpc::ToTaskManager answer;
  answer.set_job_id(wire_id_);
  answer.set_attempt(message.attempt());
  rpc::write(watermarks_.exchange(sender, rpc::read(message.watermarks_here())),
             *answer.mutable_watermarks_elsewhere());
  transport_.send(sender, answer);
}

JobState HostedJob::state() const {
  if (const std::optional<JobResult>& result = status_.result) {
    if (result->outcome == Outcome::kFailed) return JobState::kFailed;
    return result->outcome == Outcome::kCancelled ? JobState::kCanceled : JobState::kFinished;
  }
  if (master_.is_cancelled()) return JobState::kCancelling;
  switch (master_.phase()) {
    case JobPhase::kWaitingForSlots:
      return master_.has_deployed() ? JobState::kRestarting : JobState::kCreated;
    case JobPhase::kRecovering:
    case JobPhase::kDeploying:
      return status_.entered_at.contains(JobState::kRestarting) ? JobState::kRestarting
                                                                : JobState::kInitializing;
    case JobPhase::kRunning:
    case JobPhase::kDraining:
    case JobPhase::kClosing:
      return JobState::kRunning;
    case JobPhase::kCancelling:
    case JobPhase::kBackingOff:
      return master_.may_restart() && master_.has_deployed() ? JobState::kRestarting
                                                             : JobState::kFailing;
    case JobPhase::kEnded:
      break;
  }
  // It has its result once it has let go of its name.
  return status_.state;
}

std::string HostedJob::detail(std::size_t free_slots) const {
  switch (master_.phase()) {
    case JobPhase::kWaitingForSlots:
      return fmt::format("waiting for slots: it needs {}, and {} {} free",
                         master_.planned()->job.graph.slots_needed(), free_slots,
                         free_slots == 1 ? "is" : "are");
    case JobPhase::kRecovering:
      return "reading its checkpoint, and asking its sources and sinks where they stand";
    case JobPhase::kDeploying:
      return "starting its subtasks";
    case JobPhase::kDraining:
    case JobPhase::kClosing:
      return master_.is_rescaling() ? "committing its output before a rescale"
                                    : "committing its last output";
    case JobPhase::kCancelling:
      return "taking its subtasks down";
    case JobPhase::kBackingOff:
      return "waiting before the next attempt";
    case JobPhase::kRunning:
    case JobPhase::kEnded:
      break;
  }
  return "";
}

JobStatus HostedJob::status(std::size_t free_slots) const {
  const JobGraph& graph = master_.planned()->job.graph;
  JobStatus status = status_;
  status.state = state();
  status.detail = detail(free_slots);
  status.parallelism = graph.slots_needed();
  status.restarts = master_.restarts();
  status.checkpoints = master_.checkpoints();
  status.operators = operators_of(graph, figures_, master_.phase() == JobPhase::kRunning);
  if (status.state != JobState::kRunning) {
    // Of tasks that are gone, only the counts still hold.
    for (OperatorStatus& one : status.operators) {
      std::erase_if(one.figures, [](const auto& entry) { return entry.first > Figure::kRejected; });
    }
  }
  if (status.result) return status;
  for (const Slot& slot : master_.slots()) status.slots.push_back(slot.task_manager);
  return status;
}

void HostedJob::require_running(std::string_view what) const {
  std::string reason;
  if (master_.is_stopping() || master_.is_cancelled()) {
    reason = "it is already stopping";
  } else if (rescale_) {
    reason = "it is being rescaled";
  } else if (master_.phase() != JobPhase::kRunning) {
    reason = "it is not running, but " +
             (master_.phase() == JobPhase::kWaitingForSlots ? "waiting for slots" : detail(0));
  } else {
    return;
  }
  throw PermanentError(fmt::format("cannot {} job {}: {}", what, quote(name()), reason));
}

HostedJob::Operation HostedJob::savepoint(const std::string& path) {
  require_running("take a savepoint of");
  const auto operation = std::make_shared<OperationStatus>();
  master_.savepoint(path, [operation, path](const std::optional<Error>& error) {
    *operation = {.is_done = true, .error = error, .savepoint_path = error ? "" : path};
  });
  return operation;
}

HostedJob::Operation HostedJob::stop(const std::string& savepoint_path, bool drain) {
  require_running("stop");
  stop_ = std::make_shared<OperationStatus>();
  const auto on_savepoint = [this, savepoint_path](const std::optional<Error>& error) {
    *stop_ = {.error = error, .savepoint_path = error ? "" : savepoint_path};
    if (master_.is_stopping()) return;
    *std::exchange(stop_, nullptr) = {
        .is_done = true,
        .error = PermanentError(
            fmt::format("the job goes on, since its savepoint failed: {}", error->what()))};
  };
  master_.stop({.drain = drain, .savepoint_path = savepoint_path, .on_savepoint = on_savepoint});
  return stop_;
}

HostedJob::Operation HostedJob::rescale(std::shared_ptr<const PlannedJob> planned) {
  // A job that waits for slots may be made to need fewer.
  if (master_.phase() != JobPhase::kWaitingForSlots || master_.is_stopping())
    require_running("rescale");
  if (rescale_)
    *rescale_ = {.is_done = true, .error = PermanentError("another rescale replaced it")};
  rescale_ = std::make_shared<OperationStatus>();
  master_.rescale(std::move(planned));
  return rescale_;
}

void HostedJob::on_phase(JobPhase phase) {
  if (const JobState now = state(); now != std::exchange(status_.state, now)) {
    status_.entered_at[now] = epoch_millis_now();
  }
  if (phase == JobPhase::kWaitingForSlots) main_.post(hooks_.on_slots_wanted);
  if (phase == JobPhase::kDeploying) {
    figures_.clear();
    watermarks_ = WatermarkRelay(master_.slots());
  }
  if (phase != JobPhase::kRunning) return;
  status_.has_run = true;
  if (rescale_ && !master_.is_rescaling()) std::exchange(rescale_, nullptr)->is_done = true;
}

void HostedJob::on_failure(const Error& error, std::optional<TaskId> task) {
  FailureRecord record{.time = epoch_millis_now(), .error = error};
  const JobGraph& graph = master_.planned()->job.graph;
  if (const std::vector<Chain> chains = graph.chains(); task && task->chain < chains.size()) {
    const Node& head = graph.nodes()[chains[task->chain].front()];
    record.task = fmt::format("{} ({}/{})", head.name, task->subtask + 1, head.parallelism);
  }
  status_.failures.push_front(std::move(record));
  if (status_.failures.size() > kFailuresKept) status_.failures.pop_back();
}

void HostedJob::on_end(const JobResult& result) {
  const auto announce = lifetime_.guard([this, result] {
    status_.result = result;
    status_.entered_at[state()] = epoch_millis_now();
    close_operations(result);
    // A copy, as the call destroys this object.
    const auto on_end = hooks_.on_end;
    on_end(result);
  });
  // By way of the other executors, so that savepoints and the last clean-up have been done.
  blocking_.post([this, announce] { copying_.post([this, announce] { main_.post(announce); }); });
}

void HostedJob::close_operations(const JobResult& result) {
  const PermanentError ended(result.error ? fmt::format("the job failed: {}", result.error->what())
                             : result.outcome == Outcome::kCancelled ? "the job was cancelled"
                                                                     : "the job has ended");
  if (rescale_) *rescale_ = {.is_done = true, .error = ended};
  if (!stop_) return;
  stop_->is_done = true;
  if (stop_->error) {
    stop_->error = PermanentError(
        fmt::format("the job has ended with its output committed, but {}", stop_->error->what()));
  } else if (stop_->savepoint_path.empty() || result.error) {
    stop_->error = ended;
  }
}

}  // namespace weir
