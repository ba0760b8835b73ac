#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "runtime/metrics/metrics.h"

namespace weir {

/// Serves a registry as Prometheus text at /metrics, on threads of its own.
class MetricsServer {
 public:
  static constexpr std::uint16_t kDefaultPort = 9249;

  /// Without a `port` it takes the default one or, if that is in use, any free one. Throws
  /// UsageError if it cannot listen. `registry` must outlive it.
  MetricsServer(const MetricRegistry& registry, const std::string& bind_address,
                std::optional<std::uint16_t> port);
  ~MetricsServer();

  std::string url() const { return url_; }

 private:
  struct Exposer;

  std::unique_ptr<Exposer> exposer_;
  std::string url_;
};

}  // namespace weir
