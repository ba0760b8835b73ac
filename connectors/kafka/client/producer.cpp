#include "connectors/kafka/client/producer.h"

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "connectors/kafka/client/handle.h"
#include "connectors/kafka/client/topic_queue.h"

namespace weir::kafka {
namespace {

using namespace std::chrono_literals;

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
  // Attributes, timestamp delta, offset delta and header count.
  constexpr std::size_t kOneByteFields = 4;
  const std::size_t body = kOneByteFields + varint_size(record.key.size()) + record.key.size() +
                           varint_size(record.value.size()) + record.value.size();
  return kBatchHeader + varint_size(body) + body;
}

struct Producer::State {
  explicit State(const Properties& properties) : handle(RD_KAFKA_PRODUCER, properties) {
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
  std::map<std::string, TopicQueue> topics;
  Handle handle;
  std::string id;
  bool commit_was_repeated = false;
};

Producer::Producer(Properties properties)
    : state_(std::make_unique<State>(producer_properties(std::move(properties)))) {}

Producer::~Producer() = default;

void Producer::send(const std::string& topic, std::span<const OutgoingRecord> records,
                    const Deadline& deadline) {
  TopicQueue& queue = state_->topics.try_emplace(topic, state_->handle, topic).first->second;
  while (!records.empty()) {
    const rd_kafka_resp_err_t refusal = queue.take_some(records);
    if (refusal == RD_KAFKA_RESP_ERR_NO_ERROR) continue;
    if (refusal != RD_KAFKA_RESP_ERR__QUEUE_FULL || deadline.expired()) {
      check_deliveries();
      throw state_->handle.error("write to topic " + quote(topic), refusal);
    }
    state_->handle.serve_events(next_wait_ms(deadline, 2ms));
  }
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
