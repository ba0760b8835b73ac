#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "base/time.h"
#include "runtime/net/access.h"
#include "runtime/net/address.h"

/// HTTP, with TLS if the Access has it.
namespace weir::http {

struct Request {
  std::string method;
  /// As it is sent, with its escapes, but without the query.
  std::string path;
  std::map<std::string, std::string> query;
  /// By their names in lower case.
  std::map<std::string, std::string> headers;
  std::string body;

  /// Empty if there is none.
  std::string header(const std::string& name) const;
  bool only_reads() const { return method == "GET" || method == "HEAD"; }
};

struct Response {
  int status = 200;
  std::string body;
  std::string content_type = "application/json; charset=utf-8";
};

/// What a server does with requests, on several threads at once. Nothing here may throw.
class Service {
 public:
  virtual ~Service() = default;

  /// Judges a request before its body is read. Gives the largest body to accept, or else a refusal.
  virtual std::variant<std::size_t, Response> admit(const Request& head) = 0;
  virtual Response answer(const Request& request) = 0;
  /// For a request that is not HTTP, or passes a limit.
  virtual Response refusal(int status, const std::string& reason) = 0;
};

class Server {
 public:
  /// Throws UsageError if it cannot listen. `service` must outlive it.
  Server(const ListenAddress& address, const Access& access, Service& service);
  /// Lets the answers that are under way finish.
  ~Server();

  std::uint16_t port() const;

 private:
  struct State;

  std::unique_ptr<State> state_;
};

/// Shows `access` to the server, and uses no proxy. Throws TransientError if there is no answer.
/// `patience` is for connecting, and again for the answer; by default it allows a job to be
/// planned.
Response send(const Address& server, const Access& access, const Request& request,
              std::optional<Duration> patience = std::nullopt);

/// Between any bytes and one segment of a path.
std::string escape(std::string_view text);
std::string unescape(const std::string& segment);

}  // namespace weir::http
