#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <string_view>
#include <utility>

namespace weir {

/// A growing run of bytes for hot paths. Unlike std::string it lets a writer fill spare room in
/// place, with no zeroing first. Its memory is aligned for any scalar type.
class ByteBuffer {
 public:
  ByteBuffer() = default;
  ByteBuffer(ByteBuffer&& other) noexcept { swap(other); }
  ByteBuffer& operator=(ByteBuffer&& other) noexcept {
    ByteBuffer(std::move(other)).swap(*this);
    return *this;
  }
  ByteBuffer(const ByteBuffer&) = delete;
  ByteBuffer& operator=(const ByteBuffer&) = delete;
  ~ByteBuffer() = default;

  char* data() { return data_.get(); }
  const char* data() const { return data_.get(); }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  std::string_view view() const { return {data(), size_}; }

  /// Room for at least `bytes` more. Write there, then call commit() with the end of what was
  /// written. Any other change to the buffer invalidates the pointer.
  char* spare(std::size_t bytes) {
    if (capacity_ - size_ < bytes) [[unlikely]] {
      grow(bytes);
    }
    return data() + size_;
  }
  void commit(const char* end) { size_ = static_cast<std::size_t>(end - data()); }

  void append(std::string_view bytes) {
    if (bytes.empty()) return;
    std::memcpy(spare(bytes.size()), bytes.data(), bytes.size());
    size_ += bytes.size();
  }
  void push_back(char byte) {
    *spare(1) = byte;
    ++size_;
  }
  /// Appends the object representation of `value`.
  template <typename T>
  void append_raw(const T& value) {
    std::memcpy(spare(sizeof value), &value, sizeof value);
    size_ += sizeof value;
  }

  /// Keeps the first `size` bytes, and the capacity.
  void truncate(std::size_t size) { size_ = size; }
  void clear() { size_ = 0; }

 private:
  void grow(std::size_t extra);
  void swap(ByteBuffer& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  std::unique_ptr<char[]> data_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace weir
