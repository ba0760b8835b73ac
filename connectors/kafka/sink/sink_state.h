#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/ids.h"

namespace weir::kafka {

/// Counts a subtask's segments. Unlike a checkpoint's number, it never runs backwards.
using SegmentNumber = std::uint64_t;

/// An attempt of a run of a job.
struct WriterId {
  std::string job_name;
  std::string lineage;
  std::string run_id;
  Attempt first_attempt;
  Attempt attempt;

  bool operator==(const WriterId&) const = default;
};

/// What a topic takes.
struct TopicRules {
  std::int32_t partitions = 0;
  /// Of a batch, and so of a record.
  std::size_t size_limit = 0;
  /// Names the setting that size_limit comes from.
  std::string size_limit_setting;
  bool needs_keys = false;
  /// How far a timestamp may lie before and after the broker's clock.
  std::optional<std::int64_t> max_ms_before;
  std::optional<std::int64_t> max_ms_after;
  /// The broker stamps each record itself.
  bool replaces_timestamps = false;

  bool operator==(const TopicRules&) const = default;
};

using KnownTopics = std::map<std::string, TopicRules, std::less<>>;

/// The coordinator's state: where an attempt writes, and as whom.
struct SinkTarget {
  std::string cluster_id;
  /// Where a record goes that names no topic. Empty if each must name one.
  std::string topic;
  /// Those that the options name, as read at the start of the attempt.
  KnownTopics topics;
  /// What the producers are built for.
  std::size_t largest_record = 0;
  std::size_t largest_batch = 0;

  // For exactly-once.
  std::string prefix;
  WriterId writer;
  /// Every subtask numbers its segments from the one after this.
  SegmentNumber base_segment = 0;

  bool operator==(const SinkTarget&) const = default;
};

/// Written inside a transaction, so it is visible exactly if that transaction's output is.
struct Marker {
  WriterId writer;
  /// This segment and all before it are committed...
  SegmentNumber segment = 0;
  /// ...or of this one only so many blocks, in the middle of a replay.
  std::optional<std::uint64_t> blocks;
  /// Set in a claim alone, which it tells from all others.
  std::string claim_id;

  bool operator==(const Marker&) const = default;
};

/// "topic 'orders'", or "several topics".
std::string name_output(const SinkTarget& target);

/// The stored forms are in sink_state.proto. Decoding throws PermanentError.
std::string encode(const SinkTarget& target);
SinkTarget decode_sink_target(std::string_view bytes);

std::string encode(const Marker& marker);
Marker decode_marker(std::string_view bytes);

/// A subtask's state: the last segment that it knows to be committed. Its attached files are the
/// segments after that. An attempt's first checkpoint has none, as no baseline exists yet.
std::string encode_committed_segment(SegmentNumber segment);
std::optional<SegmentNumber> decode_committed_segment(std::string_view bytes);

}  // namespace weir::kafka
