#pragma once

#include <memory>

#include "runtime/graph/edge.h"

namespace weir {

/// The codec of every edge that carries RowBatch, whatever its columns. Row kinds and origins
/// travel with the rows. Its bytes only pass between processes of one release, and are never
/// stored.
std::shared_ptr<const BatchCodec> row_batch_codec();

}  // namespace weir
