#include "connectors/kafka/source/arrival_times.h"

#include <algorithm>
#include <utility>

namespace weir::kafka {
namespace {

/// Arrivals that are closer together than this fraction of the longest wait share a time. That
/// keeps a job that is stuck for a month to 500 stretches.
constexpr int kResolution = 32;

}  // namespace

void ArrivalTimes::note_end(std::optional<Offset> end, Offset next, TimePoint now) {
  const bool is_backlog = !std::exchange(knows_end_, end.has_value());
  if (!end) return;
  // A log that was cut back fills the same offsets again.
  while (!stretches_.empty() && stretches_.back().begin >= *end) stretches_.pop_back();
  if (!stretches_.empty()) stretches_.back().end = std::min(stretches_.back().end, *end);
  while (!stretches_.empty() && stretches_.front().end <= next) stretches_.pop_front();

  const Offset begin = std::exchange(end_, *end);
  if (*end <= std::max(begin, next)) return;
  if (!is_backlog && !stretches_.empty() && !stretches_.back().is_backlog &&
      (now - stretches_.back().seen_at) * kResolution < now - stretches_.front().seen_at) {
    stretches_.back().end = *end;
  } else {
    stretches_.push_back({.begin = begin, .end = *end, .seen_at = now, .is_backlog = is_backlog});
  }
}

void ArrivalTimes::note_read(Offset offset, std::int64_t timestamp) {
  last_read_ = offset;
  last_timestamp_ = timestamp;
}

std::optional<Duration> ArrivalTimes::wait_of(Offset next, TimePoint now,
                                              std::int64_t epoch_millis) const {
  if (!knows_end_) return std::nullopt;
  if (next >= end_) return Duration(0);
  const auto stretch = std::ranges::upper_bound(stretches_, next, {}, &Stretch::end);
  if (stretch == stretches_.end()) return std::nullopt;
  const auto watched = std::chrono::duration_cast<Duration>(now - stretch->seen_at);
  if (!stretch->is_backlog) return watched;
  if (last_read_ < stretch->begin || last_timestamp_ < 0) return std::nullopt;
  return std::max(watched, Duration(epoch_millis - last_timestamp_));
}

}  // namespace weir::kafka
