#include "runtime/taskmanager/task_manager.h"

#include <algorithm>
#include <atomic>
#include <thread>
#include <utility>
#include <vector>

#include "runtime/proto/conversions.h"
#include "runtime/task/task.h"

namespace weir {
namespace {

std::unique_ptr<Scheduler> make_scheduler([[maybe_unused]] std::size_t slots) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  return make_thread_scheduler();
#else
  // A slot holds a task for each source of a job, so a few slots can keep more threads busy.
  constexpr std::size_t kThreadsPerSlot = 4;
  return make_fiber_scheduler(
      std::min<std::size_t>(std::thread::hardware_concurrency(), slots * kThreadsPerSlot));
#endif
}

}  // namespace

/// This TaskManager's tasks of one attempt of one job. It turns their events into messages.
class TaskManager::Deployment final : public TaskObserver {
 public:
  Deployment(TaskManager& owner, const rpc::ToTaskManager& message)
      : owner_(owner),
        job_id_(message.job_id()),
        attempt_(message.attempt()),
        remaining_(message.deploy().tasks_size()) {
    const rpc::Deploy& deploy = message.deploy();
    TaskSpec spec{.attempt = attempt_,
                  .attachment_directory = deploy.attachment_directory(),
                  .job_id = job_id_};
    for (const rpc::Pair& state : deploy.coordinator_states()) {
      spec.coordinator_states[state.key()] = state.value();
    }
    for (const rpc::TaskDeployment& task : deploy.tasks()) {
      spec.id = rpc::read(task.task());
      spec.restored = rpc::read(task.restored());
      const std::optional<Error> error = error_from([&] {
        if (!spec.job) spec.job = load(deploy);
        tasks_.push_back(std::make_unique<Task>(spec, *owner_.scheduler_, owner_.exchange_,
                                                owner_.metrics_, *this));
      });
      if (error) {
        on_failed(spec.id, *error);
        on_exited(spec.id);
      }
    }
  }

  ~Deployment() override {
    for (const auto& task : tasks_) task->cancel();
    tasks_.clear();
  }

  Attempt attempt() const { return attempt_; }

  void handle(const rpc::ToTaskManager& message) {
    for (const auto& task : tasks_) apply(message, *task);
  }

  void on_running(TaskId task) override {
    report(task, [](rpc::ToJobManager& message) { message.mutable_running(); });
  }
  void on_input_ended(TaskId task) override {
    report(task, [](rpc::ToJobManager& message) { message.mutable_input_ended(); });
  }
  void on_snapshot(TaskId task, BarrierId barrier, const TaskSnapshot& snapshot) override {
    report(task, [&](rpc::ToJobManager& message) {
      message.mutable_snapshot()->set_barrier(barrier.value());
      rpc::write(snapshot, *message.mutable_snapshot()->mutable_operators());
    });
  }
  void on_failed(TaskId task, const Error& error) override {
    report(task, [&](rpc::ToJobManager& message) { rpc::write(error, *message.mutable_failed()); });
  }
  void on_exited(TaskId task) override {
    if (--remaining_ == 0) {
      owner_.loop_.post([&deployments = owner_.deployments_, id = job_id_, attempt = attempt_] {
        const auto found = deployments.find(id);
        if (found != deployments.end() && found->second->attempt() == attempt) {
          deployments.erase(found);
        }
      });
    }
    report(task, [](rpc::ToJobManager& message) { message.mutable_exited(); });
  }

 private:
  std::shared_ptr<const Job> load(const rpc::Deploy& deploy) const {
    auto job = std::make_shared<const Job>(owner_.loader_(rpc::read(deploy.package())));
    if (job->graph.fingerprint() != deploy.fingerprint()) {
      throw PermanentError(
          "a TaskManager planned the job differently from the JobManager: run the same release of "
          "Weir in every process");
    }
    return job;
  }

  static void apply(const rpc::ToTaskManager& message, Task& task) {
    switch (message.command_case()) {
      case rpc::ToTaskManager::kTriggerCheckpoint:
        return task.trigger_checkpoint(
            {.id = BarrierId(message.trigger_checkpoint().id()),
             .last_completed = BarrierId(message.trigger_checkpoint().last_completed())});
      case rpc::ToTaskManager::kCheckpointComplete:
        return task.notify_checkpoint_complete(BarrierId(message.checkpoint_complete()));
      case rpc::ToTaskManager::kCheckpointAborted:
        return task.notify_checkpoint_aborted(BarrierId(message.checkpoint_aborted()));
      case rpc::ToTaskManager::kStopReading:
        return task.stop_reading();
      case rpc::ToTaskManager::kFinish:
        return task.finish();
      case rpc::ToTaskManager::kCancel:
        return task.cancel();
      case rpc::ToTaskManager::kDeploy:
      case rpc::ToTaskManager::COMMAND_NOT_SET:
        return;
    }
  }

  template <typename Fill>
  void report(TaskId task, Fill fill) {
    rpc::ToJobManager message;
    message.set_job_id(job_id_);
    message.set_attempt(attempt_.value());
    rpc::write(task, *message.mutable_task());
    fill(message);
    owner_.transport_.send(message);
  }

  TaskManager& owner_;
  const std::string job_id_;
  const Attempt attempt_;
  std::atomic<int> remaining_;
  std::vector<std::unique_ptr<Task>> tasks_;
};

TaskManager::TaskManager(std::size_t slots, JobLoader loader, TaskManagerTransport& transport,
                         MetricRegistry& metrics)
    : loader_(std::move(loader)),
      transport_(transport),
      metrics_(metrics),
      scheduler_(make_scheduler(slots)) {
  transport_.connect([this](const rpc::ToTaskManager& message) {
    loop_.post([this, message] { handle(message); });
  });
  rpc::ToJobManager message;
  message.mutable_registration()->set_slots(slots);
  transport_.send(message);
}

TaskManager::~TaskManager() { loop_.shut_down(); }

void TaskManager::handle(const rpc::ToTaskManager& message) {
  const auto found = deployments_.find(message.job_id());
  const Attempt running = found == deployments_.end() ? Attempt() : found->second->attempt();
  const Attempt attempt(message.attempt());
  if (message.has_deploy() && attempt > running) {
    deployments_.erase(message.job_id());
    deployments_.emplace(message.job_id(), std::make_unique<Deployment>(*this, message));
  } else if (found != deployments_.end() && attempt == running) {
    found->second->handle(message);
  }
}

}  // namespace weir
