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
  /// What a checkpoint saves.
  Watermark of_split(std::size_t split) const { return splits_[split].watermark; }

  /// Takes in rows that are about to be emitted, and their origins. Throws RowError.
  void observe(const RowBatch& rows, std::span<const Origin> origins);

  /// Tells `out` what has changed: a higher watermark, or that no split is left to wait for.
  void publish(Output& out);

 private:
  struct Split {
    Watermark watermark;
    bool ended = false;
  };

  std::unique_ptr<WatermarkGenerator> generator_;
  std::vector<Split> splits_;
  Watermark published_ = kNoWatermark;
  bool idle_ = false;
};

}  // namespace weir
