#include "runtime/embedded/local_transport.h"

#include "runtime/proto/control.pb.h"

namespace weir {

void LocalTransport::send(const TaskManagerId& /*to*/, const rpc::ToTaskManager& message) {
  const std::shared_lock lock(mutex_);
  if (task_manager_.on_message) task_manager_.on_message(message);
}

void LocalTransport::send(const rpc::ToJobManager& message) {
  const std::shared_lock lock(mutex_);
  if (job_manager_.on_message) job_manager_.on_message("embedded", message);
}

}  // namespace weir
