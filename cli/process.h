#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "runtime/graph/process_config.h"
#include "runtime/web/front_door.h"
#include "runtime/web/metrics_server.h"

/// What the verbs that serve have in common.
namespace weir::cli {

/// Arms the kill point, tunes the allocator and holds signals. Call it before any thread starts.
void prepare_process();

/// Throws UsageError if `address`, as set by `key`, would let anyone on the network run code here.
void check_exposure(const ListenAddress& address, std::string_view key, const Access& access);

/// Where others find a server that listens on `bound`.
std::string reachable_host(const ListenAddress& bound);

/// What every process serves on its metrics port.
struct Monitoring {
  explicit Monitoring(const ProcessConfig& config);

  MetricRegistry metrics;
  Health health;
  const MetricsServer server;
};

/// The REST port, for as long as it lasts.
class RestPort {
 public:
  /// `health` must outlive it.
  RestPort(const ProcessConfig& config, const Health& health, FrontDoor::Api api);

  std::uint16_t number() const { return server_.port(); }

 private:
  FrontDoor door_;
  const http::Server server_;
};

}  // namespace weir::cli
