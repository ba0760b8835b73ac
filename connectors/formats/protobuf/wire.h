#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

#include "base/byte_buffer.h"
#include "base/little_endian.h"

/// Protobuf's encoding, as far as it can be read and written without a message's type.
namespace weir::protobuf {

/// Of a message, and of one nested value once it is read.
inline constexpr std::size_t kMaxMessageBytes = std::size_t{256} << 20;
/// How deep groups may nest, as in libprotobuf.
inline constexpr int kMaxGroupNesting = 100;

enum class WireType : std::uint8_t {
  kVarint = 0,
  kFixed64 = 1,
  kDelimited = 2,
  kGroup = 3,
  kGroupEnd = 4,
  kFixed32 = 5,
};

/// "a varint".
std::string_view name_of(WireType type);

constexpr std::uint64_t to_zigzag(std::int64_t value) {
  return (static_cast<std::uint64_t>(value) << 1) ^ static_cast<std::uint64_t>(value >> 63);
}
constexpr std::int64_t from_zigzag(std::uint64_t bits) {
  return static_cast<std::int64_t>((bits >> 1) ^ (0 - (bits & 1)));
}

/// A number has `bits`. Delimited bytes and a group have `bytes`, without what encloses them.
struct WireValue {
  std::uint64_t bits = 0;
  std::string_view bytes;
};

struct WireField {
  std::uint32_t number = 0;
  WireType type = WireType::kVarint;
  WireValue value;
};

/// Bytes that are not Protobuf, whatever the message's type.
class WireError : public std::runtime_error {
 public:
  WireError(const char* place, const std::string& cause)
      : std::runtime_error(cause), place_(place) {}

  /// Points into the bytes that were being read, or at their end.
  const char* place() const { return place_; }

 private:
  const char* place_;
};

/// Reads nothing outside its bytes, and allocates nothing. Throws WireError.
class WireReader {
 public:
  explicit WireReader(std::string_view bytes) : at_(bytes.data()), end_(at_ + bytes.size()) {}

  bool at_end() const { return at_ == end_; }
  const char* position() const { return at_; }
  std::string_view rest() const { return {at_, end_}; }

  WireField field() {
    const char* const start = at_;
    return field_after(start, tag(), 0);
  }

  /// A value without a tag, as in a packed field. `type` is that of a number.
  std::uint64_t number(WireType type) {
    if (type == WireType::kVarint) return varint(kLongestVarint);
    return type == WireType::kFixed32 ? fixed<std::uint32_t>() : fixed<std::uint64_t>();
  }

 private:
  static constexpr int kLongestVarint = 10;
  static constexpr int kLongestTagOrLength = 5;

  std::uint32_t tag() { return static_cast<std::uint32_t>(varint(kLongestTagOrLength)); }

  /// `depth` counts the groups around the field.
  [[gnu::always_inline]] WireField field_after(const char* start, std::uint32_t tag, int depth) {
    WireField field{.number = tag >> 3, .type = static_cast<WireType>(tag & 7)};
    if (field.number == 0) reject_tag(start, tag);
    switch (field.type) {
      case WireType::kVarint:
      case WireType::kFixed32:
      case WireType::kFixed64:
        field.value.bits = number(field.type);
        return field;
      case WireType::kDelimited: {
        const std::uint64_t length = varint(kLongestTagOrLength);
        if (length > rest().size()) reject_length(start, field.number, length);
        field.value.bytes = {at_, length};
        at_ += length;
        return field;
      }
      case WireType::kGroup:
        field.value.bytes = group(start, field.number, depth + 1);
        return field;
      default:
        reject_tag(start, tag);
    }
  }

  std::uint64_t varint(int longest) {
    if (at_ != end_ && static_cast<std::uint8_t>(*at_) < 0x80) {
      return static_cast<std::uint8_t>(*at_++);
    }
    return long_varint(longest);
  }

  template <typename T>
  T fixed() {
    if (rest().size() < sizeof(T)) reject_short_number();
    const T bits = read_little_endian<T>(rest());
    at_ += sizeof(T);
    return bits;
  }

  std::uint64_t long_varint(int longest);
  std::string_view group(const char* start, std::uint32_t number, int depth);
  [[noreturn]] static void reject_tag(const char* start, std::uint32_t tag);
  [[noreturn]] void reject_length(const char* start, std::uint32_t number,
                                  std::uint64_t length) const;
  [[noreturn]] void reject_short_number() const;

  const char* at_;
  const char* end_;
};

/// Returns the end of what it wrote, which is at most 10 bytes.
inline char* write_varint(char* out, std::uint64_t bits) {
  for (; bits >= 0x80; bits >>= 7) *out++ = static_cast<char>(bits | 0x80);
  *out++ = static_cast<char>(bits);
  return out;
}

inline void append_varint(std::uint64_t bits, ByteBuffer& out) {
  out.commit(write_varint(out.spare(10), bits));
}

inline void append_tag(std::uint32_t number, WireType type, ByteBuffer& out) {
  append_varint(number << 3 | static_cast<std::uint32_t>(type), out);
}

/// A value without its tag. `type` is not that of a group.
inline void append_value(WireType type, const WireValue& value, ByteBuffer& out) {
  if (type == WireType::kVarint) return append_varint(value.bits, out);
  if (type == WireType::kDelimited) {
    append_varint(value.bytes.size(), out);
    return out.append(value.bytes);
  }
  char* const bytes = out.spare(8);
  for (int i = 0; i < 8; ++i) bytes[i] = static_cast<char>(value.bits >> (8 * i));
  out.commit(bytes + (type == WireType::kFixed32 ? 4 : 8));
}

/// To build delimited bytes in place, append them between these two. `start` is what the first
/// gave.
inline std::size_t begin_delimited(ByteBuffer& out) {
  out.push_back(0);
  return out.size();
}
void finish_delimited(std::size_t start, ByteBuffer& out);

}  // namespace weir::protobuf
