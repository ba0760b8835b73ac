#include <cstdio>

#include <fmt/format.h>

#include "base/text.h"
#include "cli/job_loading.h"
#include "cli/verbs.h"

namespace weir::cli {

int explain(const JobArguments& arguments) {
  const Job job = load_job(arguments).job;
  const std::optional<Duration> interval = job.config.checkpoints.interval;
  fmt::print("Job {}, {}\n\n{}", quote(job.config.name),
             interval ? "a checkpoint every " + to_text(*interval) : "no checkpoints",
             job.graph.explain());
  return std::fflush(stdout) == 0 ? kExitOk : kExitFailed;
}

}  // namespace weir::cli
