#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>

#include "base/time.h"
#include "connectors/kafka/client/group_consumer.h"
#include "connectors/kafka/listener/ledger.h"
#include "weir/listener/container.h"

namespace weir::listener {

/// A record that has been fetched, and that neither the listener nor a recovery has finished with.
struct Pending {
  kafka::Received record;
  int failures = 0;
  /// Set once the record is given up. The listener does not see it again.
  std::unique_ptr<Failure> given_up_for;
  /// ErrorHandler::on_give_up has had it.
  bool was_reported = false;
};

/// What a consumer knows of a partition from its assignment to its revocation. Only that consumer's
/// thread touches it.
///
/// A record leaves the backlog only when the ledger has heard of it, or by a move, which restarts
/// the ledger. So retries and pauses need no seek, and no commit can pass a record in the backlog.
struct Partition {
  /// Reading has to go on from somewhere else. Until then, what is fetched is dropped.
  bool is_moving() const { return wanted || is_in_doubt || seek_to; }
  bool needs_commit() const { return is_unanchored || ledger.committable() != committed; }
  /// The next offset that the listener needs.
  kafka::Offset position() const {
    return backlog.empty() ? read_up_to : backlog.front().record.offset;
  }

  kafka::TopicPartition name;
  std::deque<Pending> backlog;
  Ledger ledger;
  /// As far as we know. If the group has no offset, where the partition started.
  kafka::Offset committed = 0;
  /// Whoever had the partition next would not start where we do. It waits for a commit.
  bool is_unanchored = false;

  /// The application has asked for a seek.
  std::optional<Position> wanted;
  /// A transaction has failed, and only the group's offset tells whether it took effect.
  bool is_in_doubt = false;
  /// The client has yet to carry out this seek.
  std::optional<kafka::Offset> seek_to;

  bool is_paused = false;
  /// The end of a back-off.
  TimePoint rests_until;

  /// Of the last record that was fetched since the last move; -1 if there is none.
  kafka::Offset last_offset = -1;
  std::int64_t last_timestamp = 0;
  /// Also passes commit markers and aborted records, which are never fetched.
  kafka::Offset read_up_to = 0;
  /// The oldest unacknowledged record when that was last looked at.
  std::optional<kafka::Offset> awaited;
};

using Partitions = std::map<kafka::TopicPartition, std::shared_ptr<Partition>>;

}  // namespace weir::listener
