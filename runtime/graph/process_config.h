#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/log_context.h"
#include "base/options.h"
#include "runtime/net/access.h"
#include "runtime/net/address.h"
#include "state/keyed/state_resources.h"
#include "state/storage/s3_config.h"

namespace weir {

struct HeartbeatConfig {
  Duration interval{1000};
  /// A peer that is silent for this long is given up.
  Duration timeout{10'000};
};

/// How JobManagers elect their leader, and others find it.
struct ElectionConfig {
  /// Of etcd's members.
  std::vector<Address> endpoints;
  std::optional<Access::Tls> tls;
  std::string cluster_id = "default";
  std::chrono::seconds lease{10};
};

/// What configures a process rather than a job. A cluster ignores these keys in a job.
struct ProcessConfig {
  ListenAddress rest{.port = 8081, .port_key = "rest.port"};
  ListenAddress rpc{.port = 6123, .port_key = "jobmanager.rpc.port"};
  ListenAddress data{.port_key = "taskmanager.data.port"};
  ListenAddress metrics{.port = 9249, .port_key = "metrics.port"};
  /// Metrics are served under Flink's names too.
  bool has_flink_metrics = false;

  /// Where others find those servers. An empty one means where it binds, or this machine's name.
  std::string rest_host = "127.0.0.1";
  std::string rpc_host = "127.0.0.1";
  std::string data_host;

  std::size_t slots = 1;
  HeartbeatConfig heartbeat;
  StateConfig state;
  Access access;
  /// See JobStore. Empty for the default.
  std::string key_file;
  /// None without high availability.
  std::optional<ElectionConfig> election;
  storage::S3Config s3;
  log::Format log_format = log::Format::kText;
};

std::span<const std::string_view> process_keys();

/// Touches no file. Throws OptionError for a bad value.
ProcessConfig parse_process_config(const OptionMap& options);

}  // namespace weir
