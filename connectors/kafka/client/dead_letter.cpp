#include "connectors/kafka/client/dead_letter.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <string>
#include <vector>

#include "connectors/kafka/client/headers.h"

namespace weir::kafka {
namespace {

template <typename Number>
void append_big_endian(std::string_view name, Number number, ByteBuffer& headers) {
  if constexpr (std::endian::native == std::endian::little) number = std::byteswap(number);
  append_header(name, {reinterpret_cast<const char*>(&number), sizeof number}, headers);
}

template <typename Number>
std::optional<Number> read_big_endian(std::string_view bytes) {
  Number number = 0;
  if (bytes.size() != sizeof number) return std::nullopt;
  std::memcpy(&number, bytes.data(), sizeof number);
  return std::endian::native == std::endian::little ? std::byteswap(number) : number;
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

std::optional<OriginalRecord> find_original(std::string_view headers) {
  std::string_view topic;
  std::optional<std::int32_t> partition;
  std::optional<Offset> offset;
  for_each_header(headers, [&](std::string_view name, std::string_view value) {
    if (name == "kafka_dlt-original-topic") topic = value;
    if (name == "kafka_dlt-original-partition") partition = read_big_endian<std::int32_t>(value);
    if (name == "kafka_dlt-original-offset") offset = read_big_endian<Offset>(value);
  });
  if (topic.empty() || !partition || !offset) return std::nullopt;
  return OriginalRecord{.partition = {std::string(topic), *partition}, .offset = *offset};
}

OutgoingRecord cut_to_fit(OutgoingRecord letter, std::size_t limit, ByteBuffer& storage) {
  if (size_on_wire(letter) <= limit) return letter;
  // For the batch's header, the record's lengths, and the three headers that give sizes.
  constexpr std::size_t kSetAside = 192;
  std::size_t room = limit - std::min(limit, kSetAside);

  struct Header {
    std::string_view name;
    std::string_view value;
    bool is_kept = false;
  };
  std::vector<Header> headers;
  std::size_t header_bytes = 0;
  for_each_header(letter.headers, [&](std::string_view name, std::string_view value) {
    headers.push_back({name, value});
    header_bytes += name.size() + value.size();
  });
  for (const bool explains_letter : {true, false}) {
    for (Header& header : headers) {
      const std::size_t size = size_on_wire(header.name, header.value);
      if (header.name.starts_with("kafka_dlt-") != explains_letter || size > room) continue;
      header.is_kept = true;
      room -= size;
    }
  }
  storage.clear();
  for (const Header& header : headers) {
    if (header.is_kept) append_header(header.name, header.value, storage);
  }
  if (!std::ranges::all_of(headers, &Header::is_kept)) {
    append_header("weir_dlt-headers-size", std::to_string(header_bytes), storage);
  }
  const auto cut = [&](std::string_view& part, std::string_view size_header) {
    if (part.size() > room) {
      append_header(size_header, std::to_string(part.size()), storage);
      part.remove_suffix(part.size() - room);
    }
    room -= part.size();
  };
  cut(letter.key, "weir_dlt-key-size");
  cut(letter.value, "weir_dlt-value-size");
  letter.headers = storage.view();
  return letter;
}

}  // namespace weir::kafka
