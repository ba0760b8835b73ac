#pragma once

#include <cstdint>
#include <string_view>

#include "runtime/graph/process_config.h"
#include "runtime/metrics/metrics_server.h"

/// What the verbs that serve have in common.
namespace weir::cli {

/// Arms the kill point, tunes the allocator and holds signals. Call it before any thread starts.
void prepare_process();

/// Throws UsageError if `address`, as set by `key`, would let anyone on the network run code here.
void check_exposure(const ListenAddress& address, std::string_view key, const Access& access);

/// `metrics` must outlive the server.
MetricsServer serve_metrics(const MetricRegistry& metrics, const ProcessConfig& config);

void announce_rest_api(const ProcessConfig& config, std::uint16_t port);

}  // namespace weir::cli
