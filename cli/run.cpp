#include <algorithm>
#include <cstdlib>
#include <functional>
#include <future>
#include <utility>

#include <fmt/format.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/job_loading.h"
#include "cli/process.h"
#include "cli/progress.h"
#include "cli/settings.h"
#include "cli/stop_signals.h"
#include "cli/terminal.h"
#include "cli/verbs.h"
#include "connectors/console/console_sink.h"
#include "runtime/embedded/embedded_cluster.h"
#include "runtime/web/rest_api.h"

namespace weir::cli {
namespace {

using Outcome = JobResult::Outcome;

constexpr Duration kRedrawInterval{500};
/// For whoever stopped the job over REST to hear how that went.
constexpr Duration kLinger{5000};

void show_progress_until(const std::future<JobResult>& end, const JobGraph& graph,
                         const MetricRegistry& metrics) {
  std::uint64_t read_before = 0;
  TimePoint before = Clock::now();
  while (end.wait_for(kRedrawInterval) == std::future_status::timeout) {
    const Progress progress = measure_progress(graph, metrics);
    const TimePoint now = Clock::now();
    const std::chrono::duration<double> elapsed = now - std::exchange(before, now);
    const auto read = progress.records_read - std::exchange(read_before, progress.records_read);
    const auto rate = static_cast<std::uint64_t>(static_cast<double>(read) / elapsed.count());
    log::set_status_line(progress_line(progress, rate, terminal_width()));
  }
  log::set_status_line("");
}

int report(const JobResult& result, const Job& job, const Progress& progress) {
  const std::string name = quote(job.config.name);
  const log::Scope scope(std::make_shared<const log::Context>(job.config.name));
  if (result.outcome == Outcome::kFailed) {
    if (result.error->kind() == ErrorKind::kUsage) throw Error(*result.error);
    log::error(fmt::format("Job {} failed: {}", name, result.error->what()));
    return kExitFailed;
  }
  if (result.outcome == Outcome::kAlreadyFinished) {
    log::info(fmt::format("Job {} has already finished. To run it again, use --fresh", name));
    return kExitOk;
  }
  log::info(fmt::format(
      "Job {} {}: read {}, wrote {}{}", name,
      result.outcome == Outcome::kFinished  ? "finished"
      : result.outcome == Outcome::kStopped ? "stopped"
                                            : "was cancelled",
      count_of(progress.records_read, "record"), count_of(progress.rows_written, "row"),
      progress.rejected == 0 ? "" : ", rejected " + count_of(progress.rejected, "record")));
  return kExitOk;
}

}  // namespace

int run_embedded(const RunArguments& arguments) {
  // Before the job is loaded, as its code may start threads.
  prepare_process();
  const auto [package, job] = load_job(arguments);
  const ProcessConfig config = process_config_of(job.config);
  check_exposure(config.rest, "rest.bind-address", config.access);

  Monitoring monitoring(config);
  MetricRegistry& metrics = monitoring.metrics;

  std::promise<JobResult> ended;
  std::future<JobResult> end = ended.get_future();
  EmbeddedCluster cluster(job.graph.slots_needed(), plan_job, metrics, config.state);
  RestApi api(cluster.job_manager());
  const RestPort rest(config, monitoring.health, std::bind_front(&RestApi::answer, &api));
  const std::string id = cluster.job_manager().submit(
      {.package = package,
       .job = job,
       .fresh = arguments.fresh,
       .on_end = [&](const JobResult& result) { ended.set_value(result); }});
  const Health::Watch watch(monitoring.health, [&]() -> std::optional<std::string> {
    if (cluster.job_manager().status(id).state == JobState::kRunning) return std::nullopt;
    return "the job is not running";
  });
  const StopSignals signals([&] {
    log::info("Stopping once the output so far is committed. A second signal exits at once");
    cluster.job_manager().stop(id);
  });

  // Printed rows would run into the status line.
  if (can_redraw() && std::ranges::none_of(job.graph.nodes(), console::prints)) {
    show_progress_until(end, job.graph, metrics);
  }
  const JobResult result = end.get();
  const int status = report(result, job, measure_progress(job.graph, metrics));
  api.linger(kLinger);
  if (result.left_tasks_running) std::_Exit(status);
  return status;
}

}  // namespace weir::cli
