#include <algorithm>
#include <future>

#include "base/log.h"
#include "cli/job_loading.h"
#include "cli/process.h"
#include "cli/settings.h"
#include "cli/stop_signals.h"
#include "cli/verbs.h"
#include "runtime/metrics/metrics_server.h"
#include "runtime/proto/grpc_transport.h"
#include "runtime/web/rest_api.h"

namespace weir::cli {
namespace {

/// Well within the 30 seconds that supervisors usually allow.
constexpr Duration kSuspendPatience{15'000};

OptionMap job_defaults_in(OptionMap settings) {
  std::erase_if(settings, [](const auto& entry) {
    const std::string& key = entry.first;
    return key == "pipeline.name" || key.starts_with("execution.state-recovery.") ||
           std::ranges::contains(process_keys(), key);
  });
  return settings;
}

}  // namespace

int jobmanager(const ConfigArguments& arguments) {
  prepare_process();
  const OptionMap settings = read_settings(arguments);
  Notices notices;
  const JobConfig defaults = parse_job_config(settings, "", notices);
  for (const std::string& notice : notices) log::warn(notice);
  const ProcessConfig config = process_config_of(defaults);
  check_exposure(config.rest, "rest.bind-address", config.access);
  check_exposure(config.rpc, "jobmanager.bind-host", config.access);
  config.access.check_files();

  const JobStore store(defaults.checkpoints.directory, config.key_file);
  MetricRegistry metrics;
  const MetricsServer metrics_server = serve_metrics(metrics, config);
  const auto transport = make_job_manager_transport(config.rpc, config.access);
  JobManager job_manager({.loader = plan_job,
                          .store = &store,
                          .job_defaults = job_defaults_in(settings),
                          .heartbeat = config.heartbeat},
                         *transport, metrics);
  RestApi api(job_manager, config.access);
  const http::Server rest(config.rest, config.access, api);
  log::info("Metrics are at " + metrics_server.url());
  log::info("TaskManagers register at " + Address{config.rpc.host, transport->port()}.to_string());
  announce_rest_api(config, rest.port());

  std::promise<void> signalled;
  const StopSignals signals([&] { signalled.set_value(); });
  signalled.get_future().wait();
  log::info("Stopping once the output so far is committed. The next JobManager takes the jobs up");
  job_manager.suspend(kSuspendPatience);
  return kExitOk;
}

}  // namespace weir::cli
