#pragma once

#include <string>

#include "cli/job_arguments.h"

/// Each verb returns the exit status, or throws an Error.
namespace weir::cli {

inline constexpr int kExitOk = 0;
inline constexpr int kExitFailed = 1;
/// Bad usage, SQL or configuration; nothing was started.
inline constexpr int kExitUsage = 2;

int run_embedded(const RunArguments& arguments);
int run_on_cluster(const RunArguments& arguments);
int explain(const JobArguments& arguments);

int list(const ClusterArguments& arguments, bool as_json, bool only_live);
int status(const ClusterArguments& arguments, bool as_json);
int cancel(const ClusterArguments& arguments);
/// An empty `directory` means the job's default.
int savepoint(const ClusterArguments& arguments, const std::string& directory);
int stop(const ClusterArguments& arguments, const std::string& directory, bool drain);
int rescale(const ClusterArguments& arguments, const std::string& parallelism);

int jobmanager(const ConfigArguments& arguments);
int taskmanager(const ConfigArguments& arguments);

int inspect_checkpoint(const ConfigArguments& arguments, const std::string& path);
int abort_transactions(const JobArguments& arguments);

}  // namespace weir::cli
