#pragma once

#include <string_view>
#include <vector>

#include "base/byte_buffer.h"
#include "connectors/kafka/client/producer.h"

/// A block is a run of output records, in the form in which they wait for the sender and stand in
/// the redo log. docs/checkpoint-format.md specifies it.
namespace weir::kafka {

void append_record(const OutgoingRecord& record, ByteBuffer& block);

/// Replaces `records` with views into `block`. Throws PermanentError if it is malformed.
void read_records(std::string_view block, std::vector<OutgoingRecord>& records);

}  // namespace weir::kafka
