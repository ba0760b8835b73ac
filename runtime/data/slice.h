#pragma once

#include <cstddef>
#include <numeric>
#include <vector>

#include "runtime/data/row_batch.h"

namespace weir {

/// A copy of the rows from `begin` up to `end`.
inline RowBatch slice(const RowBatch& rows, std::size_t begin, std::size_t end) {
  std::vector<RowIndex> indexes(end - begin);
  std::iota(indexes.begin(), indexes.end(), static_cast<RowIndex>(begin));
  return rows.take(indexes);
}

}  // namespace weir
