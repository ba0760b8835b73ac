#include "tests/e2e/harness/proxy.h"

#include <atomic>
#include <cstring>
#include <sstream>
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

std::vector<std::uint16_t> find_broker_ports() {
  std::vector<std::uint16_t> ports;
  std::istringstream addresses(broker_address());
  for (std::string address; std::getline(addresses, address, ',');) {
    if (!address.starts_with(std::string(kLoopback) + ":")) {
      throw std::runtime_error("the proxy needs brokers on loopback, not " + address);
    }
    ports.push_back(static_cast<std::uint16_t>(std::stoi(address.substr(kLoopback.size() + 1))));
  }
  return ports;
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
  std::uint16_t broker_port = 0;
  std::atomic<std::int64_t> reply_to_lose = -1;
  std::atomic<bool> is_broken = false;
  std::atomic<int> threads_ended = 0;
  std::jthread requests;
  std::jthread replies;
};

struct Proxy::Route {
  std::uint16_t broker_port = 0;
  ReservedPort port;
  Descriptor listener;
  std::jthread acceptor;
  /// The acceptor's while that runs.
  std::list<Connection> connections;
};

Proxy::Proxy() {
  for (const std::uint16_t broker_port : find_broker_ports()) {
    const Route& route = routes_.emplace_back(broker_port);
    rewrite_replies(endpoint_bytes(broker_port), endpoint_bytes(route.port.number()));
  }
  heal();
}

Proxy::~Proxy() { cut(); }

std::string Proxy::address() const {
  std::string all;
  for (const Route& route : routes_) all += (all.empty() ? "" : ",") + route.port.address();
  return all;
}

std::size_t Proxy::add(const Rule& rule) {
  const std::scoped_lock lock(mutex_);
  rules_.push_back({rule});
  return rules_.size() - 1;
}

int Proxy::hits(std::size_t rule) {
  const std::scoped_lock lock(mutex_);
  return rules_.at(rule).hits;
}

std::size_t Proxy::cut() {
  std::size_t were_open = 0;
  for (Route& route : routes_) {
    if (!route.listener) continue;
    shutdown(route.listener.get(), SHUT_RDWR);
    route.acceptor.join();
    route.listener = {};
    const std::scoped_lock lock(mutex_);
    for (Connection& connection : route.connections) {
      were_open += connection.is_broken ? 0 : 1;
      connection.break_off();
    }
  }
  stall_ended_.notify_all();
  for (Route& route : routes_) route.connections.clear();
  return were_open;
}

void Proxy::heal() {
  slow_down({});
  {
    const std::scoped_lock lock(mutex_);
    for (ActiveRule& rule : rules_) rule.times = 0;
    ++stalls_ended_;
  }
  stall_ended_.notify_all();
  for (Route& route : routes_) {
    if (route.listener) continue;
    route.listener = route.port.listen();
    route.acceptor = std::jthread([this, &route] { accept_connections(route); });
  }
}

void Proxy::deliver_delayed() {
  std::unique_lock lock(mutex_);
  const std::vector<Delayed> delayed = std::exchange(delayed_, {});
  lock.unlock();
  if (delayed.empty()) throw std::runtime_error("the proxy has delayed no request");
  for (const auto& [broker_port, request] : delayed) {
    const Descriptor broker = connect_to(broker_port);
    if (!send_all(broker, request) || !receive_message(broker)) {
      throw std::runtime_error("the broker did not answer a delayed request");
    }
  }
}

void Proxy::rewrite_replies(const std::string& from, const std::string& to) {
  const std::scoped_lock lock(mutex_);
  rewrites_.emplace_back(from, to);
}

void Proxy::accept_connections(Route& route) {
  while (true) {
    Descriptor client(accept4(route.listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!client && errno == EINVAL) return;  // The listener was shut down.
    if (!client) continue;
    route.connections.remove_if([](const Connection& old) { return old.threads_ended == 2; });
    Connection& connection = route.connections.emplace_back(
        std::move(client), connect_to(route.broker_port), route.broker_port);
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
  while (connection.broker) {
    const std::optional<std::string> request = receive_message(connection.client);
    if (!request) break;
    if (const std::chrono::milliseconds delay = delay_; delay.count() > 0) {
      ++slowed_requests_;
      std::this_thread::sleep_for(delay);
    }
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
        delayed_.push_back({connection.broker_port, request});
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
