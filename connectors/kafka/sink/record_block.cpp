#include "connectors/kafka/sink/record_block.h"

#include <bit>
#include <cstdint>
#include <cstring>

#include "base/error.h"

namespace weir::kafka {
namespace {

static_assert(std::endian::native == std::endian::little, "numbers are stored as they are held");

// A record's first byte says which fields follow.
constexpr std::uint8_t kHasPartition = 1;
constexpr std::uint8_t kHasKey = 2;
constexpr std::uint8_t kHasValue = 4;
constexpr std::uint8_t kHasTimestamp = 8;
constexpr std::uint8_t kHasHeaders = 16;
constexpr std::uint8_t kHasTopic = 32;
constexpr std::uint8_t kPlainFields = kHasPartition | kHasKey | kHasValue;
constexpr std::uint8_t kKnownFields = kPlainFields | kHasTimestamp | kHasHeaders | kHasTopic;

template <typename Number>
char* put_number(char* out, Number number) {
  std::memcpy(out, &number, sizeof number);
  return out + sizeof number;
}

char* put_bytes(char* out, std::string_view bytes) {
  out = put_number(out, static_cast<std::uint32_t>(bytes.size()));
  std::memcpy(out, bytes.data(), bytes.size());
  return out + bytes.size();
}

std::string_view take(std::string_view& block, std::size_t count) {
  if (count > block.size()) throw PermanentError("a record is cut short");
  const std::string_view taken(block.data(), count);
  block.remove_prefix(count);
  return taken;
}

template <typename Number = std::uint32_t>
Number take_number(std::string_view& block) {
  Number number = 0;
  std::memcpy(&number, take(block, sizeof number).data(), sizeof number);
  return number;
}

}  // namespace

void append_record(const OutgoingRecord& record, ByteBuffer& block) {
  const bool has_partition = record.partition != OutgoingRecord::kAnyPartition;
  const bool has_key = record.key.data() != nullptr;
  const bool has_value = record.value.data() != nullptr;
  const bool has_headers = !record.headers.empty();
  const bool has_topic = !record.topic.empty();
  constexpr std::size_t kMostFraming = 1 + 5 * sizeof(std::uint32_t) + sizeof(std::int64_t);
  char* out = block.spare(kMostFraming + record.key.size() + record.value.size() +
                          record.headers.size() + record.topic.size());
  *out++ = static_cast<char>((has_partition ? kHasPartition : 0) | (has_key ? kHasKey : 0) |
                             (has_value ? kHasValue : 0) | (record.timestamp ? kHasTimestamp : 0) |
                             (has_headers ? kHasHeaders : 0) | (has_topic ? kHasTopic : 0));
  if (has_partition) out = put_number(out, record.partition);
  if (has_key) out = put_bytes(out, record.key);
  if (has_value) out = put_bytes(out, record.value);
  if (record.timestamp) out = put_number(out, *record.timestamp);
  if (has_headers) out = put_bytes(out, record.headers);
  if (has_topic) out = put_bytes(out, record.topic);
  block.commit(out);
}

void read_records(std::string_view block, std::vector<OutgoingRecord>& records) {
  records.clear();
  while (!block.empty()) {
    const auto fields = static_cast<std::uint8_t>(take(block, 1).front());
    if (fields > kKnownFields) {
      throw PermanentError("a record has fields that this Weir does not know");
    }
    OutgoingRecord& record = records.emplace_back();
    if ((fields & kHasPartition) != 0) record.partition = take_number<std::int32_t>(block);
    if ((fields & kHasKey) != 0) record.key = take(block, take_number(block));
    if ((fields & kHasValue) != 0) record.value = take(block, take_number(block));
    if (fields <= kPlainFields) continue;
    if ((fields & kHasTimestamp) != 0) record.timestamp = take_number<std::int64_t>(block);
    if ((fields & kHasHeaders) != 0) record.headers = take(block, take_number(block));
    if ((fields & kHasTopic) != 0) record.topic = take(block, take_number(block));
  }
}

}  // namespace weir::kafka
