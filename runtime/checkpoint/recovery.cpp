#include "runtime/checkpoint/recovery.h"

#include <algorithm>
#include <iterator>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "base/blocking.h"
#include "base/kill_point.h"
#include "base/log.h"
#include "base/text.h"
#include "runtime/checkpoint/state_fates.h"

namespace weir {
namespace {

constexpr std::size_t kLongestSignature = 4000;

/// Calls `work` on all coordinators at once, since each mostly waits for its outside system.
template <typename Coordinators, typename Work>
auto ask_each(const Coordinators& coordinators, Work work) {
  std::vector<decltype(work(*coordinators.begin()->second))> answers(coordinators.size());
  run_in_parallel(coordinators.size(), [&](std::size_t index) {
    answers[index] = work(*std::next(coordinators.begin(), index)->second);
  });
  return answers;
}

SavedState saved_state(const Checkpoint& checkpoint, const std::string& uid) {
  return {.state = checkpoint.operators.at(uid),
          .lineage = checkpoint.lineage,
          .finished = checkpoint.finished,
          .is_savepoint = checkpoint.is_savepoint};
}

}  // namespace

Recovery::Recovery(const JobConfig& config, CheckpointStore& store, const StartOptions& options)
    : store_(store),
      run_{.job_name = config.name,
           .id = random_id(),
           .checkpoint_interval = config.checkpoints.interval} {
  run_.is_taken_up = options.is_taken_up && config.checkpoints.interval;
  if (run_.is_taken_up) return;
  run_.fresh = options.fresh;
  run_.discards_state = config.restore.discards_state;
  savepoint_path_ = config.restore.path;
}

std::optional<Checkpoint> Recovery::begin_attempt(std::shared_ptr<const Job> job,
                                                  const std::stop_token& cancelled) {
  end_attempt();
  job_ = std::move(job);
  // A run that was frozen can publish until the next attempt is claimed.
  const CheckpointNumber next_number = store_.next_number();
  const std::optional<Checkpoint> previous = load_previous();
  const std::optional<FoundCheckpoint> savepoint = load_savepoint(previous);
  const bool keeps_previous = previous && !savepoint && !run_.fresh;
  run_.checkpoint_location = savepoint ? savepoint_path_ : store_.location();

  std::optional<Checkpoint> resumed;
  if (savepoint || keeps_previous) resumed = savepoint ? savepoint->checkpoint : *previous;
  const Checkpoint unwanted = resumed ? take_unwanted_state(*resumed) : Checkpoint();
  create_coordinators(resumed ? &*resumed : nullptr, cancelled);

  if (keeps_previous && previous->finished && previous->fingerprint == job_->graph.fingerprint()) {
    // Finishing on one cluster says nothing about another; but being done needs no cluster.
    const std::optional<Error> error = error_from([&] { survey(); });
    if (error && error->kind() == ErrorKind::kUsage) throw Error(*error);
    return std::nullopt;
  }

  claim_attempt(std::max(survey(), resumed ? resumed->attempt : Attempt()));
  if (store_.next_number() != next_number) {
    throw TransientError("an earlier run published a checkpoint while this one was starting");
  }
  if (previous && !keeps_previous) settle(*previous);
  if (savepoint) {
    log::info(
        fmt::format("Restoring job {} from {}", quote(run_.job_name), quote_path(savepoint_path_)));
    copy_attached_files(savepoint->checkpoint, savepoint->attachment_directory,
                        store_.attachment_directory());
  } else if (resumed && job_->config.checkpoints.interval) {
    log::info(fmt::format("Resuming job {} from checkpoint {} in {}", quote(run_.job_name),
                          resumed->number.value(), quote_path(store_.location())));
  }
  settle(unwanted);
  for (const auto& [uid, state] : unwanted.operators)
    log::warn("Discarding the state of " + quote(uid));

  Checkpoint first = prepare(resumed ? &*resumed : nullptr, savepoint.has_value());
  store_.publish(first);
  last_start_ = first.number;
  restored_from_ = resumed ? run_.checkpoint_location : "";
  run_.fresh = false;
  savepoint_path_.clear();
  store_.remove_leftovers();
  pass_kill_point(KillPoint::kRecoveryBeforeDeploy);
  return first;
}

std::size_t Recovery::abort_transactions(std::shared_ptr<const Job> job) {
  job_ = std::move(job);
  run_.only_aborts = true;
  run_.checkpoint_location = store_.location();
  const std::optional<Checkpoint> previous = load_previous();
  create_coordinators(previous ? &*previous : nullptr, {});
  std::erase_if(coordinators_,
                [](const auto& entry) { return !entry.second->holds_transactions(); });
  if (coordinators_.empty()) return 0;
  claim_attempt(survey());
  // The result is not published: the checkpoint stays good, as after a crash at this point.
  prepare(previous ? &*previous : nullptr, false);
  return coordinators_.size();
}

std::optional<Checkpoint> Recovery::load_previous() {
  std::optional<Checkpoint> previous;
  const std::optional<Error> error = error_from([&] { previous = store_.load_newest(); });
  if (!error) return previous;
  if (!run_.fresh || error->restart_can_help()) throw Error(*error);
  log::warn(fmt::format(
      "The newest checkpoint in {} is damaged, so any output that it had not committed is lost",
      quote_path(store_.location())));
  return std::nullopt;
}

std::optional<FoundCheckpoint> Recovery::load_savepoint(
    const std::optional<Checkpoint>& previous) const {
  if (savepoint_path_.empty()) return std::nullopt;
  FoundCheckpoint found = load_checkpoint(savepoint_path_);
  if (run_.fresh || !previous || !previous->descends_from(found.checkpoint)) return found;
  if (previous->lineage != found.checkpoint.lineage ||
      previous->number != found.checkpoint.number) {
    log::warn(
        fmt::format("The newest checkpoint of job {} descends from {}, so the job goes on from "
                    "that checkpoint. "
                    "To go back to the savepoint, add --fresh",
                    quote(run_.job_name), quote_path(savepoint_path_)));
  }
  return std::nullopt;
}

/// Fits `resumed` to the job, which may have been edited. The state that the job cannot use moves
/// into a checkpoint of its own, if the user allows that.
Checkpoint Recovery::take_unwanted_state(Checkpoint& resumed) const {
  for (const auto& [uid, old_uid] : adopt_state(job_->graph, resumed)) {
    log::info(fmt::format("The state of {} goes on as {}", quote(old_uid), quote(uid)));
  }
  Checkpoint unwanted{.lineage = resumed.lineage};
  for (const auto& [uid, fate] : state_fates(job_->graph, resumed)) {
    if (fate == StateFate::kKept || fate == StateFate::kNew) continue;
    if (run_.discards_state) {
      unwanted.operators.insert(resumed.operators.extract(uid));
      continue;
    }
    const std::string trouble =
        fate == StateFate::kLost
            ? fmt::format(
                  ", which job {} no longer has. A source is known by its table's name, and an "
                  "exactly-once sink by its 'sink.transactional-id-prefix'. Put it back",
                  quote(run_.job_name))
            : fmt::format(" as {}, but job {} now keeps {}. Change it back",
                          quote(resumed.operators.at(uid).signature, kLongestSignature),
                          quote(run_.job_name),
                          quote(std::ranges::find(job_->graph.nodes(), uid, &Node::uid)->signature,
                                kLongestSignature));
    throw UsageError(fmt::format(
        "the checkpoint in {} holds the state of {}{}, discard that state with -n, or start over "
        "with --fresh",
        quote_path(run_.checkpoint_location), quote(uid), trouble));
  }
  for (const std::string& uid : late_comers(job_->graph, resumed)) {
    const std::string trouble = fmt::format(
        "{} is new, but its input takes back rows from before the checkpoint in {}, so its "
        "results may be wrong",
        quote(uid), quote_path(run_.checkpoint_location));
    if (!run_.discards_state) {
      throw UsageError(trouble + ". Start over with --fresh, or accept that with -n");
    }
    log::warn(trouble);
  }
  for (const Node& node : job_->graph.nodes()) {
    for (const std::string& part : added_parts(node, resumed)) {
      log::info(fmt::format("{} is new in {}, and starts empty", quote(part), quote(node.uid)));
    }
  }
  return unwanted;
}

void Recovery::create_coordinators(const Checkpoint* resumed, const std::stop_token& cancelled) {
  for (const Node& node : job_->graph.nodes()) {
    if (node.uid.empty()) continue;
    CoordinatorContext context{.run = run_,
                               .parallelism = node.parallelism,
                               .attachment_directory = store_.attachment_directory(),
                               .cancelled = cancelled};
    if (resumed != nullptr && resumed->operators.contains(node.uid)) {
      context.saved = saved_state(*resumed, node.uid);
      context.saved->is_outdated = resumed->number == last_start_;
    }
    if (auto coordinator = node.factory->create_coordinator(context)) {
      coordinators_[node.uid] = std::move(coordinator);
    }
  }
}

Attempt Recovery::survey() {
  Attempt highest;
  for (const Attempt seen :
       ask_each(coordinators_, [](Coordinator& one) { return one.survey(); })) {
    highest = std::max(highest, seen);
  }
  return highest;
}

void Recovery::claim_attempt(Attempt highest_outside) {
  // A run that a user starts overtakes everything. One that restarts itself asks only for its own
  // next number, so that it is refused if it has been overtaken.
  const bool is_first = run_.first_attempt == Attempt();
  const Attempt wanted =
      (is_first ? std::max(store_.highest_attempt(), highest_outside) : attempt_).next();
  // Set first: a claim that fails may still have reached the disk.
  attempt_ = wanted;
  store_.claim(wanted);
  if (is_first) run_.first_attempt = wanted;
}

/// Offsets in a consumer group may already be past a checkpoint's pending output, so even a fresh
/// start commits it.
void Recovery::settle(const Checkpoint& discarded) {
  for (const auto& [uid, state] : discarded.operators) {
    if (!state.has_pending_output()) continue;
    const SavedState saved = saved_state(discarded, uid);
    const auto settles = [&](const auto& entry) {
      return entry.second->settle(uid, saved, attempt_);
    };
    // The operator's successor first, since it has the right credentials and policy.
    const auto own = coordinators_.find(uid);
    const bool settled = (own != coordinators_.end() && settles(*own)) ||
                         std::ranges::any_of(coordinators_, settles);
    if (!settled) {
      log::warn(
          fmt::format("Dropping the output that {} may not have committed: this job has no sink on "
                      "the cluster that it was meant for",
                      quote(uid)));
    }
  }
}

Checkpoint Recovery::prepare(const Checkpoint* resumed, bool is_restored) {
  // The outside may have seen what followed a savepoint, and must not take that for ours.
  const std::string lineage =
      resumed == nullptr || resumed->is_savepoint ? random_id() : resumed->lineage;
  std::vector<OperatorState> states =
      ask_each(coordinators_, [&](Coordinator& one) { return one.prepare(attempt_, lineage); });
  Checkpoint first{.number = store_.next_number(),
                   .attempt = attempt_,
                   .lineage = lineage,
                   .job_name = run_.job_name,
                   .fingerprint = job_->graph.fingerprint(),
                   .created_at = epoch_millis_now()};
  if (resumed != nullptr) {
    first.ancestors = resumed->ancestors;
    first.is_draining = resumed->is_draining && !resumed->finished && !resumed->is_savepoint;
  }
  if (is_restored) first.ancestors[resumed->lineage] = resumed->number;
  auto state = states.begin();
  for (const auto& [uid, coordinator] : coordinators_) {
    state->signature = std::ranges::find(job_->graph.nodes(), uid, &Node::uid)->signature;
    first.operators[uid] = std::move(*state++);
  }
  return first;
}

}  // namespace weir
