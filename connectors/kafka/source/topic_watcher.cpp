#include "connectors/kafka/source/topic_watcher.h"

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "base/blocking.h"
#include "base/log.h"
#include "base/log_context.h"

namespace weir::kafka {
namespace {

using namespace std::chrono_literals;

constexpr Duration kPause = 500ms;
/// Without an answer for this long, the lag is unknown.
constexpr Duration kPatience = 3s;
constexpr Duration kWarningInterval = 1min;

Properties without_group(Properties properties) {
  properties.erase("group.id");
  return properties;
}

bool stands_still(const TopicView& before, const TopicView& now) {
  return before.is_answered && now.is_answered &&
         std::ranges::equal(before.ranges, now.ranges, [](const auto& then, const auto& later) {
           return then.second.readable_end == later.second.high_watermark;
         });
}

}  // namespace

TopicWatcher::TopicWatcher(const SourceConfig& config, std::vector<TopicInfo> topics)
    : config_(config),
      reader_(without_group(config.properties), config.isolation, stop_.get_token(), kPatience),
      topics_(std::move(topics)),
      next_listing_(Clock::now() + config.listing_interval) {
  if (config.isolation == Isolation::kCommitted) {
    uncommitted_reader_.emplace(without_group(config.properties), Isolation::kUncommitted,
                                stop_.get_token(), kPatience);
  }
  ask();
  thread_ = std::jthread([this, creator = log::current_context()](const std::stop_token& stop) {
    const log::Scope scope(creator);
    const std::stop_callback forward(stop, [this] { stop_.request_stop(); });
    run();
  });
}

std::shared_ptr<const TopicView> TopicWatcher::view() const {
  const std::scoped_lock lock(view_mutex_);
  return view_;
}

TopicWatcher::Subscription TopicWatcher::subscribe(Listener listener) {
  const std::scoped_lock lock(listeners_mutex_);
  listener(*view());
  const std::size_t key = ++subscriptions_;
  listeners_[key] = std::move(listener);
  return {this, [this, key](void*) {
            const std::scoped_lock relock(listeners_mutex_);
            listeners_.erase(key);
          }};
}

void TopicWatcher::run() {
  while (!error_from([&] { Deadline(kPause, stop_.get_token()).back_off(kPause); })) ask();
}

void TopicWatcher::ask() {
  if (config_.pattern && config_.discovers_partitions && Clock::now() >= next_listing_)
    list_topics();
  TopicView view{.asked_at = Clock::now()};
  // A failure only leaves the ranges unknown. Reading the records reports what matters.
  std::optional<Error> no_ranges;
  const auto error = error_from([&] {
    // With no topic to ask about, nothing else would show that the brokers are gone.
    if (topics_.empty()) reader_.id();
    // The description comes second, so the ranges are never those of a topic made again unnoticed.
    do {
      no_ranges = error_from([&] { view.ranges = query_ranges(); });
    } while (describe_topics());
  });
  view.is_answered = !error && !no_ranges;
  if (!error && no_ranges && !stop_.stop_requested() && Clock::now() >= next_warning_) {
    next_warning_ = Clock::now() + kWarningInterval;
    log::warn(fmt::format(
        "Lag is unknown, and discovery and idleness wait, until every partition answers: {}",
        no_ranges->what()));
  }
  if (!view.is_answered) view.ranges.clear();
  view.topics = topics_;
  const std::shared_ptr<const TopicView> before = this->view();
  view.still_since = before && stands_still(*before, view) ? before->still_since : Clock::now();

  const auto shared = std::make_shared<const TopicView>(std::move(view));
  const std::scoped_lock lock(listeners_mutex_);
  {
    const std::scoped_lock view_lock(view_mutex_);
    view_ = shared;
  }
  for (const auto& [key, listener] : listeners_) listener(*shared);
}

/// Adds the topics that have come to match, as yet without their partitions.
void TopicWatcher::list_topics() {
  std::set<std::string> known;
  for (const TopicInfo& topic : topics_) known.insert(topic.name);
  const auto error = error_from([&] {
    for (const std::string& name : reader_.topic_names()) {
      if (!known.contains(name) && config_.reads(name)) topics_.push_back({.name = name});
    }
  });
  next_listing_ = Clock::now() + config_.listing_interval;
  if (error && !stop_.stop_requested()) {
    log::warn(fmt::format("Cannot look for new {}: {}", config_.input_text(), error->what()));
  }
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
  std::vector<std::string> names;
  names.reserve(topics_.size());
  for (const TopicInfo& topic : topics_) names.push_back(topic.name);
  std::vector<TopicInfo> described = reader_.describe(names);
  const auto is_still_there = [](const TopicInfo& then, const TopicInfo& now) {
    return now.exists() || !then.exists();
  };
  if (!std::ranges::equal(topics_, described, is_still_there)) {
    described = reader_.describe_patiently(names);
  }

  bool has_changed = false;
  for (std::size_t i = 0; i < topics_.size(); ++i) {
    TopicInfo& topic = topics_[i];
    const TopicInfo& now = described[i];
    // A broker that has not heard of new partitions yet does not take them away.
    if (now.id == topic.id && now.exists() && now.partitions <= topic.partitions) continue;
    has_changed |= now.id != topic.id || now.partitions != topic.partitions;
    topic = now;
  }
  return has_changed;
}

}  // namespace weir::kafka
