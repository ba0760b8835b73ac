#include "connectors/kafka/client/cluster.h"

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "connectors/kafka/client/handle.h"

namespace weir::kafka {
namespace {

using namespace std::chrono_literals;

/// What one try came to.
struct Outcome {
  rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
  std::string cause;
};

Outcome outcome_of(rd_kafka_resp_err_t code, const char* cause) {
  return {code, cause == nullptr ? "" : cause};
}

/// Repeats `attempt` until it succeeds, fails for good, or the deadline passes.
void keep_trying(Handle& handle, const Deadline& deadline, std::string_view doing,
                 const std::function<Outcome()>& attempt) {
  for (Duration pause = 20ms;; pause = std::min<Duration>(pause * 2, 250ms)) {
    const Outcome outcome = attempt();
    handle.serve_events();
    if (outcome.code == RD_KAFKA_RESP_ERR_NO_ERROR) return;
    if (kind_of(outcome.code) != ErrorKind::kTransient || deadline.expired()) {
      throw handle.error(doing, outcome.code, outcome.cause);
    }
    deadline.back_off(pause);
  }
}

/// Sends an admin request with `send`, and hands a reply that is no error to `read`.
void administer(Handle& handle, const Deadline& deadline, std::string_view doing,
                const std::function<void(rd_kafka_AdminOptions_t*, rd_kafka_queue_t*)>& send,
                const std::function<Outcome(rd_kafka_event_t*)>& read) {
  // It starts short, since that broker may be dead, and grows for a slow cluster.
  Duration wait = 2s;
  keep_trying(handle, deadline, doing, [&] {
    const std::unique_ptr<rd_kafka_AdminOptions_t, Deleter<rd_kafka_AdminOptions_destroy>> options(
        rd_kafka_AdminOptions_new(handle.get(), RD_KAFKA_ADMIN_OP_ANY));
    rd_kafka_AdminOptions_set_request_timeout(options.get(), next_wait_ms(deadline, wait), nullptr,
                                              0);
    wait = std::min<Duration>(wait * 2, 10s);
    const QueuePtr replies(rd_kafka_queue_new(handle.get()));
    send(options.get(), replies.get());
    EventPtr reply;
    while (!reply) reply.reset(rd_kafka_queue_poll(replies.get(), next_wait_ms(deadline, 100ms)));
    const rd_kafka_resp_err_t code = rd_kafka_event_error(reply.get());
    if (code == RD_KAFKA_RESP_ERR__TIMED_OUT) handle.choose_admin_broker_anew();
    return code == RD_KAFKA_RESP_ERR_NO_ERROR
               ? read(reply.get())
               : outcome_of(code, rd_kafka_event_error_string(reply.get()));
  });
}

/// The client takes its cached metadata's word that a partition does not exist, and by itself asks
/// again only after minutes.
void refresh_metadata(Handle& handle, const Deadline& deadline,
                      const std::vector<TopicPartition>& partitions) {
  std::set<std::string> names;
  for (const TopicPartition& partition : partitions) names.insert(partition.topic);
  for (const std::string& name : names) {
    const std::unique_ptr<rd_kafka_topic_t, Deleter<rd_kafka_topic_destroy>> topic(
        rd_kafka_topic_new(handle.get(), name.c_str(), nullptr));
    if (topic) ask_for_metadata(handle.get(), topic.get(), next_wait_ms(deadline));
  }
}

using OffsetQuery = rd_kafka_resp_err_t (*)(rd_kafka_t*, rd_kafka_topic_partition_list_t*, int);

/// Runs a query that takes `argument` in place of each offset and fills in the answers. Partitions
/// without an answer are left out.
Offsets query_offsets(Handle& handle, const Deadline& deadline, std::string_view what,
                      OffsetQuery query, const std::vector<TopicPartition>& partitions,
                      std::int64_t argument) {
  Offsets answers;
  if (partitions.empty()) return answers;
  Offsets asked;
  for (const TopicPartition& partition : partitions) asked[partition] = argument;
  const std::string doing = fmt::format("read {} of topic {}", what, quote(partitions[0].topic));
  // The query cannot be interrupted, so it starts short and grows for a slow cluster.
  Duration wait = 1s;
  bool is_retry = false;
  keep_trying(handle, deadline, doing, [&]() -> Outcome {
    if (std::exchange(is_retry, true)) refresh_metadata(handle, deadline, partitions);
    const PartitionList list = to_list(asked);
    const rd_kafka_resp_err_t code = query(handle.get(), list.get(), next_wait_ms(deadline, wait));
    wait = std::min<Duration>(wait * 2, 4s);
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR) return {code};
    answers.clear();
    for (const rd_kafka_topic_partition_t& entry : entries_of(*list)) {
      if (entry.err != RD_KAFKA_RESP_ERR_NO_ERROR) return {entry.err};
      if (entry.offset >= 0) answers[{entry.topic, entry.partition}] = entry.offset;
    }
    return {};
  });
  return answers;
}

/// Every partition has a start and an end, so a missing one means that its leader did not answer.
rd_kafka_resp_err_t query_every_leader(rd_kafka_t* client, rd_kafka_topic_partition_list_t* list,
                                       int wait_ms) {
  const rd_kafka_resp_err_t code = rd_kafka_offsets_for_times(client, list, wait_ms);
  const bool is_missing = std::ranges::any_of(entries_of(*list), [](const auto& entry) {
    return entry.err == RD_KAFKA_RESP_ERR_NO_ERROR && entry.offset < 0;
  });
  return code == RD_KAFKA_RESP_ERR_NO_ERROR && is_missing ? RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE
                                                          : code;
}

TopicInfo info_of(const rd_kafka_TopicDescription_t* topic) {
  std::size_t partitions = 0;
  rd_kafka_TopicDescription_partitions(topic, &partitions);
  const rd_kafka_Uuid_t* id = rd_kafka_TopicDescription_topic_id(topic);
  const auto high = static_cast<std::uint64_t>(rd_kafka_Uuid_most_significant_bits(id));
  const auto low = static_cast<std::uint64_t>(rd_kafka_Uuid_least_significant_bits(id));
  return {.name = rd_kafka_TopicDescription_name(topic),
          .id = (high | low) == 0 ? "" : fmt::format("{:016x}{:016x}", high, low),
          .partitions = static_cast<std::int32_t>(partitions)};
}

Properties with_isolation(Properties properties, Isolation isolation) {
  properties["isolation.level"] = to_string(isolation);
  return properties;
}

}  // namespace

std::string to_string(Isolation isolation) {
  return isolation == Isolation::kCommitted ? "read_committed" : "read_uncommitted";
}

std::vector<TopicPartition> partitions_of(const std::vector<TopicInfo>& topics) {
  std::vector<TopicPartition> all;
  for (const TopicInfo& topic : topics) {
    for (std::int32_t partition = 0; partition < topic.partitions; ++partition) {
      all.push_back({topic.name, partition});
    }
  }
  return all;
}

Cluster::Cluster(Properties properties, Isolation isolation, std::stop_token cancelled,
                 Duration patience)
    : handle_(std::make_unique<Handle>(RD_KAFKA_CONSUMER,
                                       with_isolation(std::move(properties), isolation))),
      cancelled_(std::move(cancelled)),
      patience_(patience) {}

Cluster::~Cluster() = default;

std::string Cluster::id() {
  // A refusal is an answer, so it is waited out for less time than silence.
  const Deadline if_refused(std::min<Duration>(patience_, 3s), cancelled_);
  const Deadline if_silent(std::min<Duration>(patience_, 10s), cancelled_);
  while (true) {
    if (ask_for_metadata(handle_->get(), Topics::kKnown, next_wait_ms(if_silent)).metadata) {
      if (char* text = rd_kafka_clusterid(handle_->get(), next_wait_ms(if_silent))) {
        std::string id = text;
        rd_kafka_mem_free(handle_->get(), text);
        return id;
      }
    }
    handle_->serve_events();
    if (if_silent.expired() || (if_refused.expired() && handle_->all_brokers_were_down())) {
      throw handle_->no_contact();
    }
    if_silent.back_off(50ms);
  }
}

std::vector<std::string> Cluster::topic_names() {
  const Deadline deadline(patience_, cancelled_);
  std::vector<std::string> names;
  keep_trying(*handle_, deadline, "list the topics", [&]() -> Outcome {
    const auto [code, metadata] =
        ask_for_metadata(handle_->get(), Topics::kAll, next_wait_ms(deadline, 5s));
    if (!metadata) return {code};
    for (const auto& topic : std::span(metadata->topics, metadata->topic_cnt)) {
      names.emplace_back(topic.topic);
    }
    return {};
  });
  std::ranges::sort(names);
  return names;
}

std::vector<TopicInfo> Cluster::describe(const std::vector<std::string>& names) {
  if (names.empty()) return {};
  std::vector<const char*> pointers;
  pointers.reserve(names.size());
  for (const std::string& name : names) pointers.push_back(name.c_str());
  const std::unique_ptr<rd_kafka_TopicCollection_t, Deleter<rd_kafka_TopicCollection_destroy>>
      topics(rd_kafka_TopicCollection_of_topic_names(pointers.data(), pointers.size()));
  std::map<std::string, TopicInfo> found;
  administer(
      *handle_, Deadline(patience_, cancelled_),
      names.size() == 1 ? "describe topic " + quote(names[0]) : "describe the topics",
      [&](rd_kafka_AdminOptions_t* options, rd_kafka_queue_t* replies) {
        rd_kafka_DescribeTopics(handle_->get(), topics.get(), options, replies);
      },
      [&](rd_kafka_event_t* reply) -> Outcome {
        std::size_t count = 0;
        const auto** all = rd_kafka_DescribeTopics_result_topics(
            rd_kafka_event_DescribeTopics_result(reply), &count);
        if (count != names.size()) return {RD_KAFKA_RESP_ERR__PARTIAL};
        for (const rd_kafka_TopicDescription_t* topic : std::span(all, count)) {
          const std::string name = rd_kafka_TopicDescription_name(topic);
          const rd_kafka_resp_err_t code =
              rd_kafka_error_code(rd_kafka_TopicDescription_error(topic));
          if (code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED) {
            throw handle_->denial(
                "describe topic " + quote(name),
                fmt::format("DESCRIBE on topic {}, which comes with the READ that a "
                            "source needs and the WRITE that a sink needs",
                            quote(name)));
          }
          if (code != RD_KAFKA_RESP_ERR_NO_ERROR &&
              code != RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) {
            if (count == 1) return {code};
            return {code, fmt::format("{}, for topic '{}'", rd_kafka_err2str(code), name)};
          }
          found[name] = code == RD_KAFKA_RESP_ERR_NO_ERROR ? info_of(topic) : TopicInfo{name};
        }
        return {};
      });
  std::vector<TopicInfo> infos;
  infos.reserve(names.size());
  for (const std::string& name : names) infos.push_back(found.at(name));
  return infos;
}

std::vector<TopicInfo> Cluster::describe_patiently(const std::vector<std::string>& names) {
  const Deadline deadline(2s, cancelled_);
  while (true) {
    std::vector<TopicInfo> infos = describe(names);
    if (std::ranges::all_of(infos, &TopicInfo::exists) || deadline.expired()) return infos;
    deadline.back_off(50ms);
  }
}

std::optional<TopicInfo> Cluster::find_topic(const std::string& name) {
  const TopicInfo info = describe({name}).front();
  return info.exists() ? std::optional(info) : std::nullopt;
}

TopicInfo Cluster::topic(const std::string& name) {
  if (TopicInfo info = describe_patiently({name}).front(); info.exists()) return info;
  throw PermanentError(handle_
                           ->error("use topic " + quote(name), RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION,
                                   "the topic does not exist")
                           .what());
}

void Cluster::check_may_write(const std::string& name) {
  const char* names = name.c_str();
  const std::unique_ptr<rd_kafka_TopicCollection_t, Deleter<rd_kafka_TopicCollection_destroy>>
      topics(rd_kafka_TopicCollection_of_topic_names(&names, 1));
  const std::string topic = "topic " + quote(name);
  administer(
      *handle_, Deadline(patience_, cancelled_), "describe " + topic,
      [&](rd_kafka_AdminOptions_t* options, rd_kafka_queue_t* replies) {
        const ErrorPtr ignored(rd_kafka_AdminOptions_set_include_authorized_operations(options, 1));
        rd_kafka_DescribeTopics(handle_->get(), topics.get(), options, replies);
      },
      [&](rd_kafka_event_t* reply) -> Outcome {
        std::size_t count = 0;
        const auto** found = rd_kafka_DescribeTopics_result_topics(
            rd_kafka_event_DescribeTopics_result(reply), &count);
        if (count != 1) return {RD_KAFKA_RESP_ERR__PARTIAL};
        const auto* first = rd_kafka_TopicDescription_authorized_operations(found[0], &count);
        const std::span allowed(first, first == nullptr ? 0 : count);
        // A list that lacks what we are just doing is from a broker that keeps none.
        if (std::ranges::contains(allowed, RD_KAFKA_ACL_OPERATION_DESCRIBE) &&
            !std::ranges::contains(allowed, RD_KAFKA_ACL_OPERATION_WRITE)) {
          throw handle_->denial("write to " + topic, "WRITE on " + topic);
        }
        return {};
      });
}

std::optional<OptionMap> Cluster::topic_config(const std::string& name) {
  const std::unique_ptr<rd_kafka_ConfigResource_t, Deleter<rd_kafka_ConfigResource_destroy>> topic(
      rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, name.c_str()));
  std::optional<OptionMap> config;
  administer(
      *handle_, Deadline(patience_, cancelled_), "read the configuration of topic " + quote(name),
      [&](rd_kafka_AdminOptions_t* options, rd_kafka_queue_t* replies) {
        rd_kafka_ConfigResource_t* resources = topic.get();
        rd_kafka_DescribeConfigs(handle_->get(), &resources, 1, options, replies);
      },
      [&](rd_kafka_event_t* reply) -> Outcome {
        std::size_t count = 0;
        const auto** found = rd_kafka_DescribeConfigs_result_resources(
            rd_kafka_event_DescribeConfigs_result(reply), &count);
        if (count != 1) return {RD_KAFKA_RESP_ERR__PARTIAL};
        const rd_kafka_resp_err_t code = rd_kafka_ConfigResource_error(found[0]);
        if (code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED) return {};
        if (code != RD_KAFKA_RESP_ERR_NO_ERROR) return {code};
        config.emplace();
        const auto** entries = rd_kafka_ConfigResource_configs(found[0], &count);
        for (const rd_kafka_ConfigEntry_t* entry : std::span(entries, count)) {
          const char* value = rd_kafka_ConfigEntry_value(entry);
          if (value != nullptr) config->emplace(rd_kafka_ConfigEntry_name(entry), value);
        }
        return {};
      });
  return config;
}

bool Cluster::create_topic(const std::string& name, const OptionMap& config) {
  const std::unique_ptr<rd_kafka_NewTopic_t, Deleter<rd_kafka_NewTopic_destroy>> topic(
      rd_kafka_NewTopic_new(name.c_str(), 1, -1, nullptr, 0));
  for (const auto& [key, value] : config) {
    rd_kafka_NewTopic_set_config(topic.get(), key.c_str(), value.c_str());
  }
  bool accepted = true;
  administer(
      *handle_, Deadline(patience_, cancelled_), "create topic " + quote(name),
      [&](rd_kafka_AdminOptions_t* options, rd_kafka_queue_t* replies) {
        rd_kafka_NewTopic_t* topics = topic.get();
        rd_kafka_CreateTopics(handle_->get(), &topics, 1, options, replies);
      },
      [&](rd_kafka_event_t* reply) -> Outcome {
        std::size_t count = 0;
        const auto** found =
            rd_kafka_CreateTopics_result_topics(rd_kafka_event_CreateTopics_result(reply), &count);
        if (count != 1) return {RD_KAFKA_RESP_ERR__PARTIAL};
        const rd_kafka_resp_err_t code = rd_kafka_topic_result_error(found[0]);
        if (code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED) {
          throw handle_->denial(
              "create topic " + quote(name),
              fmt::format("CREATE on topic {}, unless someone else creates it", quote(name)));
        }
        accepted =
            code != RD_KAFKA_RESP_ERR_INVALID_CONFIG && code != RD_KAFKA_RESP_ERR_POLICY_VIOLATION;
        if (!accepted || code == RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS) return {};
        return outcome_of(code, rd_kafka_topic_result_error_string(found[0]));
      });
  return accepted;
}

Offsets Cluster::start_offsets(const std::vector<TopicPartition>& partitions) {
  return query_offsets(*handle_, Deadline(patience_, cancelled_), "the first offsets",
                       query_every_leader, partitions, RD_KAFKA_OFFSET_BEGINNING);
}

Offsets Cluster::end_offsets(const std::vector<TopicPartition>& partitions) {
  return query_offsets(*handle_, Deadline(patience_, cancelled_), "the end offsets",
                       query_every_leader, partitions, RD_KAFKA_OFFSET_END);
}

Offsets Cluster::offsets_at_time(const std::vector<TopicPartition>& partitions,
                                 std::int64_t epoch_millis) {
  return query_offsets(*handle_, Deadline(patience_, cancelled_), "the offsets by time",
                       rd_kafka_offsets_for_times, partitions, epoch_millis);
}

Offsets Cluster::committed_offsets(const std::vector<TopicPartition>& partitions) {
  // Without access to the group, the query only times out.
  handle_->watch_group();
  return query_offsets(*handle_, Deadline(patience_, cancelled_), "the group's offsets",
                       rd_kafka_committed, partitions, RD_KAFKA_OFFSET_INVALID);
}

}  // namespace weir::kafka
