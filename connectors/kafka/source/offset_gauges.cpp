#include "connectors/kafka/source/offset_gauges.h"

#include <algorithm>
#include <string>
#include <utility>

#include "connectors/kafka/source/metric_names.h"

namespace weir::kafka {
namespace {

std::optional<double> lag_of(const Split& split, const TopicView& view) {
  const auto range = view.ranges.find(split.partition);
  if (range == view.ranges.end()) return std::nullopt;
  // The view is a moment old, so the position may have passed it.
  return std::max<Offset>(0, range->second.readable_end - split.next_offset);
}

}  // namespace

OffsetGauges::OffsetGauges(MetricGroup metrics, const TopicWatcher& watcher,
                           const std::vector<Split>& splits)
    : metrics_(std::move(metrics)), watcher_(watcher) {
  for (const Split& split : splits) add_split(split);
  gauges_.push_back(metrics_.gauge(metric::kLagMax, [this] { return largest_lag(); }));
}

void OffsetGauges::add_split(const Split& split) {
  std::unique_lock lock(mutex_);
  const std::size_t index = entries_.size();
  entries_.push_back({.split = split});
  lock.unlock();

  const MetricGroup group = metrics_.with(
      {{"topic", split.partition.topic}, {"partition", std::to_string(split.partition.partition)}});
  const auto add = [&](MetricName name, auto read) {
    gauges_.push_back(group.gauge(
        name, [this, index, read]() -> std::optional<double> { return read(entry(index)); }));
  };
  add(metric::kCurrentOffset, [](const Entry& now) { return now.split.next_offset; });
  add(metric::kCommittedOffset, [](const Entry& now) { return now.committed; });
  add(metric::kLag, [this](const Entry& now) { return lag_of(now.split, *watcher_.view()); });
  add(metric::kLogEndOffset, [this](const Entry& now) -> std::optional<Offset> {
    const std::shared_ptr<const TopicView> view = watcher_.view();
    const auto range = view->ranges.find(now.split.partition);
    if (range == view->ranges.end()) return std::nullopt;
    return range->second.high_watermark;
  });
  if (!split.stop_offset) return;
  add(metric::kRemaining, [](const Entry& now) {
    return std::max<Offset>(0, *now.split.stop_offset - now.split.next_offset);
  });
}

void OffsetGauges::set_position(std::size_t split, Offset next_offset) {
  const std::scoped_lock lock(mutex_);
  entries_[split].split.next_offset = next_offset;
}

void OffsetGauges::set_committed(const Offsets& offsets) {
  const std::scoped_lock lock(mutex_);
  for (Entry& entry : entries_) {
    const auto found = offsets.find(entry.split.partition);
    if (found != offsets.end()) entry.committed = found->second;
  }
}

OffsetGauges::Entry OffsetGauges::entry(std::size_t split) const {
  const std::scoped_lock lock(mutex_);
  return entries_[split];
}

std::optional<double> OffsetGauges::largest_lag() const {
  const std::shared_ptr<const TopicView> view = watcher_.view();
  if (view->ranges.empty()) return std::nullopt;
  const std::scoped_lock lock(mutex_);
  double largest = 0;
  for (const Entry& entry : entries_) {
    const std::optional<double> lag = lag_of(entry.split, *view);
    if (!lag) return std::nullopt;
    largest = std::max(largest, *lag);
  }
  return largest;
}

}  // namespace weir::kafka
