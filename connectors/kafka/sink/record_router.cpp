#include "connectors/kafka/sink/record_router.h"

#include <utility>

#include <fmt/format.h>

#include "base/log.h"
#include "base/text.h"
#include "connectors/kafka/sink/marker_topic.h"

namespace weir::kafka {
namespace {

/// A wide pattern must not let rows into these.
bool is_internal(std::string_view topic) {
  return topic == "__consumer_offsets" || topic == "__transaction_state" ||
         topic == "__share_group_state" || topic.ends_with(marker_topic_name(""));
}

}  // namespace

RecordRouter::RecordRouter(const SinkConfig& config, const TopicDirectory& topics,
                           std::size_t subtask)
    : config_(config), topics_(topics), subtask_(static_cast<std::int32_t>(subtask)) {
  refresh();
}

void RecordRouter::refresh() {
  time_.now = epoch_millis_now();
  std::shared_ptr<const KnownTopics> known = topics_.current();
  if (known == seen_) return;
  seen_ = std::move(known);
  for (const auto& [topic, rules] : *seen_) {
    if (topic == config_.errors_topic) continue;
    const auto [entry, is_new] = routes_.try_emplace(topic);
    Route& route = entry->second;
    if (is_new) route.warns_of_timestamps = rules.replaces_timestamps;
    if (route.rules.partitions != rules.partitions) {
      route.next_partition = subtask_ % rules.partitions;
    }
    route.rules = rules;
  }
  only_route_ = find(config_.topic);
}

RecordRouter::Route* RecordRouter::find(std::string_view topic) {
  const auto found = routes_.find(topic);
  return found == routes_.end() ? nullptr : &found->second;
}

std::string RecordRouter::explain(const OutgoingRecord& record) {
  const std::string_view topic = topic_of(record);
  if (const Route* route = find(topic)) return explain_refusal(record, topic, route->rules, time_);
  if (topic.empty())
    return "its record names no topic, and the sink has several: its 'topic' is NULL or empty";
  const std::string objection = objection_to(topic);
  return fmt::format("its record is meant for topic {}, which {}", quote(topic),
                     objection.empty() ? "does not exist" : objection);
}

std::string RecordRouter::objection_to(std::string_view topic) const {
  if (!is_topic_name(topic)) return "is not a name that Kafka allows";
  if (topic == config_.errors_topic) return "is the 'sink.errors.topic'";
  if (!config_.topic_pattern) return "is not listed in the option 'topic'";
  if (!config_.topic_pattern->matches(topic)) {
    return "does not match the 'topic-pattern' " + quote(config_.topic_pattern->text());
  }
  return is_internal(topic) ? "Kafka or Weir keeps for itself" : "";
}

void RecordRouter::warn_of_timestamps(const OutgoingRecord& record, Route& route) const {
  route.warns_of_timestamps = false;
  log::warn(fmt::format(
      "Topic {} has message.timestamp.type=LogAppendTime, so the broker replaces the timestamps "
      "that the job writes",
      quote(topic_of(record))));
}

}  // namespace weir::kafka
