#include <fmt/format.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/job_loading.h"
#include "cli/verbs.h"
#include "runtime/checkpoint/recovery.h"

namespace weir::cli {

int abort_transactions(const JobArguments& arguments) {
  const auto job = std::make_shared<const Job>(load_job(arguments).job);
  const JobConfig& config = job->config;
  std::size_t sinks = 0;
  if (config.checkpoints.interval) {
    // A live run holds the store, and this is refused it.
    const auto store = open_directory_store(config.checkpoints.directory, config.name,
                                            config.checkpoints.retained);
    sinks = Recovery(config, *store, {}).abort_transactions(job);
  }
  log::info(sinks == 0
                ? fmt::format("Job {} has no exactly-once sink, so it leaves no transaction open",
                              quote(config.name))
                : fmt::format("Job {} has no open transaction any more, in {}", quote(config.name),
                              count_of(sinks, "sink")));
  return kExitOk;
}

}  // namespace weir::cli
