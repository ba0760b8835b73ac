#pragma once

#include <string>

#include "connectors/kafka/client/cluster.h"
#include "connectors/kafka/client/producer.h"
#include "connectors/kafka/sink/sink_state.h"

/// One refused record spoils its batch and its transaction, and would spoil every replay too. So
/// the sink learns what the topic takes, and checks each record before it is logged.
namespace weir::kafka {

/// Blocks. Throws PermanentError if the topic does not exist.
TopicRules read_topic_rules(Cluster& cluster, const std::string& topic,
                            const Properties& properties);

/// `properties`, changed so that the producer builds no batch that the topic would refuse.
Properties within_rules(Properties properties, const TopicRules& rules);

inline bool is_acceptable(const OutgoingRecord& record, const TopicRules& rules) {
  // Far more than the overhead, so that only a record near the limit is measured exactly.
  constexpr std::size_t kMargin = 128;
  return (record.key.size() + record.value.size() + kMargin <= rules.size_limit ||
          size_on_wire(record) <= rules.size_limit) &&
         (!rules.needs_keys || record.key.data() != nullptr);
}

/// Why a record is not acceptable.
std::string explain_refusal(const OutgoingRecord& record, const SinkTarget& target);

}  // namespace weir::kafka
