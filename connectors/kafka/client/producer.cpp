#include "connectors/kafka/client/producer.h"

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "connectors/kafka/client/group_consumer.h"
#include "connectors/kafka/client/handle.h"
#include "connectors/kafka/client/headers.h"
#include "connectors/kafka/client/topic_queue.h"

namespace weir::kafka {
namespace {

using namespace std::chrono_literals;

/// How long a partition that a record names may stay unknown to the broker that we ask.
constexpr Duration kPartitionPatience = 5s;
constexpr std::int64_t kClientBatchSize = 1'000'000;

Properties producer_properties(Properties properties) {
  // Records without a key would otherwise bypass TopicQueue's partitioner.
  properties["sticky.partitioning.linger.ms"] = "0";
  properties["delivery.report.only.error"] = "true";
  properties.try_emplace("batch.num.messages", "100000");
  if (properties.contains("transactional.id")) {
    // Otherwise init_transactions often waits half a second for a connection.
    properties.try_emplace("enable.sparse.connections", "false");
    // Otherwise it grows to the transaction timeout, and a lost reply is noticed too late.
    const std::int64_t limit = number_in(properties, "transaction.timeout.ms").value_or(60'000);
    properties.try_emplace("socket.timeout.ms",
                           std::to_string(std::min<std::int64_t>(30'000, limit / 2)));
  }
  return properties;
}

/// Kafka's signed varint, for a length that is not negative; null, which is -1, takes as much as 0.
std::size_t varint_size(std::size_t length) { return (std::bit_width(length * 2 | 1) + 6) / 7; }

}  // namespace

std::size_t size_on_wire(const OutgoingRecord& record) {
  constexpr std::size_t kBatchHeader = 61;
  // Attributes, timestamp delta and offset delta.
  constexpr std::size_t kOneByteFields = 3;
  std::size_t headers = 0;
  std::size_t header_bytes = 0;
  for_each_header(record.headers, [&](std::string_view name, std::string_view value) {
    ++headers;
    header_bytes += size_on_wire(name, value);
  });
  const std::size_t body = kOneByteFields + varint_size(record.key.size()) + record.key.size() +
                           varint_size(record.value.size()) + record.value.size() +
                           varint_size(headers) + header_bytes;
  return kBatchHeader + varint_size(body) + body;
}

std::size_t size_on_wire(std::string_view name, std::string_view value) {
  return varint_size(name.size()) + name.size() + varint_size(value.size()) + value.size();
}

struct Producer::State {
  explicit State(const Properties& properties)
      : handle(RD_KAFKA_PRODUCER, properties),
        batch_size(number_in(properties, "batch.size").value_or(kClientBatchSize)) {
    if (properties.contains("transactional.id")) id = quote(properties.at("transactional.id"));
  }

  ~State() {
    rd_kafka_purge(handle.get(), RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_NON_BLOCKING);
    for (auto& [name, topic] : topics) topic.close();
  }

  /// A transactional call that runs out of time carries on in the background, and repeating it
  /// waits for the same outcome.
  void complete(rd_kafka_error_t* (*call)(rd_kafka_t*, int), std::string_view doing,
                const Deadline& deadline) {
    while (const ErrorPtr error{call(handle.get(), next_wait_ms(deadline))}) {
      if (rd_kafka_error_is_retriable(error.get()) == 0 || deadline.expired()) {
        throw handle.error(fmt::format("{} {}", doing, id), *error);
      }
      handle.serve_events(1);
    }
  }

  /// Before the handle, whose threads call their partitioners until it is gone.
  std::map<std::string, TopicQueue, std::less<>> topics;
  Handle handle;
  const std::size_t batch_size;
  /// Where the answer to ask_for_partitions() arrives; null if no question is open.
  QueuePtr answers;
  std::string id;
  bool commit_was_repeated = false;
};

Producer::Producer(Properties properties)
    : state_(std::make_unique<State>(producer_properties(std::move(properties)))) {}

Producer::~Producer() = default;

void Producer::send(std::string_view topic, std::span<const OutgoingRecord> records,
                    const Deadline& deadline, std::size_t batch_limit) {
  auto found = state_->topics.find(topic);
  if (found == state_->topics.end()) {
    const std::string name(topic);
    found = state_->topics.try_emplace(name, state_->handle, name).first;
  }
  TopicQueue& queue = found->second;
  if (batch_limit >= state_->batch_size) return enqueue(queue, records, deadline);
  for (const OutgoingRecord& record : records) {
    if (queue.starts_new_round(size_on_wire(record), batch_limit)) flush(deadline);
    enqueue(queue, {&record, 1}, deadline);
  }
}

void Producer::enqueue(TopicQueue& queue, std::span<const OutgoingRecord> records,
                       const Deadline& deadline) {
  std::optional<TimePoint> partition_due;
  while (!records.empty()) {
    const rd_kafka_resp_err_t refusal = queue.take_some(records);
    if (refusal == RD_KAFKA_RESP_ERR_NO_ERROR) continue;
    bool may_pass = refusal == RD_KAFKA_RESP_ERR__QUEUE_FULL;
    if (refusal == RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION &&
        records.front().partition != OutgoingRecord::kAnyPartition) {
      // It may be newer than what the client knows.
      if (!partition_due) partition_due = Clock::now() + kPartitionPatience;
      may_pass = Clock::now() < *partition_due;
      if (queue.refresh_partitions() <= records.front().partition) deadline.back_off(50ms);
    }
    if (!may_pass || deadline.expired()) {
      check_deliveries();
      throw state_->handle.error("write to topic " + quote(queue.name()), refusal);
    }
    state_->handle.serve_events(next_wait_ms(deadline, 2ms));
  }
}

void Producer::ask_for_partitions(const std::vector<std::string>& topics) {
  if (state_->answers || topics.empty()) return;
  std::vector<const char*> names;
  names.reserve(topics.size());
  for (const std::string& topic : topics) names.push_back(topic.c_str());
  const std::unique_ptr<rd_kafka_TopicCollection_t, Deleter<rd_kafka_TopicCollection_destroy>>
      asked(rd_kafka_TopicCollection_of_topic_names(names.data(), names.size()));
  state_->answers.reset(rd_kafka_queue_new(state_->handle.get()));
  rd_kafka_DescribeTopics(state_->handle.get(), asked.get(), nullptr, state_->answers.get());
}

std::map<std::string, std::int32_t> Producer::take_partition_counts() {
  std::map<std::string, std::int32_t> counts;
  if (!state_->answers) return counts;
  const EventPtr answer(rd_kafka_queue_poll(state_->answers.get(), 0));
  if (!answer) return counts;
  state_->answers.reset();
  const rd_kafka_resp_err_t code = rd_kafka_event_error(answer.get());
  if (code == RD_KAFKA_RESP_ERR__TIMED_OUT) state_->handle.choose_admin_broker_anew();
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) return counts;
  std::size_t size = 0;
  const auto** topics = rd_kafka_DescribeTopics_result_topics(
      rd_kafka_event_DescribeTopics_result(answer.get()), &size);
  for (const rd_kafka_TopicDescription_t* topic : std::span(topics, size)) {
    std::size_t partitions = 0;
    rd_kafka_TopicDescription_partitions(topic, &partitions);
    const auto count = static_cast<std::int32_t>(partitions);
    const auto& name = counts.emplace(rd_kafka_TopicDescription_name(topic), count).first->first;
    // By itself the client would look again only after minutes.
    const auto written = state_->topics.find(name);
    if (written != state_->topics.end() && written->second.partitions() < count) {
      written->second.refresh_partitions();
    }
  }
  return counts;
}

void Producer::flush(const Deadline& deadline) {
  // A failed record counts as queued until its report is served, hence the short waits.
  while (rd_kafka_flush(state_->handle.get(), next_wait_ms(deadline, 100ms)) !=
         RD_KAFKA_RESP_ERR_NO_ERROR) {
    check_deliveries();
    if (deadline.expired()) {
      throw state_->handle.error("deliver records", RD_KAFKA_RESP_ERR__TIMED_OUT,
                                 "no answer within " + to_text(deadline.limit()));
    }
  }
  check_deliveries();
}

void Producer::check_deliveries() {
  Handle& handle = state_->handle;
  const std::optional<Error> error = error_from([&] { handle.serve_events(); });
  // A fatal error purges the queue, and is then the real cause of the failed deliveries.
  if (rd_kafka_fatal_error(handle.get(), nullptr, 0) != RD_KAFKA_RESP_ERR_NO_ERROR &&
      (!error || error->restart_can_help())) {
    throw handle.error("write", RD_KAFKA_RESP_ERR__FATAL);
  }
  if (error) throw Error(*error);
}

void Producer::init_transactions(const Deadline& deadline) {
  state_->complete(rd_kafka_init_transactions, "take over transactional id", deadline);
}

void Producer::begin_transaction() {
  if (const ErrorPtr error{rd_kafka_begin_transaction(state_->handle.get())}) {
    throw state_->handle.error("begin a transaction of " + state_->id, *error);
  }
}

void Producer::send_offsets(const Offsets& offsets, const Membership& member,
                            const Deadline& deadline) {
  // Unlike the other transactional calls, this one cannot be resumed, so it gets all the time.
  if (const ErrorPtr error{rd_kafka_send_offsets_to_transaction(
          state_->handle.get(), to_list(offsets).get(), member.metadata.get(),
          next_wait_ms(deadline, deadline.limit()))}) {
    throw state_->handle.error("add offsets to the transaction of " + state_->id, *error);
  }
}

void Producer::commit_transaction(const Deadline& deadline) {
  flush(deadline);
  const int requests_before = state_->handle.end_transaction_requests();
  state_->complete(rd_kafka_commit_transaction, "commit the transaction of", deadline);
  state_->commit_was_repeated = state_->handle.end_transaction_requests() > requests_before + 1;
}

void Producer::abort_transaction(const Deadline& deadline) {
  // An abort waits until the reports of the records that it drops have been served.
  rd_kafka_purge(state_->handle.get(), RD_KAFKA_PURGE_F_QUEUE);
  do {
    while (error_from([&] { state_->handle.serve_events(); })) continue;
  } while (rd_kafka_flush(state_->handle.get(), next_wait_ms(deadline, 20ms)) !=
               RD_KAFKA_RESP_ERR_NO_ERROR &&
           !deadline.expired());
  state_->complete(rd_kafka_abort_transaction, "abort the transaction of", deadline);
}

bool Producer::commit_was_repeated() const { return state_->commit_was_repeated; }

}  // namespace weir::kafka
