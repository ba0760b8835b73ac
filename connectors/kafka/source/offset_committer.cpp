#include "connectors/kafka/source/offset_committer.h"

#include <utility>

#include <fmt/format.h>

#include "base/log.h"
#include "connectors/kafka/source/metric_names.h"

namespace weir::kafka {

OffsetCommitter::OffsetCommitter(Consumer& consumer, OffsetGauges& gauges,
                                 const MetricGroup& metrics)
    : consumer_(consumer),
      gauges_(gauges),
      succeeded_(metrics.counter(metric::kCommitsSucceeded)),
      failed_(metrics.counter(metric::kCommitsFailed)) {}

void OffsetCommitter::commit(Offsets offsets) {
  newest_ = std::move(offsets);
  is_waiting_ = !newest_.empty();
  poll();
}

void OffsetCommitter::poll(Duration wait) {
  if (is_in_flight_) {
    const std::optional<CommitResult> result = consumer_.poll_commit(wait);
    if (!result) return;
    is_in_flight_ = false;
    if (result->failure.empty()) {
      succeeded_.add();
      gauges_.set_committed(result->offsets);
    } else {
      failed_.add();
      if (result->failure != failure_) {
        log::warn("Cannot commit offsets to the consumer group: " + result->failure);
      }
    }
    failure_ = result->failure;
  }
  send_waiting();
}

void OffsetCommitter::send_waiting() {
  if (!std::exchange(is_waiting_, false)) return;
  consumer_.commit(newest_);
  is_in_flight_ = true;
}

void OffsetCommitter::finish(const Deadline& deadline) {
  constexpr Duration kPause{100};
  while (is_in_flight_ || !failure_.empty()) {
    if (deadline.expired()) {
      return log::warn(fmt::format(
          "The last offsets were not committed to the consumer group within {}, so it shows an "
          "older position",
          to_text(deadline.limit())));
    }
    if (!is_in_flight_) {
      deadline.back_off(kPause);
      is_waiting_ = true;
    }
    poll(deadline.slice(kPause));
  }
}

}  // namespace weir::kafka
