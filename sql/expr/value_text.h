#pragma once

#include <cstddef>

#include "base/byte_buffer.h"
#include "runtime/data/column.h"
#include "runtime/data/types.h"

namespace weir::sql {

/// Appends what CAST to STRING gives for a scalar that is not null. A TIMESTAMP_LTZ is written in
/// UTC.
void write_value(ByteBuffer& out, const DataType& type, const Column& column, std::size_t row);

}  // namespace weir::sql
