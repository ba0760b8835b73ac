#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "base/time.h"
#include "runtime/graph/watermark.h"

namespace weir {

/// Keeps the splits of some sources close together in event time.
struct WatermarkAlignment {
  std::string group;
  /// A split is not read while it is further than this ahead of the group's lowest watermark.
  Duration max_drift{0};
  /// How often processes tell each other of their lowest watermarks.
  Duration update_interval{1000};
};

/// One process's view of an alignment group, for one attempt. Safe from any thread.
///
/// Each member, a source subtask, says which watermark it holds the group at: kFinalWatermark for
/// none. Members and processes that have not been heard from hold it at kNoWatermark.
class WatermarkGroup {
 public:
  using Member = std::size_t;

  /// `members` subtasks will join in this process.
  WatermarkGroup(std::size_t members, bool spans_processes);

  /// `wake` runs on any thread when the lowest watermark has changed, and must not call back.
  Member join(std::function<void()> wake);
  /// Once this returns, the member's `wake` is not running and never runs again.
  void leave(Member member);

  /// Returns the lowest watermark of the whole group.
  Watermark hold_at(Member member, Watermark watermark);

  Watermark lowest_here() const;
  void set_lowest_elsewhere(Watermark watermark);

 private:
  void update_lowest();

  mutable std::mutex mutex_;
  std::vector<Watermark> held_at_;
  std::vector<std::function<void()>> wakes_;
  Watermark elsewhere_;
  Watermark lowest_ = kNoWatermark;
};

/// By the group's name.
using GroupWatermarks = std::map<std::string, Watermark>;

/// Implemented by the subtasks of a source whose factory gives an alignment.
class AlignedSource {
 public:
  virtual ~AlignedSource() = default;

  /// Comes before the first poll. `group` outlives the source.
  virtual void align_with(WatermarkGroup& group) = 0;
};

}  // namespace weir
