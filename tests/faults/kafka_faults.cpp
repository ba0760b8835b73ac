// Faults of the brokers. Each checks that Kafka has reacted before it counts.

#include <algorithm>
#include <array>

#include "tests/e2e/harness/wait.h"
#include "tests/faults/fault_kind.h"
#include "tests/faults/world.h"

namespace weir::e2e {
namespace {

using namespace std::chrono_literals;

constexpr int kBrokers = BrokerCluster::kSize;

struct Partition {
  std::string topic;
  int index = 0;
};

/// One that a job reads or writes.
Partition pick_partition(World& world, Dice& dice) {
  const std::string job = dice.pick(kJobs);
  const std::string topic =
      dice.pick(std::array<std::string, 3>{Workload::kInput, job, job + "-weir-commits"});
  return {topic, dice.below(world.brokers.admin().partition_count(topic))};
}

Injected until_restored(World& world) {
  return {.end = [&world] { world.restore_brokers(); }};
}

/// Half the time the jobs have to get by on two brokers before anything else happens.
Injected without_one(World& world, Dice& dice) {
  if (dice.one_in(2)) world.await_health();
  return until_restored(world);
}

Injected kill_leader(World& world, Dice& dice, const Partition& partition) {
  world.brokers.kill(world.brokers.leader_of(partition.topic, partition.index));
  world.brokers.leader_of(partition.topic, partition.index);
  return without_one(world, dice);
}

/// It wakes up believing that it leads.
Injected pause_leader(World& world, Dice& dice) {
  const auto [topic, index] =
      dice.one_in(3) ? Partition{kTransactionsTopic} : pick_partition(world, dice);
  world.brokers.pause(world.brokers.leader_of(topic, index));
  world.brokers.leader_of(topic, index);
  return until_restored(world);
}

Injected kill_controller(World& world, Dice& dice) {
  world.brokers.kill(world.brokers.controller());
  world.brokers.controller();
  return without_one(world, dice);
}

/// Only the controller can shrink the set, and it has no quorum once two brokers are gone. So the
/// second leaves in good order, which it announces first.
Injected shrink_below_minimum(World& world, Dice& dice) {
  const int first = dice.below(kBrokers);
  const auto await_in_sync = [&](std::size_t count) {
    wait_until("fewer replicas are in sync", [&] {
      const std::vector<Replicas> partitions = world.brokers.admin().replicas(kCopyJob);
      return !partitions.empty() && partitions.front().in_sync.size() <= count;
    });
  };
  world.brokers.kill(first);
  await_in_sync(2);
  world.brokers.shut_down((first + 1) % kBrokers);
  await_in_sync(1);
  return until_restored(world);
}

/// Other faults join while the last broker is down.
Injected rolling_restart(World& world, Dice& dice) {
  const int first = dice.below(kBrokers);
  for (int turn = 0; turn < kBrokers; ++turn) {
    world.restore_brokers();
    world.brokers.shut_down((first + turn) % kBrokers);
  }
  return until_restored(world);
}

/// Takes the partition from its leader, which later copies it back.
Injected reassign(World& world, Dice& dice) {
  const auto [topic, index] = pick_partition(world, dice);
  const int leader = world.brokers.leader_of(topic, index);
  const int second = (leader + 1) % kBrokers;
  const int third = (leader + 2) % kBrokers;
  world.brokers.reassign(topic, index, {second, third});
  return {.end = [=, &world] { world.brokers.reassign(topic, index, {second, third, leader}); }};
}

Injected stop_cluster(World& world, Dice& /*dice*/) {
  for (int broker = 0; broker < kBrokers; ++broker) world.brokers.kill(broker);
  const auto until = std::chrono::steady_clock::now() + World::kTransactionTimeout + 1s;
  return {.end = [&world, until] {
    std::this_thread::sleep_until(until);
    world.restore_brokers();
  }};
}

}  // namespace

std::vector<FaultKind> kafka_faults() {
  using enum Company;
  return {
      {"kill-controller", kLeads, 2, kill_controller},
      {"kill-partition-leader", kLeads, 2,
       [](World& w, Dice& d) { return kill_leader(w, d, pick_partition(w, d)); }},
      {"kill-group-coordinator", kLeads, 1,
       [](World& w, Dice& d) { return kill_leader(w, d, {kOffsetsTopic}); }},
      {"kill-transaction-coordinator", kLeads, 2,
       [](World& w, Dice& d) { return kill_leader(w, d, {kTransactionsTopic}); }},
      {"pause-leader", kLeads, 2, pause_leader},
      {"shrink-isr-below-minimum", kLeads, 1, shrink_below_minimum},
      {"rolling-restart", kLeads, 1, rolling_restart},
      {"reassign-partition", kLeads, 2, reassign},
      {"stop-kafka", kLeads, 1, stop_cluster},
  };
}

}  // namespace weir::e2e
