#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "runtime/data/batch.h"
#include "runtime/data/changelog.h"
#include "runtime/data/column.h"

namespace weir {

/// The input record that a row was made from.
struct Origin {
  /// Index into Origins::split_names.
  std::uint32_t split = 0;
  std::int64_t offset = 0;
};

/// Lets an error deep in a chain name the record that caused it.
struct Origins {
  /// Such as "topic 'orders', partition 3".
  std::shared_ptr<const std::vector<std::string>> split_names;
  std::vector<Origin> rows;
  /// The records themselves, kept only for a source that has dead letters: a kBytes column in a
  /// form that its connector knows, and for each row its place there.
  ColumnPtr records;
  std::vector<RowIndex> record_of_row;
};

/// Rows held as columns. Copies are cheap and share the columns.
class RowBatch final : public Batch {
 public:
  /// Every column has `rows` values. Without `kinds`, every row is an insert.
  RowBatch(std::size_t rows, std::vector<ColumnPtr> columns,
           std::shared_ptr<const std::vector<RowKind>> kinds = nullptr,
           std::shared_ptr<const Origins> origins = nullptr);

  std::size_t size() const override { return rows_; }
  std::string origin_of(std::size_t row) const override;

  const std::vector<ColumnPtr>& columns() const { return columns_; }
  const Column& column(std::size_t index) const { return *columns_[index]; }
  RowKind kind(std::size_t row) const { return kinds_ ? (*kinds_)[row] : RowKind::kInsert; }
  /// Null if every row is an insert.
  const std::shared_ptr<const std::vector<RowKind>>& kinds() const { return kinds_; }
  /// Null if they are not known.
  const std::shared_ptr<const Origins>& origins() const { return origins_; }

  /// The same rows, with their kinds and origins, and other columns.
  RowBatch with_columns(std::vector<ColumnPtr> columns) const;
  /// The given rows, with their kinds and origins.
  RowBatch take(std::span<const RowIndex> rows) const;

 private:
  std::size_t rows_;
  std::vector<ColumnPtr> columns_;
  std::shared_ptr<const std::vector<RowKind>> kinds_;
  std::shared_ptr<const Origins> origins_;
};

/// `batch`, which the graph guarantees to be columnar.
inline const RowBatch& as_rows(const Batch& batch) { return dynamic_cast<const RowBatch&>(batch); }

/// One row cannot be processed, now or after a restart. An operator throws it with the row's
/// position in the batch that it was given, and the runtime adds the operator and the origin.
class RowError : public PermanentError {
 public:
  RowError(std::size_t row, const std::string& cause) : PermanentError(cause), row_(row) {}

  std::size_t row() const { return row_; }

 private:
  std::size_t row_;
};

}  // namespace weir
