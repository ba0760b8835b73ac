#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>

#include "connectors/kafka/client/topic_partition.h"

namespace prometheus {
class Counter;
class Gauge;
class Histogram;
class Registry;
template <typename T>
class Family;
}  // namespace prometheus

namespace weir::listener {

enum class Count : std::uint8_t {
  kHandled,
  kFailures,
  kDeadLettered,
  kSkipped,
  kCommitsSucceeded,
  kCommitsFailed,
};

/// One container's series, in a registry that must outlive them. Any thread may count.
class Metrics {
 public:
  Metrics(prometheus::Registry& registry, std::string listener);

  void add(Count count, std::size_t amount = 1);
  void observe_call(std::chrono::duration<double> time);
  void set_running(bool is_running);
  /// Removes the lag of every other partition. For one thread at a time.
  void set_lags(const kafka::Offsets& lags);

 private:
  const std::string listener_;
  std::array<prometheus::Counter*, 6> counters_{};
  prometheus::Histogram* calls_;
  prometheus::Gauge* running_;
  prometheus::Family<prometheus::Gauge>* lag_family_;
  std::map<kafka::TopicPartition, prometheus::Gauge*> lags_;
};

}  // namespace weir::listener
