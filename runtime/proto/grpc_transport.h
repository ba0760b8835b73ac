#pragma once

#include <cstdint>
#include <memory>

#include "runtime/net/access.h"
#include "runtime/net/address.h"
#include "runtime/proto/transport.h"

/// The transport between processes: one gRPC stream for each TaskManager.
namespace weir {

class ListeningTransport : public JobManagerTransport {
 public:
  /// Once it listens.
  virtual std::uint16_t port() const = 0;
};

std::unique_ptr<ListeningTransport> make_job_manager_transport(const ListenAddress& address,
                                                               const Access& access);
std::unique_ptr<TaskManagerTransport> make_task_manager_transport(const Address& job_manager,
                                                                  const Access& access);

}  // namespace weir
