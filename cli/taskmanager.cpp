#include <cstdlib>
#include <future>
#include <mutex>

#include "base/log.h"
#include "cli/job_loading.h"
#include "cli/process.h"
#include "cli/settings.h"
#include "cli/stop_signals.h"
#include "cli/verbs.h"
#include "runtime/election/election.h"
#include "runtime/proto/grpc_transport.h"
#include "runtime/taskmanager/task_manager.h"

namespace weir::cli {
namespace {

/// Only the TaskManager's loop uses it.
class JobManagerFinder {
 public:
  explicit JobManagerFinder(const ProcessConfig& config) {
    if (config.election) {
      election_.emplace(*config.election);
    } else {
      found_ = {config.rpc_host, config.rpc.port};
    }
  }

  Address find() {
    if (election_) {
      found_.reset();
      found_ = election_->leader().rpc;
    }
    return *found_;
  }

  std::string name() const {
    return found_ ? "the JobManager at " + found_->to_string() : "a leading JobManager";
  }

 private:
  std::optional<Election> election_;
  std::optional<Address> found_;
};

}  // namespace

int taskmanager(const ConfigArguments& arguments) {
  prepare_process();
  const ProcessConfig config =
      process_config_of(adopt(read_settings(arguments), /*shows_notices=*/true));
  check_exposure(config.data, "taskmanager.bind-host", config.access);
  config.access.check_files();

  std::promise<std::optional<Error>> ended;
  std::once_flag first_cause;
  const auto end = [&](const std::optional<Error>& error) {
    std::call_once(first_cause, [&] { ended.set_value(error); });
  };

  Monitoring monitoring(config);
  ExchangeService exchange(config.data, config.access);
  const Address own{config.data_host.empty() ? reachable_host(config.data) : config.data_host,
                    exchange.port()};
  JobManagerFinder finder(config);
  const auto transport = make_task_manager_transport([&] { return finder.find(); }, config.access);
  // Before the TaskManager, so that a second signal still works while that waits for its tasks.
  const StopSignals signals([&] { end(std::nullopt); });
  const TaskManager task_manager({.slots = config.slots,
                                  .loader = plan_job,
                                  .state = config.state,
                                  .data_address = own.to_string(),
                                  .name_job_manager = [&] { return finder.name(); },
                                  .on_fatal = end},
                                 *transport, exchange, monitoring.metrics);
  const Health::Watch watch(monitoring.health, [&]() -> std::optional<std::string> {
    if (task_manager.is_member()) return std::nullopt;
    return "it is not registered with a JobManager";
  });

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
