#pragma once

#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "runtime/graph/coordinator.h"
#include "runtime/graph/job.h"
#include "state/checkpoint_store.h"
#include "state/savepoint.h"

namespace weir {

struct StartOptions {
  /// Start over instead of resuming by name.
  bool fresh = false;
  /// An earlier JobManager had started this run, so what the user asked of its start is done.
  bool is_taken_up = false;
};

/// Takes a job from its newest checkpoint, a savepoint or nothing, to the start of a new attempt.
/// One instance serves a whole run. Calls block, and come one at a time.
class Recovery {
 public:
  /// `store` must outlive it.
  Recovery(const JobConfig& config, CheckpointStore& store, const StartOptions& options);

  /// Claims an attempt, lets each operator's coordinator recover, and publishes the result as the
  /// checkpoint that the attempt starts from. Returns none if the job has already finished.
  std::optional<Checkpoint> begin_attempt(std::shared_ptr<const Job> job,
                                          const std::stop_token& cancelled);

  /// Releases what the coordinators kept for the attempt's subtasks.
  void end_attempt() { coordinators_.clear(); }

  /// Instead of any attempt: commits the newest checkpoint's pending output, and ends what else the
  /// job left open. Returns how many operators can leave anything open.
  std::size_t abort_transactions(std::shared_ptr<const Job> job);

  /// The last attempt went on from saved state in this place; empty if it started from nothing.
  const std::string& restored_from() const { return restored_from_; }

 private:
  std::optional<Checkpoint> load_previous();
  std::optional<FoundCheckpoint> load_savepoint(const std::optional<Checkpoint>& previous) const;
  Checkpoint take_unwanted_state(Checkpoint& resumed) const;
  void create_coordinators(const Checkpoint* resumed, const std::stop_token& cancelled);
  Attempt survey();
  void claim_attempt(Attempt highest_outside);
  void settle(const Checkpoint& discarded);
  Checkpoint prepare(const Checkpoint* resumed, bool is_restored);

  CheckpointStore& store_;
  Run run_;
  /// Empty once a checkpoint of this run exists.
  std::string savepoint_path_;
  std::string restored_from_;
  Attempt attempt_;
  /// The checkpoint that the last attempt started from.
  std::optional<CheckpointNumber> last_start_;
  /// Coordinators refer to it.
  std::shared_ptr<const Job> job_;
  /// By uid.
  std::map<std::string, std::shared_ptr<Coordinator>> coordinators_;
};

}  // namespace weir
