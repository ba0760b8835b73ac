#pragma once

#include <atomic>
#include <cstdint>
#include <limits>
#include <list>
#include <mutex>
#include <poll.h>
#include <string>
#include <string_view>
#include <thread>

#include "tests/e2e/harness/loopback.h"

namespace weir::e2e {

/// Passes bytes on without reading them, so unlike Proxy it can stand in a TLS connection.
class Relay {
 public:
  Relay(const ReservedPort& from, const ReservedPort& to)
      : listener_(from.listen()), target_(to.number()) {}
  ~Relay() { shutdown(listener_.get(), SHUT_RDWR); }

  /// Breaks every connection. Each new one breaks too, when its client speaks after `turns`
  /// answers.
  void cut_after(int turns) {
    turns_ = turns;
    cuts_ = 0;
    ++era_;
  }
  /// The same as cut_after(0), as soon as a client sends `text`, which the server does not get.
  void cut_at(const std::string& text) { arm(text, true); }
  /// Passes on the next request that holds `text`, and breaks its connection instead of answering.
  void lose_answer_to(const std::string& text) { arm(text, false); }
  void heal() { turns_ = kNever; }
  /// How many connections were broken at a request or an answer, since the last of those calls.
  int cuts() const { return cuts_; }

 private:
  static constexpr int kNever = std::numeric_limits<int>::max();

  void arm(const std::string& text, bool cuts_all) {
    const std::scoped_lock lock(mutex_);
    trigger_ = text;
    trigger_cuts_all_ = cuts_all;
    cuts_ = 0;
  }

  /// Returns whether the answer to `request` is to be lost.
  bool pull_trigger(std::string_view request) {
    const std::scoped_lock lock(mutex_);
    if (trigger_.empty() || !request.contains(trigger_)) return false;
    trigger_.clear();
    if (trigger_cuts_all_) cut_after(0);
    return !trigger_cuts_all_;
  }

  void pass_on(const std::stop_token& stop, const Descriptor& client) {
    const int era = era_;
    const Descriptor broker = connect_to(target_);
    int answers = 0;
    bool is_brokers_turn = false;
    bool loses_answer = false;
    while (broker && era == era_ && !stop.stop_requested()) {
      pollfd ends[] = {{client.get(), POLLIN, 0}, {broker.get(), POLLIN, 0}};
      if (poll(ends, 2, 20) <= 0) continue;
      const bool is_from_client = ends[0].revents != 0;
      char bytes[16384];
      const ssize_t count = recv((is_from_client ? client : broker).get(), bytes, sizeof bytes, 0);
      if (count <= 0) break;
      if (is_from_client) loses_answer |= pull_trigger(std::string_view(bytes, count));
      if (is_from_client ? answers >= turns_ : loses_answer) {
        ++cuts_;
        break;
      }
      if (is_brokers_turn && !is_from_client) ++answers;
      is_brokers_turn = is_from_client;
      if (!send_all(is_from_client ? broker : client, std::string_view(bytes, count))) break;
    }
    shutdown(client.get(), SHUT_RDWR);
  }

  void accept_connections() {
    std::list<std::jthread> connections;
    while (Descriptor client{accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
      connections.emplace_back(
          [this](const std::stop_token& stop, Descriptor socket) { pass_on(stop, socket); },
          std::move(client));
    }
  }

  const Descriptor listener_;
  const std::uint16_t target_;
  std::mutex mutex_;
  std::string trigger_;
  bool trigger_cuts_all_ = false;
  std::atomic<int> turns_ = kNever;
  std::atomic<int> cuts_ = 0;
  std::atomic<int> era_ = 0;
  std::jthread acceptor_{[this] { accept_connections(); }};
};

}  // namespace weir::e2e
