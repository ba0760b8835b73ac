#pragma once

#include <memory>
#include <optional>

#include "base/time.h"
#include "runtime/graph/edge.h"
#include "runtime/graph/operator.h"

namespace weir::sql {

/// Passes on the first row of each key, and counts the others as filtered. A key is forgotten `ttl`
/// after that row; as in Flink, its duplicates do not prolong that.
std::shared_ptr<const OperatorFactory> make_deduplicate_factory(
    std::shared_ptr<const KeyEncoder> keys, std::optional<Duration> ttl);

}  // namespace weir::sql
