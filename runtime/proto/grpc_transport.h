#pragma once

#include <cstdint>
#include <functional>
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
/// `find_job_manager` is called for each connection. It may block briefly, and what it throws is
/// thrown by connect().
std::unique_ptr<TaskManagerTransport> make_task_manager_transport(
    std::function<Address()> find_job_manager, const Access& access);

}  // namespace weir
