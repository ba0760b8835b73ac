#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "connectors/kafka/sink/sink_config.h"
#include "connectors/kafka/source/record_decoder.h"
#include "runtime/table/format.h"

namespace weir::kafka {

/// Rows come from the values. `is_from_key` says, for each column of the result, which decoder's
/// next column it is. `keys` is null if none is from the key. A record without a key gets NULL in
/// those columns.
std::unique_ptr<RecordDecoder> make_record_decoder(std::unique_ptr<Decoder> keys,
                                                   std::unique_ptr<Decoder> values,
                                                   std::vector<bool> is_from_key);

struct PartEncoder {
  EncoderFactory make_encoder;
  /// Which of the sink's input columns it takes.
  std::vector<std::size_t> columns;
};

std::unique_ptr<RecordEncoder> make_record_encoder(const std::optional<PartEncoder>& key,
                                                   const PartEncoder& value);

}  // namespace weir::kafka
