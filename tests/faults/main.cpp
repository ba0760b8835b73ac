// The program behind scripts/faults, which checks the arguments and adds up the results.
//
//   fault_campaign kinds single|ha
//   fault_campaign plan single|ha SEED FAULTS [KIND...]
//   fault_campaign run DIRECTORY single|ha SEED FAULTS [KIND...]
//   fault_campaign soak DIRECTORY MINUTES

#include <cstdio>
#include <span>
#include <stdexcept>

#include <fmt/chrono.h>
#include <fmt/format.h>

#include "tests/faults/campaign.h"
#include "tests/faults/soak.h"
#include "tests/faults/world.h"

namespace weir::e2e {
namespace {

ClusterKind cluster_named(const std::string& name) {
  return name == "ha" ? ClusterKind::kHighlyAvailable : ClusterKind::kSingle;
}

std::vector<Step> plan_from(std::span<const std::string> words) {
  return plan_faults(std::stoull(words[1]), std::stoull(words[2]), {words.begin() + 3, words.end()},
                     cluster_named(words[0]));
}

/// Prints a line for each figure, as a name and a value.
void run(const std::string& directory, ClusterKind cluster, const std::string& seed,
         const std::vector<Step>& steps) {
  World world(directory, cluster == ClusterKind::kSingle ? World::Surroundings::kFaulty
                                                         : World::Surroundings::kHighlyAvailable);
  for (std::size_t index = 0; index < steps.size(); ++index) {
    fmt::println(stderr, "{:%T} seed {}, step {} of {}: {}",
                 std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now()),
                 seed, index + 1, steps.size(), steps[index].text());
    const StepResult result = run_step(world, steps[index]);
    for (const std::string_view kind : result.fired) fmt::println("fired {}", kind);
    fmt::println("healed {}", result.healing.count());
  }
  fmt::println("unsynced {}", world.disk.changes_lost());
  fmt::println("rows {}", world.verify());
}

int dispatch(const Words& words) {
  const std::string verb = words.empty() ? "" : words.front();
  if (verb == "kinds" && words.size() == 2) {
    for (const FaultKind& kind : all_fault_kinds(cluster_named(words[1])))
      fmt::println("{}", kind.name);
  } else if (verb == "plan" && words.size() >= 4) {
    for (const Step& step : plan_from(std::span(words).subspan(1))) fmt::println("{}", step.text());
  } else if (verb == "run" && words.size() >= 5) {
    run(words[1], cluster_named(words[2]), words[3], plan_from(std::span(words).subspan(2)));
  } else if (verb == "soak" && words.size() == 3) {
    World world(words[1], World::Surroundings::kReal);
    const bool is_flat = soak(world, std::chrono::minutes(std::stoi(words[2])));
    fmt::println("No anomaly in {} rows", world.verify());
    return is_flat ? 0 : 1;
  } else {
    throw std::invalid_argument("use scripts/faults");
  }
  return 0;
}

}  // namespace
}  // namespace weir::e2e

int main(int count, char** arguments) {
  try {
    return weir::e2e::dispatch({arguments + 1, arguments + count});
  } catch (const std::exception& error) {
    fmt::println(stderr, "FAILED: {}", error.what());
    return 1;
  }
}
