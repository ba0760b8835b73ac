#include "sql/binder/expression_tools.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string_view>
#include <utility>

namespace weir::sql {
namespace {

void add_columns(const Expr& expr, ColumnSet& columns) {
  if (expr.kind == Expr::Kind::kColumn) columns.insert(expr.column);
  for (const ExprPtr& arg : expr.args) add_columns(*arg, columns);
}

bool hold_same_value(const Column& left, const Column& right) {
  if (left.is_null(0) || right.is_null(0)) return left.is_null(0) == right.is_null(0);
  switch (left.storage()) {
    case Storage::kBool:
      return left.values<std::uint8_t>()[0] == right.values<std::uint8_t>()[0];
    case Storage::kInt64:
      return left.values<std::int64_t>()[0] == right.values<std::int64_t>()[0];
    case Storage::kDouble:
      return std::bit_cast<std::uint64_t>(left.values<double>()[0]) ==
             std::bit_cast<std::uint64_t>(right.values<double>()[0]);
    case Storage::kInt128:
      return left.values<Int128>()[0] == right.values<Int128>()[0];
    case Storage::kBytes:
      break;
  }
  return left.bytes(0) == right.bytes(0);
}

}  // namespace

ColumnSet columns_in(const Exprs& exprs) {
  ColumnSet columns;
  for (const ExprPtr& expr : exprs) add_columns(*expr, columns);
  return columns;
}

bool is_same(const Expr& left, const Expr& right) {
  if (&left == &right) return true;
  if (left.kind != right.kind || left.terms != right.terms || left.type != right.type) return false;
  if (left.kind == Expr::Kind::kColumn) return left.column == right.column;
  if (left.is_literal()) return hold_same_value(*left.literal, *right.literal);
  return left.name == right.name && are_same(left.args, right.args);
}

bool are_same(const Exprs& left, const Exprs& right) {
  return std::ranges::equal(
      left, right, [](const ExprPtr& one, const ExprPtr& other) { return is_same(*one, *other); });
}

ExprPtr rewrite(const ExprPtr& expr, const std::function<ExprPtr(const ExprPtr&)>& replacement) {
  if (ExprPtr replaced = replacement(expr)) return replaced;
  Exprs args;
  args.reserve(expr->args.size());
  for (const ExprPtr& arg : expr->args) args.push_back(rewrite(arg, replacement));
  return args == expr->args ? expr : with_args(*expr, std::move(args));
}

Exprs shift_columns(const Exprs& exprs, std::ptrdiff_t distance) {
  if (distance == 0) return exprs;
  const auto shift = [&](const ExprPtr& part) -> ExprPtr {
    if (part->kind != Expr::Kind::kColumn) return nullptr;
    return column_ref(part->column + static_cast<std::size_t>(distance), {part->name, part->type});
  };
  Exprs shifted;
  shifted.reserve(exprs.size());
  for (const ExprPtr& expr : exprs) shifted.push_back(rewrite(expr, shift));
  return shifted;
}

void split_conjunction(const ExprPtr& condition, Exprs& parts) {
  if (condition->kind == Expr::Kind::kAnd) {
    for (const ExprPtr& arg : condition->args) split_conjunction(arg, parts);
    return;
  }
  const bool is_true =
      condition->is_literal() && !condition->is_null_literal() && condition->value<bool>();
  if (!is_true) parts.push_back(condition);
}

}  // namespace weir::sql
