#pragma once

#include <atomic>
#include <string_view>

#include "base/byte_buffer.h"
#include "connectors/kafka/sink/sink_config.h"
#include "connectors/kafka/sink/sink_state.h"

namespace weir::kafka {

/// Adds dead letters to a block, where they share the fate of the rows around them. No letter is
/// ever refused. Safe from any thread. An `origin` is as Batch::origin_of() gives it.
class DeadLetterWriter {
 public:
  /// They stand where Java's letters name an exception's class.
  static constexpr std::string_view kRefused = "weir.RecordRefused";
  static constexpr std::string_view kNotEncoded = "weir.RowNotEncoded";

  /// The references must outlive it.
  DeadLetterWriter(const SinkConfig& config, const SinkTarget& target)
      : config_(config), target_(target) {}

  /// Writes a letter about `record` to the errors topic.
  void write_about(const OutgoingRecord& record, std::string_view origin, std::string_view kind,
                   std::string_view cause, ByteBuffer& block);

  /// Writes a finished letter to the topic that it names, or else to the sink's own. It takes any
  /// partition and the present time, and is cut if it is too large.
  void write(OutgoingRecord letter, std::string_view origin, ByteBuffer& block);

 private:
  const SinkConfig& config_;
  const SinkTarget& target_;
  /// Each kind of warning comes at most once a second.
  std::atomic<TimePoint> next_refusal_warning_;
  std::atomic<TimePoint> next_cut_warning_;
};

/// "the row from `origin`", or "a row".
std::string name_row(std::string_view origin);

}  // namespace weir::kafka
