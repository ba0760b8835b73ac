#pragma once

#include <cstddef>
#include <optional>
#include <stop_token>
#include <string>

#include "base/ids.h"
#include "base/time.h"
#include "state/operator_state.h"

namespace weir {

/// One start of a job by a user, with all the restarts that follow it.
struct Run {
  std::string job_name;
  std::string id;
  /// None until the run has claimed one.
  Attempt first_attempt;
  /// Where checkpoints are kept, for messages.
  std::string checkpoint_location;
  /// None if checkpointing is off.
  std::optional<Duration> checkpoint_interval;
  /// The user asked to start over, and no checkpoint of that new start exists yet.
  bool fresh = false;
  /// The user allows saved state that the job no longer has to be discarded.
  bool discards_state = false;
  /// No user is starting it: a JobManager takes up what an earlier one ran.
  bool is_taken_up = false;
  /// No subtask will start: the run only ends the transactions that a dead job left open.
  bool only_aborts = false;
};

/// An operator's part of the checkpoint that an attempt goes on from.
struct SavedState {
  OperatorState state;
  std::string lineage;
  /// The job had used up its bounded input.
  bool finished = false;
  /// All its output was committed, and the outside system may since have seen more.
  bool is_savepoint = false;
  /// An earlier attempt of this run started from it, and failed before it saved anything newer.
  bool is_outdated = false;
};

struct CoordinatorContext {
  /// Outlives the coordinator. Its first_attempt is set by the time that prepare() is called.
  const Run& run;
  std::size_t parallelism = 1;
  /// None if the job, or this operator, is new.
  std::optional<SavedState> saved;
  std::string attachment_directory;
  /// Blocking work must give up soon after this is requested.
  std::stop_token cancelled;
};

/// An operator's part on the JobManager, for one attempt. Its calls come in the order below, on a
/// plain thread where they may block, before any subtask of the attempt exists. It is destroyed
/// there too, once the attempt is over.
class Coordinator {
 public:
  virtual ~Coordinator() = default;

  /// Whether a dead job can leave something open outside, which prepare() ends.
  virtual bool holds_transactions() const { return false; }

  /// Looks at the outside system and changes nothing. Throws UsageError if the saved state does
  /// not belong to it, and FencedError if a newer run has taken over. Returns the highest attempt
  /// that has left a trace there.
  virtual Attempt survey() = 0;

  /// Makes visible the pending output in state that is about to be discarded, which may be another
  /// operator's. False if this coordinator cannot reach that output.
  virtual bool settle(const std::string& /*uid*/, const SavedState& /*discarded*/,
                      Attempt /*attempt*/) {
    return false;
  }

  /// Recovers, and returns the state that the attempt starts from, with an entry for each subtask
  /// and no pending output. It is published before any subtask starts.
  virtual OperatorState prepare(Attempt attempt, const std::string& lineage) = 0;
};

}  // namespace weir
