#include "connectors/kafka/client/dead_letter.h"

#include <bit>

#include "connectors/kafka/client/headers.h"

namespace weir::kafka {
namespace {

template <typename Number>
void append_big_endian(std::string_view name, Number number, ByteBuffer& headers) {
  if constexpr (std::endian::native == std::endian::little) number = std::byteswap(number);
  append_header(name, {reinterpret_cast<const char*>(&number), sizeof number}, headers);
}

}  // namespace

void append_original_headers(const OriginalRecord& original, ByteBuffer& headers) {
  append_header("kafka_dlt-original-topic", original.partition.topic, headers);
  append_big_endian("kafka_dlt-original-partition", original.partition.partition, headers);
  append_big_endian("kafka_dlt-original-offset", original.offset, headers);
  if (original.timestamp) {
    append_big_endian("kafka_dlt-original-timestamp", *original.timestamp, headers);
    append_header("kafka_dlt-original-timestamp-type", original.timestamp_type, headers);
  }
  if (!original.consumer_group.empty()) {
    append_header("kafka_dlt-original-consumer-group", original.consumer_group, headers);
  }
}

void append_failure_headers(std::string_view kept, std::string_view kind, std::string_view message,
                            ByteBuffer& headers) {
  for_each_header(kept, [&](std::string_view name, std::string_view value) {
    if (name.starts_with("kafka_dlt-exception-") || name.starts_with("kafka_dlt-key-exception-")) {
      return;
    }
    append_header(name, value, headers);
  });
  append_header("kafka_dlt-exception-fqcn", kind, headers);
  append_header("kafka_dlt-exception-message", message, headers);
}

}  // namespace weir::kafka
