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

namespace weir {
namespace {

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
          .finished = checkpoint.finished};
}

}  // namespace

Recovery::Recovery(const Job& job, CheckpointStore& store, bool fresh)
    : job_(job),
      store_(store),
      run_{.job_name = job.config.name,
           .id = random_id(),
           .checkpoint_location = store.location(),
           .fresh = fresh} {}

std::optional<Checkpoint> Recovery::begin_attempt(const std::stop_token& cancelled) {
  const std::optional<Checkpoint> previous = load_previous();
  const Checkpoint* resumed = previous && !run_.fresh ? &*previous : nullptr;
  if (resumed != nullptr) check_nothing_is_dropped(*resumed);
  create_coordinators(resumed, cancelled);

  if (resumed != nullptr && resumed->finished && resumed->fingerprint == job_.graph.fingerprint()) {
    // Finishing on one cluster says nothing about another; but being done needs no cluster.
    const std::optional<Error> error = error_from([&] { survey(); });
    if (error && error->kind() == ErrorKind::kUsage) throw Error(*error);
    return std::nullopt;
  }

  claim_attempt(survey());
  if (resumed == nullptr && previous) settle(*previous);
  if (resumed != nullptr && job_.config.checkpoints.interval) {
    log::info(fmt::format("Resuming job {} from checkpoint {} in {}", quote(run_.job_name),
                          resumed->number.value(), quote_path(store_.location())));
  }
  Checkpoint first = prepare(resumed != nullptr ? resumed->lineage : random_id());
  store_.publish(first);
  run_.fresh = false;
  store_.remove_leftovers();
  pass_kill_point(KillPoint::kRecoveryBeforeDeploy);
  return first;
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

void Recovery::check_nothing_is_dropped(const Checkpoint& previous) const {
  for (const auto& [uid, state] : previous.operators) {
    if (state.is_disposable || std::ranges::contains(job_.graph.nodes(), uid, &Node::uid)) continue;
    throw UsageError(fmt::format(
        "the checkpoint in {} holds the state of {}, which job {} no longer has. A source is known "
        "by its table's name, and an exactly-once sink by its 'sink.transactional-id-prefix'. Put "
        "it back, or start over with --fresh",
        quote_path(store_.location()), quote(uid), quote(run_.job_name)));
  }
}

void Recovery::create_coordinators(const Checkpoint* resumed, const std::stop_token& cancelled) {
  coordinators_.clear();
  for (const Node& node : job_.graph.nodes()) {
    if (node.uid.empty()) continue;
    CoordinatorContext context{.run = run_,
                               .parallelism = node.parallelism,
                               .attachment_directory = store_.attachment_directory(),
                               .cancelled = cancelled};
    if (resumed != nullptr && resumed->operators.contains(node.uid)) {
      context.saved = saved_state(*resumed, node.uid);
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
      log::warn(fmt::format(
          "Starting over drops the output that {} may not have committed: this job has no sink on "
          "the cluster that it was meant for",
          quote(uid)));
    }
  }
}

Checkpoint Recovery::prepare(const std::string& lineage) {
  std::vector<OperatorState> states =
      ask_each(coordinators_, [&](Coordinator& one) { return one.prepare(attempt_, lineage); });
  Checkpoint first{.number = store_.next_number(),
                   .attempt = attempt_,
                   .lineage = lineage,
                   .job_name = run_.job_name,
                   .fingerprint = job_.graph.fingerprint(),
                   .created_at = epoch_millis_now()};
  auto state = states.begin();
  for (const auto& [uid, coordinator] : coordinators_) first.operators[uid] = std::move(*state++);
  return first;
}

}  // namespace weir
