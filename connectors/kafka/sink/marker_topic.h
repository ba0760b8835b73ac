#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <stop_token>
#include <string>

#include "connectors/kafka/client/cluster.h"
#include "connectors/kafka/sink/sink_state.h"

namespace weir::kafka {

class Producer;

std::string marker_topic_name(const std::string& prefix);

/// What a reader finds in a marker topic.
struct MarkerLog {
  /// The last one of each subtask.
  std::map<std::size_t, Marker> markers;
  /// Whoever has the highest attempt, in a marker or a claim, for each run that left one.
  std::map<std::string, WriterId> writers_by_run;
  std::set<std::string> claim_ids;

  Attempt highest_attempt() const;
  /// Throws FencedError if a run has started after `run_id`, which began at `first_attempt`.
  void check_not_overtaken(const std::string& run_id, Attempt first_attempt,
                           const std::string& prefix) const;
};

/// A sink's compacted topic of commit markers, keyed by subtask. Calls block, one at a time.
class MarkerTopic {
 public:
  /// Contacts nothing yet. `patience` is as for Cluster.
  MarkerTopic(Properties properties, std::string prefix, std::stop_token cancelled,
              Duration patience = Cluster::kDefaultPatience);
  ~MarkerTopic();

  void create_if_missing();

  /// Everything ever written, committed or not. Empty if the topic does not exist.
  MarkerLog read_uncommitted();
  /// What is committed, up to the log's present end. None if an open transaction is in the way. A
  /// deposed leader can go on serving its part of the log, so this writes a claim first, and throws
  /// TransientError unless it reads that back.
  std::optional<MarkerLog> read_committed(const WriterId& writer);

  /// Throws FencedError if a newer run, or a later attempt than `writer`, has left a trace.
  void check_not_overtaken(const WriterId& writer);

  /// Announces an attempt before it fences anyone. Otherwise the run that it fences would see no
  /// successor, take the fencing for a timeout, and fence back. Returns the claim's id.
  std::string write_claim(const WriterId& writer);

 private:
  Cluster& cluster();
  std::optional<MarkerLog> read(Isolation isolation, Duration longest_stall);

  Properties properties_;
  std::string prefix_;
  TopicPartition partition_;
  std::stop_token cancelled_;
  Duration patience_;
  std::unique_ptr<Cluster> cluster_;
  std::unique_ptr<Producer> claimant_;
  /// The log's end at the last check_not_overtaken().
  std::optional<Offset> checked_end_;
};

}  // namespace weir::kafka
