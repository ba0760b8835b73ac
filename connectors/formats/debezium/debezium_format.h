#pragma once

#include <memory>

#include "runtime/table/format.h"

namespace weir::debezium {

/// Flink's `debezium-json`: Debezium's change events, as Kafka Connect's JsonConverter writes them.
std::unique_ptr<const Format> make_format();

}  // namespace weir::debezium
