#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/byte_buffer.h"

namespace weir::keyed {

/// The rows of one write-back, serialised so that another thread can write them. Each key occurs
/// at most once.
class Changes {
 public:
  static constexpr std::size_t kLargestRow = std::size_t{1} << 30;

  struct Row {
    std::string_view key;
    std::string_view value;
    bool is_erased = false;
  };

  /// `key` and `value` each append their part to a ByteBuffer. Throws PermanentError for a row
  /// beyond kLargestRow.
  template <typename WriteKey, typename WriteValue>
  void put(const WriteKey& key, const WriteValue& value) {
    ByteBuffer& chunk = open_chunk();
    const std::size_t start = chunk.size();
    key(chunk);
    const std::size_t key_size = chunk.size() - start;
    value(chunk);
    add_row(start, key_size);
  }

  template <typename WriteKey>
  void erase(const WriteKey& key) {
    put(key, [](ByteBuffer&) {});
    rows_.back().is_erased = true;
  }

  /// Erases all older rows that start with `prefix`, but none that is put here.
  void erase_prefix(std::string_view prefix) { erased_prefixes_.emplace_back(prefix); }

  void sort();

  bool empty() const { return rows_.empty() && erased_prefixes_.empty(); }
  std::size_t size() const { return rows_.size(); }
  Row operator[](std::size_t index) const;
  const std::vector<std::string>& erased_prefixes() const { return erased_prefixes_; }

 private:
  struct Place {
    /// The start of the key as a number, which decides most comparisons.
    std::uint64_t head;
    std::uint32_t chunk;
    std::uint32_t start;
    std::uint32_t key_size;
    std::uint32_t value_size : 31;
    bool is_erased : 1;
  };

  ByteBuffer& open_chunk();
  void add_row(std::size_t start, std::size_t key_size);
  std::string_view key_at(const Place& place) const;

  /// Many small ones, as one that doubled would need twice the memory.
  std::vector<ByteBuffer> chunks_;
  std::vector<Place> rows_;
  std::vector<std::string> erased_prefixes_;
};

}  // namespace weir::keyed
