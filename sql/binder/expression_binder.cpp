#include "sql/binder/expression_binder.h"

#include <algorithm>
#include <utility>

#include "sql/binder/literal_binder.h"
#include "sql/expr/call.h"
#include "sql/expr/cast.h"
#include "sql/expr/nested_operators.h"

namespace weir::sql {
namespace {

using Kind = ast::Expr::Kind;

/// Whether it is = or IN, and all its operands are written as rows of one length.
bool compares_written_rows(const ast::Expr& call) {
  return (call.text == "=" || call.text == "IN") &&
         std::ranges::all_of(call.args, [&](const ast::Expr& arg) {
           return arg.kind == Kind::kCall && arg.text == "ROW" && !arg.args.empty() &&
                  arg.args.size() == call.args[0].args.size();
         });
}

class ExpressionBinder {
 public:
  ExpressionBinder(const Scope& scope, const Session& session) : scope_(scope), session_(session) {}

  ExprPtr bind(const ast::Expr& expr) const {
    switch (expr.kind) {
      case Kind::kColumn:
        return bind_column(expr.name);
      case Kind::kRowNumber:
        return scope_.column(scope_.row_number(expr.offset));
      case Kind::kCast:
        return bind_cast(expr);
      case Kind::kCall:
        if (compares_written_rows(expr)) return bind_row_comparison(expr);
        return expr.text == "CASE OF" ? bind_simple_case(expr) : bind_call(expr);
      default:
        return bind_literal(expr);
    }
  }

 private:
  [[gnu::noinline]] ExprPtr apply(Offset offset, std::string_view function, Exprs args) const {
    return at_place(
        offset, [&] { return apply_function(std::string(function), std::move(args), session_); });
  }

  [[gnu::noinline]] ExprPtr bind_column(const ast::Name& name) const {
    const Scope::Path path = scope_.resolve_path(name);
    ExprPtr value = scope_.column(path.column);
    for (const ast::Identifier& field : path.fields) {
      value = at_place(field.offset, [&] { return field_of(value, field.text); });
    }
    return value;
  }

  /// (a, b) = (c, d) is a = c AND b = d, so a NULL field can make it NULL. Flink does not read <>
  /// in this way.
  [[gnu::noinline]] ExprPtr bind_row_comparison(const ast::Expr& expr) const {
    const auto joined = [&](std::string_view connective, Exprs tests) {
      return tests.size() == 1 ? tests[0] : apply(expr.offset, connective, std::move(tests));
    };
    Exprs subject;
    for (const ast::Expr& field : expr.args[0].args) subject.push_back(bind(field));
    Exprs matches;
    for (const ast::Expr& row : std::span(expr.args).subspan(1)) {
      Exprs tests;
      for (std::size_t i = 0; i < subject.size(); ++i) {
        tests.push_back(apply(expr.offset, "=", {subject[i], bind(row.args[i])}));
      }
      matches.push_back(joined("AND", std::move(tests)));
    }
    return joined("OR", std::move(matches));
  }

  ExprPtr bind_cast(const ast::Expr& expr) const {
    const ExprPtr value = bind(expr.args[0]);
    const OnFailure on_failure = expr.text == "CAST" ? OnFailure::kFail : OnFailure::kNull;
    return at_place(expr.offset, [&] { return cast(value, expr.type, session_, on_failure); });
  }

  ExprPtr bind_call(const ast::Expr& expr) const {
    at_place(expr.offset, [&] { check_function_exists(expr.text); });
    Exprs args;
    args.reserve(expr.args.size());
    for (const ast::Expr& arg : expr.args) args.push_back(bind(arg));
    return apply(expr.offset, expr.text, std::move(args));
  }

  /// CASE x WHEN a, b THEN ... is CASE WHEN x IN (a, b) THEN ...
  [[gnu::noinline]] ExprPtr bind_simple_case(const ast::Expr& expr) const {
    const ExprPtr subject = bind(expr.args[0]);
    Exprs args;
    for (std::size_t i = 1; i + 1 < expr.args.size(); i += 2) {
      Exprs test = {subject};
      for (const ast::Expr& value : expr.args[i].args) test.push_back(bind(value));
      const std::string_view comparison = test.size() == 2 ? "=" : "IN";
      args.push_back(apply(expr.args[i].offset, comparison, std::move(test)));
      args.push_back(bind(expr.args[i + 1]));
    }
    args.push_back(bind(expr.args.back()));
    return apply(expr.offset, "CASE", std::move(args));
  }

  const Scope& scope_;
  const Session& session_;
};

}  // namespace

ExprPtr bind_expression(const ast::Expr& expr, const Scope& scope, const Session& session) {
  return ExpressionBinder(scope, session).bind(expr);
}

}  // namespace weir::sql
