#include "runtime/graph/process_config.h"

#include <algorithm>
#include <array>
#include <cctype>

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
    "high-availability.type",
    "high-availability.cluster-id",
    "high-availability.etcd.endpoints",
    "high-availability.etcd.lease-duration",
    "high-availability.etcd.tls.certificate",
    "high-availability.etcd.tls.key",
    "high-availability.etcd.tls.ca",
    "s3.endpoint",
    "s3.region",
    "s3.path.style.access",
    "s3.access-key",
    "s3.secret-key",
    "log.format",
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

std::optional<Access::Tls> parse_tls(const OptionReader& options, const std::string& prefix) {
  if (!options.has(prefix + "certificate") && !options.has(prefix + "key") &&
      !options.has(prefix + "ca")) {
    return std::nullopt;
  }
  return Access::Tls{.certificate = options.required(prefix + "certificate"),
                     .key = options.required(prefix + "key"),
                     .authority = options.required(prefix + "ca"),
                     .keys = options.full_key(prefix)};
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
  access.tls = parse_tls(options, "security.tls.");
  return access;
}

std::vector<Address> parse_endpoints(const OptionReader& options, bool has_tls) {
  constexpr std::uint16_t kEtcdPort = 2379;
  constexpr std::string_view kKey = "etcd.endpoints";
  std::string list = options.required(kKey);
  // A list in YAML arrives with semicolons.
  std::ranges::replace(list, ';', ',');
  std::vector<Address> endpoints;
  for (const std::string& text : split_list(list, ',')) {
    if (text.starts_with(has_tls ? "http://" : "https://")) {
      options.fail(kKey, "must have https:// if and only if 'high-availability.etcd.tls.*' is set");
    }
    const std::optional<Address> address = Address::parse_url(text);
    if (!address) options.fail(kKey, "must be a list of HOST:PORT");
    endpoints.push_back({address->host, address->port == 0 ? kEtcdPort : address->port});
  }
  if (endpoints.empty()) options.fail(kKey, "must be a list of HOST:PORT");
  return endpoints;
}

std::optional<ElectionConfig> parse_election(const OptionReader& options) {
  using namespace std::chrono_literals;
  constexpr std::size_t kLongestId = 100;
  const std::optional<bool> is_on = options.choice<bool>("type", {{"none", false}, {"etcd", true}});
  if (!is_on && options.has("etcd.endpoints")) {
    options.fail("etcd.endpoints", "needs 'high-availability.type' = 'etcd'");
  }
  if (!is_on.value_or(false)) return std::nullopt;

  ElectionConfig config{.tls = parse_tls(options, "etcd.tls.")};
  config.endpoints = parse_endpoints(options, config.tls.has_value());
  std::string& id = config.cluster_id = options.text("cluster-id").value_or(config.cluster_id);
  // Flink's are paths in ZooKeeper.
  if (id.starts_with('/')) id.erase(0, 1);
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
  };
  if (id.empty() || id.size() > kLongestId || !std::ranges::all_of(id, is_plain)) {
    options.fail("cluster-id", "must be 1 to 100 letters, digits, '-', '_' or '.'");
  }
  const Duration lease = options.duration("etcd.lease-duration").value_or(config.lease);
  if (lease < 2s || lease > 10min)
    options.fail("etcd.lease-duration", "must be from 2 s to 10 min");
  config.lease = std::chrono::ceil<std::chrono::seconds>(lease);
  return config;
}

storage::S3Config parse_s3(const OptionReader& options) {
  const auto text = [&](std::string_view key) {
    return std::string(trim(options.text(key).value_or("")));
  };
  storage::S3Config config{.endpoint = text("endpoint"),
                           .region = text("region"),
                           .is_path_style = options.boolean("path.style.access").value_or(false)};
  if (!config.endpoint.empty()) {
    // The text is not shown, as a URL may hold a password.
    if (config.endpoint.contains('@') || !Address::parse_url(config.endpoint)) {
      options.fail("endpoint", "must be HOST[:PORT], after http:// or https://");
    }
    if (!config.endpoint.contains("://")) config.endpoint.insert(0, "https://");
  }
  if (options.has("access-key") || options.has("secret-key")) {
    config.access_key = trim(options.required("access-key"));
    config.secret_key = trim(options.required("secret-key"));
  }
  return config;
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
  config.election = parse_election(OptionReader(options, "high-availability."));
  config.s3 = parse_s3(OptionReader(options, "s3."));
  config.log_format = reader
                          .choice<log::Format>("log.format", {{"text", log::Format::kText},
                                                              {"json", log::Format::kJson}})
                          .value_or(config.log_format);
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
