// Faults of the network between Weir and Kafka, and within the Weir cluster.

#include <array>

#include "tests/faults/fault_kind.h"
#include "tests/faults/world.h"

namespace weir::e2e {
namespace {

constexpr std::array kWritingApis = {Api::kProduce, Api::kAddPartitionsToTxn, Api::kEndTxn};

Injected until_healed(World& world, std::function<bool()> has_fired) {
  return {std::move(has_fired), [&world] { world.network.heal(); }};
}

Injected apply(World& world, const Rule& rule) {
  return until_healed(
      world, [&world, handle = world.network.add(rule)] { return world.network.hits(handle) > 0; });
}

Injected cut(World& world, Dice& /*dice*/) {
  return until_healed(world, [broken = world.network.cut()] { return broken > 0; });
}

Injected delay(World& world, Dice& dice) {
  const int before = world.network.slowed_requests();
  world.network.slow_down(std::chrono::milliseconds(20 + dice.below(400)));
  return until_healed(world, [&world, before] { return world.network.slowed_requests() > before; });
}

/// The connection breaks, and the broker gets the request long after its sender gave it up.
Injected deliver_late(World& world, Api api) {
  Injected delayed = apply(world, {api, Fault::kDelay, 1});
  delayed.end = [&world] { world.network.deliver_delayed(); };
  return delayed;
}

Injected cut_control_network(World& world, Dice& /*dice*/) {
  Relay& relay = world.weir.control_network();
  relay.cut_after(0);
  return {[&relay] { return relay.cuts() > 0; }, [&relay] { relay.heal(); }};
}

}  // namespace

std::vector<FaultKind> network_faults() {
  using enum Company;
  return {
      {"cut-kafka-network", kJoins, 2, cut},
      {"delay-kafka-network", kJoins, 1, delay},
      {"drop-commit-reply", kJoins, 4,
       [](World& w, Dice& d) {
         return apply(w, {Api::kEndTxn, Fault::kLoseReply, 1 + d.below(6)});
       }},
      {"drop-request-or-reply", kJoins, 2,
       [](World& w, Dice& d) {
         return apply(w, {d.pick(kWritingApis),
                          d.one_in(2) ? Fault::kLoseRequest : Fault::kLoseReply, 1 + d.below(6)});
       }},
      {"stall-requests", kLeads, 2,
       [](World& w, Dice& d) { return apply(w, {d.pick(kWritingApis), Fault::kStall}); }},
      {"late-commit", kLeads, 3, [](World& w, Dice&) { return deliver_late(w, Api::kEndTxn); }},
      {"late-write", kLeads, 2,
       [](World& w, Dice& d) {
         return deliver_late(w, d.one_in(2) ? Api::kProduce : Api::kAddPartitionsToTxn);
       }},
      {"cut-control-network", kJoins, 2, cut_control_network},
  };
}

}  // namespace weir::e2e
