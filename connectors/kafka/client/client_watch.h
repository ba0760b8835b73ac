#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include <librdkafka/rdkafka.h>

#include "base/log_context.h"
#include "base/time.h"

namespace weir::kafka {

/// Follows a client's log and callbacks for what its errors leave out, and passes on the lines that
/// users should see. The client's threads write to it, and any thread may read.
class ClientWatch {
 public:
  /// Hooks into the client that `conf` will make, which this object must outlive.
  void attach(rd_kafka_conf_t* conf, bool is_secured);

  /// Why a connection or a token request failed within the last minute; else empty.
  std::string recent_trouble() const;
  /// The "host:port" of the last broker that hung up, if any has.
  std::string hung_up() const;
  /// A topic that the ACLs kept out of a transaction, if any.
  std::string denied_topic() const;
  /// Why the token endpoint has turned us down, once.
  std::optional<std::string> take_token_refusal();

  /// OpenSSL's last verdict against a broker's certificate.
  int certificate_error() const { return certificate_error_; }
  /// Of a secured client: some broker has accepted its certificate and its login.
  bool was_let_in() const { return was_let_in_; }

 private:
  static void watch_certificates(rd_kafka_conf_t* conf);
  void watch_for_login(rd_kafka_conf_t* conf);
  void on_log(int level, std::string_view facility, std::string_view text);
  void on_token_failure(std::string_view text);
  void on_connection_failure(int level, std::string_view text);
  void note_trouble(std::string text);

  /// For the client's own threads.
  const log::ContextPtr creator_ = log::current_context();
  std::atomic<int> certificate_error_ = 0;
  std::atomic<bool> was_let_in_ = false;

  mutable std::mutex mutex_;
  std::string trouble_;
  TimePoint trouble_time_;
  std::string hung_up_;
  std::string denied_topic_;
  std::optional<std::string> token_refusal_;
};

/// A text of the client's without its internals: the thread before, and the state after.
std::string_view plainly(std::string_view text);

}  // namespace weir::kafka
