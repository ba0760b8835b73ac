#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <vector>

#include "base/byte_buffer.h"
#include "connectors/formats/debezium/event_reader.h"
#include "runtime/table/format.h"

// The METADATA columns of an event. They are gathered in a JSON object, with a field for each key,
// for the `json` format to read.

namespace weir::debezium {

const Schema& metadata_schema();

/// Whether the key is that of a part of the name of the table in the database.
bool names_the_table(std::string_view key);

/// Appends the object. `wanted` are indexes into metadata_schema(), and there is at least one.
void append_metadata(const Event& event, const std::vector<std::size_t>& wanted, ByteBuffer& out);

/// Reads such objects.
std::unique_ptr<Decoder> make_metadata_decoder(const std::vector<std::size_t>& wanted,
                                               const Settings& settings);

}  // namespace weir::debezium
