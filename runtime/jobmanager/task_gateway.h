#pragma once

#include <memory>
#include <string>

#include "runtime/graph/job_package.h"
#include "runtime/graph/operator.h"
#include "runtime/jobmanager/slot_pool.h"
#include "runtime/proto/transport.h"
#include "state/checkpoint.h"

namespace weir {

/// How a job gives orders to all its tasks, wherever they run. No call blocks.
class TaskGateway {
 public:
  virtual ~TaskGateway() = default;

  /// Starts the attempt that published `first`. The calls that follow are for that attempt.
  virtual void deploy(const PlannedJob& job, const Slots& slots, const Checkpoint& first,
                      const std::string& attachment_directory) = 0;
  virtual void trigger_checkpoint(const Barrier& barrier) = 0;
  virtual void notify_checkpoint_complete(BarrierId barrier) = 0;
  virtual void notify_checkpoint_aborted(BarrierId barrier) = 0;
  virtual void stop_reading() = 0;
  /// Makes the sources end as if their input had.
  virtual void end_input() = 0;
  virtual void finish() = 0;
  virtual void cancel() = 0;
};

/// A gateway that sends messages to TaskManagers. They know the job as `job_id`, and users know it
/// as `public_id`. `transport` must outlive it.
std::unique_ptr<TaskGateway> make_task_gateway(std::string job_id, std::string public_id,
                                               JobManagerTransport& transport);

}  // namespace weir
