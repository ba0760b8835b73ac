// Measures the CPU time of one keyed store, with a checkpoint each second. docs/state.md has the
// results.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <ctime>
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
constexpr std::size_t kBudget = std::size_t{64} << 20;

double cpu_seconds(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + (static_cast<double>(time.tv_nsec) / 1e9);
}

class Benchmark {
 public:
  Benchmark() { rig_.restart(1); }

  void run() {
    ValueState& counts = store().value_state(rig_.spec("counts"));
    const auto count = [&](std::uint64_t key) {
      TextType::of(counts.update(key_of(key)).object).assign(8, 'x');
    };
    measure("update one of 10,000 keys", 20'000'000, [&](auto) { count(random_() % 10'000); });
    measure("update one of 100,000 keys", 10'000'000, [&](auto) { count(random_() % 100'000); });

    Timers& timers = store().timers(TimeDomain::kEvent);
    measure("set a timer and fire one, with 10,000 set", 2'000'000, [&](std::uint64_t i) {
      const auto time = static_cast<std::int64_t>(i);
      timers.set(time + 10'000, key_of(i));
      timers.pop_due(time);
    });

    ValueState& values = store().value_state(rig_.spec("values"));
    const std::uint64_t keys = 10 * kBudget / kValueBytes;
    measure("add keys of 200 random bytes, to ten times the budget", keys, [&](std::uint64_t key) {
      std::string& text = TextType::of(values.update(key_of(key)).object);
      text.reserve(kValueBytes);
      while (text.size() < kValueBytes) append_little_endian(text, random_());
    });
    measure("update any one of those", 200'000,
            [&](auto) { ++TextType::of(values.update(key_of(random_() % keys)).object).at(0); });
  }

 private:
  KeyedStore& store() { return *rig_.stores[0]; }

  /// Good until the next call.
  StateKey key_of(std::uint64_t number) {
    key_.clear();
    append_little_endian(key_, number);
    return StateKey(key_);
  }

  template <typename Step>
  void measure(std::string_view what, std::uint64_t steps, Step step) {
    const double process_start = cpu_seconds(CLOCK_PROCESS_CPUTIME_ID);
    const double thread_start = cpu_seconds(CLOCK_THREAD_CPUTIME_ID);
    TimePoint next_checkpoint = Clock::now();
    double longest_pause = 0;
    rig_.begin_checkpoint();
    for (std::uint64_t i = 0; i < steps; ++i) {
      step(i);
      if (i % kBatch != 0) continue;
      const double before = cpu_seconds(CLOCK_THREAD_CPUTIME_ID);
      if (Clock::now() >= next_checkpoint && rig_.has_all_snapshots()) {
        next_checkpoint = Clock::now() + std::chrono::seconds(1);
        rig_.complete_checkpoint();
        rig_.begin_checkpoint();
      }
      rig_.trim_and_wait();
      longest_pause = std::max(longest_pause, cpu_seconds(CLOCK_THREAD_CPUTIME_ID) - before);
    }
    rig_.complete_checkpoint();

    const double nanos_each = 1e9 / static_cast<double>(steps);
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    fmt::println(
        "{}: {:.0f} ns in the subtask, {:.0f} ns in all, longest pause {:.0f} ms, state {} MiB, "
        "peak RSS {} MiB",
        what, (cpu_seconds(CLOCK_THREAD_CPUTIME_ID) - thread_start) * nanos_each,
        (cpu_seconds(CLOCK_PROCESS_CPUTIME_ID) - process_start) * nanos_each, longest_pause * 1e3,
        store().size_in_bytes() >> 20, usage.ru_maxrss >> 10);
    (void)std::fflush(stdout);
  }

  StoreRig rig_{kBudget};
  std::mt19937_64 random_;
  std::string key_;
};

}  // namespace
}  // namespace weir::test

int main() { weir::test::Benchmark().run(); }
