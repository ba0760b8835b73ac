#pragma once

#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "runtime/graph/coordinator.h"
#include "runtime/graph/job.h"
#include "state/checkpoint_store.h"

namespace weir {

/// Takes a job from its newest checkpoint, or from nothing, to the start of a new attempt. One
/// instance serves a whole run. Calls block, and come one at a time.
class Recovery {
 public:
  /// `fresh` discards what earlier runs saved. The references must outlive it.
  Recovery(const Job& job, CheckpointStore& store, bool fresh);

  /// Claims an attempt, lets each operator's coordinator recover, and publishes the result as the
  /// checkpoint that the attempt starts from. Returns none if the job has already finished.
  std::optional<Checkpoint> begin_attempt(const std::stop_token& cancelled);

  /// Releases what the coordinators kept for the attempt's subtasks.
  void end_attempt() { coordinators_.clear(); }

 private:
  std::optional<Checkpoint> load_previous();
  void check_nothing_is_dropped(const Checkpoint& previous) const;
  void create_coordinators(const Checkpoint* resumed, const std::stop_token& cancelled);
  Attempt survey();
  void claim_attempt(Attempt highest_outside);
  void settle(const Checkpoint& discarded);
  Checkpoint prepare(const std::string& lineage);

  const Job& job_;
  CheckpointStore& store_;
  Run run_;
  Attempt attempt_;
  /// By uid.
  std::map<std::string, std::shared_ptr<Coordinator>> coordinators_;
};

}  // namespace weir
