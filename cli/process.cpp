#include "cli/process.h"

#include <cstdlib>
#include <sys/resource.h>

#include <fmt/format.h>
#include <malloc.h>

#include "base/error.h"
#include "base/kill_point.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/stop_signals.h"
#include "connectors/kafka/source/metric_names.h"

namespace weir::cli {
namespace {

[[maybe_unused]] bool is_tight(int resource) {
  rlimit limit{};
  return getrlimit(resource, &limit) == 0 && limit.rlim_cur <= rlim_t{8} << 30;
}

/// Fetch buffers and blocks come and go by the gigabyte. By default glibc hands each back to the
/// kernel and faults it in again, which takes a tenth of a busy job's CPU time.
void keep_freed_memory() {
#ifdef __GLIBC__
  // `ulimit -d` and `-v` count what is only reserved, which is 64 MiB for each thread's arena.
  if (is_tight(RLIMIT_DATA) || is_tight(RLIMIT_AS)) {
    mallopt(M_ARENA_MAX, 2);
    return;
  }
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
  mallopt(M_TOP_PAD, 64 << 20);
#endif
}

/// Every subtask has connections and files of its own, and the usual limit is only 1,024.
void allow_more_open_files() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

void prepare_process() {
  if (const char* point = std::getenv("WEIR_KILL_AT"); point != nullptr && *point != '\0') {
    arm_kill_point(point);
  }
  keep_freed_memory();
  allow_more_open_files();
  StopSignals::hold();
}

void check_exposure(const ListenAddress& address, std::string_view key, const Access& access) {
  if (is_loopback(address.host) || !access.is_open()) return;
  throw UsageError(fmt::format(
      "{} is {}, which other machines can reach, and a cluster runs the code that it is sent. Set "
      "'security.token', or 'security.tls.*' for mutual TLS",
      quote(key), quote(address.host)));
}

MetricsServer serve_metrics(const MetricRegistry& metrics, const ProcessConfig& config) {
  std::optional<FlinkNaming> flink_naming;
  if (config.has_flink_metrics) flink_naming.emplace(kafka::metric::kFlinkNames);
  return {metrics, config.metrics, flink_naming};
}

void announce_rest_api(const ProcessConfig& config, std::uint16_t port) {
  log::info(fmt::format("The REST API is at {}://{}", config.access.tls ? "https" : "http",
                        Address{config.rest.host, port}.to_string()));
}

}  // namespace weir::cli
