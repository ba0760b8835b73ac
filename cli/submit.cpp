// `weir run -m`.

#include <thread>
#include <utility>

#include <fmt/format.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/cluster_client.h"
#include "cli/job_loading.h"
#include "cli/progress.h"
#include "cli/settings.h"
#include "cli/terminal.h"
#include "cli/verbs.h"

namespace weir::cli {
namespace {

using namespace std::chrono_literals;

/// Long enough for a supervisor to restart a JobManager.
constexpr Duration kPatience = 1min;

JobReport status_despite_outage(const ClusterClient& cluster, const std::string& id) {
  const TimePoint limit = Clock::now() + kPatience;
  for (bool is_first = true;; is_first = false) {
    JobReport report;
    const std::optional<Error> error = error_from([&] { report = cluster.status(id); });
    if (!error) return report;
    if (!error->restart_can_help() || Clock::now() >= limit) {
      throw PermanentError(fmt::format("lost track of job {}: {}", id, error->what()));
    }
    if (is_first)
      log::warn("The JobManager does not answer; waiting for up to " + to_text(kPatience));
    std::this_thread::sleep_for(500ms);
  }
}

void show_progress(const JobReport& job) {
  Progress progress{.lag = 0};
  std::uint64_t rate = 0;
  for (const OperatorReport& one : job.operators) {
    progress.rejected += one.rejected.value_or(0);
    if (one.is_sink) progress.rows_written += one.out.value_or(0);
    if (!one.is_source) continue;
    progress.records_read += one.in.value_or(0);
    rate += one.in_per_second.value_or(0);
    progress.lag = progress.lag && one.lag ? std::optional(*progress.lag + *one.lag) : std::nullopt;
    if (one.remaining) progress.remaining = progress.remaining.value_or(0) + *one.remaining;
  }
  if (job.last_checkpoint) progress.checkpoint_age = Duration(job.now - job.last_checkpoint->time);
  log::set_status_line(progress_line(progress, rate, terminal_width()));
}

/// Follows the job until it has ended, or if `only_start` until it runs.
JobReport follow(const ClusterClient& cluster, const std::string& id, bool only_start) {
  JobReport seen;
  while (true) {
    JobReport job = status_despite_outage(cluster, id);
    const std::string name = quote(job.name);
    if (job.restarts > seen.restarts && job.last_failure) {
      log::warn(fmt::format("Job {} restarts: {}", name, job.last_failure->message));
    }
    if (job.has_ended || (only_start && job.has_run)) return job;
    if (job.detail != seen.detail && job.detail.starts_with("waiting for slots")) {
      log::info(fmt::format("Job {} is {}", name, job.detail));
    }
    if (job.state == "RUNNING" && seen.state != job.state) {
      log::info(
          fmt::format("Job {} is running: parallelism {}. Ending this command leaves it running",
                      name, job.parallelism));
    }
    if (job.has_run && can_redraw()) show_progress(job);
    std::this_thread::sleep_for(job.has_run ? 250ms : 50ms);
    seen = std::move(job);
  }
}

}  // namespace

int run_on_cluster(const RunArguments& arguments) {
  auto [package, planned] = load_job(arguments);
  const ClusterClient cluster(process_config_of(planned.config), arguments.job_manager);
  const std::string id = cluster.submit({.package = std::move(package), .fresh = arguments.fresh});
  log::info(fmt::format("Submitted job {} with id {}", quote(planned.config.name), id));

  const JobReport job = follow(cluster, id, arguments.is_detached);
  log::set_status_line("");
  if (job.state == "FAILED" && job.last_failure) {
    if (job.last_failure->is_usage) throw UsageError(job.last_failure->message);
    log::error(fmt::format("Job {} failed: {}", quote(job.name), job.last_failure->message));
    return kExitFailed;
  }
  if (job.has_ended) {
    log::info(fmt::format("Job {} is {}{}", quote(job.name), job.state,
                          job.detail.empty() ? "" : ": " + job.detail));
  }
  if (arguments.is_detached) print(id + "\n");
  return kExitOk;
}

}  // namespace weir::cli
