#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/ids.h"
#include "runtime/data/batch.h"
#include "runtime/graph/watermark.h"
#include "runtime/metrics/metrics.h"
#include "state/operator_state.h"

namespace weir {

class Coordinator;
struct CoordinatorContext;
class StateResources;

/// Where an operator's results go. Calls run the operators downstream before they return.
class Output {
 public:
  virtual ~Output() = default;

  virtual void emit(const BatchPtr& batch) = 0;
  /// Emits to the operators that read side output `tag`, such as dead letters or late rows.
  virtual void emit_to(std::string_view tag, const BatchPtr& batch) = 0;
  virtual void emit_watermark(Watermark watermark) = 0;
  /// Says that this subtask must not hold event time back until it emits again.
  virtual void mark_idle() = 0;
  /// The most records that a source's next batch, or one call of Operator::work, should take on. It
  /// starts at 1 and stays small behind a slow operator, so that barriers do not wait long.
  virtual std::size_t batch_limit() const { return std::numeric_limits<std::size_t>::max(); }
};

/// What a subtask's operator gets from the runtime. Everything in it outlives the operator.
struct OperatorContext {
  std::size_t subtask = 0;
  std::size_t parallelism = 1;
  Attempt attempt;
  /// Labelled with the job, the operator and the subtask.
  MetricGroup metrics;
  /// This subtask's part of the state that the coordinator prepared, and the coordinator's own.
  SubtaskState restored;
  std::string coordinator_state;
  /// Where to put files that a snapshot will attach. With checkpointing off, whoever first needs
  /// it creates it.
  std::string attachment_directory;
  std::shared_ptr<StateResources> state_resources;
  /// Requested when the subtask is cancelled; blocking work must then give up soon.
  std::stop_token cancelled;
  /// From any thread: makes the subtask look again at Source::poll() and Operator::ready().
  std::function<void()> wake;
  /// From any thread: fails the subtask.
  std::function<void(const Error&)> fail;
};

struct Barrier {
  BarrierId id;
  /// The newest barrier whose checkpoint is complete, in case its notice was lost.
  BarrierId last_completed;
  /// False at the end of a job without checkpointing: nothing will be restored from this snapshot,
  /// so costly state may be left out.
  bool is_restorable = true;
};

/// Hands in a snapshot. Call it once, from any thread; or never, after failing the subtask.
using SnapshotDone = std::function<void(SubtaskState)>;

/// One parallel instance of a step in a job. It is built and destroyed on a plain thread, where it
/// may block. In between, all calls come from the subtask's mailbox loop, one at a time, so state
/// needs no lock; they must not block, as other subtasks share the thread. Failures are thrown.
class Operator {
 public:
  virtual ~Operator() = default;

  /// `batch` is never empty.
  virtual void process(const BatchPtr& batch, Output& out) = 0;
  /// What the runtime calls. An operator with inputs of several kinds tells them by their port.
  virtual void process_port(std::size_t /*port*/, const BatchPtr& batch, Output& out) {
    process(batch, out);
  }
  /// The least watermark of all the inputs that are not idle. It only rises.
  virtual void on_watermark(Watermark watermark, Output& out) { out.emit_watermark(watermark); }
  /// No more input will come. Barriers still do.
  virtual void finish(Output& /*out*/) {}

  /// When the operator next has work of its own, in epoch milliseconds: a processing-time timer, or
  /// kAtOnce for the rest of a long job, such as the timers that a watermark made due. While there
  /// is kAtOnce work the chain reads no input and does not finish. Other work takes turns with
  /// input, and is not done once the job stops or its input has ended. This call must be cheap.
  virtual std::optional<std::int64_t> next_work_at() const { return std::nullopt; }
  static constexpr std::int64_t kAtOnce = std::numeric_limits<std::int64_t>::min();
  /// Does about one batch of the work that is due.
  virtual void work(Output& /*out*/) {}

  /// Back-pressure: while this is false the chain reads no input, though mail still runs. Call
  /// OperatorContext::wake when it turns true.
  virtual bool ready() const { return true; }

  /// Captures the state as of now, between two batches. Slow parts may finish on another thread.
  // NOLINTNEXTLINE(performance-unnecessary-value-param): overrides keep the callback.
  virtual void snapshot(const Barrier& /*barrier*/, SnapshotDone done) { done({}); }
  /// The checkpoint of `barrier` is durable. That covers every earlier barrier too.
  virtual void on_checkpoint_complete(BarrierId /*barrier*/) {}
  /// The checkpoint of `barrier` will never be published.
  virtual void on_checkpoint_aborted(BarrierId /*barrier*/) {}
  /// The job ends in good order. Last chance to block on outside work, on the plain thread that
  /// then destroys the operator; not called after a failure or a cancellation.
  virtual void close() {}
};

/// A node without inputs. It counts its own input, as nothing upstream does.
class Source : public Operator {
 public:
  enum class Status : std::uint8_t {
    kMore,     ///< Call again at once.
    kWaiting,  ///< Call again after OperatorContext::wake.
    kEnded,    ///< Bounded input is used up.
  };

  /// Emits about one batch, if one is at hand.
  virtual Status poll(Output& out) = 0;

  void process(const BatchPtr& /*batch*/, Output& /*out*/) final {}
};

/// Describes a step of a job and makes its instances. Immutable and shared between threads.
class OperatorFactory {
 public:
  virtual ~OperatorFactory() = default;

  /// A node without inputs must make a Source.
  virtual std::unique_ptr<Operator> create(const OperatorContext& context) const = 0;

  /// The operator's part on the JobManager, for one attempt. An operator with state needs one, to
  /// deal that state out to the subtasks.
  virtual std::shared_ptr<Coordinator> create_coordinator(
      const CoordinatorContext& /*context*/) const {
    return nullptr;
  }
};

}  // namespace weir
