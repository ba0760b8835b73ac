#include "connectors/kafka/client/client_watch.h"

#include <cstddef>
#include <cstdint>
#include <utility>

#include <fmt/format.h>
#include <openssl/x509.h>
#include <syslog.h>

#include "base/log.h"
#include "connectors/kafka/client/refusals.h"

namespace weir::kafka {
namespace {

using namespace std::chrono_literals;

constexpr std::int16_t kMetadataApiKey = 3;

/// In an outage every client of the process says the same thing, over and over.
void warn_at_most_every_ten_seconds(std::string_view text) {
  static std::atomic<TimePoint> quiet_until;
  TimePoint until = quiet_until;
  const TimePoint now = Clock::now();
  if (now >= until && quiet_until.compare_exchange_strong(until, now + 10s)) {
    log::warn(fmt::format("Kafka client: {}", text));
  }
}

bool is_noise(std::string_view facility, std::string_view text) {
  // One table's properties serve both kinds of client, and each would complain of the other's.
  if (facility == "CONFWARN") return true;
  // Every recovery retries while the broker aborts the old transaction. A call that runs out of
  // time reports the cause itself.
  if (facility == "GETPID" || text.ends_with(": retrying")) return true;
  // The failure of the connection follows.
  if (facility == "SSLCERTVRFY") return true;
  // The failure of the token request came before, and this one quotes the endpoint's answer.
  return text.contains("no token available");
}

}  // namespace

std::string_view plainly(std::string_view text) {
  const std::size_t end = text.find("]: ");
  if (text.starts_with("[thrd:") && end != std::string_view::npos) text.remove_prefix(end + 3);
  return text.substr(0, text.rfind(" (after "));
}

void ClientWatch::attach(rd_kafka_conf_t* conf, bool is_secured) {
  rd_kafka_conf_set_opaque(conf, this);
  rd_kafka_conf_set_log_cb(
      conf, [](const rd_kafka_t* client, int level, const char* facility, const char* text) {
        static_cast<ClientWatch*>(rd_kafka_opaque(client))->on_log(level, facility, text);
      });
  watch_certificates(conf);
  if (is_secured) watch_for_login(conf);
}

void ClientWatch::watch_certificates(rd_kafka_conf_t* conf) {
  rd_kafka_conf_set_ssl_cert_verify_cb(
      conf, [](rd_kafka_t*, const char*, std::int32_t, int* error, int, const char*, std::size_t,
               char*, std::size_t, void* self) {
        // This one means that the chain has reached a certificate of the trust store which is not
        // a root. Java trusts any that is there. Signatures, dates and the name are still checked.
        if (*error == X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT) *error = X509_V_OK;
        if (*error == X509_V_OK) return 1;
        static_cast<ClientWatch*>(self)->certificate_error_ = *error;
        return 0;
      });
}

/// A broker gives metadata only after the login.
void ClientWatch::watch_for_login(rd_kafka_conf_t* conf) {
  static constexpr auto kOnResponse =
      [](rd_kafka_t*, int, const char*, std::int32_t, std::int16_t api_key, std::int16_t,
         std::int32_t, std::size_t, std::int64_t, rd_kafka_resp_err_t code, void* self) {
        if (api_key == kMetadataApiKey && code == RD_KAFKA_RESP_ERR_NO_ERROR) {
          static_cast<ClientWatch*>(self)->was_let_in_ = true;
        }
        return RD_KAFKA_RESP_ERR_NO_ERROR;
      };
  const auto on_new = [](rd_kafka_t* client, const rd_kafka_conf_t*, void* self, char*,
                         std::size_t) {
    return rd_kafka_interceptor_add_on_response_received(client, "weir-login", kOnResponse, self);
  };
  rd_kafka_conf_interceptor_add_on_new(conf, "weir-login", on_new, this);
}

void ClientWatch::on_log(int level, std::string_view facility, std::string_view text) {
  if (is_noise(facility, text)) return;
  const log::Scope scope(creator_);
  if (level == LOG_DEBUG) return log::info(fmt::format("Kafka client: {} {}", facility, text));
  if (facility == "OIDC") return on_token_failure(text);
  text = plainly(text);
  if (facility == "FAIL") return on_connection_failure(level, text);
  if (std::optional<std::string> topic = topic_denied_in(text)) {
    const std::scoped_lock lock(mutex_);
    denied_topic_ = std::move(*topic);
  }
  // A reset may pass over records, so each one is told.
  if (level <= LOG_WARNING && facility == "OFFSET") {
    return log::warn(fmt::format("Kafka client: {}", text));
  }
  if (level <= LOG_WARNING) warn_at_most_every_ten_seconds(text);
}

void ClientWatch::on_token_failure(std::string_view text) {
  TokenFailure failure = token_failure(text);
  if (!failure.is_refusal) return note_trouble(std::move(failure.cause));
  const std::scoped_lock lock(mutex_);
  token_refusal_ = std::move(failure.cause);
}

void ClientWatch::on_connection_failure(int level, std::string_view text) {
  if (std::string address = address_in(text); !address.empty() && text.contains("Disconnected")) {
    const std::scoped_lock lock(mutex_);
    hung_up_ = std::move(address);
  }
  if (level > LOG_WARNING) return;
  note_trouble(connection_refusal(text, certificate_error_).value_or(std::string(text)));
}

void ClientWatch::note_trouble(std::string text) {
  warn_at_most_every_ten_seconds(text);
  const std::scoped_lock lock(mutex_);
  trouble_ = std::move(text);
  trouble_time_ = Clock::now();
}

std::string ClientWatch::recent_trouble() const {
  const std::scoped_lock lock(mutex_);
  return Clock::now() - trouble_time_ < 1min ? trouble_ : "";
}

std::string ClientWatch::hung_up() const {
  const std::scoped_lock lock(mutex_);
  return hung_up_;
}

std::string ClientWatch::denied_topic() const {
  const std::scoped_lock lock(mutex_);
  return denied_topic_;
}

std::optional<std::string> ClientWatch::take_token_refusal() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(token_refusal_, std::nullopt);
}

}  // namespace weir::kafka
