#pragma once

#include "cli/job_arguments.h"
#include "runtime/graph/job_package.h"

namespace weir::cli {

struct LoadedJob {
  JobPackage package;
  Job job;
};

/// Reads and plans a job, and logs its notices. Contacts nothing. Throws UsageError.
LoadedJob load_job(const JobArguments& arguments);

/// Plans a package again, as a TaskManager does.
Job plan_job(const JobPackage& package);

}  // namespace weir::cli
