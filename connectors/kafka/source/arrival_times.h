#pragma once

#include <cstdint>
#include <deque>
#include <optional>

#include "base/time.h"
#include "connectors/kafka/client/topic_partition.h"

namespace weir::kafka {

/// Says how long a partition's next record has been waiting, without reading it.
///
/// A record that arrives while the log's end is being watched has waited since the end passed it,
/// whatever its timestamp. For one that was there before, the timestamp of the last record read
/// from the same backlog has to do.
class ArrivalTimes {
 public:
  /// The readable end as of `now`; none if the brokers did not answer. Times of the records before
  /// `next` are forgotten.
  void note_end(std::optional<Offset> end, Offset next, TimePoint now);
  /// `timestamp` is in epoch milliseconds, and negative if there is none.
  void note_read(Offset offset, std::int64_t timestamp);

  /// Zero if there is no record from `next` on. None if it is unknown.
  std::optional<Duration> wait_of(Offset next, TimePoint now, std::int64_t epoch_millis) const;

 private:
  /// Offsets from `begin` up to `end`.
  struct Stretch {
    Offset begin = 0;
    Offset end = 0;
    TimePoint seen_at;
    /// They may have been there for long by then.
    bool is_backlog = false;
  };

  std::deque<Stretch> stretches_;
  Offset end_ = 0;
  bool knows_end_ = false;
  Offset last_read_ = -1;
  std::int64_t last_timestamp_ = -1;
};

}  // namespace weir::kafka
