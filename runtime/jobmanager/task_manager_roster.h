#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/executor.h"
#include "runtime/graph/process_config.h"
#include "runtime/jobmanager/job_status.h"
#include "runtime/jobmanager/job_store.h"
#include "runtime/jobmanager/slot_pool.h"

namespace weir {

/// Welcomes TaskManagers, keeps their slots in a pool, and gives up those that fall silent. Every
/// call comes on the main executor.
class TaskManagerRoster {
 public:
  struct Hooks {
    std::function<void()> on_joined;
    std::function<void(const TaskManagerId&, const Error&)> on_lost;
  };

  /// Without a `probe` the one TaskManager is in this process: it is never given up, and has as
  /// many slots as are needed. The references must outlive it.
  TaskManagerRoster(const HeartbeatConfig& heartbeat, std::optional<JobStore::Probe> probe,
                    Hooks hooks, Executor& main, JobManagerTransport& transport);

  SlotPool& slots() { return slots_; }
  std::vector<TaskManagerStatus> statuses() const;

  /// Takes every message as a sign of life. Returns whether it is a member's, about a job.
  bool handle(const TaskManagerId& from, const rpc::ToJobManager& message);
  void lose(const TaskManagerId& id, const std::string& reason);

 private:
  struct Peer {
    /// None until it has registered.
    std::optional<TaskManagerStatus> status;
    /// Counted, not timed, so that a JobManager that was paused itself blames nobody.
    std::int64_t silent_beats = 0;
  };

  void welcome(const TaskManagerId& id);
  void enrol(const TaskManagerId& id, const rpc::ToJobManager& message);
  void beat();

  const HeartbeatConfig heartbeat_;
  const std::optional<JobStore::Probe> probe_;
  const Hooks hooks_;
  Executor& main_;
  JobManagerTransport& transport_;
  std::map<TaskManagerId, Peer> peers_;
  SlotPool slots_;
};

}  // namespace weir
