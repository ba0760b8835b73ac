#include "runtime/graph/split_watermarks.h"

#include <algorithm>
#include <utility>

namespace weir {

void SplitWatermarks::add_split(Watermark restored) { splits_.push_back({.watermark = restored}); }

void SplitWatermarks::observe(const RowBatch& rows, std::span<const Origin> origins) {
  if (!generator_) return;
  const ColumnPtr proposals = generator_->propose(rows);
  const std::span<const Watermark> values = proposals->values<Watermark>();
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (proposals->is_null(row)) continue;
    Watermark& watermark = splits_[origins[row].split].watermark;
    watermark = std::max(watermark, std::min(values[row], kFinalWatermark - 1));
  }
}

void SplitWatermarks::publish(Output& out) {
  std::optional<Watermark> lowest;
  for (const Split& split : splits_) {
    if (!split.ended) lowest = std::min(lowest.value_or(split.watermark), split.watermark);
  }
  if (!lowest) {
    if (!std::exchange(idle_, true)) out.mark_idle();
  } else if (*lowest > published_) {
    idle_ = false;
    published_ = *lowest;
    out.emit_watermark(published_);
  }
}

}  // namespace weir
