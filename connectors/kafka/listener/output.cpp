#include "connectors/kafka/listener/output.h"

#include <random>
#include <stdexcept>

#include <fmt/format.h>

#include "base/text.h"
#include "connectors/kafka/client/headers.h"

namespace weir::listener {
namespace {

using namespace std::chrono_literals;

constexpr Duration kPatience = 10s;

kafka::Properties producer_properties(const Plan& plan) {
  kafka::Properties properties = plan.properties;
  properties["acks"] = "all";
  // Leaves it to each topic to say what is too large.
  properties.try_emplace("message.max.bytes", "100000000");
  properties.try_emplace("topic.metadata.propagation.max.ms", "5000");
  if (!plan.has_transactions()) return properties;

  // The group fences a consumer's transactions, so the id need only be one that nobody else has.
  std::random_device random;
  properties["transactional.id"] =
      fmt::format("{}-{:08x}{:08x}", plan.factory.transactional_id_prefix, random(), random());
  const std::int64_t timeout = plan.transaction_timeout.count();
  properties["transaction.timeout.ms"] = std::to_string(timeout);
  // The client refuses to wait for anything longer than its transaction can last.
  for (const char* name : {"message.timeout.ms", "socket.timeout.ms"}) {
    if (kafka::number_in(properties, name).value_or(0) >= timeout) properties.erase(name);
  }
  return properties;
}

kafka::Properties squeezing(kafka::Properties properties, const std::string& codec) {
  if (codec.empty()) return properties;
  properties.erase("queue.buffering.max.kbytes");
  properties["compression.type"] = codec;
  properties["compression.level"] = codec == "gzip" ? "9" : "12";
  // The client holds this against a record's size before compression.
  properties["message.max.bytes"] = "1000000000";
  return properties;
}

std::string_view nullable(const std::optional<std::string>& bytes) {
  return bytes ? std::string_view(*bytes) : std::string_view();
}

}  // namespace

Output::Output(const Plan& plan)
    : has_transactions_(plan.has_transactions()),
      patience_(has_transactions_ ? plan.transaction_timeout : kPatience),
      properties_(producer_properties(plan)) {}

void Output::send(ProducerRecord record) {
  if (!kafka::is_topic_name(record.topic)) {
    throw std::invalid_argument(quote(record.topic) + " is not a name that a topic can have");
  }
  if (record.partition.value_or(0) < 0) {
    throw std::invalid_argument("a partition's number cannot be negative");
  }
  ByteBuffer headers;
  for (const auto& [name, value] : record.headers) kafka::append_header(name, value, headers);
  add({.key = nullable(record.key),
       .value = nullable(record.value),
       .partition = record.partition.value_or(kafka::OutgoingRecord::kAnyPartition),
       .headers = headers.view(),
       .topic = record.topic});
}

void Output::add(const kafka::OutgoingRecord& record, std::size_t batch_limit) {
  records_.push_back({std::string(record.topic), record.partition, batch_limit, bytes_.size()});
  for (const std::string_view part : {record.key, record.value, record.headers}) {
    append_nullable_bytes(part, bytes_);
  }
}

void Output::keep_first(std::size_t count) {
  if (count >= records_.size()) return;
  bytes_.truncate(records_[count].start);
  records_.resize(count);
}

std::size_t Output::record_limit() const {
  return static_cast<std::size_t>(*kafka::number_in(properties_, "message.max.bytes"));
}

void Output::open() {
  if (producer_ && producers_codec_ == wanted_codec_) return;
  producer_.reset();
  auto producer = std::make_unique<kafka::Producer>(squeezing(properties_, wanted_codec_));
  if (has_transactions_) producer->init_transactions(Deadline(kPatience, {}));
  producer_ = std::move(producer);
  producers_codec_ = wanted_codec_;
}

void Output::write(const Deadline& deadline) {
  for (const Entry& entry : records_) {
    NullableBytesReader parts(bytes_.view().substr(entry.start));
    const kafka::OutgoingRecord record{.key = parts.next(),
                                       .value = parts.next(),
                                       .partition = entry.partition,
                                       .headers = parts.next()};
    producer_->send(entry.topic, {&record, 1}, deadline, entry.batch_limit);
  }
  producer_->flush(deadline);
}

template <typename Work>
void Output::use_up_records(const Work& work) {
  const std::optional<Error> error = error_from(work);
  keep_first(0);
  wanted_codec_.clear();
  if (!error) return;
  // If this fails, the next producer or the timeout ends the transaction.
  if (producer_ && has_transactions_) {
    error_from([&] { producer_->abort_transaction(Deadline(2s, {})); });
  }
  producer_.reset();
  throw Error(*error);
}

void Output::flush() {
  use_up_records([&] {
    open();
    write(Deadline(patience_, {}));
  });
}

void Output::commit(const kafka::Offsets& offsets, const kafka::GroupConsumer& consumer) {
  use_up_records([&] {
    open();
    const Deadline deadline(patience_, {});
    producer_->begin_transaction();
    write(deadline);
    producer_->send_offsets(offsets, consumer.membership(), deadline);
    producer_->commit_transaction(deadline);
  });
  if (producer_->commit_was_repeated()) producer_.reset();
}

}  // namespace weir::listener
