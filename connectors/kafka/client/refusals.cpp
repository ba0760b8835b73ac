#include "connectors/kafka/client/refusals.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>

#include <fmt/format.h>
#include <openssl/x509.h>

#include "base/text.h"

namespace weir::kafka {
namespace {

constexpr std::string_view kEndpoint = "the token endpoint";

/// RFC 6749's, section 5.2.
constexpr auto kOAuthErrors = std::to_array<std::string_view>(
    {"invalid_client", "invalid_grant", "invalid_request", "invalid_scope", "unauthorized_client",
     "unsupported_grant_type"});

bool contains_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return text.contains(part); });
}

/// Empty if `label` is not there.
std::string_view after(std::string_view text, std::string_view label) {
  const std::size_t at = text.find(label);
  return at == std::string_view::npos ? "" : text.substr(at + label.size());
}

std::string broker_in(std::string_view text) {
  const std::string address = address_in(text);
  return address.empty() ? "a broker" : "broker " + quote(address);
}

std::string explain_certificate(const std::string& broker, int error) {
  if (error == X509_V_ERR_HOSTNAME_MISMATCH || error == X509_V_ERR_IP_ADDRESS_MISMATCH) {
    return fmt::format(
        "the TLS certificate of {} is for another host name. Connect by a name that it has, or "
        "turn the check off with 'properties.ssl.endpoint.identification.algorithm' = ''",
        broker);
  }
  const bool is_about_time =
      error == X509_V_ERR_CERT_HAS_EXPIRED || error == X509_V_ERR_CERT_NOT_YET_VALID;
  return fmt::format("the TLS certificate of {} is not trusted ({}){}", broker,
                     X509_verify_cert_error_string(error),
                     is_about_time ? ""
                                   : ". Name a store with its authority's certificate in "
                                     "'properties.ssl.truststore.location'");
}

}  // namespace

std::string address_in(std::string_view text) {
  // "ssl://host:9093/bootstrap: ..."
  text = text.substr(0, text.find(": "));
  if (text.contains("://")) text = after(text, "://");
  return std::string(text.contains('/') ? text.substr(0, text.find('/')) : "");
}

std::optional<std::string> connection_refusal(std::string_view text, int certificate_error) {
  const std::string broker = broker_in(text);
  if (text.contains("certificate verify failed")) {
    return explain_certificate(broker, certificate_error);
  }
  std::string_view alert = after(text, " alert ");
  alert = alert.substr(0, alert.find_first_of(":("));
  if (contains_any(alert, {"certificate", "unknown ca"})) {
    return fmt::format(
        "{} requires a client certificate, and got none that it trusts (TLS alert: {}). Check "
        "'properties.ssl.keystore.location'",
        broker, trim(alert));
  }
  if (contains_any(alert, {"handshake failure", "protocol version", "insufficient security"})) {
    return fmt::format(
        "{} refused the TLS handshake (TLS alert: {}): it requires a client certificate, or shares "
        "no version or cipher suite with this client",
        broker, trim(alert));
  }
  return std::nullopt;
}

std::optional<std::string> login_refusal(std::string_view text, bool has_logged_in) {
  if (const std::string_view cause = after(text, "Failed to acquire SASL OAUTHBEARER token: ");
      !cause.empty()) {
    // Other causes are those of token_failure(), and quote the endpoint's answer.
    if (!cause.starts_with("Expected JSON JWT") && !cause.starts_with("Failed to decode JWT") &&
        !cause.starts_with("Failed to parse JSON JWT")) {
      return std::nullopt;
    }
    return fmt::format("{} gave no usable token: {}", kEndpoint,
                       printable(cause.substr(0, cause.find(':'))));
  }
  // The connection broke during the login, or there is no token yet.
  if (contains_any(text, {"Local: ", "Disconnected", "send failed", "no token available",
                          "Handshake not supported"})) {
    return std::nullopt;
  }
  const std::string broker = broker_in(text);
  if (text.contains("Unsupported SASL mechanism")) {
    return fmt::format("{} does not offer that 'properties.sasl.mechanism', only {}", broker,
                       printable(after(text, "supported mechanisms: ")));
  }
  if (text.contains("not valid in current SASL state")) {
    // A broker also says so to a client that renews its login twice in a second, and reconnects.
    if (has_logged_in) return std::nullopt;
    return broker + " takes no SASL login on that port. Check 'properties.security.protocol'";
  }
  const std::string_view reason = after(text, "SASL authentication error: ");
  if (reason.empty()) return printable(text);
  return fmt::format("{} refused the {}: {}", broker,
                     reason.contains("token") ? "token" : "user name or password",
                     printable(reason));
}

std::optional<std::string> topic_denied_in(std::string_view text) {
  const std::string_view rest = after(text, "Failed to add partition \"");
  if (!rest.contains("Topic authorization failed")) return std::nullopt;
  return std::string(rest.substr(0, rest.find('"')));
}

TokenFailure token_failure(std::string_view text) {
  // Failed to retrieve OIDC token from "URL": ANSWER (STATUS)
  const std::size_t open = text.rfind(" (");
  const std::optional<std::int64_t> status =
      open == std::string_view::npos || !text.ends_with(')')
          ? std::nullopt
          : parse_integer(text.substr(open + 2, text.size() - open - 3));
  // A long answer pushes the status off the line.
  if (!status) return {fmt::format("{} gave no token", kEndpoint)};
  const std::string_view answer = after(text.substr(0, open), "\": ");
  if (*status < 100) {
    // There was no answer, and these are curl's words.
    return {fmt::format("the request to {} failed: {}", kEndpoint, printable(answer)),
            answer.contains("certificate")};
  }
  std::string cause = fmt::format("HTTP status {}", *status);
  for (const std::string_view code : kOAuthErrors) {
    if (answer.contains(code)) cause += fmt::format(", {}", code);
  }
  const bool is_refusal =
      *status >= 400 && *status < 500 && *status != 408 && *status != 425 && *status != 429;
  if (!is_refusal) return {fmt::format("{} gave no token ({})", kEndpoint, cause)};
  return {fmt::format("{} rejected the request for a token ({}). Check its address, the client id, "
                      "the secret and the scope",
                      kEndpoint, cause),
          true};
}

}  // namespace weir::kafka
