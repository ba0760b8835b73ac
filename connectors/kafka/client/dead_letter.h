#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/byte_buffer.h"
#include "connectors/kafka/client/producer.h"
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

/// The record that the last kafka_dlt-original-* headers name, if they do.
std::optional<OriginalRecord> find_original(std::string_view headers);

/// The least `limit` that cut_to_fit() can keep.
inline constexpr std::size_t kSmallestLetterLimit = 256;

/// Makes the letter's size_on_wire() at most `limit`. The room goes to the kafka_dlt-* headers, the
/// other headers, the key and the value, in that order. A header is kept whole or not at all. For
/// each part that loses something, weir_dlt-value-size, weir_dlt-key-size or weir_dlt-headers-size
/// gives its full size in decimal. The result's headers lie in `storage`.
OutgoingRecord cut_to_fit(OutgoingRecord letter, std::size_t limit, ByteBuffer& storage);

}  // namespace weir::kafka
