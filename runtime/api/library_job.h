#pragma once

#include <cstddef>

#include "runtime/api/node_kind.h"
#include "runtime/graph/job_package.h"

namespace weir::api {

inline constexpr std::size_t kLargestLibrary = std::size_t{256} << 20;

/// Loads the shared library in `package`, and plans the job that it describes. A process loads the
/// same bytes once, and never unloads them. Safe from any thread. Throws UsageError.
Job load_library_job(const JobPackage& package, const NodeKinds& connectors);

}  // namespace weir::api
