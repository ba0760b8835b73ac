#include "runtime/exchange/barrier_aligner.h"

#include <algorithm>

namespace weir {

bool BarrierAligner::on_barrier(std::size_t input, const Barrier& barrier) {
  if (barrier.id <= settled_) return false;
  const bool has_freed = settle(BarrierId(barrier.id.value() - 1));
  current_ = barrier;
  if (!is_held_[input]) ++held_;
  is_held_[input] = true;
  return has_freed;
}

bool BarrierAligner::settle(BarrierId barrier) {
  settled_ = std::max(settled_, barrier);
  if (held_ == 0 || current_.id > settled_) return false;
  is_held_.assign(is_held_.size(), false);
  held_ = 0;
  return true;
}

}  // namespace weir
