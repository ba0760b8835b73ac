#include "connectors/kafka/client/port_probe.h"

#include <array>
#include <memory>
#include <netdb.h>
#include <string_view>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include "connectors/kafka/client/deleter.h"

namespace weir::kafka {
namespace {

using namespace std::string_view_literals;

/// Its size; ApiVersions, version 0; "weir" as the correlation id; no client id.
constexpr std::string_view kRequest = "\0\0\0\x0A\0\x12\0\0weir\xFF\xFF"sv;
/// The content type of an alert, and the major version of every TLS.
constexpr std::string_view kTlsAlert = "\x15\x03";

Wire ask(int socket, const addrinfo& peer) {
  // On Linux, the limit for sending holds for connecting too.
  const timeval limit{.tv_sec = 1};
  setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
  setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
  if (connect(socket, peer.ai_addr, peer.ai_addrlen) != 0 ||
      send(socket, kRequest.data(), kRequest.size(), MSG_NOSIGNAL) < 0) {
    return Wire::kUnknown;
  }
  std::array<char, 8> bytes{};
  recv(socket, bytes.data(), bytes.size(), MSG_WAITALL);
  const std::string_view answer(bytes.data(), bytes.size());
  if (answer.starts_with(kTlsAlert)) return Wire::kTls;
  return answer.ends_with("weir") ? Wire::kPlain : Wire::kUnknown;
}

}  // namespace

Wire probe_port(const std::string& address) {
  const std::size_t colon = address.rfind(':');
  if (colon == std::string::npos) return Wire::kUnknown;
  std::string host = address.substr(0, colon);
  std::erase_if(host, [](char c) { return c == '[' || c == ']'; });
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), address.substr(colon + 1).c_str(), &hints, &found) != 0) {
    return Wire::kUnknown;
  }
  const std::unique_ptr<addrinfo, Deleter<freeaddrinfo>> owner(found);
  Wire wire = Wire::kUnknown;
  // A name often has an address of each family, and a broker that listens on one.
  int tries = 2;
  for (const addrinfo* peer = found; peer != nullptr && wire == Wire::kUnknown && tries-- > 0;
       peer = peer->ai_next) {
    const int descriptor = socket(peer->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (descriptor < 0) continue;
    wire = ask(descriptor, *peer);
    close(descriptor);
  }
  return wire;
}

}  // namespace weir::kafka
