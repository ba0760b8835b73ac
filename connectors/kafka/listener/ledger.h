#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>

#include "connectors/kafka/client/topic_partition.h"

namespace weir::listener {

/// Knows how far a partition may be committed: past the last record that is done, but never past
/// one that still waits for its acknowledgment.
class Ledger {
 public:
  /// Tells one delivery of a record from the others.
  using Ticket = std::uint64_t;

  /// The record waits for an acknowledgment. Any earlier ticket for it becomes void.
  Ticket open(kafka::Offset offset);
  /// Does nothing with a void ticket. A cumulative one closes all earlier records too.
  void acknowledge(kafka::Offset offset, Ticket ticket, bool is_cumulative);

  /// The record is done, with no acknowledgment.
  void finish(kafka::Offset offset);
  /// The record holds nothing back, but only a later one gets it committed.
  void pass_over(kafka::Offset offset) { open_.erase(offset); }

  /// Forgets everything, and voids every ticket.
  void restart_at(kafka::Offset offset);
  /// Forgets the records from `offset` on.
  void rewind_to(kafka::Offset offset);

  kafka::Offset committable() const;
  bool is_open(kafka::Offset offset) const { return open_.contains(offset); }
  std::size_t unacknowledged() const { return open_.size(); }
  std::optional<kafka::Offset> oldest_unacknowledged() const;

 private:
  std::map<kafka::Offset, Ticket> open_;
  kafka::Offset done_before_ = 0;
  Ticket last_ticket_ = 0;
};

}  // namespace weir::listener
