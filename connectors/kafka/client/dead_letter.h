#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/byte_buffer.h"
#include "connectors/kafka/client/topic_partition.h"

/// The headers of a dead letter, as Spring for Apache Kafka names and encodes them.
namespace weir::kafka {

/// The input record that a letter is about. What is not known is left out of the headers.
struct OriginalRecord {
  TopicPartition partition;
  Offset offset = 0;
  std::optional<std::int64_t> timestamp;
  std::string_view timestamp_type;
  std::string_view consumer_group;
};

/// Adds the kafka_dlt-original-* headers.
void append_original_headers(const OriginalRecord& original, ByteBuffer& headers);

/// Copies `kept`, less the failure that an earlier trip through a dead-letter topic left there,
/// and adds the kafka_dlt-exception-* headers. `kind` stands where Java names a class.
void append_failure_headers(std::string_view kept, std::string_view kind, std::string_view message,
                            ByteBuffer& headers);

}  // namespace weir::kafka
