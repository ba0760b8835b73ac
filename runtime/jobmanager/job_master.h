#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <set>
#include <stop_token>

#include "base/executor.h"
#include "runtime/checkpoint/checkpoint_coordinator.h"
#include "runtime/checkpoint/recovery.h"
#include "runtime/jobmanager/job_phase.h"
#include "runtime/jobmanager/job_result.h"
#include "runtime/jobmanager/restart_policy.h"
#include "runtime/jobmanager/task_gateway.h"

namespace weir {

/// Sees one run of a job through its life cycle (job_phase.h): recovery, deployment, checkpoints,
/// restarts and the end. All calls come on the main executor.
class JobMaster final : private CheckpointCoordinator::Host {
 public:
  /// All must outlive the master, and `blocking` must shut down before the master is destroyed.
  struct Services {
    Executor& main;
    /// For storage and for operators' coordinators.
    Executor& blocking;
    CheckpointStore& store;
    TaskGateway& tasks;
    MetricRegistry& metrics;
  };

  /// `on_end` is called once, and must not destroy the master there and then.
  JobMaster(const Job& job, bool fresh, const Services& services,
            std::function<void(const JobResult&)> on_end);

  JobPhase phase() const { return phase_; }
  /// Reports from any other attempt must be dropped.
  Attempt attempt() const { return attempt_; }
  const Slots& slots() const { return slots_; }

  void start(Slots slots);
  /// Takes a last checkpoint, commits, and ends; or fails, once the checkpoint timeout has passed.
  void stop();
  /// From any thread: makes a recovery that is under way give up, for good.
  void abandon_recovery() { abandoned_.request_stop(); }

  void on_task_running(TaskId task);
  void on_task_input_ended(TaskId task);
  void on_task_snapshot(TaskId task, BarrierId barrier, const TaskSnapshot& snapshot);
  void on_task_failed(const Error& error) { fail(error); }
  void on_task_exited(TaskId task);

 private:
  /// False if the event means nothing in this phase.
  bool advance(JobEvent event);
  /// Runs `action` after `delay`, unless the phase has changed by then.
  void after(Duration delay, std::function<void()> action);

  void recover();
  void on_recovered(const std::optional<Checkpoint>& first);
  void drain_if_reading_is_over();
  void fail(const Error& error);
  void restart_or_give_up();

  void trigger_checkpoint(const Barrier& barrier) override;
  void notify_checkpoint_complete(BarrierId barrier) override;
  void notify_checkpoint_aborted(BarrierId barrier) override;
  void on_checkpoints_failed(const Error& error) override { fail(error); }
  void on_checkpoints_drained() override;

  const Job& job_;
  const Services services_;
  const std::function<void(const JobResult&)> on_end_;
  const std::size_t task_count_;
  /// Only the blocking executor uses it.
  Recovery recovery_;
  RestartPolicy restart_policy_;
  CheckpointMetrics checkpoint_metrics_;
  Counter& restarts_;
  std::stop_source abandoned_;

  JobPhase phase_ = JobPhase::kWaitingForSlots;
  std::size_t phase_changes_ = 0;
  Slots slots_;
  bool has_deployed_ = false;
  bool stop_requested_ = false;

  // The current attempt.
  Attempt attempt_;
  Checkpoint first_checkpoint_;
  std::set<TaskId> running_;
  std::set<TaskId> input_ended_;
  std::set<TaskId> exited_;
  bool read_everything_ = false;
  std::optional<CheckpointCoordinator> checkpoints_;
  std::optional<Error> failure_;
  /// Outlasts its attempt, to explain a stop that timed out.
  std::string last_failure_;

  Lifetime lifetime_;
};

}  // namespace weir
