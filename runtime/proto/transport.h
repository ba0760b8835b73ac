#pragma once

#include <functional>
#include <string>

namespace weir {

namespace rpc {
class ToJobManager;
class ToTaskManager;
}  // namespace rpc

/// Names a TaskManager for as long as it stays connected.
using TaskManagerId = std::string;

/// A JobManager's end of its connections. Sending is safe from any thread, does not block, and
/// keeps order. The receiver runs on any thread and must not block.
class JobManagerTransport {
 public:
  using Receiver = std::function<void(const TaskManagerId&, const rpc::ToJobManager&)>;

  virtual ~JobManagerTransport() = default;

  /// Called once, before any TaskManager connects.
  virtual void listen(Receiver receiver) = 0;
  virtual void send(const TaskManagerId& to, const rpc::ToTaskManager& message) = 0;
};

/// A TaskManager's end of its connection, on the same terms.
class TaskManagerTransport {
 public:
  using Receiver = std::function<void(const rpc::ToTaskManager&)>;

  virtual ~TaskManagerTransport() = default;

  /// Called once, before anything is sent.
  virtual void connect(Receiver receiver) = 0;
  virtual void send(const rpc::ToJobManager& message) = 0;
};

}  // namespace weir
