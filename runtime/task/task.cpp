#include "runtime/task/task.h"

#include <optional>
#include <utility>

#include "base/time.h"
#include "runtime/task/operator_chain.h"

namespace weir {
namespace {

/// A task whose input is always ready never sleeps, so it hands over its thread this often.
constexpr Duration kTimeSlice{1};

template <typename Value>
Value value_or_empty(const std::map<std::string, Value>& values, const std::string& key) {
  const auto found = values.find(key);
  return found == values.end() ? Value() : found->second;
}

}  // namespace

Task::Task(TaskSpec spec, Scheduler& scheduler, MetricRegistry& metrics, TaskObserver& observer)
    : spec_(std::move(spec)),
      scheduler_(scheduler),
      metrics_(metrics),
      observer_(observer),
      signal_(scheduler.make_signal()),
      mailbox_(*signal_),
      supervisor_([this] { supervise(); }) {}

Task::~Task() { cancel(); }

void Task::trigger_checkpoint(const Barrier& barrier) {
  mailbox_.post([this, barrier] {
    chain_->snapshot(barrier, [this, barrier](const TaskSnapshot& snapshot) {
      observer_.on_snapshot(spec_.id, barrier.id, snapshot);
    });
  });
}

void Task::notify_checkpoint_complete(BarrierId barrier) {
  mailbox_.post([this, barrier] { chain_->on_checkpoint_complete(barrier); });
}

void Task::notify_checkpoint_aborted(BarrierId barrier) {
  mailbox_.post([this, barrier] { chain_->on_checkpoint_aborted(barrier); });
}

void Task::stop_reading() {
  mailbox_.post([this] { reading_ = false; });
}

void Task::finish() {
  mailbox_.post([this] { finishing_ = true; });
}

void Task::cancel() {
  cancellation_.request_stop();
  signal_->raise();
}

void Task::fail(const Error& error) {
  if (cancellation_.request_stop()) observer_.on_failed(spec_.id, error);
  signal_->raise();
}

void Task::supervise() {
  const auto guarded = [this](const auto& work) {
    if (const std::optional<Error> error = error_from(work)) fail(*error);
  };
  guarded([&] {
    const JobGraph& graph = spec_.job->graph;
    chain_ = std::make_unique<OperatorChain>(graph, graph.chains().at(spec_.id.chain),
                                             [this](const Node& node) { return context_of(node); });
    observer_.on_running(spec_.id);
    scheduler_.run([&] { guarded([this] { run_mailbox_loop(); }); });
    if (!cancellation_.stop_requested()) chain_->close();
  });
  chain_.reset();
  observer_.on_exited(spec_.id);
}

OperatorContext Task::context_of(const Node& node) {
  return {
      .subtask = spec_.id.subtask,
      .parallelism = node.parallelism,
      .attempt = spec_.attempt,
      .metrics = MetricGroup(metrics_, {{"job_name", spec_.job->config.name},
                                        {"operator", node.name},
                                        {"subtask", std::to_string(spec_.id.subtask)}}),
      .restored = value_or_empty(spec_.restored, node.uid),
      .coordinator_state = value_or_empty(spec_.coordinator_states, node.uid),
      .attachment_directory = spec_.attachment_directory,
      .cancelled = cancellation_.get_token(),
      .wake = [this] { signal_->raise(); },
      .fail = [this](const Error& error) { fail(error); },
  };
}

void Task::run_mailbox_loop() {
  TimePoint slice_end = Clock::now() + kTimeSlice;
  while (!cancellation_.stop_requested()) {
    mailbox_.run_all();
    if (finishing_) return;
    const Source::Status status =
        reading_ && chain_->ready() ? chain_->poll() : Source::Status::kWaiting;
    if (status == Source::Status::kEnded) {
      reading_ = false;
      chain_->finish();
      observer_.on_input_ended(spec_.id);
    } else if (status == Source::Status::kWaiting) {
      signal_->wait();
    }
    if (Clock::now() >= slice_end) {
      scheduler_.yield();
      slice_end = Clock::now() + kTimeSlice;
    }
  }
}

}  // namespace weir
