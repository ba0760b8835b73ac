// Measures one keyed store, with a checkpoint each second. docs/state.md has the results.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <random>
#include <string>
#include <sys/resource.h>

#include <fmt/format.h>

#include "base/little_endian.h"
#include "tests/state/keyed/store_rig.h"

namespace weir::test {
namespace {

constexpr std::size_t kBatch = 1024;
constexpr std::size_t kValueBytes = 200;

class Benchmark {
 public:
  Benchmark() { rig_.restart(1); }

  void run() {
    ValueState& counts = store().value_state(rig_.spec("counts"));
    const auto count = [&](std::uint64_t key) {
      TextType::of(counts.update(key_of(key)).object).assign(8, 'x');
    };
    measure("update one of 10,000 keys", 50'000'000, [&](auto) { count(random_() % 10'000); });
    measure("update one of 400,000 keys", 20'000'000, [&](auto) { count(random_() % 400'000); });

    Timers& timers = store().timers(TimeDomain::kEvent);
    measure("set a timer and fire one, with 100,000 set", 3'000'000, [&](std::uint64_t i) {
      const auto time = static_cast<std::int64_t>(i);
      timers.set(time + 100'000, key_of(i));
      timers.pop_due(time);
    });

    ValueState& values = store().value_state(rig_.spec("values"));
    const std::uint64_t keys = 10 * kBudget / kValueBytes;
    measure("add keys of 200 random bytes, to ten times the budget", keys, [&](std::uint64_t key) {
      std::string& text = TextType::of(values.update(key_of(key)).object);
      text.reserve(kValueBytes);
      while (text.size() < kValueBytes) append_little_endian(text, random_());
    });
    measure("update any one of those", 500'000,
            [&](auto) { ++TextType::of(values.update(key_of(random_() % keys)).object).at(0); });
  }

 private:
  static constexpr std::size_t kBudget = StateConfig().memory_budget;

  KeyedStore& store() { return *rig_.stores[0]; }

  /// Good until the next call.
  StateKey key_of(std::uint64_t number) {
    key_.clear();
    append_little_endian(key_, number);
    return StateKey(key_);
  }

  template <typename Step>
  void measure(std::string_view what, std::uint64_t steps, Step step) {
    const TimePoint start = Clock::now();
    TimePoint next_checkpoint = start;
    Clock::duration longest_call{};
    rig_.begin_checkpoint();
    for (std::uint64_t i = 0; i < steps; ++i) {
      step(i);
      if (i % kBatch != 0) continue;
      const TimePoint before = Clock::now();
      store().trim();
      if (before >= next_checkpoint && rig_.has_all_snapshots()) {
        next_checkpoint = before + std::chrono::seconds(1);
        const Clock::duration trimming = Clock::now() - before;
        rig_.complete_checkpoint();
        const TimePoint barrier = Clock::now();
        rig_.begin_checkpoint();
        longest_call = std::max({longest_call, trimming, Clock::now() - barrier});
      } else {
        longest_call = std::max(longest_call, Clock::now() - before);
      }
      rig_.trim_and_wait();
    }
    rig_.complete_checkpoint();

    const std::chrono::duration<double> time = Clock::now() - start;
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    fmt::println("{}: {:.0f} a second, longest pause {} ms, state {} MiB, peak RSS {} MiB", what,
                 static_cast<double>(steps) / time.count(),
                 std::chrono::ceil<Duration>(longest_call).count(), store().size_in_bytes() >> 20,
                 usage.ru_maxrss >> 10);
  }

  StoreRig rig_{kBudget};
  std::mt19937_64 random_;
  std::string key_;
};

}  // namespace
}  // namespace weir::test

int main() { weir::test::Benchmark().run(); }
