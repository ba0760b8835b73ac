#include "tests/faults/schedule.h"

#include <algorithm>
#include <stdexcept>

namespace weir::e2e {
namespace {

constexpr int kMostJoining = 3;

std::vector<const FaultKind*> kinds_named(const std::vector<FaultKind>& all,
                                          const std::vector<std::string>& names) {
  std::vector<const FaultKind*> kinds;
  for (const std::string& name : names) {
    const auto found = std::ranges::find(all, name, &FaultKind::name);
    if (found == all.end()) throw std::invalid_argument("there is no fault " + name);
    kinds.push_back(&*found);
  }
  return kinds;
}

/// Each as many times as its weight.
std::vector<const FaultKind*> weighted_kinds(const std::vector<FaultKind>& all) {
  std::vector<const FaultKind*> kinds;
  for (const FaultKind& kind : all) kinds.insert(kinds.end(), kind.weight, &kind);
  return kinds;
}

}  // namespace

std::string Step::text() const {
  std::string names;
  for (const PlannedFault& fault : faults) {
    names.append(names.empty() ? "" : " + ").append(fault.kind->name);
  }
  return names;
}

const std::vector<FaultKind>& all_fault_kinds(ClusterKind cluster) {
  static const std::vector<FaultKind> kFailover = failover_faults();
  static const std::vector<FaultKind> kKinds = [] {
    std::vector<FaultKind> kinds;
    for (const auto& some :
         {process_faults(), kafka_faults(), network_faults(), storage_faults()}) {
      kinds.insert(kinds.end(), some.begin(), some.end());
    }
    return kinds;
  }();
  return cluster == ClusterKind::kSingle ? kKinds : kFailover;
}

std::vector<Step> plan_faults(std::uint64_t seed, std::size_t count,
                              const std::vector<std::string>& names, ClusterKind cluster) {
  const std::vector<FaultKind>& all = all_fault_kinds(cluster);
  const std::vector<const FaultKind*> kinds =
      names.empty() ? weighted_kinds(all) : kinds_named(all, names);
  Dice dice(seed);
  std::vector<Step> steps;
  while (count > 0) {
    const FaultKind* first = names.empty() ? dice.pick(kinds) : kinds[steps.size() % kinds.size()];
    Step step{.faults = {{first, dice.seed()}}, .seed = dice.seed()};
    --count;
    std::vector<const FaultKind*> joining = kinds;
    for (int more = first->company == Company::kAlone ? 0 : dice.below(kMostJoining + 1);
         more > 0 && count > 0; --more, --count) {
      std::erase_if(joining, [&](const FaultKind* kind) {
        return kind->company != Company::kJoins || kind == step.faults.back().kind;
      });
      if (joining.empty()) break;
      step.faults.push_back({dice.pick(joining), dice.seed()});
    }
    steps.push_back(std::move(step));
  }
  return steps;
}

}  // namespace weir::e2e
