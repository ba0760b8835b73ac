#pragma once

#include <vector>

#include "runtime/data/row_batch.h"

namespace weir {

/// Whether the row takes a row out of the table, and does not put one in.
constexpr bool is_retraction(RowKind kind) {
  return kind == RowKind::kUpdateBefore || kind == RowKind::kDelete;
}

/// The rows of a batch that are no retractions, for work that a retraction does not need.
class AddedRows {
 public:
  explicit AddedRows(const RowBatch& batch) : size_(batch.size()) {
    indexes_.reserve(size_);
    for (RowIndex row = 0; row < size_; ++row) {
      if (!is_retraction(batch.kind(row))) indexes_.push_back(row);
    }
  }

  /// Ascending.
  const std::vector<RowIndex>& indexes() const { return indexes_; }
  bool are_all() const { return indexes_.size() == size_; }

  /// `values`, which has one for each of these rows, with a null put in for each other row.
  Column spread(const Column& values) const {
    Column all(values.storage());
    all.reserve(size_, values.byte_size());
    for (std::size_t i = 0; i < indexes_.size(); ++i) {
      while (all.size() < indexes_[i]) all.append_null();
      all.append_from(values, i);
    }
    while (all.size() < size_) all.append_null();
    return all;
  }

 private:
  std::size_t size_;
  std::vector<RowIndex> indexes_;
};

}  // namespace weir
