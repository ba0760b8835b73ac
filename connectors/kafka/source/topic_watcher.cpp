#include "connectors/kafka/source/topic_watcher.h"

#include <utility>

#include "base/blocking.h"

namespace weir::kafka {
namespace {

using namespace std::chrono_literals;

constexpr Duration kPause = 500ms;
/// Without an answer for this long, the lag is unknown.
constexpr Duration kPatience = 3s;

Properties without_group(Properties properties) {
  properties.erase("group.id");
  return properties;
}

}  // namespace

TopicWatcher::TopicWatcher(const SourceConfig& config, std::vector<TopicInfo> topics)
    : reader_(without_group(config.properties), config.isolation, stop_.get_token(), kPatience),
      topics_(std::move(topics)) {
  if (config.isolation == Isolation::kCommitted) {
    uncommitted_reader_.emplace(without_group(config.properties), Isolation::kUncommitted,
                                stop_.get_token(), kPatience);
  }
  ask();
  thread_ = std::jthread([this](const std::stop_token& stop) {
    const std::stop_callback forward(stop, [this] { stop_.request_stop(); });
    run();
  });
}

std::shared_ptr<const TopicView> TopicWatcher::view() const {
  const std::scoped_lock lock(mutex_);
  return view_;
}

TopicWatcher::Subscription TopicWatcher::subscribe(std::function<void()> listener) {
  const std::scoped_lock lock(mutex_);
  const std::size_t key = ++subscriptions_;
  listeners_[key] = std::move(listener);
  return {this, [this, key](void*) {
            const std::scoped_lock relock(mutex_);
            listeners_.erase(key);
          }};
}

void TopicWatcher::run() {
  while (!error_from([&] { Deadline(kPause, stop_.get_token()).back_off(kPause); })) ask();
}

void TopicWatcher::ask() {
  TopicView view{.asked_at = Clock::now()};
  // A failure only leaves the ranges unknown. Reading the records reports what matters.
  const auto error = error_from([&] {
    // The description comes second, so the ranges are never those of a topic made again unnoticed.
    do {
      if (error_from([&] { view.ranges = query_ranges(); })) view.ranges.clear();
    } while (describe_topics());
  });
  if (error) view.ranges.clear();
  view.topics = topics_;

  const std::scoped_lock lock(mutex_);
  view_ = std::make_shared<const TopicView>(std::move(view));
  for (const auto& [key, listener] : listeners_) listener();
}

std::map<TopicPartition, LogRange> TopicWatcher::query_ranges() {
  const std::vector<TopicPartition> partitions = partitions_of(topics_);
  const Offsets starts = reader_.start_offsets(partitions);
  const Offsets ends = reader_.end_offsets(partitions);
  const Offsets highs = uncommitted_reader_ ? uncommitted_reader_->end_offsets(partitions) : ends;
  std::map<TopicPartition, LogRange> ranges;
  for (const auto& [where, start] : starts)
    ranges[where] = {start, ends.at(where), highs.at(where)};
  return ranges;
}

/// Returns whether any has changed.
bool TopicWatcher::describe_topics() {
  bool has_changed = false;
  for (TopicInfo& topic : topics_) {
    const TopicInfo now = reader_.find_topic(topic.name).value_or(TopicInfo{.name = topic.name});
    // A broker that has not heard of new partitions yet does not take them away.
    if (now.id == topic.id && now.partitions > 0 && now.partitions <= topic.partitions) continue;
    has_changed |= now.id != topic.id || now.partitions != topic.partitions;
    topic = now;
  }
  return has_changed;
}

}  // namespace weir::kafka
