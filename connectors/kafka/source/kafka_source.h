#pragma once

#include <memory>

#include "connectors/kafka/source/source_config.h"
#include "runtime/graph/operator.h"

namespace weir::kafka {

/// A source that emits RowBatches, or what its ObjectDecoder makes.
std::shared_ptr<const OperatorFactory> make_source(SourceConfig config);

}  // namespace weir::kafka
