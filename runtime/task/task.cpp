#include "runtime/task/task.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/time.h"
#include "runtime/exchange/job_exchange.h"
#include "runtime/graph/watermark_group.h"
#include "runtime/task/chain_driver.h"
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

bool runs_user_code(const JobGraph& graph, std::size_t chain) {
  return std::ranges::any_of(graph.chains().at(chain),
                             [&](NodeIndex node) { return graph.nodes()[node].runs_user_code; });
}

log::ContextPtr log_context_of(const TaskSpec& spec) {
  const JobGraph& graph = spec.job->graph;
  const Node& head = graph.nodes()[graph.chains().at(spec.id.chain).front()];
  return std::make_shared<const log::Context>(spec.job->config.name, head.name, spec.id.subtask);
}

}  // namespace

Task::Task(TaskSpec spec, Scheduler& scheduler, ExchangeService& exchange, MetricRegistry& metrics,
           TaskObserver& observer)
    : spec_(std::move(spec)),
      log_context_(log_context_of(spec_)),
      own_scheduler_(runs_user_code(spec_.job->graph, spec_.id.chain) ? make_thread_scheduler()
                                                                      : nullptr),
      scheduler_(own_scheduler_ ? *own_scheduler_ : scheduler),
      exchange_(exchange.join(spec_.job, {.job_id = spec_.job_id,
                                          .attempt = spec_.attempt,
                                          .slot_addresses = spec_.slot_addresses,
                                          .own_slot = spec_.id.subtask})),
      metrics_(metrics),
      observer_(observer),
      signal_(scheduler_.make_signal()),
      mailbox_(*signal_),
      supervisor_(log::in_context(log_context_, [this] { supervise(); })) {}

Task::~Task() { cancel(); }

void Task::trigger_checkpoint(const Barrier& barrier) {
  mailbox_.post([this, barrier] { driver_->trigger_checkpoint(barrier); });
}

void Task::notify_checkpoint_complete(BarrierId barrier) {
  mailbox_.post([this, barrier] { driver_->on_checkpoint_complete(barrier); });
}

void Task::notify_checkpoint_aborted(BarrierId barrier) {
  mailbox_.post([this, barrier] { driver_->on_checkpoint_aborted(barrier); });
}

void Task::stop_reading() {
  mailbox_.post([this] { driver_->stop_reading(); });
}

void Task::end_input() {
  mailbox_.post([this] { driver_->end_input(); });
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
  Station& station = exchange_->station(spec_.id);
  station.set_wake([this] { signal_->raise(); });
  // Outside the guard, so that a failure cancels the operators' work before they are destroyed.
  std::optional<OperatorChain> chain;
  guarded([&] {
    chain.emplace(spec_.job->graph, spec_.id, *exchange_,
                  [this](const Node& node) { return context_of(node); });
    if (spec_.watermark_group != nullptr) {
      chain->head().call([this](Operator& source) {
        dynamic_cast<AlignedSource&>(source).align_with(*spec_.watermark_group);
      });
    }
    ChainDriver driver(*chain, *exchange_, spec_.id, observer_);
    driver_ = &driver;
    if (spec_.is_draining) end_input();
    observer_.on_running(spec_.id);
    scheduler_.run([&] { guarded([this] { run_mailbox_loop(); }); }, spec_.id.chain);
    driver_ = nullptr;
    if (!cancellation_.stop_requested()) chain->close();
  });
  chain.reset();
  station.set_wake(nullptr);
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
      .state_resources = spec_.state_resources,
      .cancelled = cancellation_.get_token(),
      .wake = [this] { signal_->raise(); },
      .fail = [this](const Error& error) { fail(error); },
  };
}

/// Returns when the next one is due.
TimePoint Task::take_turn() {
  const log::Scope scope(log_context_);
  mailbox_.run_all();
  if (finishing_) return TimePoint::min();
  exchange_->throw_if_broken();
  return driver_->step();
}

void Task::run_mailbox_loop() {
  TimePoint slice_end = Clock::now() + kTimeSlice;
  while (!cancellation_.stop_requested()) {
    const TimePoint next = take_turn();
    if (finishing_) return;
    if (next == TimePoint::max()) {
      signal_->wait();
    } else if (next != TimePoint::min()) {
      signal_->wait_until(next);
    }
    if (Clock::now() >= slice_end) {
      scheduler_.yield();
      slice_end = Clock::now() + kTimeSlice;
    }
  }
}

}  // namespace weir
