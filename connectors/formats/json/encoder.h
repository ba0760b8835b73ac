#pragma once

#include <memory>

#include "connectors/formats/json/settings.h"
#include "runtime/table/format.h"

namespace weir::json {

std::unique_ptr<Encoder> make_encoder(const Schema& schema, const Settings& settings);

}  // namespace weir::json
