#pragma once

#include <string>
#include <string_view>

#include <fmt/format.h>

#include "tests/e2e/harness/loopback.h"

/// Enough HTTP for the tests' own servers, which take one request on each connection.
namespace weir::e2e {

/// The head and the body of a request or an answer, as they were sent.
inline std::string read_http_message(const Descriptor& socket) {
  constexpr std::string_view kLength = "Content-Length:";
  std::string request;
  for (char c = 0; !request.ends_with("\r\n\r\n") && recv(socket.get(), &c, 1, 0) == 1;) {
    request += c;
  }
  if (!request.contains(kLength)) return request;
  std::string body(std::stoul(request.substr(request.find(kLength) + kLength.size())), '\0');
  if (!body.empty()) recv(socket.get(), body.data(), body.size(), MSG_WAITALL);
  return request + body;
}

inline void send_http_reply(const Descriptor& socket, int status, const std::string& body) {
  send_all(socket, fmt::format("HTTP/1.1 {} -\r\nContent-Type: application/json\r\n"
                               "Content-Length: {}\r\nConnection: close\r\n\r\n{}",
                               status, body.size(), body));
}

}  // namespace weir::e2e
