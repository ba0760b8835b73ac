#include "connectors/kafka/client/handle.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <tuple>
#include <utility>

#include <fmt/format.h>
#include <syslog.h>

#include "base/log.h"
#include "base/text.h"

namespace weir::kafka {
namespace {

using namespace std::chrono_literals;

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
    : servers_(properties.at("bootstrap.servers")) {
  std::unique_ptr<rd_kafka_conf_t, Deleter<rd_kafka_conf_destroy>> conf(rd_kafka_conf_new());
  std::array<char, 512> reason{};
  const auto refuse = [&] {
    throw UsageError(fmt::format("the 'properties.*' for Kafka at {} are not valid: {}",
                                 quote(servers_), printable(trim(reason.data()))));
  };
  Properties all = properties;
  all.try_emplace("client.id", "weir");
  all.try_emplace("allow.auto.create.topics", "false");
  all.try_emplace("enable.metrics.push", "false");
  all.try_emplace("reconnect.backoff.max.ms",
                  std::to_string(std::max<std::int64_t>(
                      1000, number_in(all, "reconnect.backoff.ms").value_or(0))));
  for (const auto& [name, value] : all) {
    if (rd_kafka_conf_set(conf.get(), name.c_str(), value.c_str(), reason.data(), reason.size()) !=
        RD_KAFKA_CONF_OK) {
      refuse();
    }
  }
  rd_kafka_conf_set_opaque(conf.get(), this);
  rd_kafka_conf_set_log_cb(conf.get(), on_log);
  rd_kafka_conf_set_events(
      conf.get(), RD_KAFKA_EVENT_ERROR | (type == RD_KAFKA_PRODUCER ? RD_KAFKA_EVENT_DR : 0));
  if (all.contains("transactional.id")) count_transaction_ends(conf.get(), *this);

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

void Handle::on_log(const rd_kafka_t* client, int level, const char* facility, const char* text) {
  const std::string_view kind = facility;
  // One table's properties serve both kinds of client, and each would complain of the other's.
  if (kind == "CONFWARN") return;
  if (level == LOG_DEBUG) return log::info(fmt::format("Kafka client: {} {}", kind, text));
  // It retries in every healthy recovery. A call that runs out of time reports the cause itself.
  if (level > LOG_WARNING || std::string_view(text).ends_with(": retrying")) return;
  // Every recovery retries while the broker aborts the old transaction. Giving up is an error.
  if (kind == "GETPID") return;
  if (auto* self = static_cast<Handle*>(rd_kafka_opaque(client)); kind == "FAIL") {
    const std::scoped_lock lock(self->mutex_);
    self->connection_trouble_ = plainly(text);
    self->connection_trouble_time_ = Clock::now();
  }
  warn_at_most_every_ten_seconds(plainly(text));
}

void Handle::serve_events(int wait_ms) {
  while (const EventPtr event{rd_kafka_queue_poll(events_.get(), std::exchange(wait_ms, 0))}) {
    if (rd_kafka_event_type(event.get()) == RD_KAFKA_EVENT_ERROR) on_error(*event);
    if (rd_kafka_event_type(event.get()) == RD_KAFKA_EVENT_DR) on_delivery_report(*event);
  }
}

void Handle::on_error(rd_kafka_event_t& event) {
  const rd_kafka_resp_err_t code = rd_kafka_event_error(&event);
  if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) all_brokers_were_down_ = true;
  const std::string_view text = rd_kafka_event_error_string(&event);
  // A connection that drops during the handshake has the same code as a wrong password.
  if (code == RD_KAFKA_RESP_ERR__AUTHENTICATION && !text.contains("Local: ")) {
    throw error("log in", code, text);
  }
}

void Handle::on_delivery_report(rd_kafka_event_t& event) const {
  while (const rd_kafka_message_t* message = rd_kafka_event_message_next(&event)) {
    if (message->err == RD_KAFKA_RESP_ERR_NO_ERROR) continue;
    std::string cause = rd_kafka_err2str(message->err);
    if (message->err == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE) {
      cause += "; raise the topic's max.message.bytes";
    }
    throw error("write to topic " + quote(rd_kafka_topic_name(message->rkt)), message->err, cause);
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

}  // namespace weir::kafka
