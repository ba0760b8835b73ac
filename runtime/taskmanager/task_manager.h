#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "base/executor.h"
#include "runtime/exchange/exchange_service.h"
#include "runtime/graph/job_package.h"
#include "runtime/graph/process_config.h"
#include "runtime/metrics/metrics.h"
#include "runtime/proto/transport.h"
#include "runtime/task/scheduler.h"

namespace weir {

class Deployment;

struct TaskManagerConfig {
  std::size_t slots = 1;
  JobLoader loader;
  StateConfig state;

  // The rest are empty in an embedded run.
  /// Where its exchange service can be reached.
  std::string data_address;
  /// For messages: the one that it last connected to. Called on the thread that connects.
  std::function<std::string()> name_job_manager = [] { return "the JobManager"; };
  /// The process should exit: it can never join, or it has tasks that will not stop.
  std::function<void(const Error&)> on_fatal;
};

/// Offers slots to a JobManager, and runs the tasks that it deploys into them. If it loses the
/// JobManager it cancels them all, and keeps trying to register again.
class TaskManager {
 public:
  /// The references must outlive it.
  TaskManager(TaskManagerConfig config, TaskManagerTransport& transport, ExchangeService& exchange,
              MetricRegistry& metrics);
  TaskManager(const TaskManager&) = delete;
  TaskManager& operator=(const TaskManager&) = delete;
  /// Disconnects, cancels all tasks and waits for them.
  ~TaskManager();

  /// Whether it is registered. Safe from any thread.
  bool is_member() const { return is_member_; }

 private:
  using DeploymentKey = std::pair<std::string, Attempt>;

  bool is_embedded() const { return !config_.on_fatal; }
  void connect();
  void lose_job_manager(const std::string& reason);
  void beat();
  void handle(const rpc::ToTaskManager& message);
  void join(const rpc::ToTaskManager& message);
  void deploy(const rpc::ToTaskManager& message);
  void cancel(const DeploymentKey& key);
  void retire(const DeploymentKey& key);
  void forget_metrics_unless_in_use(const std::string& job_name);

  const TaskManagerConfig config_;
  TaskManagerTransport& transport_;
  ExchangeService& exchange_;
  MetricRegistry& metrics_;
  const std::shared_ptr<StateResources> state_;
  const std::unique_ptr<Scheduler> scheduler_;
  std::atomic<bool> is_member_ = false;
  EventLoop loop_;

  // Only the loop uses the rest.
  /// Work that was posted for an earlier connection is dropped.
  std::uint64_t connection_ = 0;
  bool has_joined_ = false;
  std::string id_;
  std::string last_refusal_;
  /// A timeout of zero means none.
  HeartbeatConfig heartbeat_;
  std::int64_t silent_beats_ = 0;
  /// By job id and attempt, until their tasks have exited.
  std::map<DeploymentKey, std::unique_ptr<Deployment>> deployments_;
  /// By job name, the id of the job that the metrics are of.
  std::map<std::string, std::string> measured_jobs_;
};

}  // namespace weir
