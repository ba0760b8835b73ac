#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/kafka/client/cluster.h"
#include "runtime/graph/watermark.h"

namespace weir::kafka {

/// A partition, and how far it has been read.
struct Split {
  TopicPartition partition;
  Offset next_offset = 0;
  /// For a bounded source, the first offset that is not read.
  std::optional<Offset> stop_offset;
  Watermark watermark = kNoWatermark;
  /// Empty if the SourceIdentity has it.
  std::string topic_id;

  bool has_ended() const { return stop_offset && next_offset >= *stop_offset; }
  bool operator==(const Split&) const = default;
};

/// The coordinator's state: what the offsets in the splits refer to.
struct SourceIdentity {
  std::string cluster_id;
  std::vector<TopicInfo> topics;
  /// OffsetRule::to_string() of the bound, if there is one.
  std::string bound;
  /// The text of the pattern, if there is one.
  std::string pattern;
  /// See turns_after().
  std::vector<std::size_t> turns;
};

/// The stored forms are in source_state.proto. Decoding throws PermanentError.
std::string encode(const SourceIdentity& identity);
std::string encode(const std::vector<Split>& splits);
SourceIdentity decode_source_identity(std::string_view bytes);
std::vector<Split> decode_splits(std::string_view bytes);

}  // namespace weir::kafka
