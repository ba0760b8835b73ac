#include "base/byte_buffer.h"

#include <algorithm>

namespace weir {

void ByteBuffer::grow(std::size_t extra) {
  constexpr std::size_t kSmallest = 64;
  const std::size_t capacity = std::max({size_ + extra, capacity_ * 2, kSmallest});
  auto larger = std::make_unique_for_overwrite<char[]>(capacity);
  if (size_ > 0) std::memcpy(larger.get(), data(), size_);
  data_ = std::move(larger);
  capacity_ = capacity;
}

}  // namespace weir
