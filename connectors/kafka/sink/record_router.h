#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "connectors/kafka/sink/sink_config.h"
#include "connectors/kafka/sink/topic_directory.h"
#include "connectors/kafka/sink/topic_rules.h"

namespace weir::kafka {

enum class Verdict : std::uint8_t {
  kAccepted,
  kRefused,
  /// Its topic or its partition is not known, but may have been made since we last looked.
  kInDoubt,
};

/// Checks records against their topics, and applies the partitioner. It never blocks. One instance
/// serves one thread.
class RecordRouter {
 public:
  /// The references must outlive it.
  RecordRouter(const SinkConfig& config, const TopicDirectory& topics, std::size_t subtask);

  /// Reads the clock and the directory. Call it before each batch.
  void refresh();

  /// Changes only a record that it accepts.
  Verdict route(OutgoingRecord& record) {
    Route* const route = record.topic.empty() ? only_route_ : find(record.topic);
    if (route == nullptr) [[unlikely]] {
      return objection_to(record.topic).empty() ? Verdict::kInDoubt : Verdict::kRefused;
    }
    if (!is_acceptable(record, route->rules, time_)) [[unlikely]] {
      return Verdict::kRefused;
    }
    if (record.partition >= route->rules.partitions) [[unlikely]] {
      return Verdict::kInDoubt;
    }
    if (record.timestamp && route->warns_of_timestamps) warn_of_timestamps(record, *route);
    if (record.partition == OutgoingRecord::kAnyPartition) record.partition = choose(*route);
    return Verdict::kAccepted;
  }

  /// Why route() did not accept the record.
  std::string explain(const OutgoingRecord& record);
  std::string_view topic_of(const OutgoingRecord& record) const {
    return record.topic.empty() ? std::string_view(config_.topic) : record.topic;
  }
  /// Of the sink's one topic; 0 if it has several.
  std::int32_t partitions() const {
    return only_route_ == nullptr ? 0 : only_route_->rules.partitions;
  }

 private:
  struct Route {
    TopicRules rules;
    /// For the fixed and the round-robin partitioner.
    std::int32_t next_partition = 0;
    bool warns_of_timestamps = false;
  };

  Route* find(std::string_view topic);
  /// Why no record may name this topic, which has no route; empty if one may.
  std::string objection_to(std::string_view topic) const;
  void warn_of_timestamps(const OutgoingRecord& record, Route& route) const;

  std::int32_t choose(Route& route) const {
    if (config_.partitioner == Partitioner::kDefault) return OutgoingRecord::kAnyPartition;
    const std::int32_t chosen = route.next_partition;
    if (config_.partitioner == Partitioner::kRoundRobin) {
      route.next_partition = (chosen + 1) % route.rules.partitions;
    }
    return chosen;
  }

  const SinkConfig& config_;
  const TopicDirectory& topics_;
  const std::int32_t subtask_;
  std::shared_ptr<const KnownTopics> seen_;
  std::map<std::string, Route, std::less<>> routes_;
  Route* only_route_ = nullptr;
  CheckTime time_;
};

}  // namespace weir::kafka
