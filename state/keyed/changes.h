#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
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

  struct Range {
    std::string from;
    /// The first key that is not in it.
    std::string to;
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

  /// Erases all older rows in the range, but none that is put here.
  void erase_range(Range range) { erased_ranges_.push_back(std::move(range)); }

  void sort();

  bool empty() const { return rows_.empty() && erased_ranges_.empty(); }
  std::size_t size() const { return rows_.size(); }
  /// Once they are sorted, rows lie all over memory. So this also fetches one that is to come.
  Row operator[](std::size_t index) const;
  const std::vector<Range>& erased_ranges() const { return erased_ranges_; }

 private:
  struct Place {
    /// The start of the key as numbers, which decide most comparisons.
    std::array<std::uint64_t, 2> head;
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
  std::vector<Range> erased_ranges_;
};

}  // namespace weir::keyed
