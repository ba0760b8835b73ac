#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <tuple>
#include <utility>

#include "connectors/kafka/client/producer.h"
#include "connectors/kafka/sink/sink_state.h"

namespace weir::kafka {

/// Carries the producers that recovery fenced with to the subtasks of the same process, which
/// saves them from taking over their ids a second time. Safe from any thread.
class ProducerPool {
 public:
  void put(const SinkTarget& target, std::size_t subtask, std::unique_ptr<Producer> producer) {
    const std::scoped_lock lock(mutex_);
    producers_[key_of(target, subtask)] = std::move(producer);
  }

  /// Null if there is none.
  std::unique_ptr<Producer> take(const SinkTarget& target, std::size_t subtask) {
    const std::scoped_lock lock(mutex_);
    auto node = producers_.extract(key_of(target, subtask));
    return node ? std::move(node.mapped()) : nullptr;
  }

 private:
  using Key = std::tuple<std::string, Attempt, std::string, std::size_t>;

  static Key key_of(const SinkTarget& target, std::size_t subtask) {
    return {target.writer.run_id, target.writer.attempt, target.prefix, subtask};
  }

  std::mutex mutex_;
  std::map<Key, std::unique_ptr<Producer>> producers_;
};

}  // namespace weir::kafka
