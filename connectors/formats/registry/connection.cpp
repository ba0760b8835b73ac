#include "connectors/formats/registry/connection.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <utility>

#include <curl/curl.h>
#include <fmt/format.h>

#include "base/blocking.h"
#include "base/file.h"
#include "base/host_certificates.h"
#include "base/text.h"
#include "connectors/kafka/client/deleter.h"
#include "connectors/kafka/client/key_stores.h"

namespace weir::registry {
namespace {

constexpr long kConnectMillis = 5'000;
constexpr long kRequestMillis = 20'000;

/// The stores as PEM text, under librdkafka's names.
kafka::Properties open_stores(const Settings& settings) {
  kafka::Properties stores = settings.stores;
  stores["security.protocol"] = "SSL";
  const auto error = error_from([&] { stores = kafka::open_key_stores(std::move(stores)); });
  if (!error) return stores;
  constexpr std::string_view kTheirs = "'properties.ssl.";
  std::string message = error->what();
  for (std::size_t at = message.find(kTheirs); at != std::string::npos;
       at = message.find(kTheirs)) {
    message.replace(at, kTheirs.size(), "'" + settings.option_prefix + "ssl.");
  }
  throw Error(error->restart_can_help() ? ErrorKind::kTransient : ErrorKind::kPermanent, message);
}

}  // namespace

struct Connection::State {
  template <typename T>
  void set(CURLoption option, T value) {
    curl_easy_setopt(handle.get(), option, value);
  }

  void set_text(CURLoption option, std::string text) {
    curl_blob blob{.data = text.data(), .len = text.size(), .flags = CURL_BLOB_COPY};
    set(option, &blob);
  }

  void add_header(const std::string& line) {
    headers.reset(curl_slist_append(headers.release(), line.c_str()));
  }

  void set_up_tls() {
    const kafka::Properties stores = open_stores(settings);
    if (stores.contains("ssl.key.pem")) {
      set_text(CURLOPT_SSLKEY_BLOB, kafka::text_in(stores, "ssl.key.pem"));
      set_text(CURLOPT_SSLCERT_BLOB, kafka::text_in(stores, "ssl.certificate.pem"));
    }
    set(CURLOPT_CAINFO, static_cast<const char*>(nullptr));
    set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
    if (stores.contains("ssl.ca.pem")) {
      return set_text(CURLOPT_CAINFO_BLOB, kafka::text_in(stores, "ssl.ca.pem"));
    }
    if (const std::string chosen = kafka::text_in(stores, "ssl.ca.location"); chosen != "probe") {
      return set(path_exists(chosen + "/.") ? CURLOPT_CAPATH : CURLOPT_CAINFO, chosen.c_str());
    }
    if (const auto bundle = host_certificate_bundle()) set(CURLOPT_CAINFO, bundle->c_str());
  }

  static std::size_t receive(char* bytes, std::size_t /*one*/, std::size_t count, void* self) {
    std::string& body = static_cast<State*>(self)->reply.body;
    if (body.size() + count > kLargestReply) return 0;
    body.append(bytes, count);
    return count;
  }

  /// libcurl calls this at least once a second.
  static int is_cancelled(void* self, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
    return static_cast<State*>(self)->cancelled.stop_requested() ? 1 : 0;
  }

  const Settings& settings;
  const std::stop_token cancelled;
  Reply reply;
  std::array<char, CURL_ERROR_SIZE> cause{};
  std::unique_ptr<curl_slist, kafka::Deleter<curl_slist_free_all>> headers;
  const std::unique_ptr<CURL, kafka::Deleter<curl_easy_cleanup>> handle{curl_easy_init()};
};

Connection::Connection(const Settings& settings, std::stop_token cancelled)
    : state_(std::make_unique<State>(settings, std::move(cancelled))) {
  State& state = *state_;
  if (!state.handle) throw TransientError("libcurl cannot start");
  state.add_header("Accept: application/vnd.schemaregistry.v1+json, application/json");
  state.add_header("Content-Type: application/vnd.schemaregistry.v1+json");
  state.add_header("Expect:");
  if (!settings.bearer_token.empty()) {
    state.add_header("Authorization: Bearer " + settings.bearer_token);
  }
  if (const std::size_t colon = settings.user_info.find(':'); !settings.user_info.empty()) {
    state.set(CURLOPT_USERNAME, settings.user_info.substr(0, colon).c_str());
    state.set(CURLOPT_PASSWORD,
              colon == std::string::npos ? "" : settings.user_info.c_str() + colon + 1);
  }
  state.set(CURLOPT_HTTPHEADER, state.headers.get());
  state.set(CURLOPT_USERAGENT, "weir");
  state.set(CURLOPT_PROTOCOLS_STR, "http,https");
  // Like Java's client, it takes no proxy from the environment.
  state.set(CURLOPT_PROXY, "");
  state.set(CURLOPT_PATH_AS_IS, 1L);
  state.set(CURLOPT_NOSIGNAL, 1L);
  state.set(CURLOPT_CONNECTTIMEOUT_MS, kConnectMillis);
  state.set(CURLOPT_TIMEOUT_MS, kRequestMillis);
  state.set(CURLOPT_ERRORBUFFER, state.cause.data());
  state.set(CURLOPT_WRITEFUNCTION, &State::receive);
  state.set(CURLOPT_WRITEDATA, &state);
  state.set(CURLOPT_NOPROGRESS, 0L);
  state.set(CURLOPT_XFERINFOFUNCTION, &State::is_cancelled);
  state.set(CURLOPT_XFERINFODATA, &state);
  state.set_up_tls();
}

Connection::~Connection() = default;

Reply Connection::send(const std::string& url, const std::string& body) {
  State& state = *state_;
  state.reply = {};
  state.cause.front() = '\0';
  state.set(CURLOPT_URL, url.c_str());
  if (body.empty()) {
    state.set(CURLOPT_HTTPGET, 1L);
  } else {
    state.set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
    state.set(CURLOPT_POSTFIELDS, body.data());
  }
  const CURLcode code = curl_easy_perform(state.handle.get());
  const std::string cause =
      printable(state.cause.front() == '\0' ? curl_easy_strerror(code) : state.cause.data());
  const std::string& prefix = state.settings.option_prefix;
  switch (code) {
    case CURLE_OK:
      curl_easy_getinfo(state.handle.get(), CURLINFO_RESPONSE_CODE, &state.reply.status);
      return std::move(state.reply);
    case CURLE_ABORTED_BY_CALLBACK:
      throw Cancelled();
    case CURLE_WRITE_ERROR:
      throw PermanentError(fmt::format("its answer has more than {} MiB", kLargestReply >> 20));
    case CURLE_PEER_FAILED_VERIFICATION:
      throw PermanentError(fmt::format(
          "its certificate is not accepted: {}. '{}ssl.truststore.location' names whom to trust",
          cause, prefix));
    case CURLE_URL_MALFORMAT:
    case CURLE_SSL_CERTPROBLEM:
    case CURLE_SSL_CACERT_BADFILE:
      throw PermanentError(cause);
    default:
      break;
  }
  // These have no code of their own.
  if (cause.contains("alert certificate required") || cause.contains("alert unknown ca") ||
      cause.contains("alert bad certificate")) {
    throw PermanentError(fmt::format(
        "it wants a client's certificate that it trusts, from '{}ssl.keystore.location': {}",
        prefix, cause));
  }
  if (cause.contains("wrong version number")) {
    throw PermanentError("it does not speak TLS; try http:// in its URL");
  }
  throw TransientError(cause);
}

std::string path_segment(std::string_view text) {
  std::string segment;
  for (const unsigned char c : text) {
    const bool is_plain = c < 0x80 && (std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.');
    segment += is_plain ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  return segment;
}

}  // namespace weir::registry
