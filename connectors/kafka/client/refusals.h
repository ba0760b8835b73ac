#pragma once

#include <optional>
#include <string>
#include <string_view>

/// Tells a refusal, which no retry gets past, from a connection that merely broke. librdkafka gives
/// both the same codes, so this reads its texts; tests/e2e/security_test.cpp holds it to them.
namespace weir::kafka {

/// The "host:port" that the text of a failure is about; empty if it has none.
std::string address_in(std::string_view text);

/// The cause in plain words, if the text of a failed connection tells of a refusal.
/// `certificate_error` is OpenSSL's last verdict against a broker's certificate.
std::optional<std::string> connection_refusal(std::string_view text, int certificate_error);

/// The same for the text of a failed login. `has_logged_in` is whether an earlier one worked.
std::optional<std::string> login_refusal(std::string_view text, bool has_logged_in);

/// The topic, if the line that the client logs says that the ACLs kept it out of a transaction.
std::optional<std::string> topic_denied_in(std::string_view text);

struct TokenFailure {
  /// Holds nothing of the endpoint's address or answer that could be a secret.
  std::string cause;
  bool is_refusal = false;
};

/// Reads the line that the client logs when a token request fails.
TokenFailure token_failure(std::string_view text);

}  // namespace weir::kafka
