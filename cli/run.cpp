#include <cstdlib>
#include <future>
#include <string_view>
#include <sys/ioctl.h>
#include <unistd.h>
#include <utility>

#include <fmt/format.h>
#include <malloc.h>

#include "base/kill_point.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/job_loading.h"
#include "cli/progress.h"
#include "cli/stop_signals.h"
#include "cli/verbs.h"
#include "runtime/embedded/embedded_cluster.h"
#include "runtime/metrics/metrics_server.h"

namespace weir::cli {
namespace {

using Outcome = JobResult::Outcome;

constexpr Duration kRedrawInterval{500};

/// Fetch buffers and blocks come and go by the gigabyte. By default glibc hands each back to the
/// kernel and faults it in again, which takes a tenth of a busy job's CPU time.
void keep_freed_memory() {
#ifdef __GLIBC__
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
  mallopt(M_TOP_PAD, 64 << 20);
#endif
}

bool can_redraw() {
  const char* terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) == 1 &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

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
      result.outcome == Outcome::kFinished ? "finished" : "stopped",
      count_of(progress.records_read, "record"), count_of(progress.rows_written, "row"),
      progress.rejected == 0 ? "" : ", rejected " + count_of(progress.rejected, "record")));
  return kExitOk;
}

}  // namespace

int run(const JobArguments& arguments, bool fresh) {
  if (const char* point = std::getenv("WEIR_KILL_AT"); point != nullptr && *point != '\0') {
    arm_kill_point(point);
  }
  const auto [package, job] = load_job(arguments);

  keep_freed_memory();
  StopSignals::hold();
  MetricRegistry metrics;
  const MetricsServer server(metrics, job.config.metrics.bind_address, job.config.metrics.port);
  log::info("Metrics are at " + server.url());

  std::promise<JobResult> ended;
  std::future<JobResult> end = ended.get_future();
  EmbeddedCluster cluster(job.graph.slots_needed(), plan_job, metrics);
  const std::string id = cluster.job_manager().submit(
      {.package = package, .job = job, .fresh = fresh, .on_end = [&](const JobResult& result) {
         ended.set_value(result);
       }});
  const StopSignals signals([&] {
    log::info("Stopping once the output so far is committed. A second signal exits at once");
    cluster.job_manager().stop(id);
  });

  if (can_redraw()) show_progress_until(end, job.graph, metrics);
  const JobResult result = end.get();
  const int status = report(result, job, measure_progress(job.graph, metrics));
  if (result.left_tasks_running) std::_Exit(status);
  return status;
}

}  // namespace weir::cli
