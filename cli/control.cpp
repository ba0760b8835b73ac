// The verbs that tell a JobManager to change a job, and wait until it has.

#include <fmt/format.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/cluster_client.h"
#include "cli/settings.h"
#include "cli/terminal.h"
#include "cli/verbs.h"

namespace weir::cli {
namespace {

std::string target_of(const std::string& directory) {
  return directory.empty() ? "" : parse_absolute_location(directory);
}

}  // namespace

int cancel(const ClusterArguments& arguments) {
  const JobReport job = ClusterClient(arguments).cancel(arguments.job);
  if (job.state == "FAILED" && job.last_failure) {
    throw PermanentError(
        fmt::format("job {} failed: {}", quote(job.name), job.last_failure->message));
  }
  log::info(fmt::format("Job {} is {}", quote(job.name), job.state));
  return kExitOk;
}

int savepoint(const ClusterArguments& arguments, const std::string& directory) {
  print(ClusterClient(arguments).savepoint(arguments.job, target_of(directory)) + "\n");
  return kExitOk;
}

int stop(const ClusterArguments& arguments, const std::string& directory, bool drain) {
  const std::string path =
      ClusterClient(arguments).stop(arguments.job, target_of(directory), drain);
  log::info(fmt::format("Job {} has stopped, with all its output committed", quote(arguments.job)));
  print(path + "\n");
  return kExitOk;
}

int rescale(const ClusterArguments& arguments, const std::string& parallelism) {
  const std::size_t number = parse_parallelism(parallelism);
  ClusterClient(arguments).rescale(arguments.job, number);
  log::info(fmt::format("Job {} is running at parallelism {}", quote(arguments.job), number));
  return kExitOk;
}

}  // namespace weir::cli
