#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <stdexcept>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "runtime/data/column.h"

namespace weir::sql {

/// The values of an expression for some rows: one for each, or one that they all share.
struct Operand {
  ColumnPtr column;
  bool is_constant = false;

  std::size_t index(std::size_t row) const { return is_constant ? 0 : row; }
  bool is_null(std::size_t row) const { return column->is_null(index(row)); }
  /// For a BOOLEAN: whether the row holds `truth`, rather than its opposite or NULL.
  bool is(bool truth, std::size_t row) const {
    return (column->values<std::uint8_t>()[index(row)] != 0) == truth && !is_null(row);
  }
  std::string_view bytes(std::size_t row) const { return column->bytes(index(row)); }
};

using Operands = std::span<const Operand>;

/// Thrown by a kernel that has no answer for the row that it was about to append.
class ValueError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Computes a function for `rows` rows, by appending to the empty column `out`. Subtasks share it,
/// so it keeps no state between calls.
using Kernel = std::function<void(Operands operands, std::size_t rows, Column& out)>;

/// 1 for each row in which an operand is null; empty if there is no such row.
std::vector<std::uint8_t> rows_with_nulls(Operands operands, std::size_t rows);

/// Reads an operand as bool, std::int64_t, double, Int128 or std::string_view.
template <typename T>
class Reader {
 public:
  explicit Reader(const Operand& operand)
      : column_(operand.column.get()), mask_(operand.is_constant ? 0 : ~std::size_t{0}) {}

  T operator[](std::size_t row) const {
    if constexpr (std::is_same_v<T, std::string_view>) {
      return column_->bytes(row & mask_);
    } else if constexpr (std::is_same_v<T, bool>) {
      return column_->values<std::uint8_t>()[row & mask_] != 0;
    } else {
      return column_->values<T>()[row & mask_];
    }
  }

 private:
  const Column* column_;
  std::size_t mask_;
};

/// There is an overload for each storage, so that a value of another width does not compile.
inline void put(Column& out, bool value) { out.append(static_cast<std::uint8_t>(value)); }
inline void put(Column& out, std::int64_t value) { out.append(value); }
inline void put(Column& out, double value) { out.append(value); }
inline void put(Column& out, Int128 value) { out.append(value); }
inline void put(Column& out, std::string_view value) { out.append_bytes(value); }
template <typename T>
void put(Column& out, const std::optional<T>& value) {
  if (value) {
    put(out, *value);
  } else {
    out.append_null();
  }
}

namespace detail {

template <typename... Args>
struct RowLoop {
  template <typename Step, std::size_t... I>
  static void run(Step step, Operands operands, std::size_t rows, Column& out,
                  std::index_sequence<I...> /*positions*/) {
    const std::vector<std::uint8_t> nulls = rows_with_nulls(operands, rows);
    const bool has_nulls = !nulls.empty();
    [[maybe_unused]] const std::tuple readers{Reader<Args>(operands[I])...};
    for (std::size_t row = 0; row < rows; ++row) {
      if (has_nulls && nulls[row] != 0) {
        out.append_null();
      } else {
        step(std::get<I>(readers)[row]...);
      }
    }
  }
};

template <typename Method>
struct RowFunction;

template <typename F, typename Result, typename... Args>
struct RowFunction<Result (F::*)(Args...)> {
  static void run(F function, Operands operands, std::size_t rows, Column& out) {
    RowLoop<Args...>::run([&](Args... values) { put(out, function(values...)); }, operands, rows,
                          out, std::index_sequence_for<Args...>{});
  }
};

template <typename F, typename Result, typename... Args>
struct RowFunction<Result (F::*)(ByteBuffer&, Args...)> {
  static void run(F function, Operands operands, std::size_t rows, Column& out) {
    const auto step = [&](Args... values) {
      if constexpr (std::is_void_v<Result>) {
        function(out.unfinished_bytes(), values...);
      } else if (!function(out.unfinished_bytes(), values...)) {
        out.truncate(out.size());
        out.append_null();
        return;
      }
      out.finish_bytes();
    };
    RowLoop<Args...>::run(step, operands, rows, out, std::index_sequence_for<Args...>{});
  }
};

template <typename F, typename Result, typename... Args>
struct RowFunction<Result (F::*)(Args...) const> : RowFunction<Result (F::*)(Args...)> {};

}  // namespace detail

/// The kernel that inlines a lambda into a loop over the rows, and gives NULL where an operand is
/// NULL. The lambda takes one Reader type per operand, and returns a value or an optional one. To
/// write text in place it takes a ByteBuffer& first, and may return false for NULL. Each batch
/// gets a fresh copy of it, so a mutable lambda can cache what the previous row needed.
template <typename F>
Kernel per_row(F function) {
  return [function = std::move(function)](Operands operands, std::size_t rows, Column& out) {
    detail::RowFunction<decltype(&F::operator())>::run(function, operands, rows, out);
  };
}

/// Calls `visitor` with a value of the Reader type that goes with `storage`.
template <typename Visitor>
auto visit_storage(Storage storage, const Visitor& visitor) {
  switch (storage) {
    case Storage::kBool:
      return visitor(bool{});
    case Storage::kInt64:
      return visitor(std::int64_t{});
    case Storage::kDouble:
      return visitor(double{});
    case Storage::kInt128:
      return visitor(Int128{});
    case Storage::kBytes:
      return visitor(std::string_view{});
  }
  std::unreachable();
}

}  // namespace weir::sql
