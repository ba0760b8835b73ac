#pragma once

#include <cstddef>

#include "connectors/kafka/listener/mailbox.h"
#include "connectors/kafka/listener/metrics.h"
#include "connectors/kafka/listener/output.h"
#include "connectors/kafka/listener/partition.h"
#include "connectors/kafka/listener/plan.h"

namespace weir::listener {

/// Commits a consumer's ledgers when the ack mode says so. It throws only what no retry can cure.
/// After any other failure the offsets stay due; or, with transactions, the partitions are in
/// doubt.
class Committer {
 public:
  /// The references must outlive it.
  Committer(const Plan& plan, Metrics& metrics, Mailbox& mailbox, kafka::GroupConsumer& consumer,
            Output& output, Partitions& partitions);

  /// After the listener or a recovery has finished with some records.
  void after_records(std::size_t count);
  /// `was_empty` if no record has come for the poll timeout.
  void between_polls(bool was_empty);
  /// Now, unless a commit has only just failed.
  void commit_soon();
  /// Now.
  void commit();

  /// Enters the acknowledgments that have come in the ledgers.
  void take_acks();
  /// Drops what is not committed yet, and puts the partitions that it came from in doubt.
  void abandon_transaction();
  /// A commit has only just failed.
  bool is_backing_off() const { return Clock::now() < next_try_; }

 private:
  bool is_due(bool was_empty) const;

  const Plan& plan_;
  Metrics& metrics_;
  Mailbox& mailbox_;
  kafka::GroupConsumer& consumer_;
  Output& output_;
  Partitions& partitions_;

  std::size_t uncommitted_ = 0;
  TimePoint last_commit_ = Clock::now();
  bool has_failed_ = false;
  TimePoint next_try_;
};

}  // namespace weir::listener
