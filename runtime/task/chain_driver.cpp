#include "runtime/task/chain_driver.h"

#include <algorithm>
#include <utility>

namespace weir {
namespace {

/// Timers go by the wall clock, which may be set while a task sleeps.
constexpr std::int64_t kLongestSleepMillis = 1000;

}  // namespace

ChainDriver::ChainDriver(OperatorChain& chain, JobExchange& exchange, TaskId task,
                         TaskObserver& observer)
    : chain_(chain), task_(task), observer_(observer) {
  if (!chain.starts_with_source()) gate_.emplace(exchange, task);
}

TimePoint ChainDriver::step() {
  TimePoint next = advance() ? TimePoint::min() : time_of_next_work();
  if (gate_) next = std::min(next, gate_->next_look());
  return std::min(next, chain_.announce(Clock::now()));
}

bool ChainDriver::advance() {
  look_ahead();
  const bool has_room = chain_.has_room();
  const std::optional<std::int64_t> next_work = chain_.next_work_at();
  const bool has_urgent_work = next_work == Operator::kAtOnce;
  const bool has_progress = gate_ && gate_->progress() != progress_;

  if (has_progress && has_room && !has_urgent_work) {
    progress_ = gate_->progress();
    chain_.set_progress(progress_);
    return true;
  }
  if (const std::optional<Barrier> barrier = gate_ ? gate_->aligned() : triggers_.aligned()) {
    // A barrier may overtake work, which is in the state. But nothing may be emitted after the
    // job's last, since nobody would commit it.
    const bool may_be_last = is_stopping_ || !barrier->is_restorable;
    if (!may_be_last || !(has_urgent_work || has_progress || phase_ == Phase::kFinishing)) {
      pass_barrier(*barrier);
      return true;
    }
  }
  if (!has_room) return false;
  if (has_urgent_work) {
    chain_.work(Operator::kAtOnce);
    return true;
  }
  if (phase_ != Phase::kFinishing) return phase_ == Phase::kReading && read_or_work(next_work);
  if (chain_.finish_step()) {
    phase_ = Phase::kEnded;
    observer_.on_input_ended(task_);
  }
  return true;
}

void ChainDriver::look_ahead() {
  if (!gate_) return;
  gate_->look_ahead();
  is_stopping_ |= gate_->has_seen_stop();
  if (phase_ == Phase::kReading && gate_->has_ended()) phase_ = Phase::kFinishing;
}

/// Timed work takes turns with input.
bool ChainDriver::read_or_work(std::optional<std::int64_t> next_work) {
  if (std::exchange(worked_last_, false) || !next_work || !does_timed_work()) return read();
  const std::int64_t now = epoch_millis_now();
  if (*next_work > now) return read();
  chain_.work(now);
  worked_last_ = true;
  return true;
}

bool ChainDriver::read() {
  if (gate_) {
    if (!gate_->has_records()) return false;
    chain_.consume(*gate_);
    return true;
  }
  if (is_stopping_) return false;
  const Source::Status status = chain_.poll();
  if (status == Source::Status::kEnded) phase_ = Phase::kFinishing;
  return status != Source::Status::kWaiting;
}

TimePoint ChainDriver::time_of_next_work() {
  // Without room, the wake-up that brings it comes first.
  if (!chain_.has_room()) return TimePoint::max();
  const std::optional<std::int64_t> next_work = chain_.next_work_at();
  if (next_work == Operator::kAtOnce) return TimePoint::min();
  if (!next_work || !does_timed_work()) return TimePoint::max();
  const std::int64_t now = epoch_millis_now();
  if (*next_work <= now) return TimePoint::min();
  return Clock::now() + Duration(std::min(*next_work - now, kLongestSleepMillis));
}

void ChainDriver::pass_barrier(const Barrier& barrier) {
  // A barrier that comes in band may outrun the notice of the one before.
  on_checkpoint_complete(barrier.last_completed);
  settle(barrier.id);
  chain_.snapshot({.barrier = barrier, .follows_stop = is_stopping_},
                  [&observer = observer_, task = task_, id = barrier.id](
                      const TaskSnapshot& snapshot) { observer.on_snapshot(task, id, snapshot); });
}

void ChainDriver::settle(BarrierId barrier) {
  triggers_.settle(barrier);
  if (gate_) gate_->settle(barrier);
}

void ChainDriver::trigger_checkpoint(const Barrier& barrier) {
  if (!gate_) triggers_.on_barrier(0, barrier);
}

void ChainDriver::on_checkpoint_complete(BarrierId barrier) {
  if (barrier <= completed_) return;
  completed_ = barrier;
  chain_.on_checkpoint_complete(barrier);
}

void ChainDriver::on_checkpoint_aborted(BarrierId barrier) {
  settle(barrier);
  if (barrier <= std::max(aborted_, completed_)) return;
  aborted_ = barrier;
  chain_.on_checkpoint_aborted(barrier);
}

void ChainDriver::end_input() {
  is_stopping_ = true;
  if (!gate_ && phase_ == Phase::kReading) phase_ = Phase::kFinishing;
}

}  // namespace weir
