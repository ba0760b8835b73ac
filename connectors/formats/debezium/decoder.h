#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "connectors/formats/debezium/settings.h"
#include "runtime/table/format.h"

namespace weir::debezium {

struct DecoderPlan {
  Settings settings;
  /// The wanted fields of a row, and a `json` decoder that gives just those.
  Schema fields;
  DecoderFactory make_row_decoder;
  /// Distinct indexes into metadata_schema().
  std::vector<std::size_t> metadata;
  /// For each column of the result, whether it is the next of `metadata` or the next of `fields`.
  std::vector<bool> is_metadata;
};

std::unique_ptr<Decoder> make_decoder(const DecoderPlan& plan);

}  // namespace weir::debezium
