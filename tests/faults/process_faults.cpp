// Faults of Weir's own processes.

#include <algorithm>
#include <array>
#include <memory>
#include <stdexcept>

#include <fmt/format.h>

#include "tests/faults/fault_kind.h"
#include "tests/faults/world.h"

namespace weir::e2e {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr int kJobManager = WeirCluster::kJobManager;

/// One that runs a subtask, if the JobManager tells of any.
int pick_task_manager(World& world, Dice& dice) {
  const std::vector<int> busy = world.weir.job(dice.pick(kJobs)).members;
  return busy.empty() ? 1 + dice.below(WeirCluster::kMembers - 1) : dice.pick(busy);
}

int pick_member(World& world, Dice& dice) {
  return dice.one_in(2) ? kJobManager : pick_task_manager(world, dice);
}

Injected until_supervised(World& world, bool has_fired) {
  return {[=] { return has_fired; }, [&world] { world.weir.supervise(); }};
}

Injected kill(World& world, int member) { return until_supervised(world, world.weir.kill(member)); }

/// Half the time it outlasts the heartbeat timeout and the transaction timeout.
Injected pause(World& world, Dice& dice, int member) {
  const bool has_fired = !world.weir.is_paused(member) && world.weir.pause(member);
  const auto until =
      std::chrono::steady_clock::now() + (dice.one_in(2) ? World::kTransactionTimeout + 1s : 0s);
  return {[=] { return has_fired; },
          [&world, member, until] {
            std::this_thread::sleep_until(until);
            world.weir.resume(member);
          }};
}

Injected arm(World& world, const std::vector<int>& members, const std::string& point) {
  const int before = world.weir.kill_points_reached();
  for (const int member : members) world.weir.arm(member, point);
  return {[&world, before] { return world.weir.kill_points_reached() > before; },
          [&world] { world.weir.disarm(); }};
}

std::string some_pass_of(std::string_view point, Dice& dice) {
  return fmt::format("{}:{}", point, 1 + dice.below(4));
}

Injected at_checkpoint(World& world, Dice& dice, std::string_view point) {
  return arm(world, {kJobManager}, some_pass_of(point, dice));
}

Injected at_commit(World& world, Dice& dice, std::string_view point) {
  return arm(world, {1, 2, 3}, some_pass_of(point, dice));
}

/// A recovery passes these points only if the checkpoint has output to commit.
Injected at_replay(World& world, Dice& dice, const std::string& point) {
  const Injected first = at_checkpoint(world, dice, "checkpoint.after-publish");
  world.weir.await("the JobManager dies with output to commit", first.has_fired);
  return arm(world, {kJobManager}, point);
}

Injected kill_during_recovery(World& world, Dice& dice) {
  const std::string job = dice.pick(kJobs);
  // A recovery can be over between two looks, and is then brought about again.
  world.weir.await(job + " is seen recovering", [&] {
    const JobView view = world.weir.job(job);
    if (view.state == "RUNNING" && !view.members.empty()) world.weir.kill(view.members.front());
    return view.detail.starts_with("reading its checkpoint") ||
           view.detail.starts_with("starting its subtasks");
  });
  return kill(world, pick_member(world, dice));
}

/// Kills a member while a verb is at work. The verb may fail then, but not hang.
Injected kill_during(World& world, Dice& dice, const std::function<Words()>& words,
                     std::chrono::milliseconds usual_time) {
  const int victim = pick_member(world, dice);
  std::shared_ptr<Process> verb;
  world.weir.await("a verb is caught at work", [&] {
    verb = world.weir.verb(words());
    dice.dally(usual_time);
    return verb->is_alive();
  });
  Injected killed = kill(world, victim);
  killed.check = [&world, verb] { world.weir.finish(*verb); };
  return killed;
}

Injected kill_during_rescale(World& world, Dice& dice) {
  const std::string job = dice.pick(kJobs);
  const auto words = [&] {
    // Any from 1 to 4 but the present one.
    const int parallelism = 1 + (world.weir.job(job).parallelism + dice.below(3)) % 4;
    return Words{"rescale", job, "-p", std::to_string(parallelism)};
  };
  return kill_during(world, dice, words, 800ms);
}

Injected kill_during_savepoint(World& world, Dice& dice) {
  const std::string job = dice.pick(kJobs);
  Injected killed =
      kill_during(world, dice, [&] { return Words{"savepoint", job, world.savepoints()}; }, 200ms);
  killed.check = [&world, finish = killed.check] {
    finish();
    world.check_savepoints();
  };
  return killed;
}

/// A second run in the job's directory, or in one without its checkpoints, must not get to write.
Injected copy_is_refused(World& world, Dice& dice) {
  const std::string job = dice.pick(kJobs);
  const bool shares_directory = dice.one_in(2);
  const std::unique_ptr<Process> copy = world.run_embedded(
      job, shares_directory ? world.checkpoints_of(job).parent_path() : world.directory / "empty");
  if (world.weir.finish(*copy) != 2 ||
      !copy->log().contains(shares_directory ? "already running" : "--fresh")) {
    throw std::runtime_error("a second copy of a job was not refused: " + copy->log());
  }
  return {};
}

/// The cluster freezes, the job is started elsewhere from a copy of its checkpoints, and the
/// cluster wakes up.
Injected copy_takes_over(World& world, Dice& dice) {
  const std::string job = dice.pick(kJobs);
  const fs::path elsewhere = world.directory / "elsewhere";
  for (int member = 0; member < WeirCluster::kMembers; ++member) world.weir.pause(member);
  fs::create_directory(elsewhere);
  fs::copy(world.checkpoints_of(job), elsewhere / job, fs::copy_options::recursive);
  const std::unique_ptr<Process> copy = world.run_embedded(job, elsewhere);
  copy->await_log("is running");
  for (int member = 0; member < WeirCluster::kMembers; ++member) world.weir.resume(member);
  world.await_failure(job, {"fenced"});
  world.await_output(job);
  if (copy->stop() != 0) throw std::runtime_error("the newer copy did not last: " + copy->log());
  world.weir.finish(*copy);

  fs::remove_all(world.checkpoints_of(job));
  fs::rename(elsewhere / job, world.checkpoints_of(job));
  world.disk.sync(world.checkpoints_of(job));
  world.submit(job);
  return {};
}

}  // namespace

std::vector<FaultKind> process_faults() {
  using enum Company;
  return {
      {"kill-jobmanager", kJoins, 3, [](World& w, Dice&) { return kill(w, kJobManager); }},
      {"kill-taskmanager", kJoins, 3,
       [](World& w, Dice& d) { return kill(w, pick_task_manager(w, d)); }},
      {"pause-jobmanager", kJoins, 1, [](World& w, Dice& d) { return pause(w, d, kJobManager); }},
      {"pause-taskmanager", kJoins, 1,
       [](World& w, Dice& d) { return pause(w, d, pick_task_manager(w, d)); }},
      {"terminate-process", kLeads, 2,
       [](World& w, Dice& d) { return until_supervised(w, w.weir.terminate(pick_member(w, d))); }},
      {"checkpoint.before-publish", kLeads, 2,
       [](World& w, Dice& d) { return at_checkpoint(w, d, "checkpoint.before-publish"); }},
      {"checkpoint.after-publish", kLeads, 2,
       [](World& w, Dice& d) { return at_checkpoint(w, d, "checkpoint.after-publish"); }},
      {"sink.before-commit", kLeads, 2,
       [](World& w, Dice& d) { return at_commit(w, d, "sink.before-commit"); }},
      {"sink.after-commit", kLeads, 2,
       [](World& w, Dice& d) { return at_commit(w, d, "sink.after-commit"); }},
      {"recovery.after-fence", kLeads, 2,
       [](World& w, Dice& d) { return at_replay(w, d, "recovery.after-fence"); }},
      {"recovery.during-replay", kLeads, 2,
       [](World& w, Dice& d) { return at_replay(w, d, "recovery.during-replay"); }},
      {"recovery.before-deploy", kLeads, 2,
       [](World& w, Dice&) { return arm(w, {kJobManager}, "recovery.before-deploy"); }},
      {"kill-during-recovery", kLeads, 3, kill_during_recovery},
      {"kill-during-rescale", kLeads, 4, kill_during_rescale},
      {"kill-during-savepoint", kLeads, 3, kill_during_savepoint},
      {"second-copy-is-refused", kAlone, 2, copy_is_refused},
      {"second-copy-takes-over", kAlone, 2, copy_takes_over},
  };
}

}  // namespace weir::e2e
