#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <limits>
#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "tests/e2e/harness/loopback.h"

namespace weir::e2e {

/// Kafka's API keys.
enum class Api : std::int16_t {
  kProduce = 0,
  kFetch = 1,
  kOffsetCommit = 8,
  kInitProducerId = 22,
  kAddPartitionsToTxn = 24,
  kEndTxn = 26,
};

/// What the network does to a request.
enum class Fault : std::uint8_t {
  /// The connection breaks before the broker gets the request.
  kLoseRequest,
  /// The broker carries the request out, and the connection breaks before the reply.
  kLoseReply,
  /// The request, and all behind it on its connection, wait for heal(). cut() discards them.
  kStall,
  /// The connection breaks, but the request is still under way: deliver_delayed() hands it over.
  kDelay,
};

struct Rule {
  Api api;
  Fault fault;
  /// How many requests it applies to.
  int times = std::numeric_limits<int>::max();
  /// Only requests that hold this text: a transactional id, say.
  std::string containing;
};

/// The network between one test's Weir and the brokers. It poses as each of them, so that a
/// client that starts here never learns a way around it. Control it from one thread.
class Proxy {
 public:
  Proxy();
  ~Proxy();

  /// For 'bootstrap.servers'.
  std::string address() const;

  /// Applies it from now on, after the rules before it. Returns a handle for hits().
  std::size_t add(const Rule& rule);
  /// How many requests have met the rule.
  int hits(std::size_t rule);

  /// An outage: breaks every connection and refuses new ones. Returns how many were open.
  std::size_t cut();
  /// Holds each request back for this long.
  void slow_down(std::chrono::milliseconds delay) { delay_ = delay; }
  /// How many requests have been held back so.
  int slowed_requests() const { return slowed_requests_; }
  /// Ends the outage, the slowness and every rule, and lets stalled requests go on.
  void heal();
  /// Returns once the broker has answered each.
  void deliver_delayed();

  /// Changes some bytes of every reply from now on into as many others.
  void rewrite_replies(const std::string& from, const std::string& to);

 private:
  struct Connection;
  struct Route;
  struct Delayed {
    std::uint16_t broker_port = 0;
    std::string request;
  };
  struct ActiveRule : Rule {
    int hits = 0;
  };

  void accept_connections(Route& route);
  void forward_requests(Connection& connection);
  void forward_replies(Connection& connection);
  /// Returns whether the request goes on to the broker.
  bool apply_rules(Connection& connection, const std::string& request);

  /// One for each broker.
  std::list<Route> routes_;
  std::atomic<std::chrono::milliseconds> delay_;
  std::atomic<int> slowed_requests_ = 0;

  std::mutex mutex_;
  std::condition_variable stall_ended_;
  std::uint64_t stalls_ended_ = 0;
  std::vector<ActiveRule> rules_;
  std::vector<Delayed> delayed_;
  std::vector<std::pair<std::string, std::string>> rewrites_;
};

}  // namespace weir::e2e
