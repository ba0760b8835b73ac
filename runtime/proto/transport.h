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

/// A JobManager's end of its connections. Calls are safe from any thread and do not block. Messages
/// arrive in order, or the connection is lost. The receiver runs on any thread and must not block.
class JobManagerTransport {
 public:
  struct Receiver {
    std::function<void(const TaskManagerId&, rpc::ToJobManager)> on_message;
    std::function<void(const TaskManagerId&, const std::string& reason)> on_lost;
  };

  virtual ~JobManagerTransport() = default;

  /// Called once, before any TaskManager connects. Throws UsageError.
  virtual void listen(Receiver receiver) = 0;
  virtual void send(const TaskManagerId& to, const rpc::ToTaskManager& message) = 0;
  virtual void hang_up(const TaskManagerId& on) = 0;
  /// On return the receiver is not running, and never runs again.
  virtual void stop_listening() = 0;
};

/// A TaskManager's end of its connection, on the same terms.
class TaskManagerTransport {
 public:
  struct Receiver {
    std::function<void(rpc::ToTaskManager)> on_message;
    /// Also if it could not be made.
    std::function<void(const std::string& reason)> on_lost;
  };

  virtual ~TaskManagerTransport() = default;

  /// Makes a new connection, after disconnect() if there was one before.
  virtual void connect(Receiver receiver) = 0;
  /// Without a connection, the message is dropped.
  virtual void send(const rpc::ToJobManager& message) = 0;
  /// On return the receiver is not running, and never runs again.
  virtual void disconnect() = 0;
};

}  // namespace weir
