#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>

#include "runtime/data/row_batch.h"

namespace weir {

/// A promise that no later record has an event time at or before this, in epoch milliseconds.
using Watermark = std::int64_t;

inline constexpr Watermark kNoWatermark = std::numeric_limits<Watermark>::min();
/// Only the end of input emits this.
inline constexpr Watermark kFinalWatermark = std::numeric_limits<Watermark>::max();

/// Evaluates a table's WATERMARK expression. One instance serves one source subtask.
class WatermarkGenerator {
 public:
  virtual ~WatermarkGenerator() = default;

  /// The watermark that each row proposes, as a kInt64 column; a null row proposes none.
  /// Throws RowError.
  virtual ColumnPtr propose(const RowBatch& rows) = 0;
};

using WatermarkGeneratorFactory = std::function<std::unique_ptr<WatermarkGenerator>()>;

}  // namespace weir
