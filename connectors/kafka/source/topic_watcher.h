#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <thread>
#include <vector>

#include "connectors/kafka/client/cluster.h"
#include "connectors/kafka/source/source_config.h"

namespace weir::kafka {

struct LogRange {
  Offset start = 0;
  /// Where a reader at the source's isolation level has to stop.
  Offset readable_end = 0;
  Offset high_watermark = 0;
};

/// What the brokers said in one round of questions.
struct TopicView {
  /// When the round began.
  TimePoint asked_at;
  /// As described after the ranges were. A deleted topic has no partitions.
  std::vector<TopicInfo> topics;
  /// Empty if the brokers did not answer.
  std::map<TopicPartition, LogRange> ranges;
};

/// Keeps asking the brokers about a source's topics, on a thread and connections of its own, so
/// that the answers stay fresh while back-pressure has paused fetching. All the source's subtasks
/// in a process share one. Safe from any thread.
class TopicWatcher {
 public:
  /// Keeps a listener registered.
  using Subscription = std::shared_ptr<void>;

  /// Blocks for the first round. `config` must outlive it.
  TopicWatcher(const SourceConfig& config, std::vector<TopicInfo> topics);

  std::shared_ptr<const TopicView> view() const;

  /// `listener` runs on the watcher's thread after each round. The subscription must not outlive
  /// the watcher.
  [[nodiscard]] Subscription subscribe(std::function<void()> listener);

 private:
  void run();
  void ask();
  std::map<TopicPartition, LogRange> query_ranges();
  bool describe_topics();

  std::stop_source stop_;
  Cluster reader_;
  /// Only needed if the source reads committed records.
  std::optional<Cluster> uncommitted_reader_;
  std::vector<TopicInfo> topics_;

  mutable std::mutex mutex_;
  std::shared_ptr<const TopicView> view_;
  std::map<std::size_t, std::function<void()>> listeners_;
  std::size_t subscriptions_ = 0;

  std::jthread thread_;
};

}  // namespace weir::kafka
