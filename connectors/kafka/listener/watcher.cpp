#include "connectors/kafka/listener/watcher.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/log.h"

namespace weir::listener {

using namespace std::chrono_literals;

Watcher::Watcher(const Plan& plan, std::stop_token stop)
    : plan_(plan), cluster_(plan.properties, plan.isolation, std::move(stop), 5s) {}

std::optional<std::vector<std::string>> Watcher::find_topics() {
  if (!plan_.pattern || Clock::now() < next_search_) return std::nullopt;
  std::vector<std::string> topics;
  if (const std::optional<Error> error = error_from([&] { topics = cluster_.topic_names(); })) {
    // The consumers have clients of their own, which tell of an outage.
    if (error->restart_can_help()) return std::nullopt;
    throw Error(*error);
  }
  std::erase_if(topics, [&](const std::string& topic) { return !is_wanted(topic); });
  if (!std::exchange(has_searched_, true) && topics.empty()) {
    log::warn(plan_.line("no topic matches " + quote(plan_.pattern->text()) + " yet"));
  }
  const auto interval = kafka::number_in(plan_.properties, "topic.metadata.refresh.interval.ms");
  next_search_ = Clock::now() + Duration(interval.value_or(0));
  return topics;
}

bool Watcher::is_wanted(const std::string& topic) {
  if (topic.starts_with("__") || !plan_.pattern->matches(topic)) return false;
  const ErrorHandler& handler = plan_.factory.error_handler;
  const std::string& suffix = handler.dead_letter_suffix;
  // Its own letters would fail again, and go to ever longer names.
  const bool takes_own_letters =
      handler.recovery == Recovery::kDeadLetter && topic.ends_with(suffix) &&
      plan_.pattern->matches(topic.substr(0, topic.size() - suffix.size()));
  if (takes_own_letters && left_out_.insert(topic).second) {
    log::info(plan_.line("leaves out topic " + quote(topic) + ", which is for its dead letters"));
  }
  return !takes_own_letters;
}

kafka::Offsets Watcher::lags_behind(const kafka::Offsets& positions) {
  std::vector<kafka::TopicPartition> known;
  for (const auto& [partition, position] : positions) {
    if (position >= 0) known.push_back(partition);
  }
  kafka::Offsets lags;
  if (error_from([&] { lags = cluster_.end_offsets(known); })) return {};
  for (auto& [partition, lag] : lags) {
    lag = std::max<kafka::Offset>(0, lag - positions.at(partition));
  }
  return lags;
}

}  // namespace weir::listener
