#pragma once

#include <memory>

#include "runtime/table/format.h"

namespace weir::avro {

/// 'avro': each message is one value in the binary encoding, and all have one schema.
std::unique_ptr<const Format> make_format();

/// 'avro-confluent': each message starts with the id of its schema in a registry.
std::unique_ptr<const Format> make_confluent_format();

}  // namespace weir::avro
