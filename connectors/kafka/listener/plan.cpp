#include "connectors/kafka/listener/plan.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/error.h"
#include "base/text.h"

namespace weir::listener {
namespace {

using namespace std::chrono_literals;

/// Errors name a property as a member of the factory, and as the client's own errors do.
constexpr std::string_view kPrefix = "properties.";
constexpr int kMostConsumers = 1000;
constexpr Duration kLongestTime = 24h * 365;
constexpr std::int64_t kDayMs = Duration(24h).count();

void require(bool condition, std::string_view complaint) {
  if (!condition) throw UsageError(std::string(complaint));
}

void check_topic(const std::string& topic) {
  require(kafka::is_topic_name(topic), quote(topic) + " is not a name that a topic can have");
}

template <typename T>
void make_distinct(std::vector<T>& items) {
  std::ranges::sort(items);
  items.erase(std::ranges::unique(items).begin(), items.end());
}

void check_endpoint(Plan& plan, Notices& notices) {
  Endpoint& endpoint = plan.endpoint;
  require(!endpoint.id.empty(), "the endpoint needs an id");
  if (endpoint.group.empty()) endpoint.group = endpoint.id;
  require(printable(endpoint.id) == endpoint.id && printable(endpoint.group) == endpoint.group,
          "the id and the group must be UTF-8 text without control characters");
  require(std::ranges::count(std::array{endpoint.topics.empty(), endpoint.topic_pattern.empty(),
                                        endpoint.partitions.empty()},
                             false) == 1,
          "the endpoint needs exactly one of 'topics', 'topic_pattern' and 'partitions'");
  require(endpoint.concurrency >= 1 && endpoint.concurrency <= kMostConsumers,
          fmt::format("'concurrency' must be from 1 to {}", kMostConsumers));

  std::ranges::for_each(endpoint.topics, check_topic);
  make_distinct(endpoint.topics);
  if (!endpoint.topic_pattern.empty()) plan.pattern.emplace(endpoint.topic_pattern);
  for (const TopicPartition& partition : endpoint.partitions) {
    check_topic(partition.topic);
    require(partition.partition >= 0, "a partition's number cannot be negative");
  }
  make_distinct(endpoint.partitions);
  if (!endpoint.partitions.empty() && endpoint.concurrency > std::ssize(endpoint.partitions)) {
    endpoint.concurrency = static_cast<int>(endpoint.partitions.size());
    notices.push_back(fmt::format("'concurrency' is taken as {}, the number of its partitions",
                                  endpoint.concurrency));
  }
}

void check_limits(const ContainerFactory& factory) {
  const auto check_time = [](std::string_view name, Duration time, Duration least) {
    require(time >= least && time <= kLongestTime,
            fmt::format("'{}' must be from {} to a year", name, to_text(least)));
  };
  const BackOff& back_off = factory.error_handler.back_off;
  check_time("ack_time", factory.ack_time, 0ms);
  check_time("poll_timeout", factory.poll_timeout, 0ms);
  check_time("shutdown_timeout", factory.shutdown_timeout, 0ms);
  check_time("idle_event_interval", factory.idle_event_interval, 1ms);
  check_time("initial_interval", back_off.initial_interval, 0ms);
  check_time("max_interval", back_off.max_interval, back_off.initial_interval);
  require(factory.ack_count >= 1, "'ack_count' must be at least 1");
  require(factory.max_unacknowledged >= 1, "'max_unacknowledged' must be at least 1");
  require(back_off.max_attempts >= 1, "'max_attempts' must be at least 1");
  require(std::isfinite(back_off.multiplier) && back_off.multiplier >= 1,
          "'multiplier' must be at least 1");
}

void check_dead_letter_topics(const Plan& plan) {
  const ErrorHandler& handler = plan.factory.error_handler;
  if (handler.recovery != Recovery::kDeadLetter) return;
  const std::string& suffix = handler.dead_letter_suffix;
  require(!suffix.empty() && kafka::is_topic_name("t" + suffix),
          "'dead_letter_suffix' must be something that a topic's name can end in");
  for (const std::string& topic : plan.endpoint.topics) check_topic(topic + suffix);
  for (const TopicPartition& each : plan.endpoint.partitions) check_topic(each.topic + suffix);
}

void check_function(const Plan& plan) {
  const detail::Function& function = plan.function;
  require(function.takes_acknowledgment || !plan.is_manual(),
          "in a manual ack mode, the listener must take an Acknowledgment");
  require(!function.takes_acknowledgment || plan.is_manual(),
          "a listener that takes an Acknowledgment needs the ack mode kManual or kManualImmediate");
  require(!function.takes_batches || plan.factory.ack_mode != AckMode::kRecord,
          "a batch listener cannot have the ack mode kRecord");
  require(!function.takes_sender || plan.has_transactions(),
          "a listener that takes a Sender needs a 'transactional_id_prefix'");
  if (!plan.has_transactions()) return;
  require(!plan.is_manual(), "transactions cannot have a manual ack mode");
  require(plan.endpoint.partitions.empty(),
          "transactions need 'topics' or a 'topic_pattern': only the group can fence a consumer");
  require(plan.isolation == kafka::Isolation::kCommitted,
          "transactions need the 'isolation.level' read_committed");
  require(printable(plan.factory.transactional_id_prefix) == plan.factory.transactional_id_prefix,
          "'transactional_id_prefix' must be UTF-8 text without control characters");
}

/// Java's client commits within its polls what earlier ones returned, which is the mode kTime.
void read_auto_commit(const OptionReader& options, Plan& plan) {
  const Duration interval(options.integer("auto.commit.interval.ms", 0, kDayMs).value_or(5000));
  if (!options.boolean("enable.auto.commit").value_or(false)) return;
  if (plan.is_manual() || plan.has_transactions()) {
    options.fail("enable.auto.commit", "cannot be true with a manual ack mode or transactions");
  }
  plan.factory.ack_mode = AckMode::kTime;
  plan.factory.ack_time = interval;
  plan.factory.ack_on_error = true;
}

std::string own_strategies(const OptionReader& options, Notices& notices) {
  constexpr std::string_view kName = "partition.assignment.strategy";
  constexpr std::string_view kCooperative = "cooperative-sticky";
  constexpr auto kStrategies = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"range", "Range"},
       {"roundrobin", "RoundRobin"},
       {"sticky", "Sticky"},
       {kCooperative, "CooperativeSticky"}});
  std::vector<std::string_view> chosen;
  for (const std::string& given : split_list(options.required(kName), ',')) {
    const auto* found = std::ranges::find_if(kStrategies, [&](const auto& strategy) {
      return given == strategy.first ||
             given == fmt::format("org.apache.kafka.clients.consumer.{}Assignor", strategy.second);
    });
    if (found == kStrategies.end()) {
      options.fail(kName, fmt::format("names {}, which is not range, roundrobin, sticky, "
                                      "cooperative-sticky or Java's class for one of them",
                                      quote(given)));
    }
    std::string_view name = found->first;
    if (name == "sticky") {
      notices.emplace_back(
          "the strategy sticky is taken as cooperative-sticky: the client has no "
          "eager one");
      name = kCooperative;
    }
    if (!chosen.empty() && (name == kCooperative) != (chosen.front() == kCooperative)) {
      notices.push_back(fmt::format(
          "the strategy {} is left out: the client cannot mix eager and cooperative ones", name));
    } else if (!std::ranges::contains(chosen, name)) {
      chosen.push_back(name);
    }
  }
  if (chosen.empty()) options.fail(kName, "names no strategy");
  return fmt::to_string(fmt::join(chosen, ","));
}

/// Takes out of `given` what a table would ignore, since a source joins no group.
void read_membership(OptionMap& given, Plan& plan, Notices& notices) {
  const OptionReader options(given, std::string(kPrefix));
  if (options.has("partition.assignment.strategy")) {
    plan.membership["partition.assignment.strategy"] = own_strategies(options, notices);
  }
  options.integer("heartbeat.interval.ms", 1, 3'600'000);
  const auto session = options.integer("session.timeout.ms", 1, 3'600'000);
  const auto between_polls = options.integer("max.poll.interval.ms", 1, kDayMs);
  const bool is_classic =
      options.choice<bool>("group.protocol", {{"classic", true}, {"consumer", false}})
          .value_or(true);
  for (const char* name : {"group.instance.id", "group.protocol", "group.remote.assignor",
                           "heartbeat.interval.ms", "max.poll.interval.ms", "session.timeout.ms"}) {
    if (const auto entry = given.extract(options.full_key(name))) {
      plan.membership[name] = trim(entry.mapped());
    }
  }
  // Java's client takes a session that is longer than the time between polls, and librdkafka not.
  if (is_classic && between_polls && session.value_or(45'000) > *between_polls) {
    plan.membership["session.timeout.ms"] = std::to_string(*between_polls);
    notices.push_back(fmt::format(
        "'session.timeout.ms' is taken as {}: the client allows none above 'max.poll.interval.ms'",
        *between_polls));
  }
}

void read_properties(Plan& plan, Notices& notices) {
  OptionMap given;
  for (const auto& [name, value] : plan.factory.properties) {
    given[std::string(kPrefix) + name] = value;
  }
  const OptionReader options(given, std::string(kPrefix));
  if (options.has("group.id"))
    options.fail("group.id", "cannot be set: use the endpoint's 'group'");
  if (options.has("transactional.id")) {
    options.fail("transactional.id", "cannot be set: use 'transactional_id_prefix'");
  }
  for (const char* name :
       {"acks", "commit.offsets.on.checkpoint", "key.deserializer", "key.serializer",
        "partition.discovery.interval.ms", "value.deserializer", "value.serializer"}) {
    if (given.erase(options.full_key(name)) > 0) {
      notices.push_back(quote(options.full_key(name)) + " has no effect on a listener");
    }
  }

  using enum kafka::Isolation;
  plan.isolation = options
                       .choice<kafka::Isolation>(
                           "isolation.level",
                           {{"read_committed", kCommitted}, {"read_uncommitted", kUncommitted}})
                       .value_or(plan.isolation);
  plan.reset = options
                   .choice<Reset>("auto.offset.reset", {{"earliest", Reset::kEarliest},
                                                        {"latest", Reset::kLatest},
                                                        {"none", Reset::kNone}})
                   .value_or(plan.reset);
  if (const auto most = options.integer("max.poll.records", 1, 1'000'000)) {
    plan.max_poll_records = static_cast<std::size_t>(*most);
  }
  if (const auto timeout = options.integer("transaction.timeout.ms", 1000, kDayMs)) {
    plan.transaction_timeout = Duration(*timeout);
  }
  read_auto_commit(options, plan);
  read_membership(given, plan, notices);

  plan.properties = kafka::client_properties(given, kPrefix, notices);
  plan.properties.try_emplace("client.id", plan.endpoint.id);
  // This is how soon a new topic or partition is noticed.
  plan.properties.try_emplace("topic.metadata.refresh.interval.ms", "10000");
}

}  // namespace

kafka::Properties Plan::consumer_properties(std::size_t consumer) const {
  constexpr std::array kResets = {"earliest", "latest", "error"};
  kafka::Properties all = properties;
  all.insert(membership.begin(), membership.end());
  all["group.id"] = endpoint.group;
  all["isolation.level"] = to_string(isolation);
  all["auto.offset.reset"] = kResets.at(std::to_underlying(reset));
  for (const char* name : {"client.id", "group.instance.id"}) {
    if (all.contains(name)) all[name] += fmt::format("-{}", consumer);
  }
  return all;
}

std::vector<kafka::TopicPartition> Plan::partitions_of(std::size_t consumer) const {
  std::vector<kafka::TopicPartition> share;
  for (std::size_t i = consumer; i < endpoint.partitions.size(); i += endpoint.concurrency) {
    share.push_back({endpoint.partitions[i].topic, endpoint.partitions[i].partition});
  }
  return share;
}

std::string Plan::line(std::string_view text) const {
  return fmt::format("Listener {}: {}", quote(endpoint.id), text);
}

Plan make_plan(const Endpoint& endpoint, const ContainerFactory& factory, detail::Function function,
               Notices& notices) {
  Plan plan{.endpoint = endpoint, .factory = factory, .function = std::move(function)};
  check_endpoint(plan, notices);
  check_limits(factory);
  check_dead_letter_topics(plan);
  read_properties(plan, notices);
  check_function(plan);
  if (plan.is_manual()) plan.factory.ack_on_error = false;
  if (plan.has_transactions()) plan.factory.ack_on_error = true;
  return plan;
}

Duration delay_after(int failures, const BackOff& back_off) {
  if (back_off.initial_interval == 0ms) return 0ms;
  const double grown = static_cast<double>(back_off.initial_interval.count()) *
                       std::pow(back_off.multiplier, failures - 1);
  const auto longest = static_cast<double>(back_off.max_interval.count());
  return Duration(std::llround(std::min(grown, longest)));
}

}  // namespace weir::listener
