#include "tests/faults/campaign.h"

#include "tests/faults/world.h"

namespace weir::e2e {

using namespace std::chrono_literals;

StepResult run_step(World& world, const Step& step) {
  // Several checkpoints, or about one recovery.
  constexpr auto kLongestGap = 600ms;
  Dice timing(step.seed);
  std::vector<Injected> injected;
  for (const PlannedFault& fault : step.faults) {
    timing.dally(injected.empty() ? 100ms : kLongestGap);
    // Half the time a fault strikes the recovery from an earlier one.
    if (timing.one_in(2)) {
      world.weir.supervise();
      timing.dally(injected.empty() ? 0ms : kLongestGap);
    }
    Dice dice(fault.seed);
    injected.push_back(fault.kind->inject(world, dice));
    if (injected.size() == 1) world.weir.await(step.text() + " fires", injected.front().has_fired);
  }

  std::vector<const Injected*> in_effect;
  in_effect.reserve(injected.size());
  for (const Injected& fault : injected) in_effect.push_back(&fault);
  StepResult result;
  while (!in_effect.empty()) {
    timing.dally(kLongestGap);
    const Injected* fault = timing.pick(in_effect);
    std::erase(in_effect, fault);
    if (fault->has_fired()) result.fired.push_back(step.faults[fault - injected.data()].kind->name);
    fault->end();
  }

  const auto ended = std::chrono::steady_clock::now();
  world.await_health();
  result.healing =
      std::chrono::ceil<std::chrono::milliseconds>(std::chrono::steady_clock::now() - ended);
  for (const Injected& fault : injected) fault.check();
  return result;
}

}  // namespace weir::e2e
