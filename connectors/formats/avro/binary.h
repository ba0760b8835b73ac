#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

#include "base/byte_buffer.h"
#include "base/little_endian.h"

/// The pieces of Avro's binary encoding, which need no schema.
namespace weir::avro {

/// Bytes that their schema cannot have produced.
class Malformed : public std::runtime_error {
 public:
  Malformed(const char* place, const std::string& cause)
      : std::runtime_error(cause), place_(place) {}

  /// Points into the bytes that were being read, or at their end.
  const char* place() const { return place_; }

 private:
  const char* place_;
};

/// Reads nothing outside its bytes, and allocates nothing. Throws Malformed.
class BinaryReader {
 public:
  explicit BinaryReader(std::string_view bytes = "")
      : at_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  const char* position() const { return at_; }
  std::size_t remaining() const { return static_cast<std::size_t>(end_ - at_); }

  std::int64_t read_long() {
    const bool is_short = at_ != end_ && static_cast<std::uint8_t>(*at_) < 0x80;
    const std::uint64_t bits = is_short ? static_cast<std::uint8_t>(*at_++) : long_varint();
    return static_cast<std::int64_t>((bits >> 1) ^ (0 - (bits & 1)));
  }
  std::int64_t read_int() {
    const char* const start = at_;
    const std::int64_t value = read_long();
    if (value != static_cast<std::int32_t>(value)) reject_int(start, value);
    return value;
  }
  bool read_boolean() {
    const char byte = read_fixed(1).front();
    if (byte != 0 && byte != 1) reject_boolean();
    return byte == 1;
  }
  float read_float() {
    return std::bit_cast<float>(read_little_endian<std::uint32_t>(read_fixed(sizeof(float))));
  }
  double read_double() {
    return std::bit_cast<double>(read_little_endian<std::uint64_t>(read_fixed(sizeof(double))));
  }
  std::string_view read_fixed(std::size_t size) {
    if (size > remaining()) reject_length(at_, static_cast<std::int64_t>(size));
    at_ += size;
    return {at_ - size, size};
  }
  /// Also for a string.
  std::string_view read_bytes() {
    const char* const start = at_;
    const std::int64_t size = read_long();
    if (static_cast<std::uint64_t>(size) > remaining()) reject_length(start, size);
    return read_fixed(static_cast<std::size_t>(size));
  }
  /// Of a union's branch or an enum's symbol. `what` is "branch" or "symbol".
  std::size_t read_index(std::size_t choices, const char* what) {
    const char* const start = at_;
    const std::int64_t index = read_long();
    if (static_cast<std::uint64_t>(index) >= choices) reject_index(start, index, choices, what);
    return static_cast<std::size_t>(index);
  }
  /// How many items the next block of an array or a map has; 0 at its end.
  std::uint64_t read_block_count() {
    const std::int64_t count = read_long();
    if (count >= 0) return static_cast<std::uint64_t>(count);
    // The size in bytes is only a hint, and the items themselves say where they end.
    read_long();
    return 0 - static_cast<std::uint64_t>(count);
  }

 private:
  std::uint64_t long_varint();
  [[noreturn]] static void reject_int(const char* start, std::int64_t value);
  [[noreturn]] void reject_boolean() const;
  [[noreturn]] void reject_length(const char* start, std::int64_t size) const;
  [[noreturn]] static void reject_index(const char* start, std::int64_t index, std::size_t choices,
                                        const char* what);

  const char* at_;
  const char* end_;
};

/// Also for an int, an index or a count.
inline void append_long(std::int64_t value, ByteBuffer& out) {
  char* at = out.spare(10);
  auto bits = (static_cast<std::uint64_t>(value) << 1) ^ static_cast<std::uint64_t>(value >> 63);
  for (; bits >= 0x80; bits >>= 7) *at++ = static_cast<char>(bits | 0x80);
  *at++ = static_cast<char>(bits);
  out.commit(at);
}

/// Also for a string.
inline void append_bytes(std::string_view bytes, ByteBuffer& out) {
  append_long(static_cast<std::int64_t>(bytes.size()), out);
  out.append(bytes);
}

/// For a float or a double.
template <std::floating_point T>
void append_real(T value, ByteBuffer& out) {
  static_assert(std::endian::native == std::endian::little);
  out.append_raw(value);
}

}  // namespace weir::avro
