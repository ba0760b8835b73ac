#include "tests/e2e/harness/proxy.h"

#include <atomic>
#include <cstring>
#include <stdexcept>
#include <utility>

#include "tests/e2e/harness/kafka.h"

namespace weir::e2e {
namespace {

// Every message starts with its size. A request goes on with its API key, the API's version and a
// correlation id; a reply with the correlation id. All are big-endian.
constexpr std::size_t kSizeBytes = 4;

std::uint32_t number_at(std::string_view message, std::size_t position, std::size_t bytes) {
  std::uint32_t number = 0;
  for (const unsigned char byte : message.substr(position, bytes)) number = number << 8 | byte;
  return number;
}

Api api_of(std::string_view request) { return static_cast<Api>(number_at(request, kSizeBytes, 2)); }
std::int64_t id_of_request(std::string_view request) {
  return number_at(request, kSizeBytes + 4, 4);
}
std::int64_t id_of_reply(std::string_view reply) { return number_at(reply, kSizeBytes, 4); }

/// Nothing once the connection has ended.
std::optional<std::string> receive_message(const Descriptor& socket) {
  std::string message;
  const auto receive = [&](std::size_t count) {
    message.resize(message.size() + count);
    while (count > 0) {
      const ssize_t got = recv(socket.get(), message.data() + message.size() - count, count, 0);
      if (got <= 0) return false;
      count -= got;
    }
    return true;
  };
  if (!receive(kSizeBytes) || !receive(number_at(message, 0, kSizeBytes))) return std::nullopt;
  return message;
}

/// Every version of every reply that names a broker has these bytes: the host, then the port.
std::string endpoint_bytes(std::uint16_t port) {
  return std::string(kLoopback) +
         std::string{0, 0, static_cast<char>(port >> 8), static_cast<char>(port)};
}

std::uint16_t find_broker_port() {
  const std::string address = broker_address();
  if (!address.starts_with(std::string(kLoopback) + ":") || address.contains(',')) {
    throw std::runtime_error("the proxy needs one broker on loopback, not " + address);
  }
  return static_cast<std::uint16_t>(std::stoi(address.substr(kLoopback.size() + 1)));
}

}  // namespace

struct Proxy::Connection {
  void break_off() {
    is_broken = true;
    shutdown(client.get(), SHUT_RDWR);
    shutdown(broker.get(), SHUT_RDWR);
  }

  Descriptor client;
  Descriptor broker;
  std::atomic<std::int64_t> reply_to_lose = -1;
  std::atomic<bool> is_broken = false;
  std::atomic<int> threads_ended = 0;
  std::jthread requests;
  std::jthread replies;
};

Proxy::Proxy() : broker_port_(find_broker_port()) {
  rewrite_replies(endpoint_bytes(broker_port_), endpoint_bytes(port_.number()));
  heal();
}

Proxy::~Proxy() { cut(); }

std::size_t Proxy::add(const Rule& rule) {
  const std::scoped_lock lock(mutex_);
  rules_.push_back({rule});
  return rules_.size() - 1;
}

int Proxy::hits(std::size_t rule) {
  const std::scoped_lock lock(mutex_);
  return rules_.at(rule).hits;
}

void Proxy::cut() {
  if (!listener_) return;
  shutdown(listener_.get(), SHUT_RDWR);
  acceptor_.join();
  listener_ = {};
  {
    const std::scoped_lock lock(mutex_);
    for (Connection& connection : connections_) connection.break_off();
  }
  stall_ended_.notify_all();
  connections_.clear();
}

void Proxy::heal() {
  {
    const std::scoped_lock lock(mutex_);
    for (ActiveRule& rule : rules_) rule.times = 0;
    ++stalls_ended_;
  }
  stall_ended_.notify_all();
  if (listener_) return;
  listener_ = port_.listen();
  acceptor_ = std::jthread([this] { accept_connections(); });
}

void Proxy::deliver_delayed() {
  std::unique_lock lock(mutex_);
  const std::vector<std::string> requests = std::exchange(delayed_, {});
  lock.unlock();
  if (requests.empty()) throw std::runtime_error("the proxy has delayed no request");
  const Descriptor broker = connect_to(broker_port_);
  for (const std::string& request : requests) {
    if (!send_all(broker, request) || !receive_message(broker)) {
      throw std::runtime_error("the broker did not answer a delayed request");
    }
  }
}

void Proxy::rewrite_replies(const std::string& from, const std::string& to) {
  const std::scoped_lock lock(mutex_);
  rewrites_.emplace_back(from, to);
}

void Proxy::accept_connections() {
  while (true) {
    Descriptor client(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!client && errno == EINVAL) return;  // The listener was shut down.
    if (!client) continue;
    connections_.remove_if([](const Connection& old) { return old.threads_ended == 2; });
    Connection& connection = connections_.emplace_back(std::move(client), connect_to(broker_port_));
    const auto start = [&](void (Proxy::*forward)(Connection&)) {
      return std::jthread([this, forward, &connection] {
        (this->*forward)(connection);
        ++connection.threads_ended;
      });
    };
    connection.requests = start(&Proxy::forward_requests);
    connection.replies = start(&Proxy::forward_replies);
  }
}

void Proxy::forward_requests(Connection& connection) {
  while (const std::optional<std::string> request = receive_message(connection.client)) {
    if (!apply_rules(connection, *request) || !send_all(connection.broker, *request)) break;
  }
  connection.break_off();
}

bool Proxy::apply_rules(Connection& connection, const std::string& request) {
  std::unique_lock lock(mutex_);
  for (ActiveRule& rule : rules_) {
    if (rule.api != api_of(request) || rule.hits >= rule.times) continue;
    if (!request.contains(rule.containing)) continue;
    ++rule.hits;
    switch (rule.fault) {
      case Fault::kLoseRequest:
        return false;
      case Fault::kLoseReply:
        connection.reply_to_lose = id_of_request(request);
        return true;
      case Fault::kStall:
        stall_ended_.wait(lock, [&, before = stalls_ended_] {
          return connection.is_broken || stalls_ended_ != before;
        });
        return !connection.is_broken;
      case Fault::kDelay:
        delayed_.push_back(request);
        return false;
    }
  }
  return true;
}

void Proxy::forward_replies(Connection& connection) {
  while (std::optional<std::string> reply = receive_message(connection.broker)) {
    if (id_of_reply(*reply) == connection.reply_to_lose) break;
    {
      const std::scoped_lock lock(mutex_);
      for (const auto& [from, to] : rewrites_) {
        for (std::size_t at = 0; (at = reply->find(from, at)) != std::string::npos; ++at) {
          reply->replace(at, to.size(), to);
        }
      }
    }
    if (!send_all(connection.client, *reply)) break;
  }
  connection.break_off();
}

}  // namespace weir::e2e
