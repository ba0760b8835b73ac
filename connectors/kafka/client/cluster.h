#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/time.h"
#include "connectors/kafka/client/properties.h"
#include "connectors/kafka/client/topic_partition.h"

namespace weir::kafka {

class Handle;

enum class Isolation : std::uint8_t { kCommitted, kUncommitted };

/// As 'isolation.level' spells it.
std::string to_string(Isolation isolation);

struct TopicInfo {
  std::string name;
  /// Changes when the topic is deleted and made again. Empty if the brokers keep none.
  std::string id;
  std::int32_t partitions = 0;

  bool exists() const { return partitions > 0; }
};

std::vector<TopicPartition> partitions_of(const std::vector<TopicInfo>& topics);

/// Asks a cluster about its topics and offsets. Calls block, one at a time. Each rides out brief
/// trouble, such as a change of leader, and throws an Error that names the brokers once its
/// patience is over, or Cancelled.
class Cluster {
 public:
  static constexpr Duration kDefaultPatience = std::chrono::seconds(20);

  /// `isolation` decides where a partition ends. committed_offsets() needs a 'group.id'.
  Cluster(Properties properties, Isolation isolation, std::stop_token cancelled,
          Duration patience = kDefaultPatience);
  ~Cluster();

  /// Makes first contact, and so gives up sooner than the other calls.
  std::string id();

  /// Of all the topics that we are allowed to see. On a large cluster this is costly.
  std::vector<std::string> topic_names();
  /// In the order of `names`. A topic that does not exist has no partitions.
  std::vector<TopicInfo> describe(const std::vector<std::string>& names);
  /// The same, but it keeps asking for a moment while one is missing: the broker that answers may
  /// not have heard of a new topic yet.
  std::vector<TopicInfo> describe_patiently(const std::vector<std::string>& names);
  std::optional<TopicInfo> find_topic(const std::string& name);
  /// Throws PermanentError if there is no such topic.
  TopicInfo topic(const std::string& name);
  /// Throws PermanentError if the brokers say that their ACLs keep us from writing to the topic.
  void check_may_write(const std::string& name);
  /// A topic's effective configuration; none if we are not allowed to see it.
  std::optional<OptionMap> topic_config(const std::string& name);
  /// With one partition and the default replication. That it exists already is success. False if
  /// the brokers refuse `config`.
  bool create_topic(const std::string& name, const OptionMap& config);

  Offsets start_offsets(const std::vector<TopicPartition>& partitions);
  Offsets end_offsets(const std::vector<TopicPartition>& partitions);
  /// The first offset stamped at or after a time, for the partitions that have one.
  Offsets offsets_at_time(const std::vector<TopicPartition>& partitions, std::int64_t epoch_millis);
  /// For the partitions that have one.
  Offsets committed_offsets(const std::vector<TopicPartition>& partitions);

 private:
  std::unique_ptr<Handle> handle_;
  std::stop_token cancelled_;
  Duration patience_;
};

}  // namespace weir::kafka
