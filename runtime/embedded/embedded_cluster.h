#pragma once

#include <cstddef>

#include "runtime/embedded/local_transport.h"
#include "runtime/jobmanager/job_manager.h"
#include "runtime/taskmanager/task_manager.h"

namespace weir {

/// A JobManager and one TaskManager in this process. Destroying it cancels what still runs.
class EmbeddedCluster {
 public:
  /// `slots` sizes the thread pool; a job gets as many slots as it needs. `metrics` must outlive
  /// it.
  EmbeddedCluster(std::size_t slots, const JobLoader& loader, MetricRegistry& metrics,
                  const StateConfig& state = {})
      : job_manager_({.loader = loader}, transport_, metrics),
        task_manager_({.slots = slots, .loader = loader, .state = state}, transport_, exchange_,
                      metrics) {}

  JobManager& job_manager() { return job_manager_; }

 private:
  LocalTransport transport_;
  ExchangeService exchange_;
  JobManager job_manager_;
  TaskManager task_manager_;
};

}  // namespace weir
