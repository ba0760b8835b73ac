#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "runtime/data/types.h"
#include "sql/expr/kernel.h"

namespace weir::sql {

struct Expr;
using ExprPtr = std::shared_ptr<const Expr>;
using Exprs = std::vector<ExprPtr>;

/// A typed expression over the columns of one input. It never changes, so trees share their parts
/// and subtasks share the trees.
struct Expr {
  enum class Kind : std::uint8_t {
    kColumn,
    kLiteral,
    kSymbol,   ///< A keyword among a function's arguments, such as YEAR. It evaluates to its name.
    kCall,     ///< `kernel`, over all of `args`.
    kRelabel,  ///< args[0] under another type that holds it in the same way.
    // These evaluate an argument only for the rows that the earlier ones left undecided.
    kAnd,
    kOr,
    kCase,  ///< Pairs of a condition and a result, then the result for all other rows.
    kCoalesce,
  };

  Kind kind = Kind::kLiteral;
  /// Nullable at every depth: a declared NOT NULL is checked at the sink, never relied on.
  DataType type;
  /// Of the column, the symbol, the function or the operator.
  std::string name;
  Exprs args;
  std::size_t column = 0;
  /// One row.
  ColumnPtr literal;
  Kernel kernel;

  // finish() adds to the rest what `args` say.
  /// It holds, or was computed from, a value that must not be shown.
  bool is_secret = false;
  /// It may give another answer each time, as RAND() does.
  bool is_volatile = false;
  /// It depends on the session's time zone, which its text does not show.
  bool uses_time_zone = false;
  std::size_t depth = 1;
  /// Nodes in the tree, counting a shared one each time that it is reached.
  std::size_t terms = 1;

  bool is_literal() const { return kind == Kind::kLiteral; }
  bool is_null_literal() const { return is_literal() && literal->is_null(0); }
  /// The value of a literal that is not null, as a Reader type.
  template <typename T>
  T value() const {
    return Reader<T>({.column = literal})[0];
  }
};

/// An expression cannot be built as asked. The binder adds the place.
class ExpressionError : public UsageError {
 public:
  using UsageError::UsageError;
};

/// Completes a node, and replaces it by its value if that is a constant. A constant that fails is
/// left to fail for the first row that reaches it. Throws ExpressionError past a limit of size.
ExprPtr finish(Expr node);
/// A finished copy of `expr` with other arguments.
ExprPtr with_args(const Expr& expr, Exprs args);

ExprPtr column_ref(std::size_t column, const Field& field);
ExprPtr symbol(std::string name);
ExprPtr null_literal(DataType type);
/// `value` is a Reader type.
template <typename T>
ExprPtr literal(DataType type, T value, bool is_secret = false) {
  Column column(type.storage());
  put(column, value);
  return finish({.type = type, .literal = share(std::move(column)), .is_secret = is_secret});
}
ExprPtr integer_literal(std::int64_t value);
ExprPtr text_literal(std::string_view value);

/// `exprs` with each reference to column i replaced by `columns[i]`.
Exprs substitute(const Exprs& exprs, const Exprs& columns);

/// Adds one to `uses[i]` for each reference to column i.
void count_column_uses(const Expr& expr, std::span<std::size_t> uses);

}  // namespace weir::sql
