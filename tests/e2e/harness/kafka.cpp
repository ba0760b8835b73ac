#include "tests/e2e/harness/kafka.h"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <span>
#include <stdexcept>
#include <utility>

#include <librdkafka/rdkafka.h>

#include "tests/e2e/harness/wait.h"

namespace weir::e2e {
namespace {

constexpr int kPatienceMs = std::chrono::milliseconds(kPatience).count();
/// For a request that is repeated, and may have gone to a broker that has died.
constexpr int kOneTryMs = 3000;

template <typename T>
std::unique_ptr<T, void (*)(T*)> own(T* object, void (*destroy)(T*)) {
  return {object, destroy};
}

using Event = std::unique_ptr<rd_kafka_event_t, void (*)(rd_kafka_event_t*)>;

void check(rd_kafka_resp_err_t code, const std::string& doing) {
  if (code == RD_KAFKA_RESP_ERR_NO_ERROR) return;
  throw std::runtime_error("the test cannot " + doing + ": " + rd_kafka_err2str(code));
}

void check(rd_kafka_error_t* error, const std::string& doing) {
  check(rd_kafka_error_code(own(error, rd_kafka_error_destroy).get()), doing);
}

Client open_client(rd_kafka_type_t type, Settings settings) {
  settings.insert({{"bootstrap.servers", broker_address()},
                   {"client.id", "test"},
                   {"log_level", "2"},
                   {"enable.metrics.push", "false"},
                   // Otherwise the first request often waits half a second for a connection.
                   {"enable.sparse.connections", "false"},
                   {"reconnect.backoff.max.ms", "300"},
                   {"retry.backoff.max.ms", "300"},
                   {"retry.backoff.ms", "10"}});
  rd_kafka_conf_t* conf = rd_kafka_conf_new();
  char reason[512];
  for (const auto& [name, value] : settings) {
    if (rd_kafka_conf_set(conf, name.c_str(), value.c_str(), reason, sizeof reason) !=
        RD_KAFKA_CONF_OK) {
      throw std::runtime_error(reason);
    }
  }
  if (type == RD_KAFKA_PRODUCER) rd_kafka_conf_set_events(conf, RD_KAFKA_EVENT_DR);
  rd_kafka_t* client = rd_kafka_new(type, conf, reason, sizeof reason);
  if (client == nullptr) throw std::runtime_error(reason);
  return {client, [](rd_kafka_t* ending) {
            rd_kafka_destroy_flags(ending, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
          }};
}

Client open_admin_client() {
  return open_client(RD_KAFKA_PRODUCER, {{"allow.auto.create.topics", "false"}});
}

auto partition_list(const std::string& topic, const Offsets& offsets) {
  auto list = own(rd_kafka_topic_partition_list_new(0), rd_kafka_topic_partition_list_destroy);
  for (const std::int64_t offset : offsets) {
    rd_kafka_topic_partition_list_add(list.get(), topic.c_str(), list->cnt)->offset = offset;
  }
  return list;
}

auto options_with_timeout(const Client& client, int timeout_ms) {
  auto options = own(rd_kafka_AdminOptions_new(client.get(), RD_KAFKA_ADMIN_OP_ANY),
                     rd_kafka_AdminOptions_destroy);
  rd_kafka_AdminOptions_set_request_timeout(options.get(), timeout_ms, nullptr, 0);
  return options;
}

/// Makes one admin call, which takes the `count` things that `items` points to.
template <typename Options, typename Call, typename Items, typename... Count>
Event ask(const Client& client, const Options& options, Call call, Items items, Count... count) {
  const auto queue = own(rd_kafka_queue_new(client.get()), rd_kafka_queue_destroy);
  call(client.get(), items, count..., options.get(), queue.get());
  return own(rd_kafka_queue_poll(queue.get(), -1), rd_kafka_event_destroy);
}

/// For a caller that tries again.
template <typename... Arguments>
Event try_asking(const Client& client, Arguments... arguments) {
  return ask(client, options_with_timeout(client, kOneTryMs), arguments...);
}

/// An admin call on one thing.
template <typename Call, typename Item>
Event ask_about(const Client& client, Call call, const Item& item, const std::string& doing) {
  auto* pointer = item.get();
  Event answer =
      ask(client, options_with_timeout(client, kPatienceMs), call, &pointer, std::size_t{1});
  check(rd_kafka_event_error(answer.get()), doing);
  return answer;
}

/// The first of the results that `list` finds in an answer.
template <typename List>
auto first_result(List list, const Event& answer) {
  std::size_t count = 0;
  return *list(answer.get(), &count);
}

/// `which` is a time or an RD_KAFKA_OFFSET_SPEC. Empty if a partition has no leader yet.
Offsets list_offsets(const Client& client, const std::string& topic, int partitions,
                     std::int64_t which, Isolation isolation) {
  const auto options = options_with_timeout(client, kOneTryMs);
  check(rd_kafka_AdminOptions_set_isolation_level(options.get(),
                                                  isolation == Isolation::kCommitted
                                                      ? RD_KAFKA_ISOLATION_LEVEL_READ_COMMITTED
                                                      : RD_KAFKA_ISOLATION_LEVEL_READ_UNCOMMITTED),
        "choose an isolation level");
  Offsets ends(partitions, which);
  const Event answer =
      ask(client, options, rd_kafka_ListOffsets, partition_list(topic, ends).get());
  if (rd_kafka_event_error(answer.get()) != RD_KAFKA_RESP_ERR_NO_ERROR) return {};
  std::size_t count = 0;
  const auto* const* results = rd_kafka_ListOffsets_result_infos(answer.get(), &count);
  for (const auto* result : std::span(results, count)) {
    const auto* end = rd_kafka_ListOffsetsResultInfo_topic_partition(result);
    if (end->err != RD_KAFKA_RESP_ERR_NO_ERROR) return {};
    ends.at(end->partition) = end->offset;
  }
  return ends;
}

auto topic_resource(const std::string& topic) {
  return own(rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic.c_str()),
             rd_kafka_ConfigResource_destroy);
}

/// Whether the group's coordinator, which may be dead or yet to be elected, gave this answer.
bool is_from_coordinator(const Event& answer) {
  const rd_kafka_resp_err_t code = rd_kafka_event_error(answer.get());
  if (code == RD_KAFKA_RESP_ERR_NOT_COORDINATOR ||
      code == RD_KAFKA_RESP_ERR_COORDINATOR_NOT_AVAILABLE || code == RD_KAFKA_RESP_ERR__TIMED_OUT ||
      code == RD_KAFKA_RESP_ERR__TRANSPORT ||
      code == RD_KAFKA_RESP_ERR_COORDINATOR_LOAD_IN_PROGRESS) {
    return false;
  }
  check(code, "ask about a consumer group");
  return true;
}

Headers headers_of(const rd_kafka_message_t& message) {
  Headers headers;
  rd_kafka_headers_t* all = nullptr;
  if (rd_kafka_message_headers(&message, &all) != RD_KAFKA_RESP_ERR_NO_ERROR) return headers;
  for (std::size_t index = 0; index < rd_kafka_header_cnt(all); ++index) {
    const char* name = nullptr;
    const void* value = nullptr;
    std::size_t size = 0;
    check(rd_kafka_header_get_all(all, index, &name, &value, &size), "read a header");
    headers.emplace_back(name, std::nullopt);
    if (value != nullptr) headers.back().second.emplace(static_cast<const char*>(value), size);
  }
  return headers;
}

}  // namespace

std::string test_variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  if (value == nullptr) throw std::runtime_error(name + " is not set: use scripts/test");
  return value;
}

Admin::Admin() : client_(open_admin_client()) {}

std::string Admin::cluster_id() {
  char* id = rd_kafka_clusterid(client_.get(), kPatienceMs);
  if (id == nullptr) throw std::runtime_error("the test cannot learn the cluster's id");
  std::string copy = id;
  rd_kafka_mem_free(client_.get(), id);
  return copy;
}

void Admin::create_topic(const std::string& topic, int partitions, const Settings& settings) {
  create_topic(topic, partitions, {}, settings);
}

void Admin::create_topic_on(const std::string& topic, const std::vector<int>& brokers,
                            const Settings& settings) {
  create_topic(topic, 1, brokers, settings);
}

void Admin::create_topic(const std::string& topic, int partitions, std::vector<int> brokers,
                         const Settings& settings) {
  const auto request = own(rd_kafka_NewTopic_new(topic.c_str(), partitions, -1, nullptr, 0),
                           rd_kafka_NewTopic_destroy);
  if (!brokers.empty()) {
    check(rd_kafka_NewTopic_set_replica_assignment(request.get(), 0, brokers.data(), brokers.size(),
                                                   nullptr, 0),
          "place " + topic);
  }
  for (const auto& [name, value] : settings) {
    check(rd_kafka_NewTopic_set_config(request.get(), name.c_str(), value.c_str()), "set " + name);
  }
  const std::string doing = "create " + topic;
  const Event answer = ask_about(client_, rd_kafka_CreateTopics, request, doing);
  check(rd_kafka_topic_result_error(first_result(rd_kafka_CreateTopics_result_topics, answer)),
        doing);
  await_partitions(topic, partitions);
}

void Admin::delete_topic(const std::string& topic) {
  ask_about(client_, rd_kafka_DeleteTopics,
            own(rd_kafka_DeleteTopic_new(topic.c_str()), rd_kafka_DeleteTopic_destroy),
            "delete " + topic);
  wait_until(topic + " is gone", [&] { return partition_count(topic) == 0; });
}

void Admin::grow_topic(const std::string& topic, int partitions) {
  ask_about(client_, rd_kafka_CreatePartitions,
            own(rd_kafka_NewPartitions_new(topic.c_str(), partitions, nullptr, 0),
                rd_kafka_NewPartitions_destroy),
            "grow " + topic);
  await_partitions(topic, partitions);
}

void Admin::await_partitions(const std::string& topic, int partitions) {
  wait_until("all partitions of " + topic + " have a leader", [&] {
    return partition_count(topic) == partitions &&
           !list_offsets(client_, topic, partitions, RD_KAFKA_OFFSET_SPEC_LATEST,
                         Isolation::kUncommitted)
                .empty();
  });
}

void Admin::configure_topic(const std::string& topic, const std::string& name,
                            const std::string& value) {
  const auto resource = topic_resource(topic);
  check(rd_kafka_ConfigResource_add_incremental_config(
            resource.get(), name.c_str(), RD_KAFKA_ALTER_CONFIG_OP_TYPE_SET, value.c_str()),
        "set " + name);
  ask_about(client_, rd_kafka_IncrementalAlterConfigs, resource, "set " + name);
  wait_until(name + " is " + value, [&] { return topic_setting(topic, name) == value; });
}

std::string Admin::topic_setting(const std::string& topic, const std::string& name) {
  const Event answer =
      ask_about(client_, rd_kafka_DescribeConfigs, topic_resource(topic), "describe " + topic);
  std::size_t count = 0;
  const auto* const* entries = rd_kafka_ConfigResource_configs(
      first_result(rd_kafka_DescribeConfigs_result_resources, answer), &count);
  for (const auto* entry : std::span(entries, count)) {
    if (rd_kafka_ConfigEntry_name(entry) == name) return rd_kafka_ConfigEntry_value(entry);
  }
  throw std::runtime_error(topic + " has no setting " + name);
}

void Admin::delete_records_below(const std::string& topic, int partition, std::int64_t offset) {
  const auto list = partition_list(topic, {offset});
  list->elems->partition = partition;
  const std::string doing = "delete records of " + topic;
  const Event answer =
      ask_about(client_, rd_kafka_DeleteRecords,
                own(rd_kafka_DeleteRecords_new(list.get()), rd_kafka_DeleteRecords_destroy), doing);
  check(rd_kafka_DeleteRecords_result_offsets(answer.get())->elems->err, doing);
}

int Admin::partition_count(const std::string& topic) {
  const char* name = topic.c_str();
  const auto topics =
      own(rd_kafka_TopicCollection_of_topic_names(&name, 1), rd_kafka_TopicCollection_destroy);
  std::size_t count = 0;
  wait_until("a broker describes " + topic, [&] {
    const Event answer = try_asking(client_, rd_kafka_DescribeTopics, topics.get());
    if (rd_kafka_event_error(answer.get()) != RD_KAFKA_RESP_ERR_NO_ERROR) {
      replicas(topic);  // Or the client would keep to the same broker, which may be dead.
      return false;
    }
    rd_kafka_TopicDescription_partitions(
        first_result(rd_kafka_DescribeTopics_result_topics, answer), &count);
    return true;
  });
  return static_cast<int>(count);
}

Offsets Admin::look_up(const std::string& topic, std::int64_t which, Isolation isolation) {
  Offsets offsets;
  wait_until("the broker tells the offsets of " + topic, [&] {
    const auto partitions = static_cast<int>(replicas(topic).size());
    if (partitions > 0) offsets = list_offsets(client_, topic, partitions, which, isolation);
    return !offsets.empty();
  });
  return offsets;
}

Offsets Admin::end_offsets(const std::string& topic, Isolation isolation) {
  return look_up(topic, RD_KAFKA_OFFSET_SPEC_LATEST, isolation);
}

Offsets Admin::start_offsets(const std::string& topic) {
  return look_up(topic, RD_KAFKA_OFFSET_SPEC_EARLIEST, Isolation::kUncommitted);
}

Offsets Admin::offsets_at(const std::string& topic, std::int64_t time) {
  return look_up(topic, time, Isolation::kUncommitted);
}

std::vector<Replicas> Admin::replicas(const std::string& topic) {
  auto handle =
      own(rd_kafka_topic_new(client_.get(), topic.c_str(), nullptr), rd_kafka_topic_destroy);
  const rd_kafka_metadata_t* answer = nullptr;
  if (rd_kafka_metadata(client_.get(), 0, handle.get(), &answer, 1000) !=
      RD_KAFKA_RESP_ERR_NO_ERROR) {
    // This client would keep asking the same broker, which may be frozen.
    handle.reset();
    client_ = open_admin_client();
    return {};
  }
  const auto metadata = own(answer, rd_kafka_metadata_destroy);
  if (metadata->topic_cnt != 1) return {};
  std::vector<Replicas> all(metadata->topics->partition_cnt);
  for (const auto& partition : std::span(metadata->topics->partitions, all.size())) {
    all.at(partition.id) = {partition.leader,
                            {partition.replicas, partition.replicas + partition.replica_cnt},
                            {partition.isrs, partition.isrs + partition.isr_cnt}};
  }
  return all;
}

void Admin::elect_unclean_leader(const std::string& topic, int broker) {
  const auto request = own(
      rd_kafka_ElectLeaders_new(RD_KAFKA_ELECTION_TYPE_UNCLEAN, partition_list(topic, {0}).get()),
      rd_kafka_ElectLeaders_destroy);
  wait_until("an unclean election in " + topic, [&] {
    try_asking(client_, rd_kafka_ElectLeaders, request.get());
    const std::vector<Replicas> now = replicas(topic);
    return !now.empty() && now.front().leader == broker;
  });
}

bool Admin::has_open_transaction(const std::string& topic) {
  const Offsets written = end_offsets(topic);
  return !std::ranges::equal(end_offsets(topic, Isolation::kCommitted), written,
                             std::greater_equal());
}

Offsets Admin::group_offsets(const std::string& group, const std::string& topic) {
  Offsets offsets(partition_count(topic), -1);
  const auto request = own(
      rd_kafka_ListConsumerGroupOffsets_new(group.c_str(), partition_list(topic, offsets).get()),
      rd_kafka_ListConsumerGroupOffsets_destroy);
  // A client without a group of its own crashes on being told that the coordinator has moved.
  const Client asker = open_client(RD_KAFKA_CONSUMER, {{"group.id", "test-reader"}});
  wait_until("the broker tells the offsets of " + group, [&] {
    auto* pointer = request.get();
    const Event answer =
        try_asking(asker, rd_kafka_ListConsumerGroupOffsets, &pointer, std::size_t{1});
    if (!is_from_coordinator(answer)) return false;
    const auto* list = rd_kafka_group_result_partitions(
        first_result(rd_kafka_ListConsumerGroupOffsets_result_groups, answer));
    for (const rd_kafka_topic_partition_t& entry : std::span(list->elems, list->cnt)) {
      offsets.at(entry.partition) = std::max<std::int64_t>(entry.offset, -1);
    }
    return true;
  });
  return offsets;
}

void Admin::set_group_offsets(const std::string& group, const std::string& topic,
                              const Offsets& offsets) {
  const auto request = own(
      rd_kafka_AlterConsumerGroupOffsets_new(group.c_str(), partition_list(topic, offsets).get()),
      rd_kafka_AlterConsumerGroupOffsets_destroy);
  wait_until(group + " has the new offsets", [&] {
    auto* pointer = request.get();
    try_asking(client_, rd_kafka_AlterConsumerGroupOffsets, &pointer, std::size_t{1});
    return group_offsets(group, topic) == offsets;
  });
}

Writer::Writer(const std::string& transactional_id, Settings settings)
    : is_transactional_(!transactional_id.empty()) {
  settings.insert({{"enable.idempotence", "true"}, {"compression.type", "lz4"}});
  if (is_transactional_) {
    settings.insert({{"transactional.id", transactional_id}, {"transaction.timeout.ms", "600000"}});
  }
  client_ = open_client(RD_KAFKA_PRODUCER, settings);
  if (!is_transactional_) return;
  check(rd_kafka_init_transactions(client_.get(), kPatienceMs), "take " + transactional_id);
}

void Writer::write(const std::string& topic, const Records& records) {
  if (is_transactional_ && !std::exchange(in_transaction_, true)) {
    check(rd_kafka_begin_transaction(client_.get()), "begin a transaction");
  }
  const std::string doing = "write to " + topic;
  for (const Record& record : records) {
    // The message takes them over.
    rd_kafka_headers_t* headers = rd_kafka_headers_new(record.headers.size());
    for (const auto& [name, value] : record.headers) {
      rd_kafka_header_add(headers, name.c_str(), -1, value ? value->data() : nullptr,
                          value ? std::ssize(*value) : 0);
    }
    check(rd_kafka_producev(
              client_.get(), RD_KAFKA_VTYPE_TOPIC, topic.c_str(), RD_KAFKA_VTYPE_PARTITION,
              record.partition, RD_KAFKA_VTYPE_MSGFLAGS, RD_KAFKA_MSG_F_COPY, RD_KAFKA_VTYPE_KEY,
              record.key ? record.key->data() : nullptr, record.key ? record.key->size() : 0,
              RD_KAFKA_VTYPE_VALUE, record.is_tombstone ? nullptr : record.value.data(),
              record.value.size(), RD_KAFKA_VTYPE_HEADERS, headers, RD_KAFKA_VTYPE_TIMESTAMP,
              record.timestamp, RD_KAFKA_VTYPE_END),
          doing);
  }
  const auto reports = own(rd_kafka_queue_get_main(client_.get()), rd_kafka_queue_destroy);
  for (std::size_t delivered = 0; delivered < records.size();) {
    const Event event =
        own(rd_kafka_queue_poll(reports.get(), kPatienceMs), rd_kafka_event_destroy);
    if (!event) check(RD_KAFKA_RESP_ERR__TIMED_OUT, doing);
    while (const rd_kafka_message_t* message = rd_kafka_event_message_next(event.get())) {
      check(message->err, doing);
      ++delivered;
    }
  }
}

void Writer::commit() {
  check(rd_kafka_commit_transaction(client_.get(), kPatienceMs), "commit a transaction");
  in_transaction_ = false;
}

void Writer::abort() {
  check(rd_kafka_abort_transaction(client_.get(), kPatienceMs), "abort a transaction");
  in_transaction_ = false;
}

Reader::Reader(const std::string& topic, int partitions, Isolation isolation)
    : topic_(topic),
      client_(open_client(RD_KAFKA_CONSUMER, {{"group.id", "test-reader"},
                                              {"enable.auto.commit", "false"},
                                              {"enable.partition.eof", "true"},
                                              {"auto.offset.reset", "earliest"},
                                              {"fetch.wait.max.ms", "50"},
                                              {"fetch.queue.backoff.ms", "10"},
                                              {"isolation.level", isolation == Isolation::kCommitted
                                                                      ? "read_committed"
                                                                      : "read_uncommitted"}})),
      positions_(partitions, 0) {
  check(rd_kafka_assign(client_.get(), partition_list(topic, positions_).get()), "read " + topic);
}

const Records& Reader::records() {
  while (const auto message =
             own(rd_kafka_consumer_poll(client_.get(), 0), rd_kafka_message_destroy)) {
    if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
      positions_.at(message->partition) = message->offset;
      continue;
    }
    check(message->err, "read " + topic_);
    positions_.at(message->partition) = message->offset + 1;
    Record& record = records_.emplace_back();
    if (message->key != nullptr)
      record.key.emplace(static_cast<char*>(message->key), message->key_len);
    if (message->len > 0) record.value.assign(static_cast<char*>(message->payload), message->len);
    record.is_tombstone = message->payload == nullptr;
    record.partition = message->partition;
    record.offset = message->offset;
    record.seen_at = epoch_millis();
    record.timestamp = rd_kafka_message_timestamp(message.get(), nullptr);
    record.headers = headers_of(*message);
  }
  return records_;
}

const Records& Reader::records_up_to(const Offsets& ends) {
  wait_until("a reader reaches the end of " + topic_, [&] {
    records();
    return std::ranges::equal(positions_, ends, std::greater_equal());
  });
  return records_;
}

}  // namespace weir::e2e
