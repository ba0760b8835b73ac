#include "sql/expr/expression.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "runtime/data/row_batch.h"
#include "sql/expr/evaluator.h"
#include "sql/expr/type_rules.h"
#include "sql/parser/limits.h"
#include "sql/parser/type_limits.h"

namespace weir::sql {
namespace {

/// A longer constant is computed as the job runs, so that a short script cannot make a huge plan.
constexpr std::size_t kLongestFoldedValue = std::size_t{64} << 10U;

bool is_constant(const Expr& node) {
  return !node.args.empty() && !node.is_volatile &&
         std::ranges::all_of(node.args, [](const ExprPtr& arg) {
           return arg->is_literal() || arg->kind == Expr::Kind::kSymbol;
         });
}

void fold(Expr& node) {
  ColumnPtr value;
  try {
    value = evaluate(node, RowBatch(1, {}));
  } catch (const RowError&) {
    return;
  }
  if (value->storage() == Storage::kBytes && value->bytes(0).size() > kLongestFoldedValue) return;
  node = {.type = node.type, .literal = std::move(value), .is_secret = node.is_secret};
}

class Substitution {
 public:
  explicit Substitution(const Exprs& columns) : columns_(columns) {}

  Exprs apply(const Exprs& exprs) {
    Exprs result;
    result.reserve(exprs.size());
    for (const ExprPtr& expr : exprs) result.push_back(apply(expr));
    return result;
  }

 private:
  ExprPtr apply(const ExprPtr& expr) {
    if (expr->kind == Expr::Kind::kColumn) return columns_[expr->column];
    if (expr->args.empty()) return expr;
    ExprPtr& result = done_[expr.get()];
    if (!result) result = with_args(*expr, apply(expr->args));
    return result;
  }

  const Exprs& columns_;
  std::unordered_map<const Expr*, ExprPtr> done_;
};

}  // namespace

ExprPtr finish(Expr node) {
  if (const auto excess = exceeded_limit(node.type)) throw ExpressionError(*excess);
  node.type = all_nullable(node.type);
  node.depth = 1;
  node.terms = 1;
  for (const ExprPtr& arg : node.args) {
    node.is_secret |= arg->is_secret;
    node.is_volatile |= arg->is_volatile;
    node.uses_time_zone |= arg->uses_time_zone;
    node.depth = std::max(node.depth, arg->depth + 1);
    node.terms += arg->terms;
  }
  if (node.depth > kMaxExpandedDepth) {
    throw ExpressionError(fmt::format(
        "with its views and casts written out, this is deeper than the limit of {} operators",
        with_commas(kMaxExpandedDepth)));
  }
  if (node.terms > kMaxExpressionTerms) {
    throw ExpressionError(
        fmt::format("with its views written out, this is larger than the limit of {} terms",
                    with_commas(kMaxExpressionTerms)));
  }
  if (is_constant(node)) fold(node);
  return std::make_shared<const Expr>(std::move(node));
}

/// Kept out of line so that the copy is not on the stack at every level of a walk.
[[gnu::noinline]] ExprPtr with_args(const Expr& expr, Exprs args) {
  Expr copy = expr;
  copy.args = std::move(args);
  return finish(std::move(copy));
}

ExprPtr column_ref(std::size_t column, const Field& field) {
  return finish(
      {.kind = Expr::Kind::kColumn, .type = field.type, .name = field.name, .column = column});
}

ExprPtr symbol(std::string name) {
  ColumnPtr value = text_literal(name)->literal;
  return finish({.kind = Expr::Kind::kSymbol,
                 .type = DataType::string(),
                 .name = std::move(name),
                 .literal = std::move(value)});
}

ExprPtr null_literal(DataType type) {
  Column column(type.storage());
  column.append_null();
  return finish({.type = type, .literal = share(std::move(column))});
}

ExprPtr integer_literal(std::int64_t value) {
  const bool is_int = value == static_cast<std::int32_t>(value);
  return literal({.id = is_int ? TypeId::kInt : TypeId::kBigInt}, value);
}

ExprPtr text_literal(std::string_view value) { return literal(DataType::string(), value); }

Exprs substitute(const Exprs& exprs, const Exprs& columns) {
  return Substitution(columns).apply(exprs);
}

void count_column_uses(const Expr& expr, std::span<std::size_t> uses) {
  if (expr.kind == Expr::Kind::kColumn) ++uses[expr.column];
  for (const ExprPtr& arg : expr.args) count_column_uses(*arg, uses);
}

}  // namespace weir::sql
