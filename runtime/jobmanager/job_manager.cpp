#include "runtime/jobmanager/job_manager.h"

#include <algorithm>
#include <utility>

#include "runtime/jobmanager/job_master.h"
#include "runtime/proto/conversions.h"

namespace weir {
namespace {

std::unique_ptr<CheckpointStore> open_store(const JobConfig& config) {
  const CheckpointConfig& checkpoints = config.checkpoints;
  if (!checkpoints.interval) return open_memory_store();
  return open_directory_store(checkpoints.directory, config.name, checkpoints.retained);
}

}  // namespace

/// A JobMaster and the services that it alone uses.
struct JobManager::HostedJob {
  HostedJob(JobManager& owner, Submission submitted)
      : submission(std::move(submitted)),
        store(open_store(submission.job.config)),
        tasks(make_task_gateway(id, submission.package, submission.job.graph, owner.transport_)),
        master(submission.job, submission.fresh,
               {.main = owner.loop_,
                .blocking = blocking,
                .store = *store,
                .tasks = *tasks,
                .metrics = owner.metrics_},
               [this, &owner](const JobResult& result) {
                 // By way of the blocking executor, so that the last clean-up has been done.
                 blocking.post([&owner, id = id, result] {
                   owner.loop_.post([&owner, id, result] { owner.retire(id, result); });
                 });
               }) {}

  ~HostedJob() {
    master.abandon_recovery();
    blocking.shut_down();
  }

  const std::string id = random_id();
  const Submission submission;
  const std::unique_ptr<CheckpointStore> store;
  const std::unique_ptr<TaskGateway> tasks;
  EventLoop blocking;
  JobMaster master;
};

JobManager::JobManager(JobManagerTransport& transport, MetricRegistry& metrics)
    : transport_(transport), metrics_(metrics) {
  transport_.listen([this](const TaskManagerId& from, const rpc::ToJobManager& message) {
    loop_.post([this, from, message] { handle(from, message); });
  });
}

JobManager::~JobManager() { loop_.shut_down(); }

std::string JobManager::submit(Submission submission) {
  auto job = std::make_shared<HostedJob>(*this, std::move(submission));
  std::string id = job->id;
  loop_.post([this, job = std::move(job)] {
    jobs_.push_back(job);
    start_waiting_jobs();
  });
  return id;
}

void JobManager::stop(const std::string& job_id) {
  loop_.post([this, job_id] {
    if (HostedJob* job = find(job_id)) job->master.stop();
  });
}

JobManager::HostedJob* JobManager::find(const std::string& job_id) const {
  const auto found = std::ranges::find(jobs_, job_id, &HostedJob::id);
  return found == jobs_.end() ? nullptr : found->get();
}

void JobManager::handle(const TaskManagerId& from, const rpc::ToJobManager& message) {
  if (message.has_registration()) {
    slots_.add(from, message.registration().slots());
    return start_waiting_jobs();
  }
  HostedJob* job = find(message.job_id());
  if (job == nullptr || job->master.attempt() != Attempt(message.attempt())) return;
  JobMaster& master = job->master;
  const TaskId task = rpc::read(message.task());
  switch (message.report_case()) {
    case rpc::ToJobManager::kRunning:
      return master.on_task_running(task);
    case rpc::ToJobManager::kInputEnded:
      return master.on_task_input_ended(task);
    case rpc::ToJobManager::kSnapshot:
      return master.on_task_snapshot(task, BarrierId(message.snapshot().barrier()),
                                     rpc::read(message.snapshot().operators()));
    case rpc::ToJobManager::kFailed:
      return master.on_task_failed(rpc::read(message.failed()));
    case rpc::ToJobManager::kExited:
      return master.on_task_exited(task);
    case rpc::ToJobManager::kRegistration:
    case rpc::ToJobManager::REPORT_NOT_SET:
      return;
  }
}

void JobManager::start_waiting_jobs() {
  for (const auto& job : jobs_) {
    if (job->master.phase() != JobPhase::kWaitingForSlots) continue;
    if (std::optional<Slots> slots = slots_.take(job->submission.job.graph.slots_needed())) {
      job->master.start(std::move(*slots));
    }
  }
}

void JobManager::retire(const std::string& job_id, const JobResult& result) {
  const auto found = std::ranges::find(jobs_, job_id, &HostedJob::id);
  const auto on_end = (*found)->submission.on_end;
  if (!result.left_tasks_running) slots_.give_back((*found)->master.slots());
  // This frees the job's name before anyone hears that it has ended.
  jobs_.erase(found);
  on_end(result);
  start_waiting_jobs();
}

}  // namespace weir
