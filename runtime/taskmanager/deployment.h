#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/executor.h"
#include "runtime/graph/job_package.h"
#include "runtime/metrics/figures.h"
#include "runtime/proto/transport.h"
#include "runtime/task/task.h"
#include "runtime/taskmanager/local_watermark_groups.h"

namespace weir {

/// A TaskManager's tasks of one attempt of one job. It turns their events into messages. Only the
/// TaskManager's loop calls it.
class Deployment final : private TaskObserver {
 public:
  /// All must outlive it.
  struct Services {
    Scheduler& scheduler;
    ExchangeService& exchange;
    std::shared_ptr<StateResources> state;
    MetricRegistry& metrics;
    TaskManagerTransport& transport;
    /// The TaskManager's.
    Executor& loop;
    std::string task_manager_id;
  };

  /// `on_over` runs on any thread once every task has exited. It must then call report_end().
  Deployment(std::string job_id, Attempt attempt, Services services, std::function<void()> on_over);
  /// Cancels the tasks, and waits for them.
  ~Deployment() override;

  const std::string& job_id() const { return job_id_; }
  Attempt attempt() const { return attempt_; }
  /// Empty if the job could not be planned.
  std::string job_name() const { return job_ ? job_->config.name : ""; }

  /// Starts the tasks. If `load` throws, they fail.
  void start(const rpc::ToTaskManager& message, const std::function<Job(const JobPackage&)>& load);
  void handle(const rpc::ToTaskManager& message);
  void cancel();

  void report_figures(const std::vector<MetricSample>& samples);
  /// The last exit is held back until now, so that the final figures arrive before it.
  void report_end();

 private:
  template <typename Fill>
  void report(TaskId task, Fill fill);
  void keep_reporting_watermarks();

  void on_running(TaskId task) override;
  void on_input_ended(TaskId task) override;
  void on_snapshot(TaskId task, BarrierId barrier, const TaskSnapshot& snapshot) override;
  void on_failed(TaskId task, const Error& error) override;
  void on_exited(TaskId task) override;

  const std::string job_id_;
  const Attempt attempt_;
  const Services services_;
  const std::function<void()> on_over_;
  std::shared_ptr<const Job> job_;
  /// Ascending, and each once.
  std::vector<std::size_t> subtasks_;
  std::optional<LocalWatermarkGroups> watermark_groups_;
  GaugeHandle info_;
  JobFigures figures_;
  TimePoint figures_time_;
  std::atomic<int> starting_ = 0;
  std::atomic<int> remaining_ = 0;
  TaskId last_to_exit_;
  Lifetime lifetime_;
  std::vector<std::unique_ptr<Task>> tasks_;
};

}  // namespace weir
