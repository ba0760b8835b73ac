#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "runtime/data/row_batch.h"
#include "runtime/graph/operator.h"
#include "runtime/graph/watermark.h"

namespace weir {

/// Event time in one source subtask. Each split, such as a partition, has its own watermark, and
/// the subtask's is the lowest among those still being read. It never goes back.
class SplitWatermarks {
 public:
  /// Without a generator, only the end of input moves event time.
  explicit SplitWatermarks(std::unique_ptr<WatermarkGenerator> generator)
      : generator_(std::move(generator)) {}

  /// Splits are numbered in the order they are added. Pass the watermark that a checkpoint saved.
  void add_split(Watermark restored = kNoWatermark);
  void end_split(std::size_t split) { splits_[split].ended = true; }
  /// An idle split does not hold the others back. The caller must know that it has no lag.
  void set_idle(std::size_t split, bool is_idle) { splits_[split].is_idle = is_idle; }
  bool is_idle(std::size_t split) const { return splits_[split].is_idle; }
  /// What a checkpoint saves.
  Watermark of_split(std::size_t split) const { return splits_[split].watermark; }

  /// Takes in rows that are about to be emitted, and their origins. Throws RowError.
  void observe(const RowBatch& rows, std::span<const Origin> origins);
  /// The same for a source that works out the watermarks itself.
  void observe(std::size_t split, Watermark proposed);

  /// Tells `out` what has changed: a higher watermark, or that no split is left to wait for. If
  /// those that are left are idle, time first moves to the highest of their watermarks.
  void publish(Output& out);

 private:
  struct Split {
    Watermark watermark;
    bool ended = false;
    bool is_idle = false;
  };

  std::unique_ptr<WatermarkGenerator> generator_;
  std::vector<Split> splits_;
  Watermark published_ = kNoWatermark;
  /// `out` has been told so, and nothing was emitted since.
  bool idle_ = false;
};

}  // namespace weir
