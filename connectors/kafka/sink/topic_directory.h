#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "connectors/kafka/sink/sink_state.h"

namespace weir::kafka {

/// What one subtask knows of its topics by now. One thread changes it, and any may read.
class TopicDirectory {
 public:
  explicit TopicDirectory(KnownTopics topics)
      : topics_(std::make_shared<const KnownTopics>(std::move(topics))) {}

  /// Another object after each change.
  std::shared_ptr<const KnownTopics> current() const {
    const std::scoped_lock lock(mutex_);
    return topics_;
  }

  void put(const std::string& topic, TopicRules rules) {
    auto changed = std::make_shared<KnownTopics>(*current());
    changed->insert_or_assign(topic, std::move(rules));
    const std::scoped_lock lock(mutex_);
    topics_ = std::move(changed);
  }

  /// Ignores a lower count, which a broker that lags may give. False if the topic is not known.
  bool grow(const std::string& topic, std::int32_t partitions) {
    const std::shared_ptr<const KnownTopics> topics = current();
    const auto found = topics->find(topic);
    if (found == topics->end()) return false;
    if (partitions > found->second.partitions) {
      TopicRules rules = found->second;
      rules.partitions = partitions;
      put(topic, std::move(rules));
    }
    return true;
  }

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<const KnownTopics> topics_;
};

}  // namespace weir::kafka
