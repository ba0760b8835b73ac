#pragma once

#include <arpa/inet.h>
#include <cstdint>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string>
#include <string_view>
#include <sys/socket.h>

#include "tests/e2e/harness/descriptor.h"

/// TCP on 127.0.0.1, the only host that the tests talk to.
namespace weir::e2e {

inline constexpr std::string_view kLoopback = "127.0.0.1";

inline sockaddr_in loopback_address(std::uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

inline Descriptor tcp_socket() {
  Descriptor result(checked(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "open a socket"));
  const int on = 1;
  setsockopt(result.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  setsockopt(result.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return result;
}

/// Returns no descriptor if nothing listens there.
inline Descriptor connect_to(std::uint16_t port) {
  Descriptor result = tcp_socket();
  const sockaddr_in address = loopback_address(port);
  if (connect(result.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) < 0) {
    return {};
  }
  return result;
}

/// Returns false if the peer has gone.
inline bool send_all(const Descriptor& socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0) return false;
    bytes.remove_prefix(sent);
  }
  return true;
}

struct HttpAnswer {
  int status = 0;
  std::string body;
};

/// Sends `request` as it stands, and reads until the server hangs up. The status is 0 without an
/// answer.
inline HttpAnswer http_exchange(std::uint16_t port, const std::string& request) {
  const Descriptor socket = connect_to(port);
  if (!socket || !send_all(socket, request)) return {};
  const std::string answer = socket.read_rest();
  const std::size_t header_end = answer.find("\r\n\r\n");
  if (!answer.starts_with("HTTP/1.") || header_end == std::string::npos) return {};
  return {std::stoi(answer.substr(9, 3)), answer.substr(header_end + 4)};
}

inline int http_status(std::uint16_t port, const std::string& target) {
  return http_exchange(port, "GET " + target + " HTTP/1.0\r\n\r\n").status;
}

/// The body of the answer; empty if nothing listens on the port.
inline std::string http_get(std::uint16_t port, const std::string& target) {
  return http_exchange(port, "GET " + target + " HTTP/1.0\r\n\r\n").body;
}

/// A port that the system gives to nobody else. It refuses connections except while this process,
/// or a child that was told the number, listens on it.
class ReservedPort {
 public:
  ReservedPort() : holder_(bound_to(0)) {
    sockaddr_in address{};
    socklen_t size = sizeof address;
    checked(getsockname(holder_.get(), reinterpret_cast<sockaddr*>(&address), &size),
            "find a port");
    number_ = ntohs(address.sin_port);
  }

  std::uint16_t number() const { return number_; }
  std::string address() const { return std::string(kLoopback) + ":" + std::to_string(number_); }

  Descriptor listen() const {
    Descriptor listener = bound_to(number_);
    checked(::listen(listener.get(), SOMAXCONN), "listen on " + address());
    return listener;
  }

 private:
  static Descriptor bound_to(std::uint16_t port) {
    Descriptor result = tcp_socket();
    const sockaddr_in address = loopback_address(port);
    checked(bind(result.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
            "bind a socket");
    return result;
  }

  Descriptor holder_;
  std::uint16_t number_ = 0;
};

}  // namespace weir::e2e
