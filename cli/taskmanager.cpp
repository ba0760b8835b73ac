#include <array>
#include <cstdlib>
#include <future>
#include <mutex>
#include <unistd.h>

#include "base/log.h"
#include "cli/job_loading.h"
#include "cli/process.h"
#include "cli/settings.h"
#include "cli/stop_signals.h"
#include "cli/verbs.h"
#include "runtime/metrics/metrics_server.h"
#include "runtime/proto/grpc_transport.h"
#include "runtime/taskmanager/task_manager.h"

namespace weir::cli {
namespace {

std::string advertised_host(const ProcessConfig& config) {
  if (!config.data_host.empty()) return config.data_host;
  if (config.data.host != "0.0.0.0" && config.data.host != "::") return config.data.host;
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

}  // namespace

int taskmanager(const ConfigArguments& arguments) {
  prepare_process();
  Notices notices;
  const ProcessConfig config =
      process_config_of(parse_job_config(read_settings(arguments), "", notices));
  for (const std::string& notice : notices) log::warn(notice);
  check_exposure(config.data, "taskmanager.bind-host", config.access);
  config.access.check_files();

  std::promise<std::optional<Error>> ended;
  std::once_flag first_cause;
  const auto end = [&](const std::optional<Error>& error) {
    std::call_once(first_cause, [&] { ended.set_value(error); });
  };

  MetricRegistry metrics;
  const MetricsServer metrics_server = serve_metrics(metrics, config);
  log::info("Metrics are at " + metrics_server.url());
  ExchangeService exchange(config.data, config.access);
  const Address job_manager{config.rpc_host, config.rpc.port};
  const auto transport = make_task_manager_transport(job_manager, config.access);
  // Before the TaskManager, so that a second signal still works while that waits for its tasks.
  const StopSignals signals([&] { end(std::nullopt); });
  const TaskManager task_manager(
      {.slots = config.slots,
       .loader = plan_job,
       .state = config.state,
       .data_address = Address{advertised_host(config), exchange.port()}.to_string(),
       .job_manager_address = job_manager.to_string(),
       .on_fatal = end},
      *transport, exchange, metrics);

  const std::optional<Error> error = ended.get_future().get();
  if (!error) {
    log::info("Stopping. Its jobs go on elsewhere, from their newest checkpoints");
    return kExitOk;
  }
  if (error->kind() == ErrorKind::kUsage) throw Error(*error);
  // Its tasks cannot be waited for.
  log::error(error->what());
  std::_Exit(kExitFailed);
}

}  // namespace weir::cli
