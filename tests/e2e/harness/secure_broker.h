#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "tests/e2e/harness/loopback.h"
#include "tests/e2e/harness/process.h"

namespace weir::e2e {

/// Lets SecureBroker::kUser do something, in the words of docs/kafka-security.md.
struct Acl {
  std::string resource;
  /// A prefix, if it ends in '*'.
  std::string name;
  std::string operation;
};

/// A real broker with a listener for each kind of security and the standard authorizer, whose
/// certificates are made anew. It is a child process, so it cannot outlive the tests. While it
/// lives, it is the broker that the rest of the harness talks to, as a super user.
class SecureBroker {
 public:
  /// Every login leads to this user, who has no ACLs at first.
  static constexpr const char* kUser = "job";
  /// Of that user, and of every store and encrypted key.
  static constexpr const char* kPassword = "hunter2; right";

  SecureBroker();
  ~SecureBroker();

  /// SIGKILL, and a new process with the same data.
  void restart();
  /// In effect when the call returns.
  static void allow(const std::vector<Acl>& acls);
  static void revoke(const Acl& acl);

  /// The path of one of these:
  /// - root.crt, which signed issuer.crt, which signed the brokers' and the client's certificates;
  /// - client.key, client-encrypted.key, and client.chain with the certificate and its issuer;
  /// - client.pem, with the chain and the encrypted key; client.p12; client-rc2.p12, as Java 8
  /// wrote;
  /// - stranger.crt, which signed itself, and stranger.pem, which also has its key.
  std::string file(const std::string& name) const { return directory_ / name; }
  std::string log() { return process_->output() + process_->log(); }

  const ReservedPort plain;
  /// These two ask for no login, and let everybody do everything.
  const ReservedPort tls;
  /// Its certificate is for another host.
  const ReservedPort misnamed;
  const ReservedPort mutual_tls;
  /// PLAIN, SCRAM-SHA-512, and OAUTHBEARER with unsigned tokens.
  const ReservedPort sasl_tls;
  /// SCRAM-SHA-256 without TLS.
  const ReservedPort sasl_plain;
  /// Like `sasl_tls`, but it sends clients to `relay`, where a test has to listen.
  const ReservedPort relayed;
  const ReservedPort relay;

 private:
  void configure() const;
  void start();

  const ReservedPort controller_;
  const std::filesystem::path directory_;
  std::optional<Process> process_;
};

}  // namespace weir::e2e
