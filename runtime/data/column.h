#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/byte_buffer.h"
#include "runtime/data/types.h"

namespace weir {

/// A row's position in its batch.
using RowIndex = std::uint32_t;

/// The values of one field for the rows of a batch. One owner builds it; once it is shared as a
/// ColumnPtr nobody changes it. Callers must name the C++ type that goes with storage().
/// A null row still has a value, which is arbitrary but safe to read.
class Column {
 public:
  explicit Column(Storage storage) : storage_(storage) {}
  /// `rows` values that are zero or empty, and not null.
  Column(Storage storage, std::size_t rows);

  Storage storage() const { return storage_; }
  std::size_t size() const { return size_; }
  /// The bytes of all values together.
  std::size_t byte_size() const { return data_.size(); }

  /// False only if no row is null.
  bool may_have_nulls() const { return !nulls_.empty(); }
  bool is_null(std::size_t row) const { return row < nulls_.size() && nulls_[row] != 0; }
  void set_null(std::size_t row);
  /// Also makes null each row that is null in `other`, which has the same size.
  void add_nulls_of(const Column& other);

  template <typename T>
  std::span<const T> values() const {
    return {reinterpret_cast<const T*>(data_.data()), size_};
  }
  template <typename T>
  std::span<T> mutable_values() {
    return {reinterpret_cast<T*>(data_.data()), size_};
  }
  /// The value in a kBytes column. Its data() may be null when it is empty: ask is_null().
  std::string_view bytes(std::size_t row) const {
    const std::size_t begin = row == 0 ? 0 : ends_[row - 1];
    return {data_.data() + begin, ends_[row] - begin};
  }
  /// The same with a data() that is null for a null row, and for no other.
  std::string_view nullable_bytes(std::size_t row) const {
    if (is_null(row)) return {};
    const std::string_view value = bytes(row);
    return value.empty() ? std::string_view("") : value;
  }

  /// Room for `rows` more rows and, in a kBytes column, `total_bytes` more bytes.
  void reserve(std::size_t rows, std::size_t total_bytes = 0);

  template <typename T>
  void append(T value) {
    data_.append_raw(value);
    ++size_;
  }
  void append_bytes(std::string_view value) {
    data_.append(value);
    finish_bytes();
  }
  /// A view whose data() is null makes a null row.
  void append_nullable_bytes(std::string_view value) {
    value.data() == nullptr ? append_null() : append_bytes(value);
  }
  /// To build a kBytes value in place, append to this buffer and then call finish_bytes().
  ByteBuffer& unfinished_bytes() { return data_; }
  void finish_bytes() {
    ends_.push_back(data_.size());
    ++size_;
  }
  void append_null();
  /// Appends a row of `other`, which has the same storage.
  void append_from(const Column& other, std::size_t row);

  /// Drops the rows from `rows` on, and any unfinished bytes.
  void truncate(std::size_t rows);

  /// The given rows in the given order; one may appear more than once.
  Column take(std::span<const RowIndex> rows) const;

 private:
  Storage storage_;
  std::size_t size_ = 0;
  ByteBuffer data_;
  /// For kBytes, where each value ends in data_.
  std::vector<std::size_t> ends_;
  /// 1 for a null row. It may stop short of size_, so that appending a value never touches it.
  std::vector<std::uint8_t> nulls_;
};

using ColumnPtr = std::shared_ptr<const Column>;

inline ColumnPtr share(Column column) { return std::make_shared<const Column>(std::move(column)); }

}  // namespace weir
