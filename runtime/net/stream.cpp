// The only file that knows gRPC. It uses the generic API, since a message here is just bytes.

#include "runtime/net/stream.h"

#include <cstdlib>
#include <deque>
#include <mutex>
#include <utility>
#include <vector>

#include <absl/log/globals.h>
#include <fmt/format.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/callback_generic_service.h>
#include <grpcpp/generic/generic_stub_callback.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

// Null unless the program runs under TSan, which this file is never compiled with.
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
extern "C" [[gnu::weak]] void __tsan_release(void* address);
extern "C" [[gnu::weak]] void __tsan_acquire(void* address);
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)

namespace weir {
namespace {

constexpr std::size_t kLargestPem = std::size_t{1} << 20;
constexpr std::string_view kClosed = "the connection was closed";
/// A client gives up a connection that goes silent after these two, even if nobody writes to it.
constexpr int kPingIntervalMillis = 10'000;
constexpr int kPingPatienceMillis = 50'000;

void start_grpc() {
  static const bool is_started = [] {
    // Every failure that matters reaches a caller, who says it better.
    if (std::getenv("GRPC_VERBOSITY") == nullptr) {
      absl::SetMinLogLevel(absl::LogSeverityAtLeast::kFatal);
    }
    // Never undone: gRPC cannot shut down from one of its own threads, as the last stream might.
    grpc_init();
    return true;
  }();
  (void)is_started;
}

std::string method_of(std::string_view service) { return fmt::format("/weir.{}/Talk", service); }

std::string read_pem(const std::string& path) { return read_file(path, kLargestPem); }

/// On any thread: gRPC counts the references to a message with atomics that TSan cannot see.
void free_sent_message(void* message) {
  if (__tsan_acquire != nullptr) __tsan_acquire(message);
  delete static_cast<std::string*>(message);
}

grpc::ByteBuffer to_buffer(std::string message) {
  auto* owned = new std::string(std::move(message));
  const grpc::Slice slice(owned->data(), owned->size(), free_sent_message, owned);
  if (__tsan_release != nullptr) __tsan_release(owned);
  return {&slice, 1};
}

std::string to_message(const grpc::ByteBuffer& buffer) {
  std::vector<grpc::Slice> slices;
  (void)buffer.Dump(&slices);
  std::string message;
  message.reserve(buffer.Length());
  for (const grpc::Slice& slice : slices) {
    message.append(reinterpret_cast<const char*>(slice.begin()), slice.size());
  }
  return message;
}

/// What the two ends of a call have in common. gRPC allows one read and one write at a time, and
/// none after the call is wound up. A call keeps itself alive until gRPC is done with it.
class Call : public std::enable_shared_from_this<Call> {
 public:
  /// Nobody holds the locks any more. Passing them shows TSan that every use came before this.
  virtual ~Call() { const std::scoped_lock lock(mutex_, handler_mutex_); }

  void start(Stream::Handlers handlers) {
    {
      const std::scoped_lock lock(handler_mutex_);
      handlers_ = std::move(handlers);
      if (reason_) return handlers_.on_closed(*reason_);
    }
    std::unique_lock lock(mutex_);
    if (is_ending_) return;
    ++operations_;
    lock.unlock();
    begin_read(&incoming_);
  }

  void send(std::string message) {
    std::unique_lock lock(mutex_);
    if (is_ending_) return;
    outgoing_.push_back(to_buffer(std::move(message)));
    if (outgoing_.size() > 1) return;
    ++operations_;
    const grpc::ByteBuffer* first = &outgoing_.front();
    lock.unlock();
    begin_write(first);
  }

  void close() {
    std::unique_lock lock(mutex_);
    if (std::exchange(is_ending_, true)) return;
    ++operations_;
    lock.unlock();
    cancel();
    end_operation();
  }

  void detach() {
    const std::scoped_lock lock(handler_mutex_);
    handlers_ = {};
  }

 protected:
  virtual void begin_read(grpc::ByteBuffer* buffer) = 0;
  virtual void begin_write(const grpc::ByteBuffer* buffer) = 0;
  virtual void cancel() = 0;
  /// Called once, when no operation is under way and none will be begun.
  virtual void wind_up() = 0;

  void on_read(bool succeeded) {
    take_over();
    if (!succeeded) return end_operation();
    {
      const std::scoped_lock lock(handler_mutex_);
      if (handlers_.on_message) handlers_.on_message(to_message(incoming_));
    }
    begin_read(&incoming_);
  }

  void on_written(bool succeeded) {
    take_over();
    if (!succeeded) return end_operation();
    std::unique_lock lock(mutex_);
    outgoing_.pop_front();
    if (is_ending_) {
      lock.unlock();
      return end_operation();
    }
    if (outgoing_.empty()) {
      --operations_;
      return;
    }
    const grpc::ByteBuffer* next = &outgoing_.front();
    lock.unlock();
    begin_write(next);
  }

  void on_done(const std::string& reason) {
    take_over();
    std::shared_ptr<Call> last;
    const std::scoped_lock lock(handler_mutex_);
    last.swap(self_);
    reason_ = reason;
    if (handlers_.on_closed) handlers_.on_closed(reason);
  }

  void keep_alive() {
    const std::scoped_lock lock(handler_mutex_);
    self_ = shared_from_this();
    if (__tsan_release != nullptr) __tsan_release(&self_);
  }

  /// gRPC's callbacks come after keep_alive(), but through locks that TSan cannot see.
  void take_over() {
    if (__tsan_acquire != nullptr) __tsan_acquire(&self_);
  }

 private:
  void end_operation() {
    std::unique_lock lock(mutex_);
    is_ending_ = true;
    if (--operations_ > 0) return;
    lock.unlock();
    wind_up();
  }

  std::shared_ptr<Call> self_;
  grpc::ByteBuffer incoming_;

  std::mutex mutex_;
  /// The first is being written.
  std::deque<grpc::ByteBuffer> outgoing_;
  int operations_ = 0;
  bool is_ending_ = false;

  std::mutex handler_mutex_;
  Stream::Handlers handlers_;
  std::optional<std::string> reason_;
};

class CallStream final : public Stream {
 public:
  explicit CallStream(std::shared_ptr<Call> call) : call_(std::move(call)) {}
  ~CallStream() override {
    call_->detach();
    call_->close();
  }

  void start(Handlers handlers) override { call_->start(std::move(handlers)); }
  void send(std::string message) override { call_->send(std::move(message)); }
  void close() override { call_->close(); }

 private:
  const std::shared_ptr<Call> call_;
};

class ClientCall final : public Call,
                         public grpc::ClientBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer> {
 public:
  void open(const std::shared_ptr<grpc::Channel>& channel, std::string_view service,
            const Access& access) {
    keep_alive();
    method_ = method_of(service);
    if (!access.token.empty()) context_.AddMetadata("authorization", access.authorization());
    grpc::GenericStubCallback(channel).PrepareBidiStreamingCall(&context_, method_, {}, this);
    AddHold();
    StartCall();
  }

 private:
  void begin_read(grpc::ByteBuffer* buffer) override { StartRead(buffer); }
  void begin_write(const grpc::ByteBuffer* buffer) override { StartWrite(buffer); }
  void cancel() override { context_.TryCancel(); }
  void wind_up() override { RemoveHold(); }

  void OnReadDone(bool succeeded) override { on_read(succeeded); }
  void OnWriteDone(bool succeeded) override { on_written(succeeded); }
  void OnDone(const grpc::Status& status) override {
    const std::string& text = status.error_message();
    if (status.ok() || status.error_code() == grpc::CANCELLED) return on_done(std::string(kClosed));
    // "failed to connect to all addresses; last error: UNKNOWN: ipv4:...: Connection refused"
    const bool is_chain = status.error_code() == grpc::UNAVAILABLE && text.contains(": ");
    on_done(printable(is_chain ? text.substr(text.rfind(": ") + 2) : text));
  }

  grpc::ClientContext context_;
  std::string method_;
};

class ServerCall final : public Call, public grpc::ServerGenericBidiReactor {
 public:
  void open(grpc::GenericCallbackServerContext& context) {
    keep_alive();
    context_ = &context;
  }

 private:
  void begin_read(grpc::ByteBuffer* buffer) override { StartRead(buffer); }
  void begin_write(const grpc::ByteBuffer* buffer) override { StartWrite(buffer); }
  void cancel() override { context_->TryCancel(); }
  void wind_up() override { Finish(grpc::Status::OK); }

  void OnReadDone(bool succeeded) override { on_read(succeeded); }
  void OnWriteDone(bool succeeded) override { on_written(succeeded); }
  void OnCancel() override {
    take_over();
    close();
  }
  void OnDone() override { on_done(std::string(kClosed)); }

  grpc::GenericCallbackServerContext* context_ = nullptr;
};

class Refusal final : public grpc::ServerGenericBidiReactor {
 public:
  Refusal(grpc::StatusCode code, const std::string& reason) { Finish({code, reason}); }

 private:
  void OnDone() override { delete this; }
};

}  // namespace

std::unique_ptr<Stream> open_stream(const Address& server, std::string_view service,
                                    const Access& access) {
  start_grpc();
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kLargestMessage);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 500);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kPingIntervalMillis);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kPingPatienceMillis);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  const auto credentials =
      access.tls ? grpc::SslCredentials({.pem_root_certs = read_pem(access.tls->authority),
                                         .pem_private_key = read_pem(access.tls->key),
                                         .pem_cert_chain = read_pem(access.tls->certificate)})
                 : grpc::InsecureChannelCredentials();
  const auto call = std::make_shared<ClientCall>();
  call->open(grpc::CreateCustomChannel("dns:///" + server.to_string(), credentials, arguments),
             service, access);
  return std::make_unique<CallStream>(call);
}

class StreamServer::Service final : public grpc::CallbackGenericService {
 public:
  Service(std::string_view name, Access access,
          std::function<void(std::unique_ptr<Stream>)> on_stream)
      : method_(method_of(name)), access_(std::move(access)), on_stream_(std::move(on_stream)) {}

  ~Service() override {
    if (server_) server_->Shutdown(std::chrono::system_clock::now());
  }

  bool listen(const Address& address) {
    const std::scoped_lock lock(starting_);
    grpc::ServerBuilder builder;
    builder.AddListeningPort(address.to_string(), credentials(), &port_);
    // Otherwise a second process on the port would succeed, and take half of the connections.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                               kPingIntervalMillis / 2);
    builder.SetMaxReceiveMessageSize(kLargestMessage);
    builder.RegisterCallbackGenericService(this);
    server_ = builder.BuildAndStart();
    return server_ != nullptr;
  }

  std::uint16_t port() const { return static_cast<std::uint16_t>(port_); }

 private:
  std::shared_ptr<grpc::ServerCredentials> credentials() const {
    if (!access_.tls) return grpc::InsecureServerCredentials();
    grpc::SslServerCredentialsOptions options(
        GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
    options.pem_root_certs = read_pem(access_.tls->authority);
    options.pem_key_cert_pairs = {{read_pem(access_.tls->key), read_pem(access_.tls->certificate)}};
    return grpc::SslServerCredentials(options);
  }

  grpc::ServerGenericBidiReactor* CreateReactor(
      grpc::GenericCallbackServerContext* context) override {
    std::unique_lock<std::mutex>{starting_}.unlock();
    const auto& headers = context->client_metadata();
    const auto header = headers.find("authorization");
    if (!access_.accepts(header == headers.end()
                             ? std::string_view()
                             : std::string_view(header->second.data(), header->second.size()))) {
      return new Refusal(grpc::UNAUTHENTICATED,
                         "the token in 'security.token' is missing or wrong");
    }
    if (context->method() != method_) {
      return new Refusal(grpc::UNIMPLEMENTED, "another service has this port");
    }
    const auto call = std::make_shared<ServerCall>();
    call->open(*context);
    on_stream_(std::make_unique<CallStream>(call));
    return call.get();
  }

  const std::string method_;
  const Access access_;
  const std::function<void(std::unique_ptr<Stream>)> on_stream_;
  /// Orders the first call after the start in a way that TSan can see.
  std::mutex starting_;
  int port_ = 0;
  std::unique_ptr<grpc::Server> server_;
};

StreamServer::StreamServer(const ListenAddress& address, std::string_view service,
                           const Access& access,
                           const std::function<void(std::unique_ptr<Stream>)>& on_stream) {
  start_grpc();
  // gRPC lets a service belong to one server only, even if that never started.
  const auto listen = [&](const Address& on) {
    service_ = std::make_unique<Service>(service, access, on_stream);
    return service_->listen(on);
  };
  const Address wanted{address.host, address.port};
  if (listen(wanted)) return;
  if (address.is_default_port && listen({address.host, 0})) return;
  throw UsageError(fmt::format(
      "cannot listen on {}: the port is in use, or the address is not this machine's. Change {}",
      wanted.to_string(), quote(address.port_key)));
}

StreamServer::~StreamServer() = default;

std::uint16_t StreamServer::port() const { return service_->port(); }

}  // namespace weir
