#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "connectors/kafka/source/record_decoder.h"
#include "runtime/table/format.h"

/// Put the columns of a record's key and of its value together.
namespace weir::kafka {

/// Where a column of the result is among those of the two decoders. It is in one or both.
struct ColumnPlace {
  std::optional<std::size_t> in_key;
  std::optional<std::size_t> in_value;
};

/// Rows come from the values, and `keys` is null if no column comes from the key. A record without
/// a key gets NULL in those columns.
std::unique_ptr<RecordDecoder> make_append_decoder(std::unique_ptr<Decoder> keys,
                                                   std::unique_ptr<Decoder> values,
                                                   std::vector<ColumnPlace> places);

/// A value gives an update, and a null value a delete that holds only the key. A record without a
/// key is rejected. A column that is in both parts comes from the value, unless it is NULL there.
std::unique_ptr<RecordDecoder> make_upsert_decoder(std::unique_ptr<Decoder> keys,
                                                   std::unique_ptr<Decoder> values,
                                                   std::vector<ColumnPlace> places);

/// Takes the rows of some records out of `rows`, and rejects each record once. A record that gave
/// no row is left alone, since nothing needs the part of it that is at fault.
void reject_records(std::vector<Rejection> faults, DecodedRows& rows);

}  // namespace weir::kafka
