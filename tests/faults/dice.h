#pragma once

#include <chrono>
#include <cstdint>
#include <iterator>
#include <random>
#include <thread>

namespace weir::e2e {

/// Seeded choices. The standard's distributions differ between libraries, so it uses none.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  /// From 0 to `count` - 1.
  int below(std::size_t count) { return static_cast<int>(engine_() % count); }
  bool one_in(std::size_t count) { return below(count) == 0; }
  std::uint64_t seed() { return engine_(); }

  template <typename Range>
  auto pick(const Range& choices) {
    return *std::next(std::begin(choices), below(std::size(choices)));
  }

  /// Lets a random time pass, so that what follows meets the jobs at any point of their work.
  void dally(std::chrono::milliseconds longest) {
    std::this_thread::sleep_for(std::chrono::milliseconds(below(longest.count() + 1)));
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace weir::e2e
