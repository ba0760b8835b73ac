#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "connectors/formats/protobuf/framing.h"
#include "connectors/formats/protobuf/mapping.h"
#include "connectors/formats/protobuf/settings.h"
#include "runtime/table/format.h"

namespace weir::protobuf {

/// `mapping` was made for reading, and `wanted` are indexes into its columns. `lookup` is empty if
/// there is no registry.
std::unique_ptr<Decoder> make_decoder(std::shared_ptr<const TableMapping> mapping,
                                      const std::vector<std::size_t>& wanted,
                                      const Settings& settings, SchemaLookup lookup);

}  // namespace weir::protobuf
