// Faults of a cluster with two JobManagers, etcd and S3.

#include <algorithm>
#include <array>
#include <stdexcept>

#include "tests/e2e/harness/wait.h"
#include "tests/faults/fault_kind.h"
#include "tests/faults/world.h"

namespace weir::e2e {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

int await_leader(World& world) {
  std::optional<int> leader;
  world.weir.await("a JobManager leads",
                   [&] { return (leader = world.weir.leader()).has_value(); });
  return *leader;
}

/// The member stays down until the other leads, so that a standby is seen to take over.
Injected hand_over(World& world, bool (WeirCluster::*end)(int)) {
  const bool has_fired = (world.weir.*end)(await_leader(world));
  wait_until("the standby leads", [&] { return world.weir.leader().has_value(); });
  return {[=] { return has_fired; }, [&world] { world.weir.supervise(); }};
}

/// It wakes just after its successor is elected, or once that one has committed output.
Injected pause_leader(World& world, Dice& dice) {
  const int frozen = await_leader(world);
  if (!world.weir.pause(frozen)) throw std::runtime_error("the leader ended by itself");
  await_leader(world);
  if (dice.one_in(2)) world.await_health();
  return {.end = [&world, frozen] { world.weir.resume(frozen); }};
}

Injected replace_everything(World& world, Dice& /*dice*/) {
  world.weir.replace_all();
  return {.end = [&world] { world.weir.supervise(); }};
}

Injected leader_dies_at_publication(World& world, Dice& dice) {
  const int before = world.weir.kill_points_reached();
  const char* const point =
      dice.one_in(2) ? "checkpoint.before-publish" : "checkpoint.after-publish";
  for (const int member : {WeirCluster::kJobManager, WeirCluster::kOtherJobManager}) {
    world.weir.arm(member, point);
  }
  return {[&world, before] { return world.weir.kill_points_reached() > before; },
          [&world] { world.weir.disarm(); }};
}

/// It begins in the middle of a checkpoint. One time in four it outlasts the retries.
Injected cut_off_s3(World& world, Dice& dice) {
  Relay& network = world.s3->network();
  network.cut_at(
      dice.pick(std::array{"/attached/keyed-", "/attached/redo-", "/state-", "/manifest-"}));
  const auto until = Clock::now() + (dice.one_in(4) ? 17s : 0s);
  return {[&network] { return network.cuts() > 0; },
          [&network, until] {
            std::this_thread::sleep_until(until);
            network.heal();
          }};
}

Injected lose_answer_to_publication(World& world, Dice& dice) {
  Relay& network = world.s3->network();
  network.lose_answer_to(std::string("PUT /weir/checkpoints/") + dice.pick(kJobs) + "/manifest-");
  return {[&network] { return network.cuts() > 0; }};
}

/// Half the time it outlasts the lease.
Injected pause_etcd(World& world, Dice& dice) {
  world.etcd->process().pause();
  const auto until = Clock::now() + (dice.one_in(2) ? 5s : 0s);
  return {.end = [&world, until] {
    std::this_thread::sleep_until(until);
    world.etcd->process().resume();
  }};
}

}  // namespace

std::vector<FaultKind> failover_faults() {
  using enum Company;
  std::vector<FaultKind> kinds = {
      {"kill-leader", kLeads, 3, [](World& w, Dice&) { return hand_over(w, &WeirCluster::kill); }},
      {"terminate-leader", kLeads, 1,
       [](World& w, Dice&) { return hand_over(w, &WeirCluster::terminate); }},
      {"pause-leader", kLeads, 3, pause_leader},
      {"replace-everything", kJoins, 2, replace_everything},
      {"leader-dies-at-publication", kLeads, 2, leader_dies_at_publication},
      {"cut-off-s3", kLeads, 2, cut_off_s3},
      {"lose-answer-to-publication", kLeads, 1, lose_answer_to_publication},
      {"pause-etcd", kLeads, 2, pause_etcd},
  };
  constexpr std::array<std::string_view, 4> kOfTaskManagers = {
      "kill-taskmanager", "pause-taskmanager", "sink.before-commit", "sink.after-commit"};
  for (FaultKind kind : process_faults()) {
    kind.weight = 1;
    if (std::ranges::contains(kOfTaskManagers, kind.name)) kinds.push_back(kind);
  }
  return kinds;
}

}  // namespace weir::e2e
