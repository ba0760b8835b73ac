#pragma once

#include <cstdint>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/executor.h"
#include "runtime/exchange/frames.h"
#include "runtime/net/stream.h"

namespace weir {

/// All the channels of one attempt between this process and another. Safe from any thread.
class PeerLink {
 public:
  /// These run on the network's thread.
  struct Handlers {
    /// Throws to refuse the frame, which breaks the link.
    std::function<void(Frame)> on_frame;
    /// At most once, and not for a peer that left in good order.
    std::function<void(const Error&)> on_broken;
  };

  /// Sends what is queued, and a goodbye. On return no handler is running and none will be called.
  virtual ~PeerLink() = default;

  /// Queues a frame. It waits there until the peer has deployed the attempt.
  virtual void send(std::string_view frame) = 0;
};

/// Gives each PeerLink a stream. Of two processes, the one with the first slot connects and sends
/// an empty message. The other answers in kind once it has the attempt too, and then frames flow.
/// One thread does all the work, so a task never makes a system call for the network.
class PeerNetwork {
 public:
  /// Throws UsageError if it cannot listen.
  PeerNetwork(const ListenAddress& address, Access access);
  PeerNetwork(const PeerNetwork&) = delete;
  PeerNetwork& operator=(const PeerNetwork&) = delete;
  /// Every link must be gone. Waits a moment for their goodbyes to be heard.
  ~PeerNetwork();

  std::uint16_t port() const { return server_.port(); }

  /// `name` is for the direction away from here.
  std::unique_ptr<PeerLink> link(const LinkName& name, const Address& peer,
                                 PeerLink::Handlers handlers);

 private:
  struct Link;
  class Handle;
  using ConnectionId = std::uint64_t;

  struct Connection {
    std::shared_ptr<Stream> stream;
    /// For the direction away from here. None until a peer that connected has said who it is.
    std::optional<LinkName> name;
    /// Null until the attempt is deployed here, and once it has left.
    std::shared_ptr<Link> link;
    bool has_said_goodbye = false;
  };

  // All of these run on the loop.
  void open(const std::shared_ptr<Link>& link);
  void leave(Link& link);
  ConnectionId adopt(std::shared_ptr<Stream> stream);
  void match(ConnectionId id);
  void on_message(ConnectionId id, std::string_view message);
  void receive(ConnectionId id, std::string_view message);
  void say_goodbye(ConnectionId id);
  /// Without a reason, the link ends in good order.
  void close(ConnectionId id, const std::optional<std::string>& reason);
  void flush(Link& link);
  void report_if_quiet();

  const Access access_;
  EventLoop loop_;
  std::map<LinkName, std::shared_ptr<Link>> links_;
  std::map<ConnectionId, Connection> connections_;
  ConnectionId last_connection_ = 0;
  /// What the destructor waits for.
  std::optional<std::promise<void>> quiet_;
  StreamServer server_;
};

}  // namespace weir
