#include "runtime/graph/split_watermarks.h"

#include <algorithm>
#include <utility>

namespace weir {

void SplitWatermarks::add_split(Watermark restored) { splits_.push_back({.watermark = restored}); }

void SplitWatermarks::observe(const RowBatch& rows, std::span<const Origin> origins) {
  idle_ = false;
  if (!generator_) return;
  const ColumnPtr proposals = generator_->propose(rows);
  const std::span<const Watermark> values = proposals->values<Watermark>();
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (!proposals->is_null(row)) observe(origins[row].split, values[row]);
  }
}

void SplitWatermarks::observe(std::size_t split, Watermark proposed) {
  idle_ = false;
  Watermark& watermark = splits_[split].watermark;
  watermark = std::max(watermark, std::min(proposed, kFinalWatermark - 1));
}

void SplitWatermarks::publish(Output& out) {
  std::optional<Watermark> lowest_active;
  Watermark highest_idle = kNoWatermark;
  for (const Split& split : splits_) {
    if (split.ended) continue;
    if (split.is_idle) {
      highest_idle = std::max(highest_idle, split.watermark);
    } else {
      lowest_active = std::min(lowest_active.value_or(split.watermark), split.watermark);
    }
  }
  if (const Watermark watermark = lowest_active.value_or(highest_idle); watermark > published_) {
    idle_ = false;
    published_ = watermark;
    out.emit_watermark(published_);
  }
  if (!lowest_active && !idle_) out.mark_idle();
  idle_ = !lowest_active;
}

}  // namespace weir
