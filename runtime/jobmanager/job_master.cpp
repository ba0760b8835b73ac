#include "runtime/jobmanager/job_master.h"

#include <algorithm>
#include <random>
#include <utility>

#include <fmt/format.h>

#include "base/log.h"
#include "base/text.h"
#include "runtime/metrics/names.h"

namespace weir {
namespace {

using namespace std::chrono_literals;
using Outcome = JobResult::Outcome;

constexpr Duration kCancelTimeout = 60s;
/// Someone who has asked for a stop is waiting, so the back-off stays short.
constexpr Duration kLongestDelayWhileStopping = 1s;

std::set<TaskId> tasks_of(const JobGraph& graph) {
  std::set<TaskId> tasks;
  const std::vector<Chain> chains = graph.chains();
  for (std::size_t chain = 0; chain < chains.size(); ++chain) {
    const std::size_t subtasks = graph.nodes()[chains[chain].front()].parallelism;
    for (std::size_t subtask = 0; subtask < subtasks; ++subtask) tasks.insert({chain, subtask});
  }
  return tasks;
}

MetricGroup metrics_of(const Job& job, MetricRegistry& registry) {
  return {registry, {{"job_name", job.config.name}}};
}

}  // namespace

JobMaster::JobMaster(std::shared_ptr<const PlannedJob> planned, const StartOptions& options,
                     const Services& services)
    : planned_(std::move(planned)),
      services_(services),
      recovery_(job().config, services.store, options),
      restart_policy_(job().config.restarts, std::random_device()()),
      checkpoint_metrics_(metrics_of(job(), services.metrics)),
      savepoints_(services.main, services.copying, services.blocking, checkpoint_metrics_,
                  services.store.attachment_directory()),
      restarts_(metrics_of(job(), services.metrics).counter(metric::kJobRestarts)),
      has_deployed_(options.is_taken_up) {}

bool JobMaster::has_tasks() const {
  using enum JobPhase;
  return std::ranges::contains(std::array{kDeploying, kRunning, kDraining, kClosing, kCancelling},
                               phase_);
}

bool JobMaster::advance(JobEvent event) {
  const std::optional<JobPhase> next = next_phase(phase_, event);
  if (!next) return false;
  phase_ = *next;
  ++phase_changes_;
  if (phase_ == JobPhase::kWaitingForSlots) {
    slots_.clear();
    failure_.reset();
    failed_task_.reset();
    if (rescaled_) planned_ = std::exchange(rescaled_, nullptr);
  }
  services_.observer.on_phase(phase_);
  return true;
}

void JobMaster::after(Duration delay, std::function<void()> action) {
  services_.main.post_after(
      delay, lifetime_.guard([this, changes = phase_changes_, action = std::move(action)] {
        if (changes == phase_changes_) action();
      }));
}

void JobMaster::end(const JobResult& result) {
  advance(JobEvent::kOver);
  services_.observer.on_end(result);
}

void JobMaster::grant(Slots slots) {
  if (!advance(JobEvent::kSlotsGranted)) return;
  slots_ = std::move(slots);
  recover();
}

void JobMaster::recover() {
  services_.blocking.post([this, planned = planned_] {
    std::optional<Checkpoint> first;
    const std::optional<Error> error = error_from([&] {
      first = recovery_.begin_attempt({planned, &planned->job}, abandoned_.get_token());
      if (first) services_.observer.on_recovered(*planned);
    });
    if (error || !first) recovery_.end_attempt();
    services_.main.post(lifetime_.guard([this, first, error, from = recovery_.restored_from()] {
      error ? fail(*error) : on_recovered(first, from);
    }));
  });
}

void JobMaster::on_recovered(const std::optional<Checkpoint>& first,
                             const std::string& restored_from) {
  if (!first)
    return end({.outcome = has_deployed_ ? Outcome::kFinished : Outcome::kAlreadyFinished});
  has_deployed_ = true;
  if (failure_ || is_cancelled_) {
    services_.blocking.post([this] { recovery_.end_attempt(); });
    return take_tasks_down();
  }
  if (!restored_from.empty()) {
    checkpoint_metrics_.count_restored(
        {.number = first->number.value(),
         .triggered_at = first->created_at,
         .path = restored_from,
         .is_savepoint = restored_from != services_.store.location()});
  }
  attempt_ = first->attempt;
  first_checkpoint_ = *first;
  if (first->is_draining) {
    log::info(fmt::format("Job {} was being drained, so it only finishes that",
                          quote(job().config.name)));
    if (!stop_) stop_.emplace();
    stop_->drain = true;
  }
  tasks_ = tasks_of(job().graph);
  running_.clear();
  input_ended_.clear();
  exited_.clear();
  advance(JobEvent::kRecovered);
  services_.tasks.deploy(*planned_, slots_, *first, services_.store.attachment_directory());
  end_reading_if_asked();
}

void JobMaster::on_task_running(TaskId task) {
  if (tasks_.contains(task)) running_.insert(task);
  if (running_ != tasks_ || !advance(JobEvent::kAllRunning)) return;
  log::info(fmt::format("Job {} is running: parallelism {}, attempt {}", quote(job().config.name),
                        slots_.size(), attempt_.value()));
  checkpoints_.emplace(job().config.checkpoints, std::move(first_checkpoint_), tasks_.size(),
                       CheckpointCoordinator::Services{.host = *this,
                                                       .main = services_.main,
                                                       .blocking = services_.blocking,
                                                       .store = services_.store,
                                                       .metrics = checkpoint_metrics_});
  drain_if_reading_is_over();
}

void JobMaster::on_task_input_ended(TaskId task) {
  if (tasks_.contains(task)) input_ended_.insert(task);
  drain_if_reading_is_over();
}

void JobMaster::on_task_snapshot(TaskId task, BarrierId barrier, const TaskSnapshot& snapshot) {
  if (checkpoints_ && tasks_.contains(task)) checkpoints_->acknowledge(task, barrier, snapshot);
}

void JobMaster::savepoint(std::string path, SavepointWriter::Done done) {
  savepoints_.request(checkpoints_->checkpoint_soon(), std::move(path), std::move(done));
}

void JobMaster::on_checkpoint_published(BarrierId barrier, const Checkpoint& checkpoint) {
  savepoints_.on_checkpoint_published(barrier, checkpoint);
  if (savepoints_.is_waiting()) checkpoints_->checkpoint_soon();
}

void JobMaster::stop(StopRequest request) {
  if (stop_ || phase_ == JobPhase::kEnded) return;
  stop_ = std::move(request);
  if (phase_ == JobPhase::kWaitingForSlots && !has_deployed_)
    return end({.outcome = Outcome::kStopped});
  const Duration limit = job().config.checkpoints.timeout;
  services_.main.post_after(limit, lifetime_.guard([this, limit, stops = ++stops_] {
    if (!stop_ || stops != stops_ || is_saving_) return;
    abandon_recovery();
    const PermanentError late(fmt::format(
        "the last checkpoint was not committed within 'execution.checkpointing.timeout' ({}){}. "
        "Nothing is lost: run the job again to go on from its newest checkpoint",
        to_text(limit), last_failure_.empty() ? "" : ", after this failure: " + last_failure_));
    if (phase_ != JobPhase::kRecovering) return fail(late);
    failure_ = late;
  }));
  if (!advance(JobEvent::kDelayOver)) end_reading_if_asked();
}

void JobMaster::rescale(std::shared_ptr<const PlannedJob> planned) {
  if (phase_ == JobPhase::kWaitingForSlots) {
    planned_ = std::move(planned);
    return services_.observer.on_phase(phase_);
  }
  rescaled_ = std::move(planned);
  if (!advance(JobEvent::kDelayOver)) end_reading_if_asked();
}

void JobMaster::cancel() {
  if (std::exchange(is_cancelled_, true)) return;
  abandon_recovery();
  // A recovery reports back first, and tasks that are on their way out finish that.
  if (phase_ == JobPhase::kRecovering || phase_ == JobPhase::kCancelling) return;
  take_tasks_down();
}

void JobMaster::end_reading_if_asked() {
  if (phase_ != JobPhase::kDeploying && phase_ != JobPhase::kRunning) return;
  if (!stop_ && !rescaled_) return;
  if (stop_ && stop_->drain) {
    first_checkpoint_.is_draining = true;
    if (checkpoints_) checkpoints_->mark_draining();
    services_.tasks.end_input();
  } else {
    services_.tasks.stop_reading();
  }
  drain_if_reading_is_over();
}

void JobMaster::drain_if_reading_is_over() {
  const bool all_ended = input_ended_ == tasks_;
  const bool is_cut_short = stop_ ? !stop_->drain : is_rescaling();
  if (!(all_ended || is_cut_short) || !advance(JobEvent::kReadingOver)) return;
  read_everything_ = all_ended;
  is_past_restoring_ = !job().config.checkpoints.interval && !rescaled_ &&
                       !savepoints_.is_waiting() && (!stop_ || stop_->savepoint_path.empty());
  checkpoints_->drain(read_everything_, !is_past_restoring_);
}

void JobMaster::on_checkpoints_drained(const Checkpoint& last) {
  if (!advance(JobEvent::kDrained)) return;
  if (stop_ && !stop_->savepoint_path.empty()) {
    is_saving_ = true;
    savepoints_.write(last, std::exchange(stop_->savepoint_path, ""),
                      [this](const std::optional<Error>& error) { on_last_savepoint(error); });
  }
  checkpoints_.reset();
  services_.tasks.finish();
}

void JobMaster::on_task_exited(TaskId task) {
  if (!has_tasks() || !tasks_.contains(task)) return;
  if (phase_ != JobPhase::kClosing && phase_ != JobPhase::kCancelling) {
    fail(TransientError("a subtask exited unasked"), task);
  }
  exited_.insert(task);
  leave_attempt_if_over();
}

void JobMaster::on_last_savepoint(const std::optional<Error>& error) {
  is_saving_ = false;
  const SavepointWriter::Done done = stop_->on_savepoint;
  // Ending now could leave the user with nothing to restore, so the job starts again instead.
  if (error && phase_ == JobPhase::kClosing && !read_everything_) {
    stop_.reset();
    rescaled_ = planned_;
  }
  done(error);
  if (phase_ == JobPhase::kClosing) leave_attempt_if_over();
}

void JobMaster::leave_attempt_if_over() {
  if (exited_ != tasks_ || (phase_ == JobPhase::kClosing && is_saving_)) return;
  services_.blocking.post([this] { recovery_.end_attempt(); });
  if (phase_ == JobPhase::kClosing && rescaled_ && !stop_ && !read_everything_) {
    advance(JobEvent::kAllExitedToRescale);
    return;
  }
  advance(JobEvent::kAllExited);
  if (phase_ == JobPhase::kBackingOff) return restart_or_give_up();
  end({.outcome = read_everything_ ? Outcome::kFinished : Outcome::kStopped});
}

void JobMaster::on_task_failed(const Error& error, std::optional<TaskId> task) {
  if (has_tasks()) fail(error, task);
}

void JobMaster::on_task_manager_lost(const TaskManagerId& task_manager, const Error& error) {
  if (!std::ranges::contains(slots_, task_manager, &Slot::task_manager)) return;
  if (phase_ == JobPhase::kRecovering && !failure_) failure_ = error;
  if (!has_tasks()) return;
  // Other tasks may have noticed first, but this says more than a broken connection does.
  if (may_restart()) failure_.reset();
  if (phase_ != JobPhase::kClosing) fail(error);
  const Slots slots = slots_;
  for (const TaskId task : tasks_) {
    if (slots[task.subtask].task_manager == task_manager) on_task_exited(task);
  }
}

void JobMaster::fail(const Error& error, std::optional<TaskId> task) {
  if (phase_ == JobPhase::kEnded) return;
  // The first failure is the cause, unless a later one shows that a restart is pointless.
  if (!failure_ || (may_restart() && !error.restart_can_help())) {
    failure_ = error;
    failed_task_ = task;
  }
  if (is_past_restoring_ && may_restart()) failure_ = PermanentError(failure_->what());
  if (phase_ != JobPhase::kCancelling) take_tasks_down();
}

void JobMaster::take_tasks_down() {
  advance(JobEvent::kFailure);
  if (phase_ == JobPhase::kBackingOff) return restart_or_give_up();
  if (phase_ != JobPhase::kCancelling) return;
  checkpoints_.reset();
  savepoints_.give_up(is_cancelled_ ? "the job was cancelled"
                                    : fmt::format("the job failed: {}", failure_->what()));
  services_.tasks.cancel();
  after(kCancelTimeout, [this] {
    const PermanentError stuck(fmt::format("{}. Then its subtasks did not stop within {}",
                                           failure_ ? failure_->what() : "it was cancelled",
                                           to_text(kCancelTimeout)));
    services_.observer.on_failure(stuck, failed_task_);
    end({.error = stuck, .left_tasks_running = true});
  });
  // They may all be gone, with only a savepoint still being written.
  leave_attempt_if_over();
}

void JobMaster::restart_or_give_up() {
  if (is_cancelled_) return end({.outcome = Outcome::kCancelled});
  services_.observer.on_failure(*failure_, failed_task_);
  // A job that has never started fails at once: someone is watching, and probably mistyped.
  std::optional<Duration> delay;
  if (has_deployed_ && may_restart())
    delay = restart_policy_.delay_after_failure(services_.main.now());
  if (!delay) {
    const bool was_started = has_deployed_ && failure_->kind() == ErrorKind::kUsage;
    return end({.error = was_started ? PermanentError(failure_->what()) : *failure_});
  }
  if (stop_ || rescaled_) delay = std::min(*delay, kLongestDelayWhileStopping);
  last_failure_ = failure_->what();
  restarts_.add();
  ++restart_count_;
  log::warn(fmt::format("Job {} restarts in {}: {}", quote(job().config.name), to_text(*delay),
                        last_failure_));
  after(*delay, [this] { advance(JobEvent::kDelayOver); });
}

void JobMaster::trigger_checkpoint(const Barrier& barrier) {
  services_.tasks.trigger_checkpoint(barrier);
}

void JobMaster::notify_checkpoint_complete(BarrierId barrier) {
  services_.tasks.notify_checkpoint_complete(barrier);
}

void JobMaster::notify_checkpoint_aborted(BarrierId barrier) {
  services_.tasks.notify_checkpoint_aborted(barrier);
}

}  // namespace weir
