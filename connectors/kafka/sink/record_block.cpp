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

char* put_number(char* out, std::uint32_t number) {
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

std::uint32_t take_number(std::string_view& block) {
  std::uint32_t number = 0;
  std::memcpy(&number, take(block, sizeof number).data(), sizeof number);
  return number;
}

}  // namespace

void append_record(const OutgoingRecord& record, ByteBuffer& block) {
  const bool has_partition = record.partition != OutgoingRecord::kAnyPartition;
  const bool has_key = record.key.data() != nullptr;
  const bool has_value = record.value.data() != nullptr;
  char* out = block.spare(1 + 3 * sizeof(std::uint32_t) + record.key.size() + record.value.size());
  *out++ = static_cast<char>((has_partition ? kHasPartition : 0) | (has_key ? kHasKey : 0) |
                             (has_value ? kHasValue : 0));
  if (has_partition) out = put_number(out, static_cast<std::uint32_t>(record.partition));
  if (has_key) out = put_bytes(out, record.key);
  if (has_value) out = put_bytes(out, record.value);
  block.commit(out);
}

void read_records(std::string_view block, std::vector<OutgoingRecord>& records) {
  records.clear();
  while (!block.empty()) {
    const auto fields = static_cast<std::uint8_t>(take(block, 1).front());
    if (fields > (kHasPartition | kHasKey | kHasValue)) {
      throw PermanentError("a record has fields that this Weir does not know");
    }
    OutgoingRecord& record = records.emplace_back();
    if ((fields & kHasPartition) != 0) record.partition = static_cast<int>(take_number(block));
    if ((fields & kHasKey) != 0) record.key = take(block, take_number(block));
    if ((fields & kHasValue) != 0) record.value = take(block, take_number(block));
  }
}

}  // namespace weir::kafka
