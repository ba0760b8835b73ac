#include "connectors/kafka/client/consumer.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <span>
#include <utility>

#include "base/text.h"
#include "connectors/kafka/client/handle.h"
#include "connectors/kafka/client/headers.h"

namespace weir::kafka {
namespace {

/// The client reads only with a group, though it neither joins this one nor commits to it.
constexpr std::string_view kNoGroup = "weir-unused";

Properties consumer_properties(Properties properties, Isolation isolation,
                               Consumer::Pausing pausing) {
  properties["isolation.level"] = to_string(isolation);
  properties["auto.offset.reset"] = "error";
  properties["enable.auto.commit"] = "false";
  properties["enable.auto.offset.store"] = "false";
  properties["enable.partition.eof"] = "true";
  properties.try_emplace("group.id", kNoGroup);
  // With no session to keep, this is how long a commit waits for a coordinator, and so how long
  // closing the client can take in an outage.
  properties["session.timeout.ms"] = "3000";
  properties.try_emplace("check.crcs", "true");
  // The defaults hold 64 MiB, and stop fetching for a whole second when that is reached.
  const bool is_per_partition = pausing == Consumer::Pausing::kOn;
  properties.try_emplace("queued.min.messages", is_per_partition ? "5000" : "20000");
  properties.try_emplace("queued.max.messages.kbytes", is_per_partition ? "2048" : "16384");
  properties.try_emplace("fetch.queue.backoff.ms", "5");
  // A fetch that waits on empty partitions also keeps the broker's other partitions waiting.
  properties.try_emplace("fetch.wait.max.ms", "100");
  return properties;
}

std::string_view view_of(const void* bytes, std::size_t size) {
  return {static_cast<const char*>(bytes), size};
}

/// Tells partitions apart, more cheaply than their names do.
std::pair<std::uintptr_t, std::int32_t> partition_key(const rd_kafka_message_t* message) {
  return {reinterpret_cast<std::uintptr_t>(message->rkt), message->partition};
}

void destroy_all(std::vector<rd_kafka_message_t*>& messages) {
  for (rd_kafka_message_t* message : messages) rd_kafka_message_destroy(message);
  messages.clear();
}

}  // namespace

std::optional<Offset> truncation_point(std::string_view reason) {
  // The client gives truncation the code of any other reset, and the offset only in its text.
  constexpr std::string_view kLabel = "broker end offset is ";
  const std::size_t label = reason.find(kLabel);
  if (label == std::string_view::npos) return std::nullopt;
  reason.remove_prefix(label + kLabel.size());
  // It is negative if the leader knows none of the epochs that were read.
  return std::max<Offset>(0, parse_integer(reason.substr(0, reason.find(' '))).value_or(0));
}

std::int64_t Fetched::timestamp(std::size_t record) const {
  return rd_kafka_message_timestamp(messages[record], nullptr);
}

std::string_view Fetched::timestamp_type(std::size_t record) const {
  rd_kafka_timestamp_type_t type = RD_KAFKA_TIMESTAMP_NOT_AVAILABLE;
  rd_kafka_message_timestamp(messages[record], &type);
  if (type == RD_KAFKA_TIMESTAMP_CREATE_TIME) return "CreateTime";
  return type == RD_KAFKA_TIMESTAMP_LOG_APPEND_TIME ? "LogAppendTime" : "NoTimestampType";
}

std::optional<std::int32_t> Fetched::leader_epoch(std::size_t record) const {
  const std::int32_t epoch = rd_kafka_message_leader_epoch(messages[record]);
  return epoch < 0 ? std::nullopt : std::optional(epoch);
}

void Fetched::append_headers(std::size_t record, ByteBuffer& headers) const {
  rd_kafka_headers_t* all = nullptr;
  const rd_kafka_resp_err_t code = rd_kafka_message_headers(messages[record], &all);
  if (code == RD_KAFKA_RESP_ERR__NOENT) return;
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) {
    throw PermanentError(std::string("its headers cannot be read: ") + rd_kafka_err2str(code));
  }
  const char* name = nullptr;
  const void* value = nullptr;
  std::size_t size = 0;
  for (std::size_t index = 0;
       rd_kafka_header_get_all(all, index, &name, &value, &size) == RD_KAFKA_RESP_ERR_NO_ERROR;
       ++index) {
    append_header(name, view_of(value, size), headers);
  }
}

struct Consumer::State {
  struct Lane {
    QueuePtr queue;
    bool is_paused = false;
  };

  State(const Properties& properties, std::function<void()> ready, Pausing can_pause)
      : on_ready(std::move(ready)),
        has_group(properties.at("group.id") != kNoGroup),
        pausing(can_pause),
        handle(RD_KAFKA_CONSUMER, properties),
        records(rd_kafka_queue_get_consumer(handle.get())),
        commits(rd_kafka_queue_new(handle.get())) {
    watch(records.get());
    watch(commits.get());
  }

  ~State() {
    destroy_all(messages);
    for (auto& [partition, records_of_it] : put_back) destroy_all(records_of_it);
    for (rd_kafka_queue_t* queue : {records.get(), commits.get()}) {
      rd_kafka_queue_cb_event_enable(queue, nullptr, nullptr);
    }
    for (const Lane& lane : lanes)
      rd_kafka_queue_cb_event_enable(lane.queue.get(), nullptr, nullptr);
  }

  PartitionIndex index_of(const rd_kafka_message_t& message) const {
    return indexes.at({rd_kafka_topic_name(message.rkt), message.partition});
  }

  void take_event(const rd_kafka_message_t& event) {
    switch (event.err) {
      case RD_KAFKA_RESP_ERR__PARTITION_EOF:
        return fetched.ends.push_back({index_of(event), event.offset});
      case RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET:
        return fetched.gaps.push_back(
            {index_of(event), truncation_point(rd_kafka_message_errstr(&event))});
      case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
        if (has_group) throw handle.error("commit offsets", event.err);
        return;
      case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART:
      case RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION:
      case RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC:
        if (event.rkt != nullptr && event.partition >= 0) {
          return fetched.gaps.push_back({.partition = index_of(event), .is_unknown = true});
        }
        [[fallthrough]];
      default:
        // After a damaged batch the client skips ahead, so nothing read with it may be used.
        const std::string what =
            event.rkt == nullptr
                ? "records"
                : TopicPartition{rd_kafka_topic_name(event.rkt), event.partition}.to_string();
        if (event.err == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED && event.rkt != nullptr) {
          const std::string topic = "topic " + quote(rd_kafka_topic_name(event.rkt));
          throw handle.denial("read " + topic, "READ on " + topic);
        }
        throw handle.error("read " + what, event.err, rd_kafka_message_errstr(&event));
    }
  }

  void watch(rd_kafka_queue_t* queue) {
    if (!on_ready) return;
    rd_kafka_queue_cb_event_enable(
        queue, [](rd_kafka_t*, void* self) { static_cast<State*>(self)->on_ready(); }, this);
  }

  /// The client's own way to pause throws away what it has fetched. A queue that is left alone
  /// keeps that, and fetching stops once it is full.
  void open_lane(const TopicPartition& partition) {
    QueuePtr queue(
        rd_kafka_queue_get_partition(handle.get(), partition.topic.c_str(), partition.partition));
    if (!queue) throw handle.error("read " + partition.to_string(), rd_kafka_last_error());
    rd_kafka_queue_forward(queue.get(), nullptr);
    watch(queue.get());
    lanes.resize(indexes.size());
    lanes[indexes.at(partition)].queue = std::move(queue);
  }

  void take_messages(std::size_t most, Duration wait) {
    messages.resize(most);
    std::size_t count = 0;
    const auto take_from = [&](rd_kafka_queue_t* queue, Duration patience) {
      count += std::max<ssize_t>(
          0, rd_kafka_consume_batch_queue(queue, static_cast<int>(patience.count()),
                                          messages.data() + count, most - count));
    };
    take_from(records.get(), wait);
    for (std::size_t tried = 0; tried < lanes.size() && count < most; ++tried) {
      const Lane& lane = lanes[++last_lane %= lanes.size()];
      if (!lane.is_paused) take_from(lane.queue.get(), Duration(0));
    }
    messages.resize(count);
  }

  /// Brings each partition's messages together, after those of it that were put back.
  void gather() {
    for (auto& [partition, earlier] : put_back) {
      if (!std::ranges::contains(messages, partition_key(earlier.front()), partition_key)) continue;
      messages.insert(messages.begin(), earlier.begin(), earlier.end());
      earlier.clear();
    }
    std::erase_if(put_back, [](const auto& entry) { return entry.second.empty(); });
    if (!std::ranges::is_sorted(messages, {}, partition_key)) {
      std::ranges::stable_sort(messages, {}, partition_key);
    }
  }

  void check(rd_kafka_error_t* result) const {
    if (const ErrorPtr error{result}) throw handle.error("assign partitions", *error);
  }

  const std::function<void()> on_ready;
  const bool has_group;
  const Pausing pausing;
  Handle handle;
  const QueuePtr records;
  const QueuePtr commits;
  std::map<TopicPartition, PartitionIndex> indexes;
  /// By index, if partitions can be paused.
  std::vector<Lane> lanes;
  std::size_t last_lane = 0;
  /// These own the bytes that `fetched` points to.
  std::vector<rd_kafka_message_t*> messages;
  Fetched fetched;
  bool gathers = false;
  /// No list is empty.
  std::map<PartitionIndex, std::vector<rd_kafka_message_t*>> put_back;
};

Consumer::Consumer(Properties properties, Isolation isolation, std::function<void()> on_ready,
                   Pausing pausing)
    : state_(std::make_unique<State>(consumer_properties(std::move(properties), isolation, pausing),
                                     std::move(on_ready), pausing)) {}

Consumer::~Consumer() = default;

void Consumer::assign(const Offsets& starts, const std::map<TopicPartition, std::int32_t>& epochs) {
  for (const auto& [partition, offset] : starts) {
    state_->indexes.try_emplace(partition, state_->indexes.size());
    if (state_->pausing == Pausing::kOn) state_->open_lane(partition);
  }
  const PartitionList list = to_list(starts);
  for (rd_kafka_topic_partition_t& entry : std::span(list->elems, list->cnt)) {
    if (const auto epoch = epochs.find({entry.topic, entry.partition}); epoch != epochs.end()) {
      rd_kafka_topic_partition_set_leader_epoch(&entry, epoch->second);
    }
  }
  state_->check(rd_kafka_incremental_assign(state_->handle.get(), list.get()));
}

void Consumer::release(const TopicPartition& partition) {
  if (auto entry = state_->put_back.extract(state_->indexes.at(partition))) {
    destroy_all(entry.mapped());
  }
  state_->check(
      rd_kafka_incremental_unassign(state_->handle.get(), to_list({{partition, 0}}).get()));
}

void Consumer::set_paused(const TopicPartition& partition, bool is_paused) {
  state_->lanes.at(state_->indexes.at(partition)).is_paused = is_paused;
}

void Consumer::gather_partitions() { state_->gathers = true; }

void Consumer::put_back(std::size_t begin, std::size_t end) {
  State& state = *state_;
  const auto records = std::span(state.fetched.messages).subspan(begin, end - begin);
  std::vector<rd_kafka_message_t*>& kept = state.put_back[state.fetched.positions[begin].partition];
  for (rd_kafka_message_t*& message : state.messages) {
    if (kept.size() < records.size() && message == records[kept.size()]) {
      kept.push_back(std::exchange(message, nullptr));
    }
  }
  std::erase(state.messages, nullptr);
}

const Fetched& Consumer::poll(std::size_t most_records, Duration wait) {
  State& state = *state_;
  Fetched& fetched = state.fetched;
  destroy_all(state.messages);
  fetched.positions.clear();
  fetched.keys.clear();
  fetched.values.clear();
  fetched.messages.clear();
  fetched.ends.clear();
  fetched.gaps.clear();

  state.take_messages(most_records, wait);
  if (state.messages.empty()) state.handle.serve_events();
  if (state.gathers) state.gather();

  // Records come in long runs from one partition, so the look-up is rare.
  const rd_kafka_message_t* run = nullptr;
  PartitionIndex partition = 0;
  for (const rd_kafka_message_t* message : state.messages) {
    if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR) [[unlikely]] {
      state.take_event(*message);
      continue;
    }
    if (run == nullptr || message->partition != run->partition || message->rkt != run->rkt) {
      run = message;
      partition = state.index_of(*message);
    }
    fetched.positions.push_back({partition, message->offset});
    fetched.keys.push_back(view_of(message->key, message->key_len));
    fetched.values.push_back(view_of(message->payload, message->len));
    fetched.messages.push_back(message);
  }
  return fetched;
}

void Consumer::commit(const Offsets& offsets) {
  const rd_kafka_resp_err_t code = rd_kafka_commit_queue(
      state_->handle.get(), to_list(offsets).get(), state_->commits.get(), nullptr, nullptr);
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) throw state_->handle.error("commit offsets", code);
}

std::optional<CommitResult> Consumer::poll_commit(Duration wait) {
  const EventPtr reply(rd_kafka_queue_poll(state_->commits.get(), static_cast<int>(wait.count())));
  if (!reply) return std::nullopt;
  CommitResult result;
  rd_kafka_resp_err_t code = rd_kafka_event_error(reply.get());
  if (const auto* list = rd_kafka_event_topic_partition_list(reply.get())) {
    for (const rd_kafka_topic_partition_t& entry : entries_of(*list)) {
      if (code == RD_KAFKA_RESP_ERR_NO_ERROR) code = entry.err;
      result.offsets[{entry.topic, entry.partition}] = entry.offset;
    }
  }
  if (code == RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED) {
    throw state_->handle.error("commit offsets", code);
  }
  if (code == RD_KAFKA_RESP_ERR_UNKNOWN_MEMBER_ID) {
    result.failure = "the group has live members, so only they may commit";
  } else if (code != RD_KAFKA_RESP_ERR_NO_ERROR) {
    result.failure = rd_kafka_err2str(code);
  }
  return result;
}

}  // namespace weir::kafka
