#include "runtime/net/address.h"

#include <algorithm>
#include <arpa/inet.h>
#include <cctype>

#include <fmt/format.h>

#include "base/text.h"

namespace weir {

std::string Address::to_string() const {
  return host.contains(':') ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

std::optional<Address> Address::parse(std::string_view text) {
  const bool is_bracketed = text.starts_with('[');
  const std::size_t end = is_bracketed ? text.find(']') : std::min(text.find(':'), text.size());
  if (end == std::string_view::npos) return std::nullopt;
  Address address{.host =
                      std::string(is_bracketed ? text.substr(1, end - 1) : text.substr(0, end))};
  const auto is_host_character = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '-' || c == '_' || c == ':';
  };
  if (address.host.empty() || !std::ranges::all_of(address.host, is_host_character)) {
    return std::nullopt;
  }
  text.remove_prefix(end + (is_bracketed ? 1 : 0));
  if (text.empty()) return address;
  const std::optional<std::int64_t> port = parse_integer(text.substr(1));
  if (text.front() != ':' || !port || *port < 1 || *port > 65535) return std::nullopt;
  address.port = static_cast<std::uint16_t>(*port);
  return address;
}

std::optional<Address> Address::parse_url(std::string_view text) {
  for (const std::string_view scheme : {"http://", "https://"}) {
    if (text.starts_with(scheme)) text.remove_prefix(scheme.size());
  }
  if (text.ends_with('/')) text.remove_suffix(1);
  return parse(text);
}

bool is_loopback(const std::string& host) {
  in_addr four{};
  if (inet_pton(AF_INET, host.c_str(), &four) == 1) return ntohl(four.s_addr) >> 24 == 127;
  in6_addr six{};
  if (inet_pton(AF_INET6, host.c_str(), &six) == 1) return IN6_IS_ADDR_LOOPBACK(&six);
  return equals_ignore_case(host, "localhost");
}

}  // namespace weir
