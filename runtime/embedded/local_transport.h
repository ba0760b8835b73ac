#pragma once

#include <mutex>
#include <shared_mutex>
#include <utility>

#include "runtime/proto/transport.h"

namespace weir {

/// Both ends of a connection between a JobManager and a TaskManager in one process. It is never
/// lost.
class LocalTransport final : public JobManagerTransport, public TaskManagerTransport {
 public:
  void listen(JobManagerTransport::Receiver receiver) override {
    const std::unique_lock lock(mutex_);
    job_manager_ = std::move(receiver);
  }
  void connect(TaskManagerTransport::Receiver receiver) override {
    const std::unique_lock lock(mutex_);
    task_manager_ = std::move(receiver);
  }

  void send(const TaskManagerId& to, const rpc::ToTaskManager& message) override;
  void send(const rpc::ToJobManager& message) override;

  void hang_up(const TaskManagerId& /*on*/) override {}
  void stop_listening() override { listen({}); }
  void disconnect() override { connect({}); }

 private:
  std::shared_mutex mutex_;
  JobManagerTransport::Receiver job_manager_;
  TaskManagerTransport::Receiver task_manager_;
};

}  // namespace weir
