#include "sql/expr/item_kernel.h"

#include <utility>

#include "sql/expr/utf8.h"

namespace weir::sql {

Kernel per_row_of_items(ItemFunction function, std::size_t strict) {
  return [shared = std::move(function), strict](Operands operands, std::size_t rows, Column& out) {
    const ItemFunction own = shared;  // NOLINT(performance-unnecessary-copy-initialization)
    Items args(operands.size());
    Items scratch;
    for (std::size_t row = 0; row < rows; ++row) {
      bool gives_null = false;
      for (std::size_t i = 0; i < operands.size(); ++i) {
        args[i] = item_at(*operands[i].column, operands[i].index(row));
        gives_null = gives_null || (i < strict && is_null(args[i]));
      }
      if (gives_null) {
        out.append_null();
      } else {
        scratch.clear();
        own(args, scratch, out);
      }
    }
  };
}

void put_nested(Column& out, std::span<const Item> items) {
  ByteBuffer& value = out.unfinished_bytes();
  const std::size_t start = value.size();
  for (const Item item : items) {
    append_item(item, value);
    check_value_size(value.size() - start);
  }
  out.finish_bytes();
}

}  // namespace weir::sql
