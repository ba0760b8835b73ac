#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/executor.h"
#include "runtime/graph/job_package.h"
#include "runtime/jobmanager/job_result.h"
#include "runtime/jobmanager/slot_pool.h"
#include "runtime/metrics/metrics.h"
#include "runtime/proto/transport.h"

namespace weir {

struct Submission {
  JobPackage package;
  /// What the package plans to.
  Job job;
  /// Start over instead of resuming by name.
  bool fresh = false;
  /// Called once, on the JobManager's thread.
  std::function<void(const JobResult&)> on_end;
};

/// Takes jobs, gives them the slots of its TaskManagers, and routes messages to them. Its methods
/// are safe from any thread.
class JobManager {
 public:
  /// The references must outlive it.
  JobManager(JobManagerTransport& transport, MetricRegistry& metrics);
  JobManager(const JobManager&) = delete;
  JobManager& operator=(const JobManager&) = delete;
  /// The transport must have stopped delivering.
  ~JobManager();

  /// Returns the job's id; it starts once there are slots for it. Throws UsageError if its
  /// checkpoint directory cannot be used, or is in use.
  std::string submit(Submission submission);

  /// See JobMaster::stop. Does nothing to a job that has ended.
  void stop(const std::string& job_id);

 private:
  struct HostedJob;

  HostedJob* find(const std::string& job_id) const;
  void handle(const TaskManagerId& from, const rpc::ToJobManager& message);
  void start_waiting_jobs();
  void retire(const std::string& job_id, const JobResult& result);

  JobManagerTransport& transport_;
  MetricRegistry& metrics_;
  EventLoop loop_;
  // Only the loop uses these. Jobs are in order of submission.
  SlotPool slots_;
  std::vector<std::shared_ptr<HostedJob>> jobs_;
};

}  // namespace weir
