#pragma once

#include "runtime/graph/watermark.h"
#include "sql/expr/expression.h"

namespace weir::sql {

/// Proposes the value of `timestamp` for each row. One without a zone counts as UTC, as in Flink.
WatermarkGeneratorFactory make_watermark_factory(const ExprPtr& timestamp);

}  // namespace weir::sql
