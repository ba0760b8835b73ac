#pragma once

#include <memory>
#include <string>

#include "connectors/formats/protobuf/mapping.h"
#include "connectors/formats/protobuf/settings.h"
#include "runtime/table/format.h"

namespace weir::protobuf {

/// `mapping` was made for writing. `frame` goes before each message.
std::unique_ptr<Encoder> make_encoder(std::shared_ptr<const TableMapping> mapping,
                                      const Settings& settings, std::string frame);

}  // namespace weir::protobuf
