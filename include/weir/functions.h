#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "weir/codec.h"
#include "weir/detail/abi.h"
#include "weir/detail/outputs.h"
#include "weir/state.h"
#include "weir/time.h"

/// The classes that a job derives its operators, sources and sinks from.
///
/// Each subtask works on a copy of the object that the job passed in, and calls it from one thread
/// at a time. It may block, though checkpoints wait meanwhile. Its members are not checkpointed.
namespace weir::inline v1 {

/// Throw it for a failure that a restart from the last checkpoint may cure, such as an outage. Any
/// other exception fails the job for good.
using TransientError = abi::TransientError;

/// What it collects has the timestamp of the record, timer or window that is being processed.
template <typename T>
class Collector {
 public:
  explicit Collector(detail::Outputs& outputs) : outputs_(outputs) {}
  Collector(const Collector&) = delete;
  Collector& operator=(const Collector&) = delete;

  void collect(T value) { outputs_.add<T>(std::move(value)); }

 private:
  detail::Outputs& outputs_;
};

/// Names a side output.
template <typename T>
class OutputTag {
 public:
  explicit OutputTag(std::string name) : name_(std::move(name)) {
    if (name_.empty()) throw std::invalid_argument("an output tag needs a name");
  }

  const std::string& name() const { return name_; }

 private:
  std::string name_;
};

/// A copy works for as long as the function that it was given to.
class RuntimeContext {
 public:
  explicit RuntimeContext(const abi::Host& host) : host_(&host) {}

  /// From 0.
  std::size_t subtask_index() const { return host_->subtask(); }
  std::size_t parallelism() const { return host_->parallelism(); }
  /// Higher after every start and restart of a job that takes checkpoints, for as long as its
  /// checkpoint directory is kept.
  std::uint64_t attempt() const { return host_->attempt(); }
  /// Code that waits should give up once this is true. Safe from any thread.
  bool is_cancelled() const { return host_->is_cancelled(); }

 private:
  const abi::Host* host_;
};

/// The base of all that follow. The function of a map, filter or flat_map may derive from it too.
class RichFunction {
 public:
  virtual ~RichFunction() = default;

  virtual void open(const RuntimeContext& /*context*/) {}
  /// The job ends in good order. After a failure or a cancellation only the destructor runs.
  virtual void close() {}
};

class ProcessContext {
 public:
  explicit ProcessContext(detail::Outputs& outputs) : outputs_(outputs) {}
  ProcessContext(const ProcessContext&) = delete;
  ProcessContext& operator=(const ProcessContext&) = delete;

  /// Of the record or the event-time timer; else kNoTimestamp.
  Timestamp timestamp() const { return outputs_.timestamp; }
  Timestamp current_watermark() const { return outputs_.host->watermark(); }
  Timestamp current_processing_time() const { return outputs_.host->processing_time(); }

  /// Emits to a side output, which drops the value if nothing reads it.
  template <typename T>
  void output(const OutputTag<T>& tag, std::type_identity_t<T> value) {
    outputs_.add_to_side<T>(tag.name(), std::move(value));
  }

 private:
  detail::Outputs& outputs_;
};

/// A key has at most one timer for each time domain and time. Timers are checkpointed.
template <typename K>
class KeyedContext : public ProcessContext {
 public:
  KeyedContext(detail::Outputs& outputs, abi::KeyedState& state, TimeDomain domain)
      : ProcessContext(outputs), state_(state), domain_(domain) {}

  K current_key() const { return decode<K>(state_.key()); }
  /// In on_timer(): of the timer that fires.
  TimeDomain time_domain() const { return domain_; }

  /// It fires once the watermark reaches `time`.
  void register_event_time_timer(Timestamp time) { state_.set_timer(TimeDomain::kEventTime, time); }
  void delete_event_time_timer(Timestamp time) { state_.erase_timer(TimeDomain::kEventTime, time); }
  /// It fires once the wall clock reaches `time`, unless the input has ended by then.
  void register_processing_time_timer(Timestamp time) {
    state_.set_timer(TimeDomain::kProcessingTime, time);
  }
  void delete_processing_time_timer(Timestamp time) {
    state_.erase_timer(TimeDomain::kProcessingTime, time);
  }

 private:
  abi::KeyedState& state_;
  TimeDomain domain_;
};

template <typename In, typename Out>
class ProcessFunction : public RichFunction {
 public:
  using Output = Out;
  using Context = ProcessContext;

  virtual void process_element(const In& value, Context& context, Collector<Out>& out) = 0;
};

template <typename In1, typename In2, typename Out>
class CoProcessFunction : public RichFunction {
 public:
  using Output = Out;
  using Context = ProcessContext;

  virtual void process_element1(const In1& value, Context& context, Collector<Out>& out) = 0;
  virtual void process_element2(const In2& value, Context& context, Collector<Out>& out) = 0;
};

/// What the two keyed functions below have in common.
template <typename K, typename Out>
class KeyedFunction : public RichFunction {
 public:
  using Output = Out;
  using Context = KeyedContext<K>;

  /// Runs before open(), and also when the job is planned. So it must do nothing else.
  virtual void declare_state(StateRegistry& /*states*/) {}
  virtual void on_timer(Timestamp /*time*/, Context& /*context*/, Collector<Out>& /*out*/) {}
};

template <typename K, typename In, typename Out>
class KeyedProcessFunction : public KeyedFunction<K, Out> {
 public:
  virtual void process_element(const In& value, KeyedContext<K>& context, Collector<Out>& out) = 0;
};

template <typename K, typename In1, typename In2, typename Out>
class KeyedCoProcessFunction : public KeyedFunction<K, Out> {
 public:
  virtual void process_element1(const In1& value, KeyedContext<K>& context,
                                Collector<Out>& out) = 0;
  virtual void process_element2(const In2& value, KeyedContext<K>& context,
                                Collector<Out>& out) = 0;
};

/// kMoreAvailable, kNothingAvailable (ask again in a little while) or kEndOfSplit.
using ReadStatus = abi::ReadStatus;

/// Reads splits. A split is a value that says what to read and how far reading has come, such as a
/// file's name and an offset. Weir checkpoints the splits, and deals them out anew at every start.
template <typename T, typename SplitType>
class Source : public RichFunction {
 public:
  using Output = T;
  using Split = SplitType;

  /// Whether the input ends once all splits have.
  virtual bool is_bounded() const = 0;
  /// Runs once, when the job first starts: on the JobManager, on a copy that is not opened.
  virtual std::vector<Split> create_splits() = 0;
  /// Collects the next record or few, and moves `split` past them.
  virtual ReadStatus read(Split& split, Collector<T>& out) = 0;
};

/// After a restart it gets the records since the last checkpoint again.
template <typename T>
class Sink : public RichFunction {
 public:
  virtual void write(const T& value) = 0;
  /// At each checkpoint and at the end: makes all that was written durable.
  virtual void flush() {}
};

/// Writes exactly once to a system that can stage output durably and publish it later.
///
/// Before any subtask starts, the JobManager takes a copy that it does not open. It calls commit()
/// for all that the restored checkpoint holds, and then abort().
template <typename T, typename CommittableType>
class TwoPhaseSink : public RichFunction {
 public:
  using Committable = CommittableType;

  virtual void write(const T& value) = 0;
  /// At each checkpoint: stages all that was written since the last call, so that any process can
  /// commit it later. Returns what commit() needs for that; nothing if there is no output.
  virtual std::optional<Committable> prepare() = 0;
  /// Publishes it, once a checkpoint that holds it is complete. It must succeed, and change
  /// nothing, if that has been done before.
  virtual void commit(const Committable& committable) = 0;
  /// Discards whatever attempts before `next_attempt` wrote or staged and did not commit.
  virtual void abort(std::uint64_t next_attempt) = 0;
};

}  // namespace weir::inline v1
