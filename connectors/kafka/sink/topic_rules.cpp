#include "connectors/kafka/sink/topic_rules.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <optional>

#include <fmt/format.h>

#include "base/log.h"
#include "base/text.h"

namespace weir::kafka {
namespace {

constexpr std::int64_t kBrokerDefaultLimit = 1'048'588;
/// The range of librdkafka's message.max.bytes.
constexpr std::int64_t kSmallestClientLimit = 1000;
constexpr std::int64_t kLargestClientLimit = 1'000'000'000;
constexpr std::int64_t kDefaultBatchSize = 1'000'000;
constexpr std::int64_t kDefaultQueueKilobytes = 32 * 1024;

/// The most that is kept between a new record's age and what its topic allows.
constexpr std::int64_t kLongestLeewayMs = 60'000;

std::size_t queue_bytes(const Properties& properties) {
  return number_in(properties, "queue.buffering.max.kbytes").value_or(kDefaultQueueKilobytes) *
         1024;
}

/// Brokers before Kafka 3.6 have one setting for both directions.
std::optional<std::int64_t> timestamp_bound(const OptionMap& config, std::string_view name) {
  constexpr std::int64_t kNone = std::numeric_limits<std::int64_t>::max();
  const std::int64_t bound = number_in(config, name).value_or(kNone);
  if (bound != kNone) return bound;
  const std::int64_t both =
      number_in(config, "message.timestamp.difference.max.ms").value_or(kNone);
  return both == kNone ? std::nullopt : std::optional(both);
}

/// The broker checks a timestamp later than we do, and its refusal would stop the job.
std::int64_t leeway_ms(std::int64_t max_ms_before, CheckTime time) {
  return time.is_before_logging ? std::min(max_ms_before / 10, kLongestLeewayMs) : 0;
}

std::string explain_timestamp(std::int64_t timestamp, std::string_view topic,
                              const TopicRules& rules, CheckTime time) {
  if (timestamp <= 0) {
    return fmt::format(
        "its record for topic {} has the timestamp {}, and only one after 1970-01-01 00:00:00 UTC "
        "can be written{}",
        quote(topic), timestamp,
        timestamp == 0 ? ": the Kafka client would put the present time in its place" : "");
  }
  const bool is_ahead = timestamp > time.now;
  const std::int64_t bound = (is_ahead ? rules.max_ms_after : rules.max_ms_before).value_or(0);
  const std::int64_t distance = std::abs(timestamp - time.now);
  return fmt::format(
      "its record's timestamp, {}, lies {} ms in the {}, and message.timestamp.{}.max.ms of topic "
      "{} allows {}{}",
      timestamp, distance, is_ahead ? "future" : "past", is_ahead ? "after" : "before",
      quote(topic), bound, distance <= bound ? ", which leaves too little time to deliver it" : "");
}

}  // namespace

ClientLimit limit_for_rows(const Properties& properties) {
  const auto request = static_cast<std::size_t>(
      number_in(properties, "message.max.bytes").value_or(kLargestClientLimit));
  if (request <= queue_bytes(properties)) return {request, "'properties.max.request.size'"};
  return {queue_bytes(properties), "'properties.buffer.memory'"};
}

ClientLimit limit_for_letters(const Properties& properties) {
  return {std::clamp<std::size_t>(queue_bytes(properties), kDefaultQueueKilobytes * 1024,
                                  kLargestClientLimit),
          "'properties.buffer.memory'"};
}

TopicRules read_topic_rules(Cluster& cluster, const TopicInfo& topic, const ClientLimit& client) {
  cluster.check_may_write(topic.name);
  const std::optional<OptionMap> visible = cluster.topic_config(topic.name);
  if (!visible) {
    log::warn(fmt::format(
        "Not allowed to read the configuration of topic {}, so assuming Kafka's default limits",
        quote(topic.name)));
  }
  OptionMap config = visible.value_or(OptionMap());
  const auto own_limit = static_cast<std::size_t>(
      number_in(config, "max.message.bytes").value_or(kBrokerDefaultLimit));
  TopicRules rules{.partitions = topic.partitions,
                   .size_limit = std::min(own_limit, client.bytes),
                   .size_limit_setting =
                       own_limit <= client.bytes ? "the topic's max.message.bytes" : client.setting,
                   .needs_keys = config["cleanup.policy"].contains("compact"),
                   .replaces_timestamps = config["message.timestamp.type"] == "LogAppendTime"};
  if (!rules.replaces_timestamps) {
    rules.max_ms_before = timestamp_bound(config, "message.timestamp.before.max.ms");
    rules.max_ms_after = timestamp_bound(config, "message.timestamp.after.max.ms");
  }
  return rules;
}

Properties within_rules(Properties properties, const SinkTarget& target) {
  const std::int64_t batch = number_in(properties, "batch.size").value_or(kDefaultBatchSize);
  properties["batch.size"] = std::to_string(
      std::clamp<std::int64_t>(static_cast<std::int64_t>(target.largest_batch), 1, batch));
  properties["message.max.bytes"] =
      std::to_string(std::max<std::size_t>(target.largest_record, kSmallestClientLimit));
  properties["queue.buffering.max.kbytes"] =
      std::to_string(std::max(queue_bytes(properties), target.largest_record + 1023) / 1024);
  return properties;
}

bool is_acceptable_timestamp(std::int64_t timestamp, const TopicRules& rules, CheckTime time) {
  if (timestamp <= 0) return false;
  if (timestamp > time.now)
    return !rules.max_ms_after || timestamp - time.now <= *rules.max_ms_after;
  return !rules.max_ms_before ||
         time.now - timestamp <= *rules.max_ms_before - leeway_ms(*rules.max_ms_before, time);
}

std::string explain_refusal(const OutgoingRecord& record, std::string_view topic,
                            const TopicRules& rules, CheckTime time) {
  if (const std::size_t size = size_on_wire(record); size > rules.size_limit) {
    return fmt::format("its record is too large for topic {}: it takes {} bytes, and {} allows {}",
                       quote(topic), size, rules.size_limit_setting, rules.size_limit);
  }
  if (rules.needs_keys && record.key.data() == nullptr) {
    return fmt::format(
        "its record has no key, which the compacted topic {} requires "
        "(cleanup.policy); see 'key.format' and 'key.fields'",
        quote(topic));
  }
  if (record.timestamp && !is_acceptable_timestamp(*record.timestamp, rules, time)) {
    return explain_timestamp(*record.timestamp, topic, rules, time);
  }
  return fmt::format("its record is meant for partition {}, and topic {} has {}", record.partition,
                     quote(topic), count_of(rules.partitions, "partition"));
}

}  // namespace weir::kafka
