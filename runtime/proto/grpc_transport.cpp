#include "runtime/proto/grpc_transport.h"

#include <map>
#include <mutex>
#include <utility>

#include "base/ids.h"
#include "runtime/net/stream.h"
#include "runtime/proto/control.pb.h"

namespace weir {
namespace {

constexpr std::string_view kService = "JobManager";
constexpr std::size_t kIdLength = 8;

/// A message that does not parse ends the stream.
template <typename Message, typename Deliver>
auto parsing(Stream& stream, Deliver deliver) {
  return [&stream, deliver = std::move(deliver)](const std::string& bytes) {
    Message message;
    message.ParseFromString(bytes) ? deliver(std::move(message)) : stream.close();
  };
}

class Server final : public ListeningTransport {
 public:
  Server(ListenAddress address, Access access)
      : address_(std::move(address)), access_(std::move(access)) {}
  ~Server() override { Server::stop_listening(); }

  std::uint16_t port() const override { return server_->port(); }

  void listen(Receiver receiver) override {
    receiver_ = std::move(receiver);
    server_ = std::make_unique<StreamServer>(
        address_, kService, access_,
        [this](std::unique_ptr<Stream> stream) { accept(std::move(stream)); });
  }

  void send(const TaskManagerId& to, const rpc::ToTaskManager& message) override {
    std::string bytes = message.SerializeAsString();
    if (const std::shared_ptr<Stream> stream = find(to)) stream->send(std::move(bytes));
  }

  void hang_up(const TaskManagerId& on) override {
    // A stream is destroyed after the lock is released.
    const std::shared_ptr<Stream> stream = find(on);
    const std::scoped_lock lock(mutex_);
    streams_.erase(on);
  }

  void stop_listening() override {
    server_.reset();
    std::map<TaskManagerId, std::shared_ptr<Stream>> streams;
    const std::scoped_lock lock(mutex_);
    streams.swap(streams_);
  }

 private:
  void accept(const std::shared_ptr<Stream>& stream) {
    const TaskManagerId id = random_id().substr(0, kIdLength);
    {
      const std::scoped_lock lock(mutex_);
      streams_[id] = stream;
    }
    stream->start(
        {.on_message = parsing<rpc::ToJobManager>(*stream,
                                                  [this, id](rpc::ToJobManager message) {
                                                    receiver_.on_message(id, std::move(message));
                                                  }),
         .on_closed = [this, id](const std::string& reason) { receiver_.on_lost(id, reason); }});
  }

  std::shared_ptr<Stream> find(const TaskManagerId& id) {
    const std::scoped_lock lock(mutex_);
    const auto found = streams_.find(id);
    return found == streams_.end() ? nullptr : found->second;
  }

  const ListenAddress address_;
  const Access access_;
  Receiver receiver_;
  std::mutex mutex_;
  /// A lost one stays until the JobManager hangs up, as no stream may destroy itself.
  std::map<TaskManagerId, std::shared_ptr<Stream>> streams_;
  std::unique_ptr<StreamServer> server_;
};

class Client final : public TaskManagerTransport {
 public:
  Client(std::function<Address()> find_job_manager, Access access)
      : find_job_manager_(std::move(find_job_manager)), access_(std::move(access)) {}

  void connect(Receiver receiver) override {
    std::unique_ptr<Stream> stream = open_stream(find_job_manager_(), kService, access_);
    stream->start(
        {.on_message = parsing<rpc::ToTaskManager>(*stream, std::move(receiver.on_message)),
         .on_closed = std::move(receiver.on_lost)});
    const std::scoped_lock lock(mutex_);
    stream.swap(stream_);
  }

  void send(const rpc::ToJobManager& message) override {
    std::string bytes = message.SerializeAsString();
    const std::scoped_lock lock(mutex_);
    if (stream_) stream_->send(std::move(bytes));
  }

  void disconnect() override {
    std::unique_ptr<Stream> stream;
    const std::scoped_lock lock(mutex_);
    stream.swap(stream_);
  }

 private:
  const std::function<Address()> find_job_manager_;
  const Access access_;
  std::mutex mutex_;
  std::unique_ptr<Stream> stream_;
};

}  // namespace

std::unique_ptr<ListeningTransport> make_job_manager_transport(const ListenAddress& address,
                                                               const Access& access) {
  return std::make_unique<Server>(address, access);
}

std::unique_ptr<TaskManagerTransport> make_task_manager_transport(
    std::function<Address()> find_job_manager, const Access& access) {
  return std::make_unique<Client>(std::move(find_job_manager), access);
}

}  // namespace weir
