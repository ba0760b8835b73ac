#pragma once

#include <cstddef>
#include <utility>

#include "runtime/embedded/local_transport.h"
#include "runtime/jobmanager/job_manager.h"
#include "runtime/taskmanager/task_manager.h"

namespace weir {

/// A JobManager and one TaskManager in this process. Destroying it cancels what still runs.
class EmbeddedCluster {
 public:
  /// `metrics` must outlive it.
  EmbeddedCluster(std::size_t slots, JobLoader loader, MetricRegistry& metrics)
      : job_manager_(transport_, metrics),
        task_manager_(slots, std::move(loader), transport_, metrics) {}
  ~EmbeddedCluster() { transport_.disconnect(); }

  JobManager& job_manager() { return job_manager_; }

 private:
  LocalTransport transport_;
  JobManager job_manager_;
  TaskManager task_manager_;
};

}  // namespace weir
