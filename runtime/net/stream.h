#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "runtime/net/access.h"
#include "runtime/net/address.h"

/// Two-way streams of messages between processes, over gRPC.
namespace weir {

/// A larger message ends its stream.
inline constexpr std::size_t kLargestMessage = std::size_t{320} << 20;

/// One end of a stream. Safe from any thread.
class Stream {
 public:
  /// These come one at a time on gRPC's threads, and must neither block nor throw.
  struct Handlers {
    std::function<void(std::string message)> on_message;
    /// The last call, whichever end closed. A stream that could not be opened gets only this.
    std::function<void(const std::string& reason)> on_closed;
  };

  /// Closes the stream. On return no handler is running and none will be called, so never destroy a
  /// stream from its own handlers, or under a lock that they take.
  virtual ~Stream() = default;

  /// Call once. Nothing is received before it.
  virtual void start(Handlers handlers) = 0;
  /// Queues the message and returns. The queue has no bound: the protocol must give it one.
  /// Messages arrive in order, until the stream ends.
  virtual void send(std::string message) = 0;
  /// Ends the stream, dropping what is still queued.
  virtual void close() = 0;
};

/// Connects in the background, once. Streams to one address share a connection.
std::unique_ptr<Stream> open_stream(const Address& server, std::string_view service,
                                    const Access& access);

/// Accepts the streams of one service, from peers that satisfy `access`.
class StreamServer {
 public:
  /// `on_stream` runs on gRPC's threads. Throws UsageError if it cannot listen.
  StreamServer(const ListenAddress& address, std::string_view service, const Access& access,
               const std::function<void(std::unique_ptr<Stream>)>& on_stream);
  /// Closes every stream that it accepted. Their objects may outlive it.
  ~StreamServer();

  std::uint16_t port() const;

 private:
  class Service;

  std::unique_ptr<Service> service_;
};

}  // namespace weir
