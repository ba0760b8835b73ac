#pragma once

#include "cli/job_arguments.h"

/// Each verb returns the exit status, or throws an Error.
namespace weir::cli {

inline constexpr int kExitOk = 0;
inline constexpr int kExitFailed = 1;
/// Bad usage, SQL or configuration; nothing was started.
inline constexpr int kExitUsage = 2;

int run(const JobArguments& arguments, bool fresh);
int explain(const JobArguments& arguments);

}  // namespace weir::cli
