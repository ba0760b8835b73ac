#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "base/ids.h"
#include "runtime/graph/operator.h"

namespace weir {

/// Decides which inputs of a task must wait for the others to reach a barrier. A pure state
/// machine.
///
/// An input may skip barriers, since a task upstream drops one that it knows to be aborted. Only
/// one checkpoint runs at a time, so a newer barrier ends all older ones, whether or not a notice
/// comes. Calls that return a bool say whether inputs that were held are free again.
class BarrierAligner {
 public:
  explicit BarrierAligner(std::size_t inputs) : is_held_(inputs) {}

  bool on_barrier(std::size_t input, const Barrier& barrier);
  /// Neither `barrier` nor any before it is wanted any more: it was aborted, or has been passed on.
  /// This may come before the barrier does, long after it, or twice.
  bool settle(BarrierId barrier);

  /// What follows on this input belongs after the barrier.
  bool holds(std::size_t input) const { return is_held_[input]; }
  /// The barrier that every input has reached. All are held until it is settled.
  std::optional<Barrier> aligned() const {
    return held_ == is_held_.size() ? std::optional(current_) : std::nullopt;
  }

 private:
  BarrierId settled_;
  /// Means something only while inputs are held.
  Barrier current_;
  std::vector<bool> is_held_;
  std::size_t held_ = 0;
};

}  // namespace weir
