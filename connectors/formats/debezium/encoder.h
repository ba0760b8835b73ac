#pragma once

#include <memory>

#include "connectors/formats/debezium/settings.h"
#include "runtime/table/format.h"

namespace weir::debezium {

/// A ChangeEncoder that puts the objects which `rows` writes for `schema` into events.
std::unique_ptr<Encoder> make_encoder(std::unique_ptr<Encoder> rows, const Schema& schema,
                                      const Settings& settings);

}  // namespace weir::debezium
