#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runtime/checkpoint/checkpoint_history.h"
#include "runtime/graph/edge.h"
#include "runtime/jobmanager/job_result.h"
#include "runtime/metrics/figures.h"

/// What a JobManager tells about itself and its jobs. Times are epoch milliseconds.
namespace weir {

/// Flink's words.
enum class JobState : std::uint8_t {
  kCreated,
  kInitializing,
  kRunning,
  kRestarting,
  kFailing,
  kCancelling,
  kFinished,
  kFailed,
  kCanceled,
  /// Left to the next JobManager.
  kSuspended,
};

struct OperatorStatus {
  struct Input {
    NodeIndex node = 0;
    Routing routing = Routing::kForward;
  };

  std::string name;
  std::size_t parallelism = 1;
  std::vector<Input> inputs;
  bool is_sink = false;
  Figures figures;

  /// How it deals out its partitions. Empty unless it is a PartitionedSource.
  std::string assignment_strategy;
  /// What each subtask reads. Empty while any of that is unknown.
  std::vector<PartitionFigures> partitions;
  /// What stands out about those. Each is to follow the operator's name.
  std::vector<std::string> warnings;
};

struct FailureRecord {
  std::int64_t time = 0;
  Error error;
  /// Empty if it was no task's.
  std::string task;
};

struct JobStatus {
  std::string id;
  std::string name;
  JobState state = JobState::kCreated;
  /// What it is doing, or waiting for, if the state does not say it all.
  std::string detail;
  std::size_t parallelism = 1;
  std::uint64_t restarts = 0;
  bool has_run = false;
  std::int64_t submitted_at = 0;
  /// When it last entered each state.
  std::map<JobState, std::int64_t> entered_at;

  /// In the order of the job's graph.
  std::vector<OperatorStatus> operators;
  /// The TaskManager of each slot.
  std::vector<std::string> slots;
  /// None if checkpointing is off.
  std::optional<Duration> checkpoint_interval;
  CheckpointHistory checkpoints;
  /// The last few, newest first.
  std::deque<FailureRecord> failures;
  /// Once it has ended.
  std::optional<JobResult> result;
};

/// A savepoint, a stop or a rescale.
struct OperationStatus {
  bool is_done = false;
  std::optional<Error> error;
  std::string savepoint_path;
};

struct TaskManagerStatus {
  std::string id;
  std::string data_address;
  std::size_t slots = 0;
  std::size_t free_slots = 0;
  std::int64_t heard_at = 0;
  std::size_t cores = 0;
  std::uint64_t memory = 0;
};

}  // namespace weir
