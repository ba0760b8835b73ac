#include "runtime/graph/watermark_group.h"

#include <algorithm>
#include <utility>

namespace weir {
namespace {

Watermark lowest_of(const std::vector<Watermark>& watermarks) {
  return watermarks.empty() ? kFinalWatermark : std::ranges::min(watermarks);
}

}  // namespace

WatermarkGroup::WatermarkGroup(std::size_t members, bool spans_processes)
    : held_at_(members, kNoWatermark),
      elsewhere_(spans_processes ? kNoWatermark : kFinalWatermark) {}

WatermarkGroup::Member WatermarkGroup::join(std::function<void()> wake) {
  const std::scoped_lock lock(mutex_);
  wakes_.push_back(std::move(wake));
  return wakes_.size() - 1;
}

void WatermarkGroup::leave(Member member) {
  const std::scoped_lock lock(mutex_);
  wakes_.at(member) = nullptr;
}

Watermark WatermarkGroup::hold_at(Member member, Watermark watermark) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(held_at_.at(member), watermark) != watermark) update_lowest();
  return lowest_;
}

Watermark WatermarkGroup::lowest_here() const {
  const std::scoped_lock lock(mutex_);
  return lowest_of(held_at_);
}

void WatermarkGroup::set_lowest_elsewhere(Watermark watermark) {
  const std::scoped_lock lock(mutex_);
  elsewhere_ = watermark;
  update_lowest();
}

void WatermarkGroup::update_lowest() {
  const Watermark lowest = std::min(lowest_of(held_at_), elsewhere_);
  if (std::exchange(lowest_, lowest) == lowest) return;
  for (const std::function<void()>& wake : wakes_) {
    if (wake) wake();
  }
}

}  // namespace weir
