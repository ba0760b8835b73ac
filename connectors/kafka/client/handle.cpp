#include "connectors/kafka/client/handle.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "connectors/kafka/client/key_stores.h"
#include "connectors/kafka/client/port_probe.h"
#include "connectors/kafka/client/refusals.h"

namespace weir::kafka {
namespace {

constexpr std::int16_t kEndTxnApiKey = 26;

/// librdkafka refuses some pairs of values that Java's client takes, and here they come to terms.
Properties with_defaults(rd_kafka_type_t type, Properties properties) {
  properties.try_emplace("client.id", "weir");
  properties.try_emplace("allow.auto.create.topics", "false");
  properties.try_emplace("enable.metrics.push", "false");
  // As Java's client does. A broker that freezes holds its partitions up for this long.
  const std::int64_t fetch_wait = number_in(properties, "fetch.wait.max.ms").value_or(0);
  properties.try_emplace("socket.timeout.ms", std::to_string(std::clamp<std::int64_t>(
                                                  fetch_wait + 1000, 30'000, 300'000)));

  const std::int64_t backoff = number_in(properties, "reconnect.backoff.ms").value_or(100);
  const std::int64_t longest = number_in(properties, "reconnect.backoff.max.ms")
                                   .value_or(std::max<std::int64_t>(1000, backoff));
  properties["reconnect.backoff.ms"] = std::to_string(std::min(backoff, longest));
  properties["reconnect.backoff.max.ms"] = std::to_string(longest);

  // A consumer has no use for the limit on a record's size, but will not fetch less than that.
  if (const auto fetch = number_in(properties, "fetch.max.bytes");
      fetch && type == RD_KAFKA_CONSUMER) {
    properties["message.max.bytes"] = std::to_string(std::min<std::int64_t>(*fetch, 1'000'000));
  }
  return properties;
}

/// What worked once may be cured by a restart, which takes a new token and reads renewed
/// certificates. If it is not, the next client is refused from the start.
rd_kafka_resp_err_t code_of_refusal(const ClientWatch& watch) {
  return watch.was_let_in() ? RD_KAFKA_RESP_ERR__TRANSPORT : RD_KAFKA_RESP_ERR__AUTHENTICATION;
}

}  // namespace

MetadataAnswer ask_for_metadata(rd_kafka_t* client, std::variant<Topics, rd_kafka_topic_t*> topics,
                                int wait_ms) {
  rd_kafka_topic_t* const* one = std::get_if<rd_kafka_topic_t*>(&topics);
  const bool wants_all = one == nullptr && std::get<Topics>(topics) == Topics::kAll;
  const rd_kafka_metadata_t* metadata = nullptr;
  MetadataAnswer answer{rd_kafka_metadata(client, wants_all ? 1 : 0,
                                          one != nullptr ? *one : nullptr, &metadata, wait_ms)};
  if (answer.code == RD_KAFKA_RESP_ERR_NO_ERROR) answer.metadata.reset(metadata);
  return answer;
}

PartitionList to_list(const Offsets& offsets) {
  PartitionList list(rd_kafka_topic_partition_list_new(static_cast<int>(offsets.size())));
  for (const auto& [where, offset] : offsets) {
    rd_kafka_topic_partition_list_add(list.get(), where.topic.c_str(), where.partition)->offset =
        offset;
  }
  return list;
}

std::span<const rd_kafka_topic_partition_t> entries_of(
    const rd_kafka_topic_partition_list_t& list) {
  return {list.elems, static_cast<std::size_t>(list.cnt)};
}

int next_wait_ms(const Deadline& deadline, Duration longest) {
  return static_cast<int>(deadline.slice(longest).count());
}

ErrorKind kind_of(rd_kafka_resp_err_t code) {
  switch (code) {
    case RD_KAFKA_RESP_ERR__AUTHENTICATION:
    case RD_KAFKA_RESP_ERR__BAD_COMPRESSION:
    case RD_KAFKA_RESP_ERR__BAD_MSG:
    case RD_KAFKA_RESP_ERR__INVALID_ARG:
    case RD_KAFKA_RESP_ERR__LOG_TRUNCATION:
    case RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED:
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_INVALID_CONFIG:
    case RD_KAFKA_RESP_ERR_INVALID_GROUP_ID:
    case RD_KAFKA_RESP_ERR_INVALID_MSG:
    case RD_KAFKA_RESP_ERR_INVALID_RECORD:
    case RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP:
    case RD_KAFKA_RESP_ERR_INVALID_TRANSACTION_TIMEOUT:
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_POLICY_VIOLATION:
    case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_SASL_AUTHENTICATION_FAILED:
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION:
    case RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_UNSUPPORTED_COMPRESSION_TYPE:
    case RD_KAFKA_RESP_ERR_UNSUPPORTED_FOR_MESSAGE_FORMAT:
    case RD_KAFKA_RESP_ERR_UNSUPPORTED_SASL_MECHANISM:
    case RD_KAFKA_RESP_ERR_UNSUPPORTED_VERSION:
      return ErrorKind::kPermanent;
    default:
      return ErrorKind::kTransient;
  }
}

Handle::Handle(rd_kafka_type_t type, const Properties& properties)
    : servers_(properties.at("bootstrap.servers")),
      uses_tls_(to_upper(text_in(properties, "security.protocol")).ends_with("SSL")),
      group_(text_in(properties, "group.id")),
      transactional_id_(text_in(properties, "transactional.id")) {
  std::unique_ptr<rd_kafka_conf_t, Deleter<rd_kafka_conf_destroy>> conf(rd_kafka_conf_new());
  std::array<char, 512> reason{};
  const auto refuse = [&] {
    throw UsageError(fmt::format("the 'properties.*' for Kafka at {} are not valid: {}",
                                 quote(servers_), printable(trim(reason.data()))));
  };
  for (const auto& [name, value] : open_key_stores(with_defaults(type, properties))) {
    if (rd_kafka_conf_set(conf.get(), name.c_str(), value.c_str(), reason.data(), reason.size()) !=
        RD_KAFKA_CONF_OK) {
      refuse();
    }
  }
  const std::string protocol = to_lower(text_in(properties, "security.protocol"));
  watch_.attach(conf.get(), protocol.contains("ssl") || protocol.contains("sasl"));
  const auto asked_for = static_cast<int>(number_in(properties, "enabled_events").value_or(0));
  rd_kafka_conf_set_events(conf.get(), asked_for | RD_KAFKA_EVENT_ERROR |
                                           (type == RD_KAFKA_PRODUCER ? RD_KAFKA_EVENT_DR : 0));
  if (!transactional_id_.empty()) count_transaction_ends(conf.get(), *this);

  client_ = rd_kafka_new(type, conf.get(), reason.data(), reason.size());
  if (client_ == nullptr) refuse();
  std::ignore = conf.release();  // The client owns it now.
  events_.reset(rd_kafka_queue_get_main(client_));
}

Handle::~Handle() {
  events_.reset();
  // Closing a consumer leaves its group, which it never joined, and blocks in an outage.
  rd_kafka_destroy_flags(client_, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
}

void Handle::count_transaction_ends(rd_kafka_conf_t* conf, Handle& handle) {
  static constexpr auto kOnRequestSent = [](rd_kafka_t*, int, const char*, std::int32_t,
                                            std::int16_t api_key, std::int16_t, std::int32_t,
                                            std::size_t, void* self) {
    if (api_key == kEndTxnApiKey) ++static_cast<Handle*>(self)->end_transaction_requests_;
    return RD_KAFKA_RESP_ERR_NO_ERROR;
  };
  const auto on_new = [](rd_kafka_t* client, const rd_kafka_conf_t*, void* self, char*,
                         std::size_t) {
    return rd_kafka_interceptor_add_on_request_sent(client, "weir", kOnRequestSent, self);
  };
  rd_kafka_conf_interceptor_add_on_new(conf, "weir", on_new, &handle);
}

void Handle::serve_events(int wait_ms) {
  if (const std::optional<std::string> refusal = watch_.take_token_refusal()) {
    throw error("log in", code_of_refusal(watch_), *refusal);
  }
  while (const EventPtr event{rd_kafka_queue_poll(events_.get(), std::exchange(wait_ms, 0))}) {
    if (rd_kafka_event_type(event.get()) == RD_KAFKA_EVENT_ERROR) on_error(*event);
    if (rd_kafka_event_type(event.get()) == RD_KAFKA_EVENT_DR) on_delivery_report(*event);
  }
}

void Handle::watch_group() {
  const QueuePtr from_group(rd_kafka_queue_get_consumer(client_));
  if (from_group) rd_kafka_queue_forward(from_group.get(), events_.get());
}

void Handle::choose_admin_broker_anew() {
  constexpr int kWaitMs = 500;
  ask_for_metadata(client_, Topics::kKnown, kWaitMs);
}

void Handle::on_error(rd_kafka_event_t& event) {
  const rd_kafka_resp_err_t code = rd_kafka_event_error(&event);
  if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) all_brokers_were_down_ = true;
  if (code == RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED) throw error("use the group", code);
  const std::string_view text = plainly(rd_kafka_event_error_string(&event));
  const bool is_login = code == RD_KAFKA_RESP_ERR__AUTHENTICATION;
  const std::optional<std::string> refusal =
      is_login ? login_refusal(text, watch_.was_let_in())
               : connection_refusal(text, watch_.certificate_error());
  if (!refusal) return;
  throw error(is_login ? "log in" : "connect", code_of_refusal(watch_), *refusal);
}

void Handle::on_delivery_report(rd_kafka_event_t& event) const {
  while (const rd_kafka_message_t* message = rd_kafka_event_message_next(&event)) {
    if (message->err == RD_KAFKA_RESP_ERR_NO_ERROR) continue;
    const std::string topic = "topic " + quote(rd_kafka_topic_name(message->rkt));
    if (message->err == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED) {
      throw denial("write to " + topic, "WRITE on " + topic);
    }
    std::string cause = rd_kafka_err2str(message->err);
    if (message->err == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE) {
      cause += "; raise the topic's max.message.bytes";
    }
    throw error("write to " + topic, message->err, cause);
  }
}

Error Handle::error(std::string_view doing, rd_kafka_resp_err_t code,
                    std::string_view cause) const {
  std::string text = printable(cause.empty() ? rd_kafka_err2str(code) : cause);
  if (code == RD_KAFKA_RESP_ERR__FATAL) {
    std::array<char, 512> reason{};
    code = rd_kafka_fatal_error(client_, reason.data(), reason.size());
    text = printable(reason.data());
  }
  // The client drops all records of such a transaction, and they report only that.
  if (const std::string topic = watch_.denied_topic(); !topic.empty()) {
    return denial("write to topic " + quote(topic), "WRITE on topic " + quote(topic));
  }
  if (const std::optional<std::string> needed = needed_acl(code)) return denial(doing, *needed);
  if (code == RD_KAFKA_RESP_ERR_INVALID_TRANSACTION_TIMEOUT) {
    // The client's own words name a broker setting that does not exist.
    text = "'properties.transaction.timeout.ms' is above the brokers' transaction.max.timeout.ms";
  }
  std::string message = fmt::format("cannot {} (Kafka at {}): {}", doing, quote(servers_), text);
  const std::string trouble = watch_.recent_trouble();
  if (kind_of(code) == ErrorKind::kTransient && !trouble.empty())
    message += "; " + printable(trouble);
  return {kind_of(code), message};
}

Error Handle::error(std::string_view doing, const rd_kafka_error_t& failure) const {
  return error(doing, rd_kafka_error_code(&failure), rd_kafka_error_string(&failure));
}

Error Handle::no_contact() const {
  const std::string address = watch_.hung_up();
  if (address.empty()) {
    return error("reach any broker", RD_KAFKA_RESP_ERR__TRANSPORT,
                 "check 'properties.bootstrap.servers'");
  }
  if (probe_port(address) == (uses_tls_ ? Wire::kPlain : Wire::kTls)) {
    return error("connect", RD_KAFKA_RESP_ERR__AUTHENTICATION,
                 fmt::format("broker {} speaks {}TLS on that port. Set "
                             "'properties.security.protocol' to {}",
                             quote(address), uses_tls_ ? "no " : "",
                             uses_tls_ ? "PLAINTEXT or SASL_PLAINTEXT" : "SSL or SASL_SSL"));
  }
  return error("reach any broker", RD_KAFKA_RESP_ERR__TRANSPORT,
               fmt::format("{} hangs up, as a broker does if it expects a login. Check "
                           "'properties.security.protocol' and 'properties.bootstrap.servers'",
                           quote(address)));
}

Error Handle::denial(std::string_view doing, std::string_view needed) const {
  return {ErrorKind::kPermanent,
          fmt::format("cannot {} (Kafka at {}): not authorized. The job's user needs an ACL that "
                      "allows {}",
                      doing, quote(servers_), needed)};
}

std::optional<std::string> Handle::needed_acl(rd_kafka_resp_err_t code) const {
  const bool is_producer = rd_kafka_type(client_) == RD_KAFKA_PRODUCER;
  switch (code) {
    case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
      return "READ on group " + quote(group_);
    case RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED:
      return "WRITE on transactional id " + quote(transactional_id_);
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
      return is_producer ? "WRITE on the topic" : "READ on the topic";
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
      if (!is_producer) return std::nullopt;
      return "WRITE on a topic, and before Kafka 2.8 IDEMPOTENT_WRITE on the cluster";
    default:
      return std::nullopt;
  }
}

}  // namespace weir::kafka
