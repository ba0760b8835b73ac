#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>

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
  /// The record is never cut: if it cannot be written whole, this or the transaction throws.
  std::string send(const kafka::Received& record, const Failure& failure);

 private:
  struct Destination {
    std::int32_t partitions = 0;
    std::size_t limit = 0;
    /// The topic may be changed, or deleted.
    TimePoint known_until;
  };

  /// These take the letter's headers from the fullest to the barest, and return which they used.
  std::size_t write_now(kafka::OutgoingRecord letter, std::span<const std::string_view> headers,
                        std::size_t limit);
  std::size_t add_to_transaction(kafka::OutgoingRecord letter,
                                 std::span<const std::string_view> headers, std::size_t limit);

  void create(const std::string& topic, const std::string& source);
  Destination look_up(const std::string& topic, const std::string& source);
  std::size_t size_limit(const std::string& topic);

  const Plan& plan_;
  kafka::Cluster& cluster_;
  Output& output_;
  std::map<std::string, Destination> destinations_;
};

}  // namespace weir::listener
