#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "base/error.h"

namespace weir {

static_assert(std::endian::native == std::endian::little, "numbers cross processes as they lie");

/// Reads what ByteBuffer::append_raw wrote in another process, and trusts none of it. Every call
/// throws PermanentError if the bytes do not hold what is asked for.
class ByteReader {
 public:
  /// `what` names the bytes in errors. Both must outlive the reader.
  ByteReader(std::string_view bytes, std::string_view what) : rest_(bytes), what_(what) {}

  std::string_view rest() const { return rest_; }

  std::string_view bytes(std::size_t count) {
    require(count <= rest_.size(), "it is cut short");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  template <typename Number>
  Number number() {
    Number value;
    std::memcpy(&value, bytes(sizeof value).data(), sizeof value);
    return value;
  }

  bool flag() {
    const auto value = number<std::uint8_t>();
    require(value <= 1, "a flag is neither 0 nor 1");
    return value == 1;
  }

  /// Bytes that follow their 32-bit length.
  std::string_view sized_bytes() { return bytes(number<std::uint32_t>()); }

  void require(bool condition, std::string_view otherwise) const {
    if (condition) return;
    throw PermanentError(std::string(what_) + " is malformed: " + std::string(otherwise));
  }

 private:
  std::string_view rest_;
  std::string_view what_;
};

}  // namespace weir
