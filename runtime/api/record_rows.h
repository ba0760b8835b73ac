#pragma once

#include <memory>
#include <vector>

#include "runtime/api/record_shape.h"
#include "runtime/data/row_batch.h"
#include "runtime/table/format.h"
#include "weir/detail/abi.h"

/// Moves values between a job's records and the columns that formats work on. They cross in their
/// Codec's encoding, a batch at a time.
namespace weir::api {

/// A record for each row, still without timestamps. If a row does not fit `shape`, which is that of
/// `type`, its message moves from `rows.message_of_row` to `rows.rejections`.
std::unique_ptr<abi::Records> records_from(DecodedRows& rows, const RecordShape& shape,
                                           const abi::Type& type);

struct ConvertedRecords {
  /// One for each record.
  RowBatch rows;
  /// In order, the rows that must not be used, since SQL's types cannot hold their records.
  std::vector<Rejection> faults;
};

/// With kAppend, the rows have no kinds, and any but an insert is a fault.
ConvertedRecords rows_from(const abi::Records& records, const RecordShape& shape,
                           ChangelogMode changelog);

}  // namespace weir::api
