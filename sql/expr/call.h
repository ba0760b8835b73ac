#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "sql/expr/expression.h"
#include "sql/expr/session.h"

namespace weir::sql {

/// One use of a function or an operator, while it is being typed. Failures are ExpressionErrors.
struct Call {
  std::string name;
  Exprs args;
  const Session& session;
  /// Set it before result() if the kernel reads the session's zone.
  bool uses_time_zone = false;

  std::size_t size() const { return args.size(); }
  const DataType& type(std::size_t arg) const { return args[arg]->type; }

  void coerce(std::size_t arg, const DataType& to);
  /// The type that all of `values` convert to.
  DataType common_type_of(std::span<const ExprPtr> values) const;
  /// Converts the arguments to their common type, and returns that.
  DataType unify();
  /// Supplies argument `arg` if the call stops just before it.
  void default_to(std::size_t arg, ExprPtr value);
  /// The text of an argument that must be a constant string, or a keyword.
  std::string constant_text(std::size_t arg, std::string_view what) const;

  /// The call as it stands, computed by `kernel`.
  ExprPtr result(const DataType& result_type, Kernel kernel) const;
  /// The same, for a function that may give another answer each time.
  ExprPtr volatile_result(const DataType& result_type, Kernel kernel) const;
  /// Another function, in the same session.
  ExprPtr apply(std::string function, Exprs arguments) const;

  /// "cannot apply NAME to (types)", and the hint if there is one.
  [[noreturn]] void fail_types(std::string_view hint = "") const;
};

struct Function {
  std::string_view name;
  /// Separated by ", ". Each is STRING, "STRING or BYTES", BOOLEAN, INTEGER (of any width),
  /// NUMERIC, DOUBLE (any number, converted), DATETIME, ARRAY, MAP, KEYWORD or ANY. "?" after one
  /// makes it optional, and "..." repeats it. `bind` sees only calls that fit, and a bare NULL has
  /// been given a type unless the parameter is ANY.
  std::string_view parameters;
  ExprPtr (*bind)(Call& call);
};

/// The function or operator `name`, in capitals, applied to `args`.
ExprPtr apply_function(std::string name, Exprs args, const Session& session);

/// Throws ExpressionError unless Weir has the function: it says whether Flink does.
void check_function_exists(std::string_view name);

/// The library, one file for each.
std::span<const Function> arithmetic_operators();
std::span<const Function> collection_functions();
std::span<const Function> comparison_operators();
std::span<const Function> conditional_functions();
std::span<const Function> encoding_functions();
std::span<const Function> json_functions();
std::span<const Function> like_operator();
std::span<const Function> math_functions();
std::span<const Function> nested_operators();
std::span<const Function> regex_functions();
std::span<const Function> search_functions();
std::span<const Function> string_functions();
std::span<const Function> time_functions();
std::span<const Function> time_text_functions();
std::span<const Function> url_functions();

/// FLOOR or CEIL with TO and a unit.
ExprPtr bind_time_rounding(Call& call);

}  // namespace weir::sql
