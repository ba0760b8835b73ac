#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "runtime/graph/edge.h"

namespace weir::sql {

/// Makes the key of each row of a RowBatch from the given columns. NULL is a value like any other.
/// docs/checkpoint-format.md gives the encoding.
std::shared_ptr<const KeyEncoder> make_key_encoder(std::vector<std::size_t> columns);

}  // namespace weir::sql
