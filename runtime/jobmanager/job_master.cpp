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

std::size_t count_tasks(const JobGraph& graph) {
  std::size_t count = 0;
  for (const Chain& chain : graph.chains()) count += graph.nodes()[chain.front()].parallelism;
  return count;
}

MetricGroup metrics_of(const Job& job, MetricRegistry& registry) {
  return {registry, {{"job_name", job.config.name}}};
}

}  // namespace

JobMaster::JobMaster(const Job& job, bool fresh, const Services& services,
                     std::function<void(const JobResult&)> on_end)
    : job_(job),
      services_(services),
      on_end_(std::move(on_end)),
      task_count_(count_tasks(job.graph)),
      recovery_(job, services.store, fresh),
      restart_policy_(job.config.restarts, std::random_device()()),
      checkpoint_metrics_(metrics_of(job, services.metrics)),
      restarts_(metrics_of(job, services.metrics).counter(metric::kJobRestarts)) {}

bool JobMaster::advance(JobEvent event) {
  const std::optional<JobPhase> next = next_phase(phase_, event);
  if (!next) return false;
  phase_ = *next;
  ++phase_changes_;
  return true;
}

void JobMaster::after(Duration delay, std::function<void()> action) {
  services_.main.post_after(
      delay, lifetime_.guard([this, changes = phase_changes_, action = std::move(action)] {
        if (changes == phase_changes_) action();
      }));
}

void JobMaster::start(Slots slots) {
  slots_ = std::move(slots);
  if (advance(JobEvent::kSlotsGranted)) recover();
}

void JobMaster::recover() {
  failure_.reset();
  services_.blocking.post([this] {
    std::optional<Checkpoint> first;
    const std::optional<Error> error =
        error_from([&] { first = recovery_.begin_attempt(abandoned_.get_token()); });
    if (error || !first) recovery_.end_attempt();
    services_.main.post(
        lifetime_.guard([this, first, error] { error ? fail(*error) : on_recovered(first); }));
  });
}

void JobMaster::on_recovered(const std::optional<Checkpoint>& first) {
  if (!first) {
    if (advance(JobEvent::kOver)) {
      on_end_({.outcome = has_deployed_ ? Outcome::kFinished : Outcome::kAlreadyFinished});
    }
    return;
  }
  if (!advance(JobEvent::kRecovered)) return;
  has_deployed_ = true;
  attempt_ = first->attempt;
  first_checkpoint_ = *first;
  running_.clear();
  input_ended_.clear();
  exited_.clear();
  services_.tasks.deploy(slots_, *first, services_.store.attachment_directory());
  if (stop_requested_) services_.tasks.stop_reading();
}

void JobMaster::on_task_running(TaskId task) {
  running_.insert(task);
  if (running_.size() < task_count_ || !advance(JobEvent::kAllRunning)) return;
  log::info(fmt::format("Job {} is running: parallelism {}, attempt {}", quote(job_.config.name),
                        slots_.size(), attempt_.value()));
  checkpoints_.emplace(job_.config.checkpoints, std::move(first_checkpoint_), task_count_,
                       CheckpointCoordinator::Services{.host = *this,
                                                       .main = services_.main,
                                                       .blocking = services_.blocking,
                                                       .store = services_.store,
                                                       .metrics = checkpoint_metrics_});
  drain_if_reading_is_over();
}

void JobMaster::on_task_input_ended(TaskId task) {
  input_ended_.insert(task);
  drain_if_reading_is_over();
}

void JobMaster::on_task_snapshot(TaskId task, BarrierId barrier, const TaskSnapshot& snapshot) {
  if (checkpoints_) checkpoints_->acknowledge(task, barrier, snapshot);
}

void JobMaster::stop() {
  if (std::exchange(stop_requested_, true)) return;
  if (phase_ == JobPhase::kWaitingForSlots) {
    advance(JobEvent::kOver);
    return on_end_({.outcome = Outcome::kStopped});
  }
  const Duration limit = job_.config.checkpoints.timeout;
  services_.main.post_after(limit, lifetime_.guard([this, limit] {
    abandon_recovery();
    fail(PermanentError(fmt::format(
        "the last checkpoint was not committed within 'execution.checkpointing.timeout' ({}){}. "
        "Nothing is lost: run the job again to go on from its newest checkpoint",
        to_text(limit), last_failure_.empty() ? "" : ", after this failure: " + last_failure_)));
  }));
  if (phase_ == JobPhase::kDeploying || phase_ == JobPhase::kRunning) {
    services_.tasks.stop_reading();
    drain_if_reading_is_over();
  } else if (advance(JobEvent::kDelayOver)) {
    recover();
  }
}

void JobMaster::drain_if_reading_is_over() {
  const bool all_ended = input_ended_.size() == task_count_;
  if (!(all_ended || stop_requested_) || !advance(JobEvent::kReadingOver)) return;
  read_everything_ = all_ended;
  checkpoints_->drain(read_everything_);
}

void JobMaster::on_checkpoints_drained() {
  if (!advance(JobEvent::kDrained)) return;
  checkpoints_.reset();
  services_.tasks.finish();
}

void JobMaster::on_task_exited(TaskId task) {
  exited_.insert(task);
  if (exited_.size() < task_count_ || !advance(JobEvent::kAllExited)) return;
  services_.blocking.post([this] { recovery_.end_attempt(); });
  if (phase_ == JobPhase::kBackingOff) return restart_or_give_up();
  on_end_({.outcome = read_everything_ ? Outcome::kFinished : Outcome::kStopped});
}

void JobMaster::fail(const Error& error) {
  // The first failure is the cause, unless a later one shows that a restart is pointless.
  if (!failure_ || (failure_->restart_can_help() && !error.restart_can_help())) failure_ = error;
  // The last checkpoint is past the rows that a sink failed to flush, so a restart would hide it.
  if (phase_ == JobPhase::kClosing && failure_->restart_can_help()) {
    failure_ = PermanentError(failure_->what());
  }
  if (advance(JobEvent::kFailure) && phase_ == JobPhase::kCancelling) {
    checkpoints_.reset();
    services_.tasks.cancel();
    after(kCancelTimeout, [this] {
      advance(JobEvent::kOver);
      on_end_({.error = PermanentError(fmt::format("{}. Then its subtasks did not stop within {}",
                                                   failure_->what(), to_text(kCancelTimeout))),
               .left_tasks_running = true});
    });
  } else if (phase_ == JobPhase::kBackingOff) {
    restart_or_give_up();
  }
}

void JobMaster::restart_or_give_up() {
  // A job that has never started fails at once: someone is watching, and probably mistyped.
  std::optional<Duration> delay;
  if (has_deployed_ && failure_->restart_can_help()) {
    delay = restart_policy_.delay_after_failure(services_.main.now());
  }
  if (!delay) {
    advance(JobEvent::kOver);
    const bool was_started = has_deployed_ && failure_->kind() == ErrorKind::kUsage;
    return on_end_({.error = was_started ? PermanentError(failure_->what()) : *failure_});
  }
  if (stop_requested_) delay = std::min(*delay, kLongestDelayWhileStopping);
  last_failure_ = failure_->what();
  restarts_.add();
  log::warn(fmt::format("Job {} restarts in {}: {}", quote(job_.config.name), to_text(*delay),
                        last_failure_));
  after(*delay, [this] {
    if (advance(JobEvent::kDelayOver)) recover();
  });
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
