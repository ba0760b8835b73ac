#include <algorithm>
#include <atomic>
#include <functional>
#include <future>

#include <fmt/format.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/job_loading.h"
#include "cli/process.h"
#include "cli/settings.h"
#include "cli/standby.h"
#include "cli/stop_signals.h"
#include "cli/verbs.h"
#include "runtime/proto/grpc_transport.h"
#include "runtime/web/rest_api.h"

namespace weir::cli {
namespace {

/// Well within the 30 seconds that supervisors usually allow.
constexpr Duration kSuspendPatience{15'000};
constexpr Duration kPauseAfterFailure{1000};

OptionMap job_defaults_in(OptionMap settings) {
  std::erase_if(settings, [](const auto& entry) {
    const std::string& key = entry.first;
    return key == "pipeline.name" || key.starts_with("execution.state-recovery.") ||
           std::ranges::contains(process_keys(), key);
  });
  return settings;
}

struct Setup {
  ProcessConfig config;
  std::string checkpoint_directory;
  OptionMap job_defaults;
};

/// All that a JobManager has only while it leads.
class Leader {
 public:
  /// Takes up the stored jobs. `tenure` is null without high availability.
  Leader(const Setup& setup, MetricRegistry& metrics, const Tenure* tenure)
      : store_(setup.checkpoint_directory, setup.config.key_file, tenure),
        transport_(make_job_manager_transport(setup.config.rpc, setup.config.access)),
        job_manager_({.loader = plan_job,
                      .store = &store_,
                      .job_defaults = setup.job_defaults,
                      .heartbeat = setup.config.heartbeat},
                     *transport_, metrics),
        api_(job_manager_) {
    log::info("TaskManagers register at " + Address{setup.config.rpc.host, rpc_port()}.to_string());
  }

  std::uint16_t rpc_port() const { return transport_->port(); }
  http::Response answer(const http::Request& request) { return api_.answer(request); }

  void serve_until(const std::shared_future<void>& stop) {
    stop.wait();
    log::info(
        "Stopping once the output so far is committed. The next JobManager takes the jobs up");
    job_manager_.suspend(kSuspendPatience);
  }

 private:
  const JobStore store_;
  const std::unique_ptr<ListeningTransport> transport_;
  JobManager job_manager_;
  RestApi api_;
};

void serve_alone(const Setup& setup, Monitoring& monitoring, const std::shared_future<void>& stop) {
  Leader leader(setup, monitoring.metrics, nullptr);
  const Health::Watch watch(monitoring.health, [] { return std::nullopt; });
  const RestPort rest(setup.config, monitoring.health, std::bind_front(&Leader::answer, &leader));
  leader.serve_until(stop);
}

/// `given` is loopback by default, which is of no use to others if the server listens elsewhere.
Address advertised(const std::string& given, const ListenAddress& bound, std::uint16_t port) {
  return {is_loopback(given) ? reachable_host(bound) : given, port};
}

void serve_once_elected(const Setup& setup, Monitoring& monitoring,
                        const std::shared_future<void>& stop) {
  const ProcessConfig& config = setup.config;
  Standby standby(*config.election);
  std::unique_ptr<Leadership> tenure;
  std::optional<Leader> leader;
  std::atomic<bool> leads = false;
  const Health::Watch watch(monitoring.health, [&]() -> std::optional<std::string> {
    if (leads || standby.leaders_rest_address()) return std::nullopt;
    return "no leader is known";
  });
  const RestPort rest(config, monitoring.health, [&](const http::Request& request) {
    return leads ? leader->answer(request)
                 : forward_to_leader(standby.leaders_rest_address(), config.access, request);
  });

  tenure = standby.await_election(stop);
  if (!tenure) return;
  log::info(fmt::format("This JobManager leads cluster {}, with fencing token {}",
                        quote(tenure->cluster_id()), tenure->fencing_token()));
  if (const auto error =
          error_from([&] { leader.emplace(setup, monitoring.metrics, tenure.get()); })) {
    if (!error->restart_can_help()) throw Error(*error);
    // Another may have better luck, and gets a head start.
    tenure.reset();
    if (stop.wait_for(kPauseAfterFailure) == std::future_status::ready) throw Error(*error);
    start_over(error->what());
  }
  leads = true;
  tenure->announce({.rpc = advertised(config.rpc_host, config.rpc, leader->rpc_port()),
                    .rest = advertised(config.rest_host, config.rest, rest.number())});
  leader->serve_until(stop);
}

}  // namespace

int jobmanager(const ConfigArguments& arguments) {
  prepare_process();
  const OptionMap settings = read_settings(arguments);
  const JobConfig defaults = adopt(settings, /*shows_notices=*/true);
  const Setup setup{process_config_of(defaults), defaults.checkpoints.directory,
                    job_defaults_in(settings)};
  const ProcessConfig& config = setup.config;
  check_exposure(config.rest, "rest.bind-address", config.access);
  check_exposure(config.rpc, "jobmanager.bind-host", config.access);
  config.access.check_files();

  Monitoring monitoring(config);
  std::promise<void> signalled;
  const std::shared_future<void> stop = signalled.get_future();
  const StopSignals signals([&] { signalled.set_value(); });
  (config.election ? serve_once_elected : serve_alone)(setup, monitoring, stop);
  return kExitOk;
}

}  // namespace weir::cli
