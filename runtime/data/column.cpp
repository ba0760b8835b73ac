#include "runtime/data/column.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace weir {
namespace {

/// Bytes per value; 0 where that varies.
std::size_t width_of(Storage storage) {
  switch (storage) {
    case Storage::kBool:
      return sizeof(std::uint8_t);
    case Storage::kInt64:
      return sizeof(std::int64_t);
    case Storage::kDouble:
      return sizeof(double);
    case Storage::kInt128:
      return sizeof(Int128);
    case Storage::kBytes:
      return 0;
  }
  std::unreachable();
}

void append_zeros(ByteBuffer& buffer, std::size_t count) {
  if (count == 0) return;
  char* spare = buffer.spare(count);
  std::memset(spare, 0, count);
  buffer.commit(spare + count);
}

template <typename T>
void take_values(const Column& from, std::span<const RowIndex> rows, Column& to) {
  const std::span<const T> values = from.values<T>();
  to.reserve(rows.size());
  for (const RowIndex row : rows) to.append(values[row]);
}

void take_bytes(const Column& from, std::span<const RowIndex> rows, Column& to) {
  std::size_t total = 0;
  for (const RowIndex row : rows) total += from.bytes(row).size();
  to.reserve(rows.size(), total);
  for (const RowIndex row : rows) to.append_bytes(from.bytes(row));
}

}  // namespace

Column::Column(Storage storage, std::size_t rows) : storage_(storage), size_(rows) {
  if (storage == Storage::kBytes) ends_.resize(rows);
  append_zeros(data_, rows * width_of(storage));
}

void Column::set_null(std::size_t row) {
  if (row >= nulls_.size()) nulls_.resize(size_);
  nulls_[row] = 1;
}

void Column::add_nulls_of(const Column& other) {
  nulls_.resize(std::max(nulls_.size(), other.nulls_.size()));
  for (std::size_t row = 0; row < other.nulls_.size(); ++row) nulls_[row] |= other.nulls_[row];
}

void Column::reserve(std::size_t rows, std::size_t total_bytes) {
  if (storage_ == Storage::kBytes) {
    ends_.reserve(size_ + rows);
    data_.spare(total_bytes);
  } else {
    data_.spare(rows * width_of(storage_));
  }
}

void Column::append_null() {
  if (storage_ == Storage::kBytes) ends_.push_back(data_.size());
  append_zeros(data_, width_of(storage_));
  set_null(size_++);
}

void Column::append_from(const Column& other, std::size_t row) {
  if (other.is_null(row)) {
    append_null();
  } else if (storage_ == Storage::kBytes) {
    append_bytes(other.bytes(row));
  } else {
    const std::size_t width = width_of(storage_);
    data_.append(other.data_.view().substr(row * width, width));
    ++size_;
  }
}

void Column::truncate(std::size_t rows) {
  size_ = std::min(size_, rows);
  nulls_.resize(std::min(nulls_.size(), size_));
  if (storage_ == Storage::kBytes) {
    ends_.resize(size_);
    data_.truncate(ends_.empty() ? 0 : ends_.back());
  } else {
    data_.truncate(size_ * width_of(storage_));
  }
}

Column Column::take(std::span<const RowIndex> rows) const {
  Column result(storage_);
  switch (storage_) {
    case Storage::kBool:
      take_values<std::uint8_t>(*this, rows, result);
      break;
    case Storage::kInt64:
      take_values<std::int64_t>(*this, rows, result);
      break;
    case Storage::kDouble:
      take_values<double>(*this, rows, result);
      break;
    case Storage::kInt128:
      take_values<Int128>(*this, rows, result);
      break;
    case Storage::kBytes:
      take_bytes(*this, rows, result);
      break;
  }
  if (may_have_nulls()) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (is_null(rows[i])) result.set_null(i);
    }
  }
  return result;
}

}  // namespace weir
