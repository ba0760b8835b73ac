#include "sql/expr/kernel.h"

namespace weir::sql {

std::vector<std::uint8_t> rows_with_nulls(Operands operands, std::size_t rows) {
  std::vector<std::uint8_t> nulls;
  for (const Operand& operand : operands) {
    if (!operand.column->may_have_nulls()) continue;
    nulls.resize(rows);
    for (std::size_t row = 0; row < rows; ++row) nulls[row] |= operand.is_null(row) ? 1U : 0U;
  }
  return nulls;
}

}  // namespace weir::sql
