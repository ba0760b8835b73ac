#include <algorithm>
#include <limits>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "connectors/kafka/sink/marker_topic.h"
#include "connectors/kafka/table/table_options.h"

namespace weir::kafka {
namespace {

using namespace std::chrono_literals;

/// The brokers' default transaction.max.timeout.ms.
constexpr Duration kLongestDefaultTimeout = 15min;

/// The older key wins, as in Flink.
std::string_view guarantee_key(const OptionReader& options) {
  return options.has("sink.semantic") ? "sink.semantic" : "sink.delivery-guarantee";
}

void parse_destination(const OptionReader& options, SinkConfig& config) {
  TopicChoice choice = parse_topic_choice(options);
  if (choice.names.size() == 1) {
    config.topic = std::move(choice.names.front());
  } else {
    config.topic_list = std::move(choice.names);
    config.topic_pattern = std::move(choice.pattern);
  }

  constexpr std::string_view kErrors = "sink.errors.topic";
  if (!options.choice<bool>("sink.errors.policy", {{"fail", false}, {"dead-letter", true}})
           .value_or(false)) {
    if (options.has(kErrors)) options.fail(kErrors, "needs 'sink.errors.policy' = 'dead-letter'");
    return;
  }
  if (!options.has(kErrors)) options.fail(kErrors, "is required for the policy 'dead-letter'");
  config.errors_topic = options.required(kErrors);
  check_topic_name(options, kErrors, config.errors_topic);
  if (config.errors_topic == config.topic ||
      std::ranges::contains(config.topic_list, config.errors_topic)) {
    options.fail(kErrors, "names a topic that the sink writes its rows to");
  }
}

std::optional<UpsertBuffer> parse_buffer(const OptionReader& options) {
  constexpr std::string_view kRows = "sink.buffer-flush.max-rows";
  constexpr std::string_view kInterval = "sink.buffer-flush.interval";
  const std::int64_t rows =
      options.integer(kRows, 0, std::numeric_limits<std::int32_t>::max()).value_or(0);
  const Duration interval = options.duration(kInterval).value_or(Duration(0));
  if ((rows > 0) != (interval > Duration(0))) {
    options.fail(rows > 0 ? kRows : kInterval,
                 fmt::format("needs '{}' to be above zero too", rows > 0 ? kInterval : kRows));
  }
  if (rows == 0) return std::nullopt;
  return UpsertBuffer{.max_rows = static_cast<std::size_t>(rows), .interval = interval};
}

void parse_acks(const OptionReader& options, Notices& notices, SinkConfig& config) {
  constexpr std::string_view kKey = "properties.acks";
  const int acks =
      options.choice<int>(kKey, {{"all", -1}, {"-1", -1}, {"1", 1}, {"0", 0}}).value_or(-1);
  if (config.guarantee == Guarantee::kExactlyOnce && acks != -1) {
    options.fail(kKey, "must be 'all' for exactly-once");
  }
  if (config.guarantee == Guarantee::kAtLeastOnce && acks == 0) {
    options.fail(kKey, "cannot be '0' for at-least-once, since no write would be confirmed");
  }
  if (config.guarantee == Guarantee::kAtLeastOnce && acks == 1) {
    notices.emplace_back(
        "with 'properties.acks' = '1', rows are lost if a partition's leader dies");
  }
  config.properties["acks"] = std::to_string(acks);

  // Idempotence keeps the order through retries. As in Java's client it is on unless something
  // rules it out.
  constexpr std::string_view kIdempotence = "properties.enable.idempotence";
  const bool is_possible =
      acks == -1 && number_in(config.properties, "retries") != 0 &&
      number_in(config.properties, "max.in.flight.requests.per.connection").value_or(5) <= 5;
  const bool is_needed = config.guarantee == Guarantee::kExactlyOnce;
  const bool is_wanted = options.boolean(kIdempotence).value_or(is_possible || is_needed);
  if (is_needed && !is_wanted) options.fail(kIdempotence, "must be true for exactly-once");
  if (is_wanted && !is_possible) {
    options.fail(is_needed ? guarantee_key(options) : kIdempotence,
                 "needs 'properties.acks' = 'all', 'properties.retries' above 0 and "
                 "'properties.max.in.flight.requests.per.connection' of at most 5");
  }
  config.properties["enable.idempotence"] = is_wanted ? "true" : "false";
  // Without it, a retry would land behind the requests that followed it.
  if (!is_wanted) config.properties.try_emplace("max.in.flight.requests.per.connection", "1");
}

void parse_transactions(const OptionReader& options, const PlanningContext& context,
                        SinkConfig& config) {
  const std::optional<Duration> interval = context.config.checkpoints.interval;
  if (!interval) {
    options.fail(guarantee_key(options),
                 "is 'exactly-once', which commits at checkpoints, but there are none: set "
                 "'execution.checkpointing.interval'");
  }
  constexpr std::string_view kPrefix = "sink.transactional-id-prefix";
  if (!options.has(kPrefix)) options.fail(kPrefix, "is required for exactly-once");
  config.prefix = options.required(kPrefix);
  check_topic_name(options, kPrefix, marker_topic_name(config.prefix));

  // A timeout loses nothing, while a dead job blocks its readers until then; so it is short.
  constexpr std::string_view kTimeout = "properties.transaction.timeout.ms";
  const Duration between_commits = std::max(*interval, context.config.checkpoints.min_pause);
  config.transaction_timeout = Duration(
      options.integer(kTimeout, 1000, std::numeric_limits<std::int32_t>::max())
          .value_or(
              std::min<Duration>(1min + 2 * between_commits, kLongestDefaultTimeout).count()));
  if (config.transaction_timeout <= between_commits) {
    options.fail(kTimeout,
                 fmt::format("is {}, but must be longer than the checkpoint interval, {}, "
                             "or every transaction would time out",
                             to_text(config.transaction_timeout), to_text(between_commits)));
  }
  if (options.has("sink.transaction-naming-strategy")) {
    context.notices.emplace_back(
        "'sink.transaction-naming-strategy' has no effect: each subtask keeps one transactional "
        "id");
  }
  // Nothing is visible before the commit anyway, so batches may take their time to fill.
  config.properties.try_emplace("linger.ms", "20");
}

}  // namespace

std::string to_string(Guarantee guarantee) {
  if (guarantee == Guarantee::kNone) return "none";
  return guarantee == Guarantee::kAtLeastOnce ? "at-least-once" : "exactly-once";
}

std::string to_string(Partitioner partitioner) {
  if (partitioner == Partitioner::kDefault) return "default";
  return partitioner == Partitioner::kFixed ? "fixed" : "round-robin";
}

std::vector<std::string> describe(const SinkConfig& config) {
  std::string topics = "topic " + quote(config.topic);
  if (config.topic_pattern) {
    topics = "topics matching " + quote(config.topic_pattern->text());
  } else if (!config.has_one_topic()) {
    topics = fmt::format("topic '{}'", fmt::join(config.topic_list, "', '"));
  }
  std::vector<std::string> lines = {
      fmt::format("kafka {}, {} partitioner", topics,
                  config.has_own_partitioner ? "its own" : to_string(config.partitioner)),
      to_string(config.guarantee)};
  if (config.guarantee == Guarantee::kExactlyOnce) {
    lines.back() += ", transactional id prefix " + quote(config.prefix);
  }
  if (config.buffer) {
    lines.push_back(fmt::format("buffers the newest row of up to {}, for {}",
                                count_of(config.buffer->max_rows, "key"),
                                to_text(config.buffer->interval)));
  }
  if (!config.errors_topic.empty()) {
    lines.push_back("refused rows go to topic " + quote(config.errors_topic));
  }
  return lines;
}

SinkConfig parse_sink_options(const OptionMap& all, const PlanningContext& context) {
  const OptionReader options(all);
  SinkConfig config;
  parse_destination(options, config);
  config.properties = client_properties(all, kPropertiesPrefix, context.notices);
  config.buffer = parse_buffer(options);
  config.guarantee =
      options
          .choice<Guarantee>(guarantee_key(options), {{"none", Guarantee::kNone},
                                                      {"at-least-once", Guarantee::kAtLeastOnce},
                                                      {"exactly-once", Guarantee::kExactlyOnce}})
          .value_or(config.guarantee);
  config.partitioner =
      options
          .choice<Partitioner>("sink.partitioner", {{"default", Partitioner::kDefault},
                                                    {"fixed", Partitioner::kFixed},
                                                    {"round-robin", Partitioner::kRoundRobin}})
          .value_or(config.partitioner);
  if (config.partitioner == Partitioner::kRoundRobin && options.has("key.fields")) {
    options.fail("sink.partitioner", "cannot be 'round-robin' with 'key.fields': it ignores keys");
  }
  config.recovery_policy =
      options
          .choice<RecoveryPolicy>("sink.recovery.policy", {{"fail", RecoveryPolicy::kFail},
                                                           {"replay", RecoveryPolicy::kReplay},
                                                           {"skip", RecoveryPolicy::kSkip}})
          .value_or(config.recovery_policy);
  parse_acks(options, context.notices, config);
  if (config.guarantee == Guarantee::kExactlyOnce) {
    parse_transactions(options, context, config);
  } else {
    config.properties.try_emplace("message.timeout.ms", "120000");
  }
  return config;
}

}  // namespace weir::kafka
