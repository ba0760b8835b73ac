#pragma once

#include <cstdint>
#include <optional>

#include "base/time.h"
#include "runtime/exchange/barrier_aligner.h"
#include "runtime/exchange/input_gate.h"
#include "runtime/task/operator_chain.h"
#include "runtime/task/task.h"

namespace weir {

/// Decides what a task's chain does next: pass on event time or a barrier, do its operators' own
/// work, read, or finish. Only the mailbox loop uses it, and no call waits.
class ChainDriver {
 public:
  /// The references must outlive it.
  ChainDriver(OperatorChain& chain, JobExchange& exchange, TaskId task, TaskObserver& observer);

  /// Does about one batch of work. Returns when to call again, unless the task is woken sooner:
  /// TimePoint::min() for at once, and TimePoint::max() for never.
  TimePoint step();

  /// As in Task.
  void trigger_checkpoint(const Barrier& barrier);
  void on_checkpoint_complete(BarrierId barrier);
  void on_checkpoint_aborted(BarrierId barrier);
  void stop_reading() { is_stopping_ = true; }
  void end_input();

 private:
  enum class Phase : std::uint8_t { kReading, kFinishing, kEnded };

  /// These return whether more may be at hand.
  bool advance();
  bool read_or_work(std::optional<std::int64_t> next_work);
  bool read();

  void look_ahead();
  void pass_barrier(const Barrier& barrier);
  void settle(BarrierId barrier);
  bool does_timed_work() const { return phase_ == Phase::kReading && !is_stopping_; }
  TimePoint time_of_next_work();

  OperatorChain& chain_;
  const TaskId task_;
  TaskObserver& observer_;
  /// None for a chain that starts with a source. That gets its barriers as triggers.
  std::optional<InputGate> gate_;
  BarrierAligner triggers_{1};

  Phase phase_ = Phase::kReading;
  bool is_stopping_ = false;
  bool worked_last_ = false;
  /// What the chain knows of the gate's.
  Progress progress_;
  /// The newest notices that the operators have had.
  BarrierId completed_;
  BarrierId aborted_;
};

}  // namespace weir
