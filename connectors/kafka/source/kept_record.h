#pragma once

#include <cstddef>
#include <string_view>

#include "base/byte_buffer.h"
#include "connectors/kafka/client/dead_letter.h"
#include "connectors/kafka/source/record_decoder.h"

/// An input record in the form in which it follows its rows through a job, as Origins::records, in
/// case it becomes a dead letter. It is never stored.
namespace weir::kafka {

void keep_record(const RecordRun& run, std::size_t record, ByteBuffer& out);

/// Its views point into the bytes that it was read from.
struct KeptRecord {
  std::string_view key;
  std::string_view value;
  std::string_view headers;
  /// Without the consumer group.
  OriginalRecord original;
};

KeptRecord read_kept_record(std::string_view bytes);

}  // namespace weir::kafka
