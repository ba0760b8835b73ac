#pragma once

#include <cstddef>
#include <numeric>
#include <optional>

#include "base/error.h"
#include "connectors/kafka/sink/sink_config.h"
#include "runtime/data/slice.h"

namespace weir::kafka {

/// Encodes the rows from `begin` to `end`, and goes on past those that the encoder cannot write. In
/// the order of the rows, it calls accept(records, index of their first row) for each run of good
/// ones, and refuse(index, cause) for each bad one.
template <typename Accept, typename Refuse>
void encode_encodable_rows(RecordEncoder& encoder, const RowBatch& rows, std::size_t begin,
                           std::size_t end, const Accept& accept, const Refuse& refuse) {
  if (begin == end) return;
  std::optional<EncodedRecords> encoded;
  std::optional<RowError> failure;
  try {
    encoded.emplace(end - begin == rows.size() ? encoder.encode(rows)
                                               : encoder.encode(slice(rows, begin, end)));
  } catch (const RowError& error) {
    failure = error;
  }
  if (encoded) return accept(*encoded, begin);

  const std::size_t bad = begin + failure.value().row();
  encode_encodable_rows(encoder, rows, begin, bad, accept, refuse);
  refuse(bad, failure.value().what());
  // In halves, so that a batch of bad rows is not copied once for each.
  const std::size_t middle = std::midpoint(bad + 1, end);
  encode_encodable_rows(encoder, rows, bad + 1, middle, accept, refuse);
  encode_encodable_rows(encoder, rows, middle, end, accept, refuse);
}

}  // namespace weir::kafka
