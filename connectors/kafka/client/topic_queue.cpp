#include "connectors/kafka/client/topic_queue.h"

#include <algorithm>
#include <array>
#include <random>
#include <tuple>

#include "base/text.h"
#include "connectors/kafka/client/headers.h"

namespace weir::kafka {
namespace {

/// How long records without a key stay with one partition.
constexpr Duration kStickyTime{10};

/// A full queue turns all of a call's records away, so a call does not offer too many.
constexpr std::size_t kMostInOneCall = 4096;

/// Only such a record can go through the client's faster calls.
bool is_plain(const OutgoingRecord& record) { return !record.timestamp && record.headers.empty(); }

bool has_key(const OutgoingRecord& record) { return record.key.data() != nullptr; }

}  // namespace

TopicQueue::TopicQueue(const Handle& handle, const std::string& topic)
    : client_(handle.get()), turn_(std::random_device()()) {
  rd_kafka_topic_conf_t* conf = rd_kafka_default_topic_conf_dup(handle.get());
  rd_kafka_topic_conf_set_partitioner_cb(conf, choose_partition);
  rd_kafka_topic_conf_set_opaque(conf, this);
  topic_.reset(rd_kafka_topic_new(handle.get(), topic.c_str(), conf));
  if (!topic_) throw handle.error("write to topic " + quote(topic), rd_kafka_last_error());
}

std::int32_t TopicQueue::refresh_partitions() {
  constexpr int kWaitMs = 1000;
  const auto [code, metadata] = ask_for_metadata(client_, topic_.get(), kWaitMs);
  if (metadata && metadata->topic_cnt == 1) partitions_ = metadata->topics[0].partition_cnt;
  return partitions_;
}

std::int32_t TopicQueue::choose_partition(const rd_kafka_topic_t* topic, const void* key,
                                          std::size_t key_size, std::int32_t partitions, void* self,
                                          void* message) {
  if (key != nullptr) {
    return rd_kafka_msg_partitioner_murmur2(topic, key, key_size, partitions, self, message);
  }
  TopicQueue& queue = *static_cast<TopicQueue*>(self);
  std::int32_t chosen = queue.sticky_;
  if (chosen >= 0 && chosen < partitions) return chosen;
  for (std::int32_t tries = 0; tries < partitions; ++tries) {
    chosen = static_cast<std::int32_t>(queue.turn_++ % static_cast<std::uint32_t>(partitions));
    if (rd_kafka_topic_partition_available(topic, chosen) != 0) break;
  }
  queue.sticky_ = chosen;
  return chosen;
}

rd_kafka_resp_err_t TopicQueue::take_some(std::span<const OutgoingRecord>& records) {
  // The batch call saves a look-up, two locks and a clock reading for each record if it is given
  // the partition. But while the topic's partitions are unknown, it then adds partition -1 to the
  // transaction, which fails. That the partitioner has just run proves that they are known.
  const OutgoingRecord& first = records.front();
  if (first.partition != OutgoingRecord::kAnyPartition) return take_one(records);
  if (has_key(first)) {
    return is_plain(first) ? take_alike(records, RD_KAFKA_PARTITION_UA) : take_one(records);
  }
  if (const TimePoint now = Clock::now(); now >= sticky_until_) {
    sticky_until_ = now + kStickyTime;
    sticky_ = -1;
  }
  const std::int32_t sticky = sticky_;
  return sticky < 0 || !is_plain(first) ? take_one(records) : take_alike(records, sticky);
}

rd_kafka_resp_err_t TopicQueue::take_one(std::span<const OutgoingRecord>& records) {
  const OutgoingRecord& record = records.front();
  if (!is_plain(record)) {
    const rd_kafka_resp_err_t refusal = produce_in_full(record);
    if (refusal != RD_KAFKA_RESP_ERR_NO_ERROR) return refusal;
  } else if (rd_kafka_produce(topic_.get(), record.partition, RD_KAFKA_MSG_F_COPY,
                              const_cast<char*>(record.value.data()), record.value.size(),
                              record.key.data(), record.key.size(), nullptr) != 0) {
    return rd_kafka_last_error();
  }
  records = records.subspan(1);
  return RD_KAFKA_RESP_ERR_NO_ERROR;
}

rd_kafka_resp_err_t TopicQueue::produce_in_full(const OutgoingRecord& record) {
  std::unique_ptr<rd_kafka_headers_t, Deleter<rd_kafka_headers_destroy>> headers;
  if (!record.headers.empty()) headers.reset(rd_kafka_headers_new(0));
  for_each_header(record.headers, [&](std::string_view name, std::string_view value) {
    rd_kafka_header_add(headers.get(), name.empty() ? "" : name.data(), std::ssize(name),
                        value.data(), std::ssize(value));
  });
  const auto bytes = [](rd_kafka_vtype_t type, std::string_view view) {
    return rd_kafka_vu_t{type, {.mem = {const_cast<char*>(view.data()), view.size()}}};
  };
  const std::array fields = {
      rd_kafka_vu_t{RD_KAFKA_VTYPE_RKT, {.rkt = topic_.get()}},
      rd_kafka_vu_t{RD_KAFKA_VTYPE_PARTITION, {.i32 = record.partition}},
      rd_kafka_vu_t{RD_KAFKA_VTYPE_MSGFLAGS, {.i = RD_KAFKA_MSG_F_COPY}},
      rd_kafka_vu_t{RD_KAFKA_VTYPE_TIMESTAMP, {.i64 = record.timestamp.value_or(0)}},
      rd_kafka_vu_t{RD_KAFKA_VTYPE_HEADERS, {.headers = headers.get()}},
      bytes(RD_KAFKA_VTYPE_KEY, record.key),
      bytes(RD_KAFKA_VTYPE_VALUE, record.value)};
  if (const ErrorPtr error{rd_kafka_produceva(client_, fields.data(), fields.size())}) {
    return rd_kafka_error_code(error.get());
  }
  std::ignore = headers.release();  // The client owns them now.
  return RD_KAFKA_RESP_ERR_NO_ERROR;
}

/// Takes the leading plain records that name no partition and that, like the first, have a key or
/// none.
rd_kafka_resp_err_t TopicQueue::take_alike(std::span<const OutgoingRecord>& records,
                                           std::int32_t partition) {
  messages_.clear();
  for (const OutgoingRecord& record : records.first(std::min(records.size(), kMostInOneCall))) {
    if (record.partition != OutgoingRecord::kAnyPartition || !is_plain(record)) break;
    if (has_key(record) != has_key(records.front())) break;
    messages_.push_back({.payload = const_cast<char*>(record.value.data()),
                         .len = record.value.size(),
                         .key = const_cast<char*>(record.key.data()),
                         .key_len = record.key.size()});
  }
  rd_kafka_produce_batch(topic_.get(), partition, RD_KAFKA_MSG_F_COPY, messages_.data(),
                         static_cast<int>(messages_.size()));
  const auto refused = std::ranges::find_if(messages_, &rd_kafka_message_t::err);
  records = records.subspan(static_cast<std::size_t>(refused - messages_.begin()));
  return refused == messages_.end() ? RD_KAFKA_RESP_ERR_NO_ERROR : refused->err;
}

}  // namespace weir::kafka
