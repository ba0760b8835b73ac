#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>

#include "base/error.h"
#include "base/executor.h"
#include "runtime/checkpoint/checkpoint_metrics.h"
#include "runtime/graph/job_config.h"
#include "runtime/graph/operator.h"
#include "runtime/graph/task_id.h"
#include "state/checkpoint_store.h"

namespace weir {

/// Takes the checkpoints of one attempt, one at a time: sends a barrier, gathers every task's
/// snapshot, publishes them, and says so. It lives on one executor, and blocks only on another.
class CheckpointCoordinator {
 public:
  /// Any of these calls may destroy the coordinator, except the first four. The fourth may call it.
  class Host {
   public:
    virtual ~Host() = default;

    virtual void trigger_checkpoint(const Barrier& barrier) = 0;
    virtual void notify_checkpoint_complete(BarrierId barrier) = 0;
    virtual void notify_checkpoint_aborted(BarrierId barrier) = 0;
    /// Its files stay until work that this call posts to the blocking executor has run.
    virtual void on_checkpoint_published(BarrierId barrier, const Checkpoint& checkpoint) = 0;
    /// The attempt cannot go on.
    virtual void on_checkpoints_failed(const Error& error) = 0;
    /// What drain() asked for is done.
    virtual void on_checkpoints_drained(const Checkpoint& last) = 0;
  };

  /// All must outlive the coordinator; `main` and `store` also the work it leaves on `blocking`.
  struct Services {
    Host& host;
    Executor& main;
    Executor& blocking;
    CheckpointStore& store;
    CheckpointMetrics& metrics;
  };

  /// Starts the periodic checkpoints, if any. `first` is the one that the attempt began with.
  CheckpointCoordinator(CheckpointConfig config, Checkpoint first, std::size_t tasks,
                        const Services& services);
  CheckpointCoordinator(const CheckpointCoordinator&) = delete;
  CheckpointCoordinator& operator=(const CheckpointCoordinator&) = delete;
  ~CheckpointCoordinator();

  void acknowledge(TaskId task, BarrierId barrier, const TaskSnapshot& snapshot);

  /// Takes a checkpoint without waiting for the interval. Returns the first barrier that will be
  /// sent after this call.
  BarrierId checkpoint_soon();

  /// Sets Checkpoint::is_draining in those whose barrier is sent from now on.
  void mark_draining() { base_.is_draining = true; }

  /// Once no task reads any more: takes checkpoints back to back until one has no pending output,
  /// which proves that all output is committed. `input_ended` marks that one as finished. See
  /// Barrier for `is_restorable`.
  void drain(bool input_ended, bool is_restorable);

 private:
  struct Pending {
    BarrierId barrier;
    TimePoint started;
    /// Triggered after drain(), so it covers all input.
    bool is_final = false;
    Checkpoint checkpoint;
    std::set<TaskId> acknowledged;
    bool covers_output = false;
    /// From here on it may be durable, so it can no longer be aborted.
    bool publishing = false;
  };

  CheckpointRecord record_of(const Pending& pending, std::string failure) const;
  void schedule_next(TimePoint previous_start);
  void trigger();
  void watch_for_timeout();
  void abort_for_timeout();
  void publish();
  void on_published(const std::optional<Error>& error);

  const CheckpointConfig config_;
  const std::size_t tasks_;
  const Services services_;
  /// The shape of every checkpoint of the attempt, with the newest one's number.
  Checkpoint base_;
  Barrier last_barrier_;
  /// No interval is waited for until this barrier, or a later one, has completed.
  BarrierId urgent_;
  std::optional<Pending> pending_;
  std::int64_t timeouts_in_a_row_ = 0;
  bool watching_ = false;
  bool draining_ = false;
  bool input_ended_ = false;
  Lifetime lifetime_;
};

}  // namespace weir
