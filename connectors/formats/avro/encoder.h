#pragma once

#include <memory>
#include <optional>

#include "connectors/formats/avro/write_plan.h"
#include "connectors/formats/registry/framing.h"
#include "runtime/table/format.h"

namespace weir::avro {

/// With an `id`, its messages have Confluent's frame.
std::unique_ptr<Encoder> make_encoder(std::shared_ptr<const WritePlan> plan,
                                      std::optional<registry::SchemaId> id);

}  // namespace weir::avro
