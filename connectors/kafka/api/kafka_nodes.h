#pragma once

#include "runtime/api/node_kind.h"
#include "runtime/table/plugins.h"

namespace weir::kafka {

/// The library's side of weir/kafka.h: "kafka_source" and "kafka_sink". Their options are a
/// table's, each after "kafka.". They also take "field name of <member>", and a sink "no
/// serializer". One result serves a whole process, and `plugins` must outlive it.
api::NodeKinds node_kinds(const Plugins& plugins);

}  // namespace weir::kafka
