#include "connectors/kafka/sink/topic_rules.h"

#include <algorithm>
#include <cstdint>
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

}  // namespace

TopicRules read_topic_rules(Cluster& cluster, const std::string& topic,
                            const Properties& properties) {
  TopicRules rules{.partitions = cluster.topic(topic).partitions,
                   .size_limit = kLargestClientLimit,
                   .size_limit_setting = "the Kafka client"};
  const auto limit_to = [&](std::int64_t bytes, const char* setting) {
    if (static_cast<std::size_t>(bytes) >= rules.size_limit) return;
    rules.size_limit = static_cast<std::size_t>(bytes);
    rules.size_limit_setting = setting;
  };

  const std::optional<OptionMap> visible = cluster.topic_config(topic);
  if (!visible) {
    log::warn(fmt::format(
        "Not allowed to read the configuration of topic {}, so assuming Kafka's default limits",
        quote(topic)));
  }
  OptionMap config = visible.value_or(OptionMap());
  rules.needs_keys = config["cleanup.policy"].contains("compact");
  limit_to(number_in(config, "max.message.bytes").value_or(kBrokerDefaultLimit),
           "the topic's max.message.bytes");
  limit_to(number_in(properties, "message.max.bytes").value_or(kLargestClientLimit),
           "'properties.max.request.size'");
  limit_to(
      number_in(properties, "queue.buffering.max.kbytes").value_or(kDefaultQueueKilobytes) * 1024,
      "'properties.buffer.memory'");
  return rules;
}

Properties within_rules(Properties properties, const TopicRules& rules) {
  const auto limit = static_cast<std::int64_t>(rules.size_limit);
  const std::int64_t batch = number_in(properties, "batch.size").value_or(kDefaultBatchSize);
  properties["batch.size"] = std::to_string(std::clamp<std::int64_t>(limit, 1, batch));
  properties["message.max.bytes"] = std::to_string(std::max(limit, kSmallestClientLimit));
  properties.try_emplace("queue.buffering.max.kbytes", std::to_string(kDefaultQueueKilobytes));
  return properties;
}

std::string explain_refusal(const OutgoingRecord& record, const SinkTarget& target) {
  const std::size_t size = size_on_wire(record);
  if (size <= target.rules.size_limit) {
    return fmt::format(
        "its record has no key, which the compacted topic {} requires "
        "(cleanup.policy); see 'key.format' and 'key.fields'",
        quote(target.topic));
  }
  return fmt::format("its record is too large for topic {}: it takes {} bytes, and {} allows {}",
                     quote(target.topic), size, target.rules.size_limit_setting,
                     target.rules.size_limit);
}

}  // namespace weir::kafka
