#include "runtime/checkpoint/checkpoint_coordinator.h"

#include <algorithm>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "base/kill_point.h"
#include "base/log.h"
#include "base/text.h"

namespace weir {

CheckpointCoordinator::CheckpointCoordinator(CheckpointConfig config, Checkpoint first,
                                             std::size_t tasks, const Services& services)
    : config_(std::move(config)), tasks_(tasks), services_(services), base_(std::move(first)) {
  // After a restart, readers have waited already. A quarter lets the first rows come through.
  const bool is_first_start = base_.number == CheckpointNumber();
  const Duration head_start =
      is_first_start ? Duration(0) : config_.interval.value_or(Duration(0)) * 3 / 4;
  schedule_next(services_.main.now() - head_start);
}

CheckpointCoordinator::~CheckpointCoordinator() {
  if (pending_) services_.metrics.count_failed(record_of(*pending_, "its attempt ended"));
}

CheckpointRecord CheckpointCoordinator::record_of(const Pending& pending,
                                                  std::string failure) const {
  const auto took = std::chrono::ceil<Duration>(services_.main.now() - pending.started);
  return {.number = pending.checkpoint.number.value(),
          .triggered_at = epoch_millis_now() - took.count(),
          .took = took,
          .size = failure.empty() ? size_of(pending.checkpoint) : 0,
          .path = services_.store.location_of(pending.checkpoint.number),
          .failure = std::move(failure)};
}

BarrierId CheckpointCoordinator::checkpoint_soon() {
  urgent_ = last_barrier_.id.next();
  if (!pending_) trigger();
  return urgent_;
}

void CheckpointCoordinator::drain(bool input_ended, bool is_restorable) {
  draining_ = true;
  input_ended_ = input_ended;
  last_barrier_.is_restorable = is_restorable;
  if (!pending_) trigger();
}

void CheckpointCoordinator::schedule_next(TimePoint previous_start) {
  if (pending_) return;
  if (draining_ || urgent_ > last_barrier_.last_completed) return trigger();
  if (!config_.interval) return;
  const TimePoint due =
      std::max(previous_start + *config_.interval, services_.main.now() + config_.min_pause);
  services_.main.post_at(due, lifetime_.guard([this, last = last_barrier_.id] {
    if (last == last_barrier_.id) trigger();
  }));
}

void CheckpointCoordinator::trigger() {
  last_barrier_.id = last_barrier_.id.next();
  pending_ = {.barrier = last_barrier_.id,
              .started = services_.main.now(),
              .is_final = draining_,
              .checkpoint = base_};
  pending_->checkpoint.number = base_.number.next();
  services_.metrics.count_begun();
  watch_for_timeout();
  services_.host.trigger_checkpoint(last_barrier_);
}

/// One timer serves all checkpoints, or short intervals would pile up timers for the whole timeout.
void CheckpointCoordinator::watch_for_timeout() {
  if (std::exchange(watching_, true)) return;
  services_.main.post_at(pending_->started + config_.timeout, lifetime_.guard([this] {
    watching_ = false;
    if (!pending_ || pending_->publishing) return;
    if (services_.main.now() < pending_->started + config_.timeout) return watch_for_timeout();
    abort_for_timeout();
  }));
}

void CheckpointCoordinator::abort_for_timeout() {
  const Pending aborted = *std::exchange(pending_, std::nullopt);
  services_.host.notify_checkpoint_aborted(aborted.barrier);
  const std::string message = fmt::format(
      "a checkpoint took longer than 'execution.checkpointing.timeout' ({}): {} of {} did not "
      "answer",
      to_text(config_.timeout), tasks_ - aborted.acknowledged.size(), count_of(tasks_, "subtask"));
  services_.metrics.count_failed(record_of(aborted, message));
  if (++timeouts_in_a_row_ > config_.tolerable_failures) {
    return services_.host.on_checkpoints_failed(TransientError(message));
  }
  log::warn(message);
  schedule_next(aborted.started);
}

void CheckpointCoordinator::acknowledge(TaskId task, BarrierId barrier,
                                        const TaskSnapshot& snapshot) {
  if (!pending_ || pending_->barrier != barrier) return;
  if (!pending_->acknowledged.insert(task).second) return;
  for (const auto& [uid, state] : snapshot) {
    const auto found = pending_->checkpoint.operators.find(uid);
    if (found == pending_->checkpoint.operators.end() ||
        task.subtask >= found->second.subtasks.size())
      continue;
    found->second.subtasks[task.subtask] = state;
    pending_->covers_output |= state.covers_output;
  }
  if (pending_->acknowledged.size() == tasks_) publish();
}

void CheckpointCoordinator::publish() {
  pending_->publishing = true;
  Checkpoint& checkpoint = pending_->checkpoint;
  checkpoint.created_at = epoch_millis_now();
  checkpoint.finished = pending_->is_final && input_ended_ && !checkpoint.has_pending_output();
  services_.blocking.post([&store = services_.store, &main = services_.main, checkpoint,
                           covers_output = pending_->covers_output,
                           report = lifetime_.guard([this](const std::optional<Error>& error) {
                             on_published(error);
                           })] {
    if (covers_output) pass_kill_point(KillPoint::kCheckpointBeforePublish);
    const std::optional<Error> error = error_from([&] { store.publish(checkpoint); });
    if (covers_output && !error) pass_kill_point(KillPoint::kCheckpointAfterPublish);
    main.post([report, error] { report(error); });
    if (error) return;
    if (const auto untidy = error_from([&] { store.remove_old_checkpoints(); })) {
      log::warn(fmt::format("cannot delete old checkpoints: {}", untidy->what()));
    }
  });
}

void CheckpointCoordinator::on_published(const std::optional<Error>& error) {
  // It may be durable all the same, so neither outcome can be announced. Recovery finds out.
  if (error) return services_.host.on_checkpoints_failed(*error);

  const Pending done = *std::exchange(pending_, std::nullopt);
  base_.number = done.checkpoint.number;
  last_barrier_.last_completed = done.barrier;
  timeouts_in_a_row_ = 0;
  services_.host.notify_checkpoint_complete(done.barrier);
  const bool was_asked_for = config_.interval || done.barrier <= urgent_;
  was_asked_for ? services_.metrics.count_completed(record_of(done, ""))
                : services_.metrics.forget_begun();
  services_.host.on_checkpoint_published(done.barrier, done.checkpoint);
  if (done.is_final && !done.checkpoint.has_pending_output()) {
    return services_.host.on_checkpoints_drained(done.checkpoint);
  }
  schedule_next(done.started);
}

}  // namespace weir
