#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "connectors/formats/avro/schema.h"
#include "connectors/formats/registry/client.h"
#include "runtime/table/format.h"

namespace weir::avro {

struct Reading {
  Schema columns;
  /// Indexes into the columns.
  std::vector<std::size_t> wanted;
};

/// For messages without a frame, which all have one schema. Throws UsageError if a wanted column
/// can never be read from it.
DecoderFactory plan_bare_decoder(const Reading& reading, std::shared_ptr<const AvroSchema> writer);

/// For messages whose frames name their schemas. `reader` may be null; it supplies aliases and
/// defaults.
DecoderFactory plan_framed_decoder(const Reading& reading, std::shared_ptr<const AvroSchema> reader,
                                   std::shared_ptr<registry::Client> registry);

}  // namespace weir::avro
