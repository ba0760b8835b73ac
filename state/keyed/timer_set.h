#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "state/keyed/cache.h"
#include "state/keyed/stored_rows.h"

namespace weir::keyed {

/// A timer in memory. It owns its name, which for most keys takes no allocation.
class CachedTimer {
 public:
  explicit CachedTimer(const TimerName& name);

  TimerName name() const {
    return {time_, group_, {long_rest_ ? long_rest_.get() : short_rest_.data(), rest_size_}};
  }
  /// So that searches can compare it with a name.
  operator TimerName() const { return name(); }
  /// What it adds to a set, whose runs are partly empty.
  std::size_t bytes() const {
    return (2 * sizeof(CachedTimer)) + (long_rest_ ? rest_size_ + kAllocationOverhead : 0);
  }

  /// Of its last change; 0 for one that was only read.
  std::uint64_t generation = 0;
  bool may_be_stored = false;

 private:
  std::array<char, 25> short_rest_{};
  KeyGroup group_;
  std::uint32_t rest_size_;
  std::int64_t time_;
  std::unique_ptr<char[]> long_rest_;
};

/// Timers in the order of their names. They lie in short sorted runs, under a tree of the runs: a
/// tree of single timers would wait for memory at most of its levels. Any change invalidates
/// pointers to the timers.
class TimerSet {
 public:
  bool empty() const { return runs_.empty() && last_.empty(); }
  bool contains(const TimerName& name) const;
  /// The timer that has `count` before it, if there is one. It walks the runs up to there.
  const CachedTimer* after(std::size_t count) const;

  /// Returns the timer, and whether it is new.
  std::pair<CachedTimer*, bool> insert(const TimerName& name);
  std::optional<CachedTimer> take(const TimerName& name);
  /// The set must not be empty.
  CachedTimer take_first();

  /// In order.
  template <typename Visit>
  void for_each(const Visit& visit) {
    for (auto& [bound, run] : runs_) std::ranges::for_each(run, std::cref(visit));
    std::ranges::for_each(last_, std::cref(visit));
  }

  /// Asks `is_unwanted` about each timer, the latest first, for as long as `goes_on()`.
  template <typename IsUnwanted, typename GoesOn>
  void erase_from_end(const IsUnwanted& is_unwanted, const GoesOn& goes_on) {
    const auto thin_out = [&](Run& run) {
      const auto kept_end = std::remove_if(run.rbegin(), run.rend(), [&](const CachedTimer& timer) {
        return goes_on() && is_unwanted(timer);
      });
      run.erase(run.begin(), kept_end.base());
    };
    thin_out(last_);
    for (auto run = runs_.end(); run != runs_.begin() && goes_on();) {
      thin_out((--run)->second);
      run = tidy(run);
    }
  }

 private:
  using Run = std::vector<CachedTimer>;
  struct ByName {
    using is_transparent = void;
    bool operator()(const TimerName& left, const TimerName& right) const { return left < right; }
  };
  using Runs = std::map<CachedTimer, Run, ByName>;

  Run& run_at(Runs::iterator place) { return place == runs_.end() ? last_ : place->second; }
  CachedTimer remove(Runs::iterator place, Run::iterator timer);
  /// Frees what a run no longer needs. Returns its place, or that of the next if it is gone.
  Runs::iterator tidy(Runs::iterator place);

  /// None is empty. Each is under a name that is higher than its own, and no higher than any later.
  Runs runs_;
  /// All that is not below a name in runs_.
  Run last_;
};

}  // namespace weir::keyed
