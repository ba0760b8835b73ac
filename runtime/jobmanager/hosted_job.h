#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "base/log_context.h"
#include "runtime/jobmanager/job_master.h"
#include "runtime/jobmanager/job_status.h"
#include "runtime/jobmanager/watermark_relay.h"

namespace weir {

/// A job on a JobManager: its master, the services that it alone uses, and what users ask of it and
/// about it. It may be built on any thread; all else happens on the main executor.
class HostedJob final : private JobMaster::Observer {
 public:
  struct Hooks {
    /// Called on the main executor, and never from within a call to this object.
    std::function<void()> on_slots_wanted;
    std::function<void(const JobResult&)> on_end;
    /// See JobMaster::Observer.
    std::function<void(const PlannedJob&)> on_recovered;
  };
  using Operation = std::shared_ptr<const OperationStatus>;
  /// The job's master, and while this lasts the job's name in the log.
  struct Master {
    JobMaster* operator->() const { return &master; }

    JobMaster& master;
    log::Scope scope;
  };

  /// The references must outlive it. It keeps the caller's log context for all its work.
  HostedJob(std::string id, std::shared_ptr<const PlannedJob> planned, const StartOptions& options,
            std::unique_ptr<CheckpointStore> store, Hooks hooks, Executor& main,
            JobManagerTransport& transport, MetricRegistry& metrics);
  ~HostedJob() override;

  const std::string& id() const { return status_.id; }
  const std::string& name() const { return status_.name; }
  /// Names the job to TaskManagers. Unlike id(), it differs after a JobManager's restart.
  const std::string& wire_id() const { return wire_id_; }
  Master master() { return {master_, log::Scope(main_.context)}; }
  bool was_stopped_by_user() const { return stop_ != nullptr; }

  /// Drops a message of another attempt.
  void handle(const rpc::ToJobManager& message);
  /// `free_slots` explains a wait for them.
  JobStatus status(std::size_t free_slots) const;

  /// These throw PermanentError if the job is in no state for it. An operation that is still open
  /// when the job ends is done by the time that on_end is called.
  Operation savepoint(const std::string& path);
  Operation stop(const std::string& savepoint_path, bool drain);
  Operation rescale(std::shared_ptr<const PlannedJob> planned);

 private:
  /// The main executor serves all jobs.
  struct ExecutorInContext final : Executor {
    explicit ExecutorInContext(Executor& main) : shared(main) {}

    TimePoint now() const override { return shared.now(); }
    void post_at(TimePoint due, Task task) override {
      shared.post_at(due, log::in_context(context, std::move(task)));
    }

    Executor& shared;
    const log::ContextPtr context = log::current_context();
  };

  JobState state() const;
  std::string detail(std::size_t free_slots) const;
  void relay_watermarks(const rpc::ToJobManager& message);
  void require_running(std::string_view what) const;
  void close_operations(const JobResult& result);

  void on_phase(JobPhase phase) override;
  void on_recovered(const PlannedJob& job) override { hooks_.on_recovered(job); }
  void on_failure(const Error& error, std::optional<TaskId> task) override;
  void on_end(const JobResult& result) override;

  const std::string wire_id_ = random_id();
  const Hooks hooks_;
  ExecutorInContext main_;
  JobManagerTransport& transport_;
  const std::unique_ptr<CheckpointStore> store_;
  const std::unique_ptr<TaskGateway> tasks_;
  EventLoop copying_;
  EventLoop blocking_;
  JobMaster master_;

  /// The parts that the master does not know.
  JobStatus status_;
  JobFigures figures_;
  WatermarkRelay watermarks_;
  GaugeHandle info_;
  std::shared_ptr<OperationStatus> stop_;
  std::shared_ptr<OperationStatus> rescale_;
  Lifetime lifetime_;
};

}  // namespace weir
