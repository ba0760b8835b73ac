#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/byte_buffer.h"

/// Runs of byte strings that may be null. Each is a varint (seven bits to a byte, low bits first),
/// which is 0 for null and otherwise the length plus 1, and then the bytes. A view whose data() is
/// null stands for null.
namespace weir {

inline void append_nullable_bytes(std::string_view bytes, ByteBuffer& out) {
  std::size_t prefix = bytes.data() == nullptr ? 0 : bytes.size() + 1;
  for (; prefix >= 0x80; prefix >>= 7) out.push_back(static_cast<char>(prefix | 0x80));
  out.push_back(static_cast<char>(prefix));
  out.append(bytes);
}

/// Reads nothing outside the run, whatever it holds: a string that is cut short is given as it is.
class NullableBytesReader {
 public:
  explicit NullableBytesReader(std::string_view run) : rest_(run) {}

  bool at_end() const { return rest_.empty(); }
  std::string_view rest() const { return rest_; }

  /// Null at the end.
  std::string_view next() {
    std::uint64_t prefix = 0;
    for (unsigned shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
      const auto byte = static_cast<std::uint8_t>(rest_.front());
      rest_.remove_prefix(1);
      prefix |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) break;
    }
    if (prefix == 0) return {};
    const std::string_view bytes = rest_.substr(0, prefix - 1);
    rest_.remove_prefix(bytes.size());
    return bytes;
  }

 private:
  std::string_view rest_;
};

}  // namespace weir
