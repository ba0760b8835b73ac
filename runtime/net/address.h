#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace weir {

struct Address {
  std::string host = "127.0.0.1";
  std::uint16_t port = 0;

  /// "host:port", with an IPv6 address in brackets.
  std::string to_string() const;
  /// The reverse. Without a port, the result has port 0.
  static std::optional<Address> parse(std::string_view text);
  /// The same, and it may stand between "http://" or "https://" and a slash.
  static std::optional<Address> parse_url(std::string_view text);
};

/// Where a server is asked to listen.
struct ListenAddress {
  std::string host = "127.0.0.1";
  /// 0 takes any free port.
  std::uint16_t port = 0;
  /// The port is only a default, so another will do if it is taken.
  bool is_default_port = true;
  /// The configuration key to name if the port is taken.
  std::string_view port_key;
};

/// True of "localhost" and of loopback IP addresses; no name is looked up.
bool is_loopback(const std::string& host);

}  // namespace weir
