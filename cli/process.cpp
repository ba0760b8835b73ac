#include "cli/process.h"

#include <array>
#include <cstdlib>
#include <sys/resource.h>
#include <unistd.h>
#include <utility>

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

std::string reachable_host(const ListenAddress& bound) {
  if (bound.host != "0.0.0.0" && bound.host != "::") return bound.host;
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

Monitoring::Monitoring(const ProcessConfig& config)
    : server(metrics, health, config.metrics,
             config.has_flink_metrics ? std::optional(FlinkNaming(kafka::metric::kFlinkNames))
                                      : std::nullopt) {
  log::info("Metrics are at " + server.url());
}

RestPort::RestPort(const ProcessConfig& config, const Health& health, FrontDoor::Api api)
    : door_(config.access, health, std::move(api)), server_(config.rest, config.access, door_) {
  log::info(fmt::format("The REST API is at {}://{}", config.access.tls ? "https" : "http",
                        Address{config.rest.host, number()}.to_string()));
}

}  // namespace weir::cli
