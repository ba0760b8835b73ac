#pragma once

#include "base/options.h"
#include "runtime/graph/job_config.h"
#include "runtime/graph/job_graph.h"

namespace weir {

/// A job that is ready to run.
struct Job {
  JobConfig config;
  JobGraph graph;
  /// For whoever submitted it to show.
  Notices notices;
};

}  // namespace weir
