#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/executor.h"
#include "runtime/checkpoint/recovery.h"
#include "runtime/graph/job_package.h"
#include "runtime/graph/process_config.h"
#include "runtime/jobmanager/job_status.h"
#include "runtime/jobmanager/task_manager_roster.h"
#include "runtime/proto/submission.h"
#include "runtime/proto/transport.h"

namespace weir {

class HostedJob;

struct JobManagerConfig {
  JobLoader loader;
  /// Must outlive the JobManager. Null for an embedded run, whose job dies with its process.
  const JobStore* store = nullptr;
  /// Configuration below that of every submitted job.
  OptionMap job_defaults;
  HeartbeatConfig heartbeat;
};

/// The job of an embedded run.
struct Submission {
  JobPackage package;
  /// What the package plans to.
  Job job;
  bool fresh = false;
  /// Called once, on the JobManager's thread.
  std::function<void(const JobResult&)> on_end;
};

/// No job has that id or name, or no operation that id.
class NotFoundError : public PermanentError {
 public:
  using PermanentError::PermanentError;
};

/// Takes jobs, gives them the slots of its TaskManagers, and routes messages to them. Its methods
/// are safe from any thread but its own, and may block briefly. Where they take a `job`, that is an
/// id or a name, which means the newest job of that name.
class JobManager {
 public:
  /// Listens, and takes up the jobs in the store. The references must outlive it.
  JobManager(JobManagerConfig config, JobManagerTransport& transport, MetricRegistry& metrics);
  JobManager(const JobManager&) = delete;
  JobManager& operator=(const JobManager&) = delete;
  ~JobManager();

  /// Both return the job's id; it starts once there are slots for it. They throw UsageError if it
  /// cannot be planned, or its name or its checkpoint directory cannot be used.
  std::string submit(Submission submission);
  std::string submit(SubmittedJob submitted);

  /// Commits and ends without a savepoint. Neither this nor cancel() minds a job that has ended.
  void stop(const std::string& job);
  void cancel(const std::string& job);
  /// Stops every job but leaves it in the store. Returns once they have ended, or after `patience`.
  void suspend(Duration patience);

  /// These return the id of an operation. An empty `directory` means the job's default.
  std::string begin_savepoint(const std::string& job, const std::string& directory);
  std::string begin_stop(const std::string& job, const std::string& directory, bool drain);
  std::string begin_rescale(const std::string& job, std::size_t parallelism);
  OperationStatus operation(const std::string& id);

  /// In order of submission, with the last ones that have ended.
  std::vector<JobStatus> jobs();
  JobStatus status(const std::string& job);
  std::vector<TaskManagerStatus> task_managers();

 private:
  struct Entry {
    /// Null once it has ended.
    std::shared_ptr<HostedJob> live;
    /// Until it has ended, only the id and the name.
    JobStatus status;
  };
  using Operation = std::shared_ptr<const OperationStatus>;

  /// Runs `work` on the loop, and returns what it returns or throws what it throws.
  template <typename Work>
  auto call(Work work);

  std::shared_ptr<const PlannedJob> plan(JobPackage package) const;
  void take_up(const JobStore::Entry& entry);
  void host(const std::string& id, std::shared_ptr<const PlannedJob> planned,
            const StartOptions& options, std::function<void(const JobResult&)> on_end,
            const SubmittedJob* to_store);
  std::string new_savepoint_path(const std::string& job, const std::string& directory);

  // On the loop.
  Entry& find(const std::string& job);
  HostedJob& find_live(const std::string& job);
  JobStatus status_of(const Entry& entry);
  std::string remember(Operation operation);
  void handle(const TaskManagerId& from, const rpc::ToJobManager& message);
  void start_waiting_jobs();
  void retire(const std::string& id, const JobResult& result);
  void forget_oldest_job();

  const JobManagerConfig config_;
  JobManagerTransport& transport_;
  MetricRegistry& metrics_;
  /// Makes checking a name and taking it one step.
  std::mutex submitting_;
  EventLoop loop_;

  // Only the loop uses these.
  TaskManagerRoster roster_;
  std::vector<Entry> jobs_;
  /// The last ones, oldest first.
  std::deque<std::pair<std::string, Operation>> operations_;
  bool is_suspending_ = false;
};

}  // namespace weir
