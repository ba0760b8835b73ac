#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/kafka/client/cluster.h"
#include "runtime/graph/watermark.h"

namespace weir::kafka {

/// Unlike an offset alone, this names one record even in a log that was cut back and written again.
struct RecordId {
  Offset offset = 0;
  std::int32_t leader_epoch = 0;

  bool operator==(const RecordId&) const = default;
};

/// A partition, and how far it has been read.
struct Split {
  TopicPartition partition;
  Offset next_offset = 0;
  /// For a bounded source, the first offset that is not read.
  std::optional<Offset> stop_offset;
  Watermark watermark = kNoWatermark;
  /// Empty if the SourceIdentity has it.
  std::string topic_id;
  /// If known. Only commit markers and aborted records lie between it and `next_offset`.
  std::optional<RecordId> last_read;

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
