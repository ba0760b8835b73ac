#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>

#include "base/time.h"

namespace weir {

struct CheckpointRecord {
  /// Of one that failed: the number that it would have had.
  std::uint64_t number = 0;
  /// Epoch milliseconds.
  std::int64_t triggered_at = 0;
  Duration took{0};
  std::uint64_t size = 0;
  /// What `weir run -s` takes.
  std::string path;
  bool is_savepoint = false;
  /// Empty if it completed.
  std::string failure;
};

/// What has become of the checkpoints of a run, for people to look at.
struct CheckpointHistory {
  std::uint64_t completed = 0;
  std::uint64_t failed = 0;
  std::uint64_t restored = 0;
  bool is_in_progress = false;

  std::optional<CheckpointRecord> last_completed;
  std::optional<CheckpointRecord> last_failed;
  std::optional<CheckpointRecord> last_savepoint;
  std::optional<CheckpointRecord> last_restored;
  /// Newest first.
  std::deque<CheckpointRecord> recent;
};

}  // namespace weir
