#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>

#include "connectors/kafka/listener/output.h"
#include "connectors/kafka/listener/plan.h"

namespace weir::listener {

/// Writes the records that are given up to their dead-letter topics, which it creates if need be.
class DeadLetters {
 public:
  /// The references must outlive it.
  DeadLetters(const Plan& plan, kafka::Cluster& cluster, Output& output)
      : plan_(plan), cluster_(cluster), output_(output) {}

  /// Returns the topic once the brokers have the letter, or it is part of the next transaction.
  std::string send(const kafka::Received& record, const Failure& failure);

 private:
  struct Destination {
    std::int32_t partitions = 0;
    std::size_t limit = 0;
    /// The topic may be changed, or deleted.
    TimePoint known_until;
  };

  Destination look_up(const std::string& topic, const std::string& source);
  std::size_t size_limit(const std::string& topic);

  const Plan& plan_;
  kafka::Cluster& cluster_;
  Output& output_;
  std::map<std::string, Destination> destinations_;
};

}  // namespace weir::listener
