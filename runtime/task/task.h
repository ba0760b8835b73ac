#pragma once

#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "base/error.h"
#include "base/log_context.h"
#include "runtime/exchange/exchange_service.h"
#include "runtime/graph/job.h"
#include "runtime/graph/task_id.h"
#include "runtime/metrics/metrics.h"
#include "runtime/task/mailbox.h"
#include "runtime/task/scheduler.h"

namespace weir {

class ChainDriver;
class WatermarkGroup;

/// Hears what becomes of tasks. Calls come from any thread and must not block.
class TaskObserver {
 public:
  virtual ~TaskObserver() = default;

  virtual void on_running(TaskId task) = 0;
  /// Its operators have finished, and all their output is on its way.
  virtual void on_input_ended(TaskId task) = 0;
  virtual void on_snapshot(TaskId task, BarrierId barrier, const TaskSnapshot& snapshot) = 0;
  /// At most once, and not for what goes wrong after cancel().
  virtual void on_failed(TaskId task, const Error& error) = 0;
  /// Always the last call: the operators are gone.
  virtual void on_exited(TaskId task) = 0;
};

struct TaskSpec {
  std::shared_ptr<const Job> job;
  TaskId id;
  Attempt attempt;
  /// By uid: the state of each operator's coordinator, and of this subtask.
  std::map<std::string, std::string> coordinator_states;
  TaskSnapshot restored;
  std::string attachment_directory;
  std::string job_id;
  /// As in Placement. This process is the one that has the slot of `id.subtask`.
  std::vector<Address> slot_addresses;
  std::shared_ptr<StateResources> state_resources;
  /// As if end_input() had come before the first record.
  bool is_draining = false;
  /// Set if the chain starts with a source that is aligned. It must outlive the task.
  WatermarkGroup* watermark_group = nullptr;
};

/// One running subtask of a chain. A plain thread builds its operators and takes them down, since
/// both may block. In between, a mailbox loop on the scheduler feeds them, or on that thread if
/// they run user code. All methods are safe from any thread and return at once.
class Task {
 public:
  /// Starts the task. The references must outlive it.
  Task(TaskSpec spec, Scheduler& scheduler, ExchangeService& exchange, MetricRegistry& metrics,
       TaskObserver& observer);
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  /// Cancels, and waits for the task to exit.
  ~Task();

  /// Only a source acts on this. The other tasks get the barrier from their inputs.
  void trigger_checkpoint(const Barrier& barrier);
  /// Notices may come late, twice, or not at all.
  void notify_checkpoint_complete(BarrierId barrier);
  void notify_checkpoint_aborted(BarrierId barrier);
  /// Stops the source and all timed work. Records that are under way, and checkpoints, are served.
  void stop_reading();
  /// The same, but a source also ends as if its input had. Every task reports when that reaches it.
  void end_input();
  /// After the last checkpoint: closes the operators in good order and exits.
  void finish();
  void cancel();

 private:
  void supervise();
  OperatorContext context_of(const Node& node);
  void run_mailbox_loop();
  TimePoint take_turn();
  void fail(const Error& error);

  const TaskSpec spec_;
  const log::ContextPtr log_context_;
  /// Null unless the chain runs user code.
  const std::unique_ptr<Scheduler> own_scheduler_;
  Scheduler& scheduler_;
  const std::shared_ptr<JobExchange> exchange_;
  MetricRegistry& metrics_;
  TaskObserver& observer_;
  std::stop_source cancellation_;
  std::unique_ptr<Signal> signal_;
  Mailbox mailbox_;

  /// Only mail uses these.
  ChainDriver* driver_ = nullptr;
  bool finishing_ = false;

  std::jthread supervisor_;
};

}  // namespace weir
