#pragma once

#include <memory>
#include <optional>
#include <string>

#include "runtime/metrics/flink_naming.h"
#include "runtime/metrics/metrics.h"
#include "runtime/net/address.h"
#include "runtime/web/health.h"

namespace weir {

/// Serves a registry as Prometheus text at /metrics, and the probes, on threads of its own.
class MetricsServer {
 public:
  /// Throws UsageError if it cannot listen. The references must outlive it.
  MetricsServer(const MetricRegistry& registry, const Health& health, const ListenAddress& address,
                std::optional<FlinkNaming> flink_naming);
  ~MetricsServer();

  std::string url() const { return url_; }

 private:
  struct Exposer;

  std::unique_ptr<Exposer> exposer_;
  std::string url_;
};

}  // namespace weir
