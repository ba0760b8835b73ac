#include "sql/operators/key_encoder.h"

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <utility>

#include "runtime/data/decimal.h"
#include "runtime/data/row_batch.h"

namespace weir::sql {
namespace {

static_assert(std::endian::native == std::endian::little, "stored keys are little-endian");

void append_value(const Column& column, std::size_t row, ByteBuffer& out) {
  const bool is_null = column.is_null(row);
  out.push_back(is_null ? 0 : 1);
  if (is_null) return;
  switch (column.storage()) {
    case Storage::kBool:
      return out.push_back(column.values<std::uint8_t>()[row] != 0 ? 1 : 0);
    case Storage::kInt64:
      return out.append_raw(column.values<std::int64_t>()[row]);
    case Storage::kInt128:
      return out.append_raw(column.values<Int128>()[row]);
    case Storage::kDouble: {
      // As in Flink, keys compare by their bits, so 0.0 and -0.0 differ.
      const double value = column.values<double>()[row];
      return out.append_raw(std::isnan(value) ? std::numeric_limits<double>::quiet_NaN() : value);
    }
    case Storage::kBytes:
      out.append_raw(static_cast<std::uint32_t>(column.bytes(row).size()));
      return out.append(column.bytes(row));
  }
}

class ColumnKeyEncoder final : public KeyEncoder {
 public:
  explicit ColumnKeyEncoder(std::vector<std::size_t> columns) : columns_(std::move(columns)) {}

  void encode(const Batch& batch, EncodedKeys& keys) const override {
    const RowBatch& rows = as_rows(batch);
    keys.bytes.clear();
    keys.ends.resize(rows.size());
    for (std::size_t row = 0; row < rows.size(); ++row) {
      for (const std::size_t column : columns_) append_value(rows.column(column), row, keys.bytes);
      keys.ends[row] = keys.bytes.size();
    }
  }

 private:
  std::vector<std::size_t> columns_;
};

}  // namespace

std::shared_ptr<const KeyEncoder> make_key_encoder(std::vector<std::size_t> columns) {
  return std::make_shared<const ColumnKeyEncoder>(std::move(columns));
}

}  // namespace weir::sql
