#include "connectors/kafka/client/group_consumer.h"

#include <optional>
#include <set>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "connectors/kafka/client/consumer.h"
#include "connectors/kafka/client/handle.h"

namespace weir::kafka {
namespace {

using namespace std::chrono_literals;

constexpr Duration kLeavePatience = 3s;
/// The client's own thread carries a seek out, and asks no broker.
constexpr int kSeekWaitMs = 5000;

Properties member_properties(Properties properties) {
  properties["enabled_events"] = std::to_string(RD_KAFKA_EVENT_REBALANCE);
  properties["enable.auto.commit"] = "false";
  properties["enable.auto.offset.store"] = "false";
  properties["enable.partition.eof"] = "true";
  properties.try_emplace("check.crcs", "true");
  // The defaults hold 64 MiB, and stop fetching for a whole second when that is reached.
  properties.try_emplace("queued.min.messages", "20000");
  properties.try_emplace("queued.max.messages.kbytes", "16384");
  properties.try_emplace("fetch.queue.backoff.ms", "20");
  return properties;
}

std::string_view view_of(const void* bytes, std::size_t size) {
  return {static_cast<const char*>(bytes), size};
}

bool is_missing_topic(rd_kafka_resp_err_t code) {
  return code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART ||
         code == RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC || code == RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION;
}

/// The client would repeat the request for ever, or has stopped reading.
bool is_hopeless(rd_kafka_resp_err_t code) {
  return kind_of(code) != ErrorKind::kTransient || code == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET ||
         code == RD_KAFKA_RESP_ERR_INVALID_SESSION_TIMEOUT ||
         code == RD_KAFKA_RESP_ERR_INCONSISTENT_GROUP_PROTOCOL;
}

}  // namespace

void Received::Release::operator()(rd_kafka_op_s* event) const { rd_kafka_event_destroy(event); }

struct GroupConsumer::State {
  State(const Properties& properties, std::function<void()> ready)
      : on_ready(std::move(ready)),
        group(quote(text_in(properties, "group.id"))),
        is_static(properties.contains("group.instance.id")),
        handle(RD_KAFKA_CONSUMER, properties),
        events(rd_kafka_queue_get_consumer(handle.get())),
        commits(rd_kafka_queue_new(handle.get())) {
    rd_kafka_queue_cb_event_enable(
        events.get(), [](rd_kafka_t*, void* self) { static_cast<State*>(self)->on_ready(); }, this);
  }

  ~State() {
    rd_kafka_queue_cb_event_enable(events.get(), nullptr, nullptr);
    answer_blindly();
    // Closing alone does not make a cooperative member leave if it has no partitions, and the group
    // would wait out its session. A static member is meant to keep its place.
    if (is_cooperative() && !is_static) rd_kafka_unsubscribe(handle.get());
    const QueuePtr closing(rd_kafka_queue_new(handle.get()));
    if (const ErrorPtr error{rd_kafka_consumer_close_queue(handle.get(), closing.get())}) return;
    const Deadline deadline(kLeavePatience, {});
    while (rd_kafka_consumer_closed(handle.get()) == 0 && !deadline.expired()) {
      EventPtr event(rd_kafka_queue_poll(closing.get(), 10));
      if (rd_kafka_event_type(event.get()) != RD_KAFKA_EVENT_REBALANCE) continue;
      rebalance = std::move(event);
      answer_blindly();
    }
  }

  bool is_cooperative() const {
    const char* protocol = rd_kafka_rebalance_protocol(handle.get());
    return protocol != nullptr && std::string_view(protocol) == "COOPERATIVE";
  }

  rd_kafka_resp_err_t change_assignment(bool adds, const rd_kafka_topic_partition_list_t* list) {
    if (!is_cooperative()) return rd_kafka_assign(handle.get(), adds ? list : nullptr);
    const ErrorPtr error(
        (adds ? rd_kafka_incremental_assign : rd_kafka_incremental_unassign)(handle.get(), list));
    return rd_kafka_error_code(error.get());
  }

  /// The client cannot leave its group before it has an answer.
  void answer_blindly() {
    if (const EventPtr event = std::move(rebalance)) {
      change_assignment(rd_kafka_event_error(event.get()) == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS,
                        rd_kafka_event_topic_partition_list(event.get()));
    }
  }

  /// A client that has had a fatal error refuses everything, and that error is the cause.
  void check_not_fenced() const {
    const rd_kafka_resp_err_t code = rd_kafka_fatal_error(handle.get(), nullptr, 0);
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) return;
    const std::string doing = "stay in group " + group;
    if (code == RD_KAFKA_RESP_ERR_FENCED_INSTANCE_ID ||
        code == RD_KAFKA_RESP_ERR_UNRELEASED_INSTANCE_ID) {
      throw FencedError(
          handle.error(doing, code, "another consumer has the same 'group.instance.id'").what());
    }
    throw PermanentError(handle.error(doing, RD_KAFKA_RESP_ERR__FATAL).what());
  }

  void check(std::string_view doing, rd_kafka_resp_err_t code) const {
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) return;
    check_not_fenced();
    throw handle.error(doing, code);
  }

  /// None if the member has dropped out. The client does not call its assignment lost if that was
  /// being revoked anyway.
  std::optional<Membership> membership() const {
    rd_kafka_consumer_group_metadata_t* metadata = rd_kafka_consumer_group_metadata(handle.get());
    if (metadata == nullptr) return std::nullopt;
    Membership current{{metadata, rd_kafka_consumer_group_metadata_destroy}};
    if (rd_kafka_consumer_group_metadata_generation_id(metadata) < 0 ||
        *rd_kafka_consumer_group_metadata_member_id(metadata) == '\0' ||
        rd_kafka_assignment_lost(handle.get()) != 0) {
      return std::nullopt;
    }
    return current;
  }

  Received take_record(EventPtr event) {
    const rd_kafka_message_t* message = rd_kafka_event_message_next(event.get());
    details.messages = {message};
    Received record{.topic = rd_kafka_topic_name(message->rkt),
                    .partition = message->partition,
                    .offset = message->offset,
                    .timestamp = details.timestamp(0),
                    .timestamp_type = details.timestamp_type(0),
                    .key = view_of(message->key, message->key_len),
                    .value = view_of(message->payload, message->len)};
    record.has_bad_headers =
        error_from([&] { details.append_headers(0, record.headers); }).has_value();
    record.event.reset(event.release());
    return record;
  }

  Rebalance take_rebalance(EventPtr event) {
    Rebalance change;
    if (rd_kafka_event_error(event.get()) != RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS) {
      change.kind = membership() ? Rebalance::Kind::kRevoked : Rebalance::Kind::kLost;
    }
    for (const auto& entry : entries_of(*rd_kafka_event_topic_partition_list(event.get()))) {
      change.partitions.push_back({entry.topic, entry.partition});
    }
    rebalance = std::move(event);
    return change;
  }

  Event take_error(rd_kafka_event_t& event) const {
    const rd_kafka_resp_err_t code = rd_kafka_event_error(&event);
    const std::unique_ptr<rd_kafka_topic_partition_t, Deleter<rd_kafka_topic_partition_destroy>>
        place(rd_kafka_event_topic_partition(&event));
    if (code == RD_KAFKA_RESP_ERR__PARTITION_EOF && place) {
      return PartitionEnd{{place->topic, place->partition}, place->offset};
    }
    check_not_fenced();
    std::string cause = rd_kafka_event_error_string(&event);
    if (code == RD_KAFKA_RESP_ERR_INCONSISTENT_GROUP_PROTOCOL) {
      cause = "its members have no 'partition.assignment.strategy' in common with this one";
    }
    const Error error =
        handle.error(place ? "read " + TopicPartition{place->topic, place->partition}.to_string()
                           : "consume in group " + group,
                     code, cause);
    if (is_hopeless(code)) throw PermanentError(error.what());
    // After any other error in a partition, only a new client is sure to skip nothing.
    if (place && !is_missing_topic(code)) throw Error(error);
    return Trouble{error.what()};
  }

  /// Of the commit that is under way.
  rd_kafka_resp_err_t await_commit(const Deadline& deadline) {
    EventPtr reply;
    while (!reply) {
      if (deadline.expired()) {
        throw handle.error("commit offsets", RD_KAFKA_RESP_ERR__TIMED_OUT,
                           "no answer within " + to_text(deadline.limit()));
      }
      reply.reset(rd_kafka_queue_poll(commits.get(), next_wait_ms(deadline)));
    }
    is_committing = false;
    rd_kafka_resp_err_t code = rd_kafka_event_error(reply.get());
    if (const auto* list = rd_kafka_event_topic_partition_list(reply.get())) {
      for (const rd_kafka_topic_partition_t& entry : entries_of(*list)) {
        if (code == RD_KAFKA_RESP_ERR_NO_ERROR) code = entry.err;
      }
    }
    return code;
  }

  const std::function<void()> on_ready;
  const std::string group;
  const bool is_static;
  Handle handle;
  const QueuePtr events;
  const QueuePtr commits;
  /// The one that waits for its answer.
  EventPtr rebalance;
  std::set<TopicPartition> paused;
  bool is_committing = false;
  /// Only there to look up the parts of a message.
  Fetched details;
};

GroupConsumer::GroupConsumer(Properties properties, std::function<void()> on_ready)
    : state_(
          std::make_unique<State>(member_properties(std::move(properties)), std::move(on_ready))) {}

GroupConsumer::~GroupConsumer() = default;

void GroupConsumer::subscribe(const std::vector<std::string>& topics) {
  Offsets names;
  for (const std::string& topic : topics) names[{topic, RD_KAFKA_PARTITION_UA}] = 0;
  rd_kafka_t* client = state_->handle.get();
  state_->check("subscribe", topics.empty() ? rd_kafka_unsubscribe(client)
                                            : rd_kafka_subscribe(client, to_list(names).get()));
}

GroupConsumer::Event GroupConsumer::poll() {
  while (EventPtr event{rd_kafka_queue_poll(state_->events.get(), 0)}) {
    switch (rd_kafka_event_type(event.get())) {
      case RD_KAFKA_EVENT_FETCH:
        return state_->take_record(std::move(event));
      case RD_KAFKA_EVENT_REBALANCE:
        return state_->take_rebalance(std::move(event));
      case RD_KAFKA_EVENT_ERROR:
        return state_->take_error(*event);
      default:
        break;
    }
  }
  state_->check_not_fenced();
  state_->handle.serve_events();
  return {};
}

void GroupConsumer::accept(const Offsets& starts) {
  state_->rebalance.reset();
  state_->check("take partitions", state_->change_assignment(true, to_list(starts).get()));
}

void GroupConsumer::release() {
  const auto* list = rd_kafka_event_topic_partition_list(state_->rebalance.get());
  // The client would remember the pause if it got the partition back.
  for (const auto& entry : entries_of(*list)) set_paused({entry.topic, entry.partition}, false);
  const EventPtr event = std::move(state_->rebalance);
  state_->check("give up partitions", state_->change_assignment(false, list));
}

bool GroupConsumer::seek(const TopicPartition& partition, Offset offset) {
  const PartitionList list = to_list({{partition, offset}});
  const ErrorPtr error(rd_kafka_seek_partitions(state_->handle.get(), list.get(), kSeekWaitMs));
  return !error && list->elems->err == RD_KAFKA_RESP_ERR_NO_ERROR;
}

void GroupConsumer::set_paused(const TopicPartition& partition, bool is_paused) {
  if (state_->paused.contains(partition) == is_paused) return;
  const auto change = is_paused ? rd_kafka_pause_partitions : rd_kafka_resume_partitions;
  state_->check("pause or resume " + partition.to_string(),
                change(state_->handle.get(), to_list({{partition, 0}}).get()));
  if (is_paused) {
    state_->paused.insert(partition);
  } else {
    state_->paused.erase(partition);
  }
}

void GroupConsumer::commit(const Offsets& offsets, const Deadline& deadline) {
  State& state = *state_;
  // One at a time, so that an older commit cannot land on top of a newer one.
  if (state.is_committing) std::ignore = state.await_commit(deadline);
  state.check("commit offsets", rd_kafka_commit_queue(state.handle.get(), to_list(offsets).get(),
                                                      state.commits.get(), nullptr, nullptr));
  state.is_committing = true;
  state.check("commit offsets", state.await_commit(deadline));
}

Membership GroupConsumer::membership() const {
  if (std::optional<Membership> current = state_->membership()) return std::move(*current);
  // The brokers would take a transaction's offsets unchecked if they came with no member's name.
  state_->check_not_fenced();
  throw TransientError(fmt::format("the consumer has dropped out of group {}", state_->group));
}

}  // namespace weir::kafka
