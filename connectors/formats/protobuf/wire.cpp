#include "connectors/formats/protobuf/wire.h"

#include <cstring>

#include <fmt/format.h>

#include "base/text.h"

namespace weir::protobuf {

std::string_view name_of(WireType type) {
  switch (type) {
    case WireType::kVarint:
      return "a varint";
    case WireType::kFixed32:
      return "a 32-bit number";
    case WireType::kFixed64:
      return "a 64-bit number";
    case WireType::kDelimited:
      return "bytes with a length";
    default:
      return "a group";
  }
}

std::uint64_t WireReader::long_varint(int longest) {
  std::uint64_t bits = 0;
  for (int i = 0; i < longest; ++i) {
    if (at_ + i == end_) reject_short_number();
    const auto byte = static_cast<std::uint8_t>(at_[i]);
    bits |= std::uint64_t{byte & 0x7FU} << (7 * i);
    if (byte < 0x80) {
      at_ += i + 1;
      return bits;
    }
  }
  throw WireError(at_, fmt::format("a varint runs past {} bytes", longest));
}

std::string_view WireReader::group(const char* start, std::uint32_t number, int depth) {
  if (depth > kMaxGroupNesting) {
    throw WireError(start, fmt::format("groups nest more than {} levels deep", kMaxGroupNesting));
  }
  const std::uint32_t end_tag = number << 3 | static_cast<std::uint32_t>(WireType::kGroupEnd);
  for (const char* const body = at_; !at_end();) {
    const char* const inner = at_;
    const std::uint32_t next = tag();
    if (next == end_tag) return {body, inner};
    field_after(inner, next, depth);
  }
  throw WireError(start, fmt::format("group {} has no end", number));
}

void WireReader::reject_tag(const char* start, std::uint32_t tag) {
  const std::uint32_t number = tag >> 3;
  if (number == 0) throw WireError(start, "a field has the number 0");
  if (static_cast<WireType>(tag & 7) == WireType::kGroupEnd) {
    throw WireError(start, fmt::format("group {} ends, but is not open", number));
  }
  throw WireError(start, fmt::format("field {} has the unknown wire type {}", number, tag & 7));
}

void WireReader::reject_length(const char* start, std::uint32_t number,
                               std::uint64_t length) const {
  throw WireError(start, fmt::format("field {} is cut short after {} of its {}", number,
                                     with_commas(rest().size()), count_of(length, "byte")));
}

void WireReader::reject_short_number() const { throw WireError(at_, "a number is cut short"); }

void finish_delimited(std::size_t start, ByteBuffer& out) {
  const std::size_t size = out.size() - start;
  char length[10];
  const auto extra = static_cast<std::size_t>(write_varint(length, size) - length) - 1;
  if (extra > 0) {
    out.commit(out.spare(extra) + extra);
    std::memmove(out.data() + start + extra, out.data() + start, size);
  }
  std::memcpy(out.data() + start - 1, length, extra + 1);
}

}  // namespace weir::protobuf
