#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "runtime/task/task.h"
#include "tests/runtime/exchange/support.h"

/// Real tasks, with the test in the place of both managers.
namespace weir::test {

/// An operator that does what its test says. Each function may be left out.
struct Script {
  /// For a source.
  std::function<Source::Status(Output&)> poll;
  /// The default passes the batch on.
  std::function<void(std::size_t port, const BatchPtr&, Output&)> process;
  std::function<void(Watermark)> on_watermark;
  std::function<void(Output&)> finish;
  std::function<std::optional<std::int64_t>()> next_work_at;
  std::function<void(Output&)> work;
  std::function<bool()> ready;
  std::function<std::string(const Barrier&)> snapshot;
  std::function<void(const std::string&)> on_notice;
};

using MakeScript = std::function<Script(const OperatorContext&)>;

class Scripted final : public Source {
 public:
  explicit Scripted(Script script) : script_(std::move(script)) {}

  Status poll(Output& out) override { return script_.poll ? script_.poll(out) : Status::kWaiting; }
  void process_port(std::size_t port, const BatchPtr& batch, Output& out) override {
    script_.process ? script_.process(port, batch, out) : out.emit(batch);
  }
  void on_watermark(Watermark watermark, Output& out) override {
    if (script_.on_watermark) script_.on_watermark(watermark);
    out.emit_watermark(watermark);
  }
  void finish(Output& out) override {
    if (script_.finish) script_.finish(out);
  }
  std::optional<std::int64_t> next_work_at() const override {
    return script_.next_work_at ? script_.next_work_at() : std::nullopt;
  }
  void work(Output& out) override { script_.work(out); }
  bool ready() const override { return !script_.ready || script_.ready(); }
  void snapshot(const Barrier& barrier, SnapshotDone done) override {
    done({.bytes = script_.snapshot ? script_.snapshot(barrier) : ""});
  }
  void on_checkpoint_complete(BarrierId barrier) override { notice("complete ", barrier); }
  void on_checkpoint_aborted(BarrierId barrier) override { notice("aborted ", barrier); }

 private:
  void notice(const std::string& what, BarrierId barrier) const {
    if (script_.on_notice) script_.on_notice(what + std::to_string(barrier.value()));
  }

  Script script_;
};

class ScriptFactory final : public OperatorFactory {
 public:
  explicit ScriptFactory(MakeScript make) : make_(std::move(make)) {}

  std::unique_ptr<Operator> create(const OperatorContext& context) const override {
    return std::make_unique<Scripted>(make_(context));
  }

 private:
  MakeScript make_;
};

/// What a TaskManager has.
struct Process {
  Address address() const { return {.port = exchange.port()}; }

  ExchangeService exchange{ListenAddress(), Access{.token = "secret"}};
  MetricRegistry metrics;
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  std::unique_ptr<Scheduler> scheduler = make_thread_scheduler();
#else
  std::unique_ptr<Scheduler> scheduler = make_fiber_scheduler(2);
#endif
};

/// By uid and subtask.
using Snapshots = std::map<std::string, std::map<std::size_t, std::string>>;

/// One attempt of a job. Its slots are dealt to `addresses` in turn.
class Deployment final : public TaskObserver {
 public:
  Deployment(std::shared_ptr<const Job> job, std::vector<Address> addresses,
             std::uint64_t attempt = 1, Snapshots restored = {})
      : job_(std::move(job)),
        addresses_(std::move(addresses)),
        attempt_(attempt),
        restored_(std::move(restored)) {}

  ~Deployment() override { tell(&Task::cancel); }

  /// Starts the tasks that belong there.
  void start_in(Process& process) {
    TaskSpec spec{.job = job_, .attempt = attempt_, .job_id = job_->config.name};
    for (std::size_t slot = 0; slot < job_->graph.slots_needed(); ++slot) {
      spec.slot_addresses.push_back(addresses_[slot % addresses_.size()]);
    }
    const std::vector<Chain> chains = job_->graph.chains();
    for (spec.id.chain = 0; spec.id.chain < chains.size(); ++spec.id.chain) {
      const Node& head = job_->graph.nodes()[chains[spec.id.chain].front()];
      for (spec.id.subtask = 0; spec.id.subtask < head.parallelism; ++spec.id.subtask) {
        if (spec.slot_addresses[spec.id.subtask].port != process.exchange.port()) continue;
        for (auto& [uid, states] : restored_) spec.restored[uid].bytes = states[spec.id.subtask];
        tasks_.emplace(&process, std::make_unique<Task>(spec, *process.scheduler, process.exchange,
                                                        process.metrics, *this));
      }
    }
  }

  /// Cancels the tasks there, and no others.
  void leave(Process& process) { tasks_.erase(&process); }

  template <typename Order, typename... Arguments>
  void tell(Order order, const Arguments&... arguments) {
    for (const auto& entry : tasks_) (*entry.second.*order)(arguments...);
  }

  Barrier trigger() {
    barrier_.id = barrier_.id.next();
    tell(&Task::trigger_checkpoint, barrier_);
    return barrier_;
  }

  Snapshots await_snapshots(const Barrier& barrier) {
    await("all have answered the barrier", [&] { return answers_[barrier.id] == tasks_.size(); });
    const std::scoped_lock lock(mutex_);
    return snapshots_[barrier.id];
  }

  Snapshots checkpoint() {
    Snapshots snapshots = await_snapshots(trigger());
    barrier_.last_completed = barrier_.id;
    tell(&Task::notify_checkpoint_complete, barrier_.id);
    return snapshots;
  }

  void await_end_of_input() {
    await("all input has ended", [&] { return ended_ == tasks_.size(); });
  }

  void finish() {
    tell(&Task::finish);
    await("all have exited", [&] { return exited_ >= tasks_.size(); });
  }

  std::optional<Error> failure() {
    const std::scoped_lock lock(mutex_);
    return failure_;
  }

  Error await_failure() {
    wait_until("a task fails", [&] { return failure().has_value(); });
    return *failure();
  }

  void on_running(TaskId /*task*/) override {}
  void on_input_ended(TaskId /*task*/) override {
    const std::scoped_lock lock(mutex_);
    ++ended_;
  }
  void on_snapshot(TaskId task, BarrierId barrier, const TaskSnapshot& snapshot) override {
    const std::scoped_lock lock(mutex_);
    for (const auto& [uid, state] : snapshot) snapshots_[barrier][uid][task.subtask] = state.bytes;
    ++answers_[barrier];
  }
  void on_failed(TaskId /*task*/, const Error& error) override {
    const std::scoped_lock lock(mutex_);
    if (!failure_) failure_ = error;
  }
  void on_exited(TaskId /*task*/) override {
    const std::scoped_lock lock(mutex_);
    ++exited_;
  }

 private:
  /// Throws the failure of any task.
  void await(const std::string& what, const std::function<bool()>& condition) {
    wait_until(what, [&] {
      const std::scoped_lock lock(mutex_);
      if (failure_) throw Error(*failure_);
      return condition();
    });
  }

  const std::shared_ptr<const Job> job_;
  const std::vector<Address> addresses_;
  const Attempt attempt_;
  Snapshots restored_;
  Barrier barrier_;

  std::mutex mutex_;
  std::map<BarrierId, Snapshots> snapshots_;
  std::map<BarrierId, std::size_t> answers_;
  std::size_t ended_ = 0;
  std::size_t exited_ = 0;
  std::optional<Error> failure_;

  std::multimap<Process*, std::unique_ptr<Task>> tasks_;
};

}  // namespace weir::test
