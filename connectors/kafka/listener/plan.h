#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "connectors/kafka/client/cluster.h"
#include "connectors/kafka/client/topic_pattern.h"
#include "weir/listener/container.h"
#include "weir/listener/function.h"

namespace weir::listener {

/// Where a partition starts if the group has no offset for it.
enum class Reset : std::uint8_t { kEarliest, kLatest, kNone };

/// All that was registered for a container, checked and with the defaults filled in.
struct Plan {
  Endpoint endpoint;
  ContainerFactory factory;
  detail::Function function;

  std::optional<kafka::TopicPattern> pattern;
  /// For every client.
  kafka::Properties properties;
  /// What only a member of the group adds to those.
  kafka::Properties membership;
  kafka::Isolation isolation = kafka::Isolation::kCommitted;
  Reset reset = Reset::kEarliest;
  std::size_t max_poll_records = 500;
  Duration transaction_timeout = std::chrono::seconds(30);

  bool is_manual() const {
    return factory.ack_mode == AckMode::kManual || factory.ack_mode == AckMode::kManualImmediate;
  }
  bool has_transactions() const { return !factory.transactional_id_prefix.empty(); }

  kafka::Properties consumer_properties(std::size_t consumer) const;
  /// The consumer's share of the endpoint's explicit partitions.
  std::vector<kafka::TopicPartition> partitions_of(std::size_t consumer) const;

  /// A line for the log, which names the listener.
  std::string line(std::string_view text) const;
};

/// Contacts nothing. Throws UsageError.
Plan make_plan(const Endpoint& endpoint, const ContainerFactory& factory, detail::Function function,
               Notices& notices);

/// How long to wait after a record has failed this often.
Duration delay_after(int failures, const BackOff& back_off);

}  // namespace weir::listener
