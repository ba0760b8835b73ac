#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "state/keyed/timer_set.h"

namespace weir::keyed {

/// New timers, unsorted in bins of time and perhaps repeated. Putting each in its place at once
/// would wait for memory several times; those of one bin go to nearly the same place.
class TimerInbox {
 public:
  /// Times with the same bin() share one. A later time never has a lower bin.
  static std::int64_t bin(std::int64_t time) { return time >> kBinBits; }

  std::optional<std::int64_t> first_bin() const {
    return bins_.empty() ? std::nullopt : std::optional(bins_.begin()->first);
  }
  std::size_t bytes() const { return timer_bytes_ + (bins_.size() * kBinBytes); }

  /// Returns whether the timer's bin is full now, and must be emptied.
  bool add(const TimerName& name) {
    Shortcut& shortcut = shortcut_to(bin(name.time));
    if (shortcut.timers == nullptr || shortcut.bin != bin(name.time)) {
      shortcut = {bin(name.time), &bins_[bin(name.time)]};
    }
    std::vector<CachedTimer>& timers = *shortcut.timers;
    __builtin_prefetch(timers.data() + std::min(timers.size() + 2, timers.capacity()), 1);
    timer_bytes_ += timers.emplace_back(name).bytes();
    return timers.size() == kLargestBin;
  }

  /// Hands over the name of each timer in a bin, by time and key group.
  template <typename Take>
  void empty_bin(std::int64_t which, const Take& take) {
    const auto taken = bins_.extract(which);
    if (!taken) return;
    shortcut_to(which) = {};
    const std::vector<CachedTimer>& timers = taken.mapped();
    order_.clear();
    for (const CachedTimer& timer : timers) {
      const TimerName name = timer.name();
      const auto offset = static_cast<std::uint32_t>(name.time & ((1 << kBinBits) - 1));
      order_.push_back(((offset * kKeyGroups + name.group) * kLargestBin) + order_.size());
      timer_bytes_ -= timer.bytes();
    }
    std::ranges::sort(order_);
    for (const std::uint32_t place : order_) take(timers[place % kLargestBin].name());
  }

 private:
  struct Shortcut {
    std::int64_t bin = 0;
    std::vector<CachedTimer>* timers = nullptr;
  };

  Shortcut& shortcut_to(std::int64_t which) {
    return shortcuts_[static_cast<std::size_t>(which) % shortcuts_.size()];
  }

  static constexpr int kBinBits = 7;
  static constexpr std::size_t kLargestBin = 1024;
  static constexpr std::size_t kBinBytes = 96;
  static_assert((kKeyGroups * kLargestBin << kBinBits) - 1 <= UINT32_MAX);

  std::map<std::int64_t, std::vector<CachedTimer>> bins_;
  /// Spares most timers the search of bins_.
  std::array<Shortcut, 256> shortcuts_{};
  std::size_t timer_bytes_ = 0;
  /// Kept for its capacity.
  std::vector<std::uint32_t> order_;
};

}  // namespace weir::keyed
