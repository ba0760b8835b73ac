#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "tests/e2e/harness/fixture.h"
#include "weir/listener.h"

namespace weir::listener::test {

using namespace std::chrono_literals;
using e2e::Offsets;
using e2e::wait_until;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAreArray;
using State = Container::State;
using Numbers = std::vector<std::int64_t>;

inline constexpr auto kOffsetCommit = static_cast<e2e::Api>(8);

struct Order {
  std::int64_t id = 0;
};

/// From `first` up to `end`.
inline Numbers numbers(std::int64_t first, std::int64_t end) {
  Numbers all(end - first);
  std::iota(all.begin(), all.end(), first);
  return all;
}

/// A list that several threads may use.
template <typename T>
class Journal {
 public:
  void add(T item) {
    const std::scoped_lock lock(mutex_);
    items_.push_back(std::move(item));
  }
  std::vector<T> all() const {
    const std::scoped_lock lock(mutex_);
    return items_;
  }
  /// Waits until it has at least that many.
  std::vector<T> await(std::size_t count) const {
    wait_until(fmt::format("there are {} entries", count), [&] { return all().size() >= count; });
    return all();
  }

 private:
  mutable std::mutex mutex_;
  std::vector<T> items_;
};

/// Containers in the test's own process. Their listeners may use only the fixture's members, since
/// they outlive the test's body.
class Listening : public e2e::EndToEnd {
 protected:
  void TearDown() override {
    is_released = true;
    registry.stop();
    EndToEnd::TearDown();
  }

  /// Orders with the next ids, on the partitions in turn.
  void feed_orders(int count) {
    e2e::Records records;
    for (int i = 0; i < count; ++i, ++next_id) {
      records.push_back({.key = std::to_string(next_id),
                         .value = fmt::format(R"({{"id": {}}})", next_id),
                         .partition = static_cast<std::int32_t>(next_id % partitions)});
    }
    feed(records);
  }

  void create_input(int partition_count, int orders) {
    admin.create_topic(input, partitions = partition_count);
    feed_orders(orders);
  }

  /// Each has another id, and the same group.
  Container& listen(const Listener& listener) {
    endpoint.id = fmt::format("listener-{}", registry.containers().size());
    Container& container = registry.add(endpoint, factory, listener);
    container.start();
    return container;
  }
  Container& listen() {
    return listen([this](Order order) { seen.add(order.id); });
  }

  Offsets committed() { return admin.group_offsets(name, input); }
  void await_committed(const Offsets& offsets) {
    wait_until("the offsets are committed", [&] { return committed() == offsets; });
  }
  static void await_state(Container& container, State state) {
    wait_until("the container's state changes", [&] { return container.state() == state; });
  }
  static void await_assigned(Container& container, std::size_t count) {
    wait_until("the partitions are assigned",
               [&] { return container.assigned_partitions().size() == count; });
  }
  /// For a listener.
  void await_release() {
    wait_until("the test lets the listener go on", [&] { return is_released.load(); });
  }
  /// Returns after a consumer has polled for a while without a record for its listener. That needs
  /// count_idle_events().
  void await_idleness() {
    wait_until("a consumer is idle",
               [&, before = idle_events.load()] { return idle_events >= before + 3; });
  }
  void count_idle_events() {
    factory.idle_event_interval = 100ms;
    factory.on_idle = [this](Container&, const std::vector<TopicPartition>&) { ++idle_events; };
  }

  /// The sum of its series, if it has any.
  std::optional<double> metric(const std::string& metric_name) {
    const std::string text = registry.metrics_text();
    const std::string start = "\nweir_listener_" + metric_name + "{";
    std::optional<double> sum;
    for (std::size_t at = 0; (at = text.find(start, at)) != std::string::npos; ++at) {
      sum = sum.value_or(0) + std::stod(text.substr(text.find("} ", at) + 2));
    }
    return sum;
  }

  const std::string letters = input + "-dlt";
  int partitions = 1;
  std::int64_t next_id = 0;
  Endpoint endpoint{.topics = {input}, .group = name};
  ContainerFactory factory{.properties = {{"bootstrap.servers", e2e::broker_address()},
                                          {"heartbeat.interval.ms", "200"},
                                          {"fetch.max.wait.ms", "50"}},
                           .error_handler = {.back_off = {3, 1ms}}};

  Journal<std::int64_t> seen;
  Journal<std::string> events;
  Journal<Acknowledgment> held;
  std::atomic<bool> is_released = false;
  std::atomic<int> idle_events = 0;
  Registry registry;
};

}  // namespace weir::listener::test
