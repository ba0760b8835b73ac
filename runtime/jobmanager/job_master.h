#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <set>
#include <stop_token>
#include <string>

#include "base/executor.h"
#include "runtime/checkpoint/checkpoint_coordinator.h"
#include "runtime/checkpoint/recovery.h"
#include "runtime/checkpoint/savepoint_writer.h"
#include "runtime/jobmanager/job_phase.h"
#include "runtime/jobmanager/job_result.h"
#include "runtime/jobmanager/restart_policy.h"
#include "runtime/jobmanager/task_gateway.h"

namespace weir {

struct StopRequest {
  /// First ends the input for good, which fires every event-time timer.
  bool drain = false;
  /// A new folder for a savepoint of the last checkpoint; empty for none.
  std::string savepoint_path;
  /// Called once that is written, which is before the job ends; or never, if it is not tried. If it
  /// fails, the job goes on unless it was drained.
  SavepointWriter::Done on_savepoint;
};

/// Sees one run of a job through its life cycle (job_phase.h): recovery, deployment, checkpoints,
/// restarts and the end. All calls come on the main executor.
class JobMaster final : private CheckpointCoordinator::Host {
 public:
  /// None of these calls may call back into the master, or destroy it, there and then.
  class Observer {
   public:
    virtual ~Observer() = default;

    /// In kWaitingForSlots the master needs grant(), in place of the slots that it had.
    virtual void on_phase(JobPhase phase) = 0;
    /// On the blocking executor, when an attempt's first checkpoint is durable. It may throw.
    virtual void on_recovered(const PlannedJob& job) = 0;
    /// Once for each attempt that fails, with the cause.
    virtual void on_failure(const Error& error, std::optional<TaskId> task) = 0;
    /// The last call.
    virtual void on_end(const JobResult& result) = 0;
  };

  /// All must outlive the master, and `blocking` must shut down before the master is destroyed.
  struct Services {
    Observer& observer;
    Executor& main;
    /// For storage and for operators' coordinators.
    Executor& blocking;
    /// For savepoints, so that checkpoints go on while one is copied.
    Executor& copying;
    CheckpointStore& store;
    TaskGateway& tasks;
    MetricRegistry& metrics;
  };

  /// It starts in kWaitingForSlots.
  JobMaster(std::shared_ptr<const PlannedJob> planned, const StartOptions& options,
            const Services& services);

  const std::shared_ptr<const PlannedJob>& planned() const { return planned_; }
  JobPhase phase() const { return phase_; }
  /// Reports from any other attempt must be dropped.
  Attempt attempt() const { return attempt_; }
  const Slots& slots() const { return slots_; }
  std::uint64_t restarts() const { return restart_count_; }
  const CheckpointHistory& checkpoints() const { return checkpoint_metrics_.history(); }
  bool has_deployed() const { return has_deployed_; }
  bool is_stopping() const { return stop_.has_value(); }
  bool is_rescaling() const { return rescaled_ != nullptr; }
  bool is_cancelled() const { return is_cancelled_; }
  /// While it is cancelling: whether the failure is one that it may restart from.
  bool may_restart() const { return failure_ && failure_->restart_can_help(); }

  void grant(Slots slots);
  /// Takes a last checkpoint, commits, and ends; or fails, once the checkpoint timeout has passed.
  /// Only the first request counts.
  void stop(StopRequest request = {});
  /// Ends without waiting for a checkpoint.
  void cancel();
  /// Goes on as `planned`, which differs only in parallelism. A running job first commits.
  void rescale(std::shared_ptr<const PlannedJob> planned);
  /// Only in kRunning. Writes a savepoint into the new folder `path`.
  void savepoint(std::string path, SavepointWriter::Done done);
  /// From any thread: makes a recovery that is under way give up, for good.
  void abandon_recovery() { abandoned_.request_stop(); }

  /// Reports may come late, or twice.
  void on_task_running(TaskId task);
  void on_task_input_ended(TaskId task);
  void on_task_snapshot(TaskId task, BarrierId barrier, const TaskSnapshot& snapshot);
  void on_task_failed(const Error& error, std::optional<TaskId> task = std::nullopt);
  void on_task_exited(TaskId task);
  /// Its tasks count as gone. If they are not, fencing keeps them from doing harm.
  void on_task_manager_lost(const TaskManagerId& task_manager, const Error& error);

 private:
  const Job& job() const { return planned_->job; }
  bool has_tasks() const;
  /// False if the event means nothing in this phase.
  bool advance(JobEvent event);
  /// Runs `action` after `delay`, unless the phase has changed by then.
  void after(Duration delay, std::function<void()> action);
  void end(const JobResult& result);

  void recover();
  void on_recovered(const std::optional<Checkpoint>& first, const std::string& restored_from);
  void end_reading_if_asked();
  void drain_if_reading_is_over();
  void fail(const Error& error, std::optional<TaskId> task = std::nullopt);
  void on_last_savepoint(const std::optional<Error>& error);
  void leave_attempt_if_over();
  void take_tasks_down();
  void restart_or_give_up();

  void trigger_checkpoint(const Barrier& barrier) override;
  void notify_checkpoint_complete(BarrierId barrier) override;
  void notify_checkpoint_aborted(BarrierId barrier) override;
  void on_checkpoint_published(BarrierId barrier, const Checkpoint& checkpoint) override;
  void on_checkpoints_failed(const Error& error) override { fail(error); }
  void on_checkpoints_drained(const Checkpoint& last) override;

  std::shared_ptr<const PlannedJob> planned_;
  const Services services_;
  /// Only the blocking executor uses it.
  Recovery recovery_;
  RestartPolicy restart_policy_;
  CheckpointMetrics checkpoint_metrics_;
  SavepointWriter savepoints_;
  Counter& restarts_;
  std::uint64_t restart_count_ = 0;
  std::stop_source abandoned_;

  JobPhase phase_ = JobPhase::kWaitingForSlots;
  std::size_t phase_changes_ = 0;
  bool has_deployed_;
  std::optional<StopRequest> stop_;
  std::size_t stops_ = 0;
  /// The savepoint of a stop is being written.
  bool is_saving_ = false;
  /// Takes the place of planned_ when slots are next asked for.
  std::shared_ptr<const PlannedJob> rescaled_;
  bool is_cancelled_ = false;

  // The current attempt.
  Slots slots_;
  Attempt attempt_;
  Checkpoint first_checkpoint_;
  std::set<TaskId> tasks_;
  std::set<TaskId> running_;
  std::set<TaskId> input_ended_;
  std::set<TaskId> exited_;
  bool read_everything_ = false;
  /// Nothing can be restored from the last checkpoints; see Barrier.
  bool is_past_restoring_ = false;
  std::optional<CheckpointCoordinator> checkpoints_;
  std::optional<Error> failure_;
  std::optional<TaskId> failed_task_;
  /// Outlasts its attempt, to explain a stop that timed out.
  std::string last_failure_;

  Lifetime lifetime_;
};

}  // namespace weir
