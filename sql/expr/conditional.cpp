#include <array>
#include <utility>

#include "sql/expr/call.h"
#include "sql/expr/type_rules.h"

namespace weir::sql {
namespace {

using Kind = Expr::Kind;

ExprPtr bind_connective(Call& call) {
  return finish({.kind = call.name == "AND" ? Kind::kAnd : Kind::kOr,
                 .type = kBooleanType,
                 .name = call.name,
                 .args = std::move(call.args)});
}

ExprPtr bind_not(Call& call) {
  return call.result(kBooleanType, per_row([](bool truth) { return !truth; }));
}

/// Also serves IF, which is a CASE with one condition.
ExprPtr bind_case(Call& call) {
  const auto is_result = [&](std::size_t arg) { return arg % 2 == 1 || arg + 1 == call.size(); };
  Exprs results;
  for (std::size_t i = 0; i < call.size(); ++i) {
    if (is_result(i)) {
      results.push_back(call.args[i]);
    } else if (call.type(i) != kBooleanType && call.type(i).id != TypeId::kNull) {
      throw ExpressionError("a condition after WHEN must be BOOLEAN, not " +
                            call.type(i).to_string());
    }
  }
  const DataType type = call.common_type_of(results);
  for (std::size_t i = 0; i < call.size(); ++i) call.coerce(i, is_result(i) ? type : kBooleanType);
  return finish({.kind = Kind::kCase, .type = type, .name = "CASE", .args = std::move(call.args)});
}

ExprPtr bind_coalesce(Call& call) {
  const DataType type = call.unify();
  return finish(
      {.kind = Kind::kCoalesce, .type = type, .name = "COALESCE", .args = std::move(call.args)});
}

ExprPtr bind_nullif(Call& call) {
  return call.apply("CASE", {call.apply("=", call.args), null_literal(call.type(0)), call.args[0]});
}

constexpr auto kFunctions = std::to_array<Function>({
    {"AND", "BOOLEAN, BOOLEAN...", bind_connective},
    {"OR", "BOOLEAN, BOOLEAN...", bind_connective},
    {"NOT", "BOOLEAN", bind_not},
    {"CASE", "ANY...", bind_case},
    {"IF", "BOOLEAN, ANY, ANY", bind_case},
    {"COALESCE", "ANY...", bind_coalesce},
    {"IFNULL", "ANY, ANY", bind_coalesce},
    {"NULLIF", "ANY, ANY", bind_nullif},
});

}  // namespace

std::span<const Function> conditional_functions() { return kFunctions; }

}  // namespace weir::sql
