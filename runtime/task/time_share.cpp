#include "runtime/task/time_share.h"

#include <algorithm>

namespace weir {
namespace {

using namespace std::chrono_literals;

constexpr Duration kWindow = 3s;
constexpr Duration kSampleInterval = 500ms;

}  // namespace

void TimeShare::toggle(TimePoint now) {
  const std::int64_t change = 2 * now.time_since_epoch().count() - 1;
  const std::int64_t state = state_.load(std::memory_order_relaxed);
  state_.store(is_on() ? state + change : state - change, std::memory_order_relaxed);
}

double TimeShare::read(TimePoint now) {
  const std::int64_t state = state_.load(std::memory_order_relaxed);
  Clock::duration total(state >> 1);
  if ((state & 1) != 0) total += now.time_since_epoch();

  const std::scoped_lock lock(mutex_);
  if (now - samples_.back().time >= kSampleInterval) samples_.push_back({now, total});
  while (samples_.size() > 1 && now - samples_[1].time >= kWindow) samples_.pop_front();
  const Sample& base = samples_.front();
  if (now <= base.time) return 0;
  return std::clamp(std::chrono::duration<double>(total - base.total) / (now - base.time), 0.0,
                    1.0);
}

}  // namespace weir
