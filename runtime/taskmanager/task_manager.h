#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string>

#include "base/executor.h"
#include "runtime/exchange/exchange_service.h"
#include "runtime/graph/job_package.h"
#include "runtime/metrics/metrics.h"
#include "runtime/proto/transport.h"
#include "runtime/task/scheduler.h"

namespace weir {

/// Offers slots to a JobManager, and runs the tasks that it deploys into them.
class TaskManager {
 public:
  /// Connects and registers. The references must outlive it.
  TaskManager(std::size_t slots, JobLoader loader, TaskManagerTransport& transport,
              MetricRegistry& metrics);
  TaskManager(const TaskManager&) = delete;
  TaskManager& operator=(const TaskManager&) = delete;
  /// Cancels all tasks and waits for them. The transport must have stopped delivering.
  ~TaskManager();

 private:
  class Deployment;

  void handle(const rpc::ToTaskManager& message);

  const JobLoader loader_;
  TaskManagerTransport& transport_;
  MetricRegistry& metrics_;
  std::unique_ptr<Scheduler> scheduler_;
  ExchangeService exchange_;
  EventLoop loop_;
  /// The running attempt of each job, by job id. Only the loop uses it.
  std::map<std::string, std::unique_ptr<Deployment>> deployments_;
};

}  // namespace weir
