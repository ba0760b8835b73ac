#include "connectors/kafka/table/dead_letter_options.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/hash.h"
#include "base/text.h"
#include "connectors/kafka/client/topic_pattern.h"
#include "connectors/kafka/sink/marker_topic.h"
#include "connectors/kafka/table/record_encoders.h"
#include "connectors/kafka/table/table_options.h"

namespace weir::kafka {
namespace {

constexpr std::string_view kTopicKey = "scan.errors.topic";
constexpr const char* kPrefixKey = "sink.transactional-id-prefix";

/// A table that is also written to may set these for its own rows; they must not weaken or limit
/// its dead letters.
constexpr auto kOwnSinkKeys = std::to_array<std::string_view>({
    "properties.acks",
    "properties.enable.idempotence",
    "properties.max.in.flight.requests.per.connection",
    "properties.max.request.size",
    "properties.retries",
});

/// Checkpoints know the sink by this, so the rule never changes.
std::string derive_prefix(const std::string& prefix, std::string_view purpose,
                          const std::string& name) {
  const std::string readable = fmt::format("{}-{}-{}", prefix, purpose, name);
  return is_topic_name(marker_topic_name(readable))
             ? readable
             : fmt::format("{:.200}-{}-{:016x}", prefix, purpose, checksum(prefix + " " + name));
}

/// All but the encoder, for a sink that writes to the topic in the source's option `topic_key`.
SinkConfig side_sink(const Table& source, std::string_view topic_key, std::string_view purpose,
                     const std::string& name, const OptionMap& guarantee,
                     const PlanningContext& context) {
  OptionMap options = guarantee;
  if (!guarantee.empty()) options[kPrefixKey] = derive_prefix(options[kPrefixKey], purpose, name);
  options["topic"] = OptionReader(source.options).required(topic_key);
  for (const auto& [key, value] : source.options) {
    if (key.starts_with(kPropertiesPrefix) && !std::ranges::contains(kOwnSinkKeys, key)) {
      options.emplace(key, value);
    }
  }
  // The source has said all there is to say about these properties.
  Notices repeated;
  SinkConfig config = parse_sink_options(options, {context.config, context.plugins, repeated});
  config.holds_dead_letters = true;
  return config;
}

}  // namespace

BadRowPolicy parse_bad_row_policy(const OptionMap& all) {
  const OptionReader options(all);
  const BadRowPolicy policy =
      options
          .choice<BadRowPolicy>("scan.errors.policy", {{"fail", BadRowPolicy::kFail},
                                                       {"skip", BadRowPolicy::kSkip},
                                                       {"dead-letter", BadRowPolicy::kDeadLetter}})
          .value_or(BadRowPolicy::kFail);
  if (policy != BadRowPolicy::kDeadLetter) {
    if (options.has(kTopicKey))
      options.fail(kTopicKey, "needs 'scan.errors.policy' = 'dead-letter'");
    return policy;
  }
  if (!options.has(kTopicKey)) {
    options.fail("scan.errors.policy", "is 'dead-letter', which needs 'scan.errors.topic'");
  }
  const std::string topic = options.required(kTopicKey);
  check_topic_name(options, kTopicKey, topic);
  if (std::ranges::contains(parse_topic_choice(options).names, topic)) {
    options.fail(kTopicKey,
                 "names a topic that the table reads, so its letters would go round for ever");
  }
  return policy;
}

OptionMap guarantee_of(const SinkConfig& config, const OptionMap& options) {
  if (config.guarantee != Guarantee::kExactlyOnce) return {};
  return {{"sink.delivery-guarantee", to_string(config.guarantee)},
          {kPrefixKey, config.prefix},
          {"properties.transaction.timeout.ms", std::to_string(config.transaction_timeout.count())},
          {"sink.recovery.policy",
           OptionReader(options).text("sink.recovery.policy").value_or("fail")}};
}

SinkConfig dead_letter_sink(const Table& source, const OptionMap& guarantee,
                            const PlanningContext& context) {
  SinkConfig config = side_sink(source, kTopicKey, "dlt", source.name, guarantee, context);
  config.make_encoder = [group = OptionReader(source.options).text("properties.group.id")] {
    return make_dead_letter_encoder(group.value_or(""));
  };
  return config;
}

SinkConfig late_row_sink(const Table& source, const Table& rows, const OptionMap& guarantee,
                         const PlanningContext& context) {
  SinkConfig config = side_sink(source, "scan.late.topic", "late", source.name + " " + rows.name,
                                guarantee, context);
  config.make_encoder = [rows] { return make_late_row_encoder(rows); };
  return config;
}

}  // namespace weir::kafka
