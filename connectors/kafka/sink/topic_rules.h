#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "connectors/kafka/client/cluster.h"
#include "connectors/kafka/client/producer.h"
#include "connectors/kafka/sink/sink_state.h"

/// One refused record spoils its batch and its transaction, and would spoil every replay too. So
/// the sink learns what each topic takes, and checks each record before it is logged.
namespace weir::kafka {

/// The largest record that the sink's own side allows, and the setting that says so.
struct ClientLimit {
  std::size_t bytes = 0;
  std::string setting;
};

ClientLimit limit_for_rows(const Properties& properties);
/// A letter is often about a row that passed that limit, so this one is wider.
ClientLimit limit_for_letters(const Properties& properties);

/// Blocks.
TopicRules read_topic_rules(Cluster& cluster, const TopicInfo& topic, const ClientLimit& client);

/// `properties`, changed so that the producer takes every record, and builds no batch that the
/// target's topics would refuse.
Properties within_rules(Properties properties, const SinkTarget& target);

/// When a record is checked.
struct CheckTime {
  /// In epoch milliseconds.
  std::int64_t now = 0;
  /// If so, its timestamp must leave it time to reach the broker.
  bool is_before_logging = true;
};

bool is_acceptable_timestamp(std::int64_t timestamp, const TopicRules& rules, CheckTime time);

/// Checks all but the partition.
inline bool is_acceptable(const OutgoingRecord& record, const TopicRules& rules, CheckTime time) {
  // Far more than the overhead, so that only a record near the limit is measured exactly.
  constexpr std::size_t kMargin = 128;
  const std::size_t roughly = record.key.size() + record.value.size() + 2 * record.headers.size();
  return (roughly + kMargin <= rules.size_limit || size_on_wire(record) <= rules.size_limit) &&
         (!rules.needs_keys || record.key.data() != nullptr) &&
         (!record.timestamp || is_acceptable_timestamp(*record.timestamp, rules, time));
}

/// Why a record is not acceptable, or else that `topic` lacks its partition.
std::string explain_refusal(const OutgoingRecord& record, std::string_view topic,
                            const TopicRules& rules, CheckTime time);

}  // namespace weir::kafka
