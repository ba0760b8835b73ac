#include "runtime/taskmanager/deployment.h"

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "base/location.h"
#include "runtime/metrics/names.h"
#include "runtime/proto/conversions.h"

namespace weir {
namespace {

void check_deployable(const Job& job, const rpc::Deploy& deploy) {
  if (job.graph.fingerprint() != deploy.fingerprint()) {
    throw PermanentError(
        "a TaskManager planned the job differently from the JobManager. Give them the same time "
        "zone, and let a C++ job's graph depend on nothing but its arguments");
  }
  if (job.config.checkpoints.interval && !is_on_s3(deploy.attachment_directory()) &&
      !path_exists(deploy.attachment_directory())) {
    throw PermanentError(
        fmt::format("a TaskManager cannot reach {}: 'execution.checkpointing.dir' must be shared "
                    "by all processes",
                    quote_path(deploy.attachment_directory())));
  }
}

void apply(const rpc::ToTaskManager& message, Task& task) {
  switch (message.command_case()) {
    case rpc::ToTaskManager::kTriggerCheckpoint: {
      const rpc::Barrier& barrier = message.trigger_checkpoint();
      return task.trigger_checkpoint({.id = BarrierId(barrier.id()),
                                      .last_completed = BarrierId(barrier.last_completed()),
                                      .is_restorable = barrier.is_restorable()});
    }
    case rpc::ToTaskManager::kCheckpointComplete:
      return task.notify_checkpoint_complete(BarrierId(message.checkpoint_complete()));
    case rpc::ToTaskManager::kCheckpointAborted:
      return task.notify_checkpoint_aborted(BarrierId(message.checkpoint_aborted()));
    case rpc::ToTaskManager::kStopReading:
      return task.stop_reading();
    case rpc::ToTaskManager::kEndInput:
      return task.end_input();
    case rpc::ToTaskManager::kFinish:
      return task.finish();
    default:
      return;
  }
}

}  // namespace

Deployment::Deployment(std::string job_id, Attempt attempt, Services services,
                       std::function<void()> on_over)
    : job_id_(std::move(job_id)),
      attempt_(attempt),
      services_(std::move(services)),
      on_over_(std::move(on_over)) {}

Deployment::~Deployment() {
  cancel();
  tasks_.clear();
}

void Deployment::start(const rpc::ToTaskManager& message,
                       const std::function<Job(const JobPackage&)>& load) {
  const rpc::Deploy& deploy = message.deploy();
  starting_ = deploy.tasks_size();
  remaining_ = deploy.tasks_size();
  std::set<std::size_t> subtasks;
  for (const rpc::TaskDeployment& task : deploy.tasks()) subtasks.insert(task.task().subtask());
  subtasks_.assign(subtasks.begin(), subtasks.end());
  TaskSpec spec;
  std::optional<Error> error = error_from([&] {
    job_ = std::make_shared<const Job>(load(rpc::read(deploy.package())));
    check_deployable(*job_, deploy);
    spec = {.job = job_,
            .attempt = attempt_,
            .attachment_directory = deploy.attachment_directory(),
            .job_id = job_id_,
            .state_resources = services_.state,
            .is_draining = deploy.is_draining()};
    for (const std::string& address : deploy.slot_addresses()) {
      spec.slot_addresses.push_back(Address::parse(address).value());
    }
    for (const rpc::Pair& state : deploy.coordinator_states()) {
      spec.coordinator_states[state.key()] = state.value();
    }
    watermark_groups_.emplace(job_->graph, subtasks_);
    if (watermark_groups_->update_interval()) keep_reporting_watermarks();
    info_ = services_.metrics.gauge(metric::kDeploymentInfo,
                                    {{"job_name", job_name()},
                                     {"job_id", deploy.public_job_id()},
                                     {"attempt", std::to_string(attempt_.value())},
                                     {"tm_id", services_.task_manager_id}},
                                    [] { return 1; });
    // Counters go on from an earlier attempt, and rates must start from there.
    figures_ = figures_of(job_name(), services_.metrics.collect());
  });
  figures_time_ = Clock::now();
  for (const rpc::TaskDeployment& task : deploy.tasks()) {
    spec.id = rpc::read(task.task());
    spec.restored = rpc::read(task.restored());
    if (!error) {
      error = error_from([&] {
        const JobGraph& graph = job_->graph;
        spec.watermark_group =
            watermark_groups_->group_of(graph.nodes()[graph.chains().at(spec.id.chain).front()]);
        tasks_.push_back(std::make_unique<Task>(spec, services_.scheduler, services_.exchange,
                                                services_.metrics,
                                                static_cast<TaskObserver&>(*this)));
      });
    }
    if (!error) continue;
    on_failed(spec.id, *error);
    on_exited(spec.id);
  }
}

void Deployment::handle(const rpc::ToTaskManager& message) {
  if (message.has_watermarks_elsewhere() && watermark_groups_) {
    return watermark_groups_->set_lowest_elsewhere(rpc::read(message.watermarks_elsewhere()));
  }
  for (const auto& task : tasks_) apply(message, *task);
}

void Deployment::cancel() {
  for (const auto& task : tasks_) task->cancel();
}

template <typename Fill>
void Deployment::report(TaskId task, Fill fill) {
  rpc::ToJobManager message;
  message.set_job_id(job_id_);
  message.set_attempt(attempt_.value());
  rpc::write(task, *message.mutable_task());
  fill(message);
  services_.transport.send(message);
}

void Deployment::keep_reporting_watermarks() {
  report({.subtask = subtasks_.front()}, [&](rpc::ToJobManager& message) {
    rpc::write(watermark_groups_->lowest_here(), *message.mutable_watermarks_here());
  });
  services_.loop.post_after(*watermark_groups_->update_interval(),
                            lifetime_.guard([this] { keep_reporting_watermarks(); }));
}

void Deployment::report_figures(const std::vector<MetricSample>& samples) {
  if (!job_) return;
  JobFigures figures = figures_of(job_name(), samples);
  // The counters of subtasks that have since moved elsewhere are still here.
  std::erase_if(figures, [&](const auto& entry) {
    return !std::ranges::contains(subtasks_, entry.first.second);
  });
  const TimePoint now = Clock::now();
  add_rates(figures_, now - std::exchange(figures_time_, now), figures);
  figures_ = std::move(figures);
  report({}, [&](rpc::ToJobManager& message) { rpc::write(figures_, *message.mutable_figures()); });
}

void Deployment::report_end() {
  report_figures(services_.metrics.collect());
  report(last_to_exit_, [](rpc::ToJobManager& message) { message.mutable_exited(); });
}

void Deployment::on_running(TaskId task) {
  // So that a status that is asked for at once has the sources' partitions.
  if (--starting_ == 0) {
    services_.loop.post(lifetime_.guard([this] { report_figures(services_.metrics.collect()); }));
  }
  report(task, [](rpc::ToJobManager& message) { message.mutable_running(); });
}

void Deployment::on_input_ended(TaskId task) {
  report(task, [](rpc::ToJobManager& message) { message.mutable_input_ended(); });
}

void Deployment::on_snapshot(TaskId task, BarrierId barrier, const TaskSnapshot& snapshot) {
  report(task, [&](rpc::ToJobManager& message) {
    message.mutable_snapshot()->set_barrier(barrier.value());
    rpc::write(snapshot, *message.mutable_snapshot()->mutable_operators());
  });
}

void Deployment::on_failed(TaskId task, const Error& error) {
  report(task, [&](rpc::ToJobManager& message) { rpc::write(error, *message.mutable_failed()); });
}

void Deployment::on_exited(TaskId task) {
  if (--remaining_ > 0)
    return report(task, [](rpc::ToJobManager& message) { message.mutable_exited(); });
  last_to_exit_ = task;
  on_over_();
}

}  // namespace weir
