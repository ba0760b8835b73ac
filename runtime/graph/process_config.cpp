#include "runtime/graph/process_config.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace weir {
namespace {

constexpr std::int64_t kMostSlots = 4096;
constexpr std::int64_t kSmallestBudget = std::int64_t{8} << 20;

constexpr auto kKeys = std::to_array<std::string_view>({
    "rest.address",
    "rest.bind-address",
    "rest.port",
    "jobmanager.rpc.address",
    "jobmanager.bind-host",
    "jobmanager.rpc.port",
    "jobmanager.key-file",
    "taskmanager.host",
    "taskmanager.bind-host",
    "taskmanager.data.port",
    "taskmanager.numberOfTaskSlots",
    "metrics.bind-address",
    "metrics.port",
    "metrics.naming",
    "heartbeat.interval",
    "heartbeat.timeout",
    "state.memory.budget",
    "io.tmp.dirs",
    "security.token",
    "security.tls.certificate",
    "security.tls.key",
    "security.tls.ca",
});

void parse_host(const OptionReader& options, std::string_view key, std::string& host) {
  if (!options.has(key)) return;
  const std::string text(trim(options.required(key)));
  const bool is_ipv6 = std::ranges::count(text, ':') > 1 && !text.starts_with('[');
  const std::optional<Address> address = Address::parse(is_ipv6 ? "[" + text + "]" : text);
  if (!address || address->port != 0) {
    options.fail(key, "must be a host name or an IP address, without a port, not " + quote(text));
  }
  host = equals_ignore_case(address->host, "localhost") ? "127.0.0.1" : address->host;
}

void parse_listener(const OptionReader& options, std::string_view host_key,
                    ListenAddress& address) {
  parse_host(options, host_key, address.host);
  if (const auto port = options.integer(address.port_key, 0, 65535)) {
    address.port = static_cast<std::uint16_t>(*port);
    address.is_default_port = false;
  }
}

HeartbeatConfig parse_heartbeat(const OptionReader& options) {
  HeartbeatConfig config;
  config.timeout = options.duration("heartbeat.timeout").value_or(config.timeout);
  if (config.timeout < Duration(100)) options.fail("heartbeat.timeout", "must be at least 100 ms");
  config.interval = options.duration("heartbeat.interval")
                        .value_or(std::min(config.interval, config.timeout / 4));
  if (config.interval == Duration(0) || config.interval >= config.timeout) {
    options.fail(
        "heartbeat.interval",
        "must be more than zero and less than 'heartbeat.timeout', " + to_text(config.timeout));
  }
  return config;
}

Access parse_access(const OptionReader& options) {
  Access access;
  if (options.has("security.token")) {
    access.token = trim(options.required("security.token"));
    const auto is_visible = [](char c) { return c > ' ' && c <= '~'; };
    if (access.token.size() > 1024 || !std::ranges::all_of(access.token, is_visible)) {
      options.fail("security.token", "must be up to 1,024 ASCII characters, without spaces");
    }
  }
  if (options.has("security.tls.certificate") || options.has("security.tls.key") ||
      options.has("security.tls.ca")) {
    access.tls = {.certificate = options.required("security.tls.certificate"),
                  .key = options.required("security.tls.key"),
                  .authority = options.required("security.tls.ca")};
  }
  return access;
}

}  // namespace

std::span<const std::string_view> process_keys() { return kKeys; }

ProcessConfig parse_process_config(const OptionMap& options) {
  const OptionReader reader(options);
  ProcessConfig config{.heartbeat = parse_heartbeat(reader), .access = parse_access(reader)};
  parse_listener(reader, "rest.bind-address", config.rest);
  parse_listener(reader, "jobmanager.bind-host", config.rpc);
  parse_listener(reader, "taskmanager.bind-host", config.data);
  parse_listener(reader, "metrics.bind-address", config.metrics);
  config.has_flink_metrics =
      reader.choice<bool>("metrics.naming", {{"weir", false}, {"flink", true}}).value_or(false);
  parse_host(reader, "rest.address", config.rest_host);
  parse_host(reader, "jobmanager.rpc.address", config.rpc_host);
  parse_host(reader, "taskmanager.host", config.data_host);
  config.slots = static_cast<std::size_t>(
      reader.integer("taskmanager.numberOfTaskSlots", 1, kMostSlots).value_or(1));
  config.key_file = reader.text("jobmanager.key-file").value_or("");

  if (const std::optional<std::int64_t> budget = reader.bytes("state.memory.budget")) {
    if (*budget < kSmallestBudget) reader.fail("state.memory.budget", "must be at least 8mb");
    config.state.memory_budget = static_cast<std::size_t>(*budget);
  }
  // Flink spreads files over a list of them.
  const std::vector<std::string> directories =
      split_list(reader.text("io.tmp.dirs").value_or(""), ',');
  if (!directories.empty()) config.state.local_directory = directories.front();
  return config;
}

}  // namespace weir
