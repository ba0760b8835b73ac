#include "connectors/kafka/client/handle.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <tuple>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/x509.h>
#include <syslog.h>

#include "base/log.h"
#include "base/text.h"
#include "connectors/kafka/client/key_stores.h"
#include "connectors/kafka/client/port_probe.h"
#include "connectors/kafka/client/refusals.h"

namespace weir::kafka {
namespace {

using namespace std::chrono_literals;

constexpr std::int16_t kMetadataApiKey = 3;
constexpr std::int16_t kEndTxnApiKey = 26;

/// In an outage every client of the process says the same thing, over and over.
void warn_at_most_every_ten_seconds(std::string_view text) {
  static std::atomic<TimePoint> quiet_until;
  TimePoint until = quiet_until;
  const TimePoint now = Clock::now();
  if (now >= until && quiet_until.compare_exchange_strong(until, now + 10s)) {
    log::warn(fmt::format("Kafka client: {}", text));
  }
}

/// A log line without the client's internals: its thread before, and its state after.
std::string_view plainly(std::string_view text) {
  const std::size_t end = text.find("]: ");
  if (text.starts_with("[thrd:") && end != std::string_view::npos) text.remove_prefix(end + 3);
  return text.substr(0, text.rfind(" (after "));
}

/// librdkafka refuses some pairs of values that Java's client takes, and here they come to terms.
Properties with_defaults(rd_kafka_type_t type, Properties properties) {
  properties.try_emplace("client.id", "weir");
  properties.try_emplace("allow.auto.create.topics", "false");
  properties.try_emplace("enable.metrics.push", "false");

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

}  // namespace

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
  rd_kafka_conf_set_opaque(conf.get(), this);
  rd_kafka_conf_set_log_cb(conf.get(), on_log);
  rd_kafka_conf_set_events(
      conf.get(), RD_KAFKA_EVENT_ERROR | (type == RD_KAFKA_PRODUCER ? RD_KAFKA_EVENT_DR : 0));
  if (!transactional_id_.empty()) count_transaction_ends(conf.get(), *this);
  if (text_in(properties, "sasl.mechanism") == "OAUTHBEARER") watch_for_login(conf.get(), *this);
  watch_certificates(conf.get());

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

void Handle::watch_for_login(rd_kafka_conf_t* conf, Handle& handle) {
  static constexpr auto kOnResponse =
      [](rd_kafka_t*, int, const char*, std::int32_t, std::int16_t api_key, std::int16_t,
         std::int32_t, std::size_t, std::int64_t, rd_kafka_resp_err_t code, void* self) {
        if (api_key == kMetadataApiKey && code == RD_KAFKA_RESP_ERR_NO_ERROR) {
          static_cast<Handle*>(self)->had_token_accepted_ = true;
        }
        return RD_KAFKA_RESP_ERR_NO_ERROR;
      };
  const auto on_new = [](rd_kafka_t* client, const rd_kafka_conf_t*, void* self, char*,
                         std::size_t) {
    return rd_kafka_interceptor_add_on_response_received(client, "weir-login", kOnResponse, self);
  };
  rd_kafka_conf_interceptor_add_on_new(conf, "weir-login", on_new, &handle);
}

/// Keeps the reason for which OpenSSL rejects a certificate, which the client's error leaves out.
void Handle::watch_certificates(rd_kafka_conf_t* conf) {
  rd_kafka_conf_set_ssl_cert_verify_cb(
      conf, [](rd_kafka_t*, const char*, std::int32_t, int* error, int, const char*, std::size_t,
               char*, std::size_t, void* self) {
        // This one means that the chain has reached a certificate of the trust store which is not
        // a root. Java trusts any that is there. Signatures, dates and the name are still checked.
        if (*error == X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT) *error = X509_V_OK;
        if (*error == X509_V_OK) return 1;
        static_cast<Handle*>(self)->certificate_error_ = *error;
        return 0;
      });
}

void Handle::note_trouble(std::string text) {
  const std::scoped_lock lock(mutex_);
  connection_trouble_ = std::move(text);
  connection_trouble_time_ = Clock::now();
}

void Handle::on_log(const rd_kafka_t* client, int level, const char* facility, const char* text) {
  const std::string_view kind = facility;
  // One table's properties serve both kinds of client, and each would complain of the other's.
  if (kind == "CONFWARN") return;
  Handle& self = *static_cast<Handle*>(rd_kafka_opaque(client));
  if (kind == "OIDC" && level <= LOG_ERR) {
    TokenFailure failure = token_failure(text);
    if (!failure.is_refusal) {
      warn_at_most_every_ten_seconds(failure.cause);
      return self.note_trouble(std::move(failure.cause));
    }
    const std::scoped_lock lock(self.mutex_);
    self.token_refusal_ = std::move(failure.cause);
    self.has_token_refusal_ = true;
    return;
  }
  if (kind == "TXNERR" && std::string_view(text).contains("TOPIC_AUTHORIZATION_FAILED")) {
    self.transaction_was_denied_ = true;
  }
  if (kind == "FAIL" && std::string_view(text).contains("Disconnected")) {
    if (std::string address = address_in(plainly(text)); !address.empty()) {
      const std::scoped_lock lock(self.mutex_);
      self.hung_up_ = std::move(address);
    }
  }
  if (level == LOG_DEBUG) return log::info(fmt::format("Kafka client: {} {}", kind, text));
  // It retries in every healthy recovery. A call that runs out of time reports the cause itself.
  if (level > LOG_WARNING || std::string_view(text).ends_with(": retrying")) return;
  // Every recovery retries while the broker aborts the old transaction. Giving up is an error.
  if (kind == "GETPID") return;
  // The failure of the connection follows.
  if (kind == "SSLCERTVRFY") return;
  // That would quote the token endpoint's answer, and hide the cause that has been noted.
  if (std::string_view(text).contains("no token available")) return;
  if (kind == "FAIL") self.note_trouble(std::string(plainly(text)));
  warn_at_most_every_ten_seconds(connection_refusal(plainly(text), self.certificate_error_)
                                     .value_or(std::string(plainly(text))));
}

void Handle::serve_events(int wait_ms) {
  if (has_token_refusal_ && has_token_refusal_.exchange(false)) {
    std::unique_lock lock(mutex_);
    const std::string cause = token_refusal_;
    lock.unlock();
    throw error("log in", RD_KAFKA_RESP_ERR__AUTHENTICATION, cause);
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

void Handle::on_error(rd_kafka_event_t& event) {
  const rd_kafka_resp_err_t code = rd_kafka_event_error(&event);
  if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) all_brokers_were_down_ = true;
  if (code == RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED) throw error("use the group", code);
  const std::string_view text = plainly(rd_kafka_event_error_string(&event));
  const bool is_login = code == RD_KAFKA_RESP_ERR__AUTHENTICATION;
  const std::optional<std::string> refusal = is_login
                                                 ? login_refusal(text, had_token_accepted_)
                                                 : connection_refusal(text, certificate_error_);
  if (!refusal) return;
  // The token may have run out while its endpoint was away. A restart asks for a new one.
  const bool may_have_expired = is_login && had_token_accepted_;
  throw error(is_login ? "log in" : "connect",
              may_have_expired ? RD_KAFKA_RESP_ERR__TRANSPORT : RD_KAFKA_RESP_ERR__AUTHENTICATION,
              *refusal);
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
  // The client drops the records of such a transaction, and they report only that.
  if (transaction_was_denied_ && kind_of(code) == ErrorKind::kTransient) {
    return denial("write a transaction", *needed_acl(RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED));
  }
  if (const std::optional<std::string> needed = needed_acl(code)) return denial(doing, *needed);
  if (code == RD_KAFKA_RESP_ERR_INVALID_TRANSACTION_TIMEOUT) {
    // The client's own words name a broker setting that does not exist.
    text = "'properties.transaction.timeout.ms' is above the brokers' transaction.max.timeout.ms";
  }
  std::string message = fmt::format("cannot {} (Kafka at {}): {}", doing, quote(servers_), text);
  const std::scoped_lock lock(mutex_);
  if (kind_of(code) == ErrorKind::kTransient && !connection_trouble_.empty() &&
      Clock::now() - connection_trouble_time_ < 1min) {
    message += "; " + printable(connection_trouble_);
  }
  return {kind_of(code), message};
}

Error Handle::error(std::string_view doing, const rd_kafka_error_t& failure) const {
  return error(doing, rd_kafka_error_code(&failure), rd_kafka_error_string(&failure));
}

Error Handle::no_contact() const {
  std::unique_lock lock(mutex_);
  const std::string address = hung_up_;
  lock.unlock();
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

void Handle::note_written_topic(const std::string& topic) const {
  const std::scoped_lock lock(mutex_);
  written_topics_.insert(quote(topic));
}

std::optional<std::string> Handle::needed_acl(rd_kafka_resp_err_t code) const {
  const std::scoped_lock lock(mutex_);
  switch (code) {
    case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
      return "READ on group " + quote(group_);
    case RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED:
      return "WRITE on transactional id " + quote(transactional_id_);
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
      if (written_topics_.empty()) return "DESCRIBE on that topic, which comes with READ or WRITE";
      return fmt::format("WRITE on topic {}", fmt::join(written_topics_, " and on topic "));
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
      if (written_topics_.empty()) return std::nullopt;
      return fmt::format("WRITE on topic {}, and before Kafka 2.8 IDEMPOTENT_WRITE on the cluster",
                         *written_topics_.begin());
    default:
      return std::nullopt;
  }
}

}  // namespace weir::kafka
