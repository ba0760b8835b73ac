#pragma once

#include "runtime/api/node_kind.h"

namespace weir::kafka {

/// The library's side of weir/kafka.h: "kafka_source" and "kafka_sink". Their options are a
/// table's, each after "kafka.". One result serves a whole process.
api::NodeKinds node_kinds();

}  // namespace weir::kafka
