#pragma once

#include "sql/binder/scope.h"
#include "sql/expr/expression.h"
#include "sql/expr/session.h"
#include "sql/parser/ast.h"

namespace weir::sql {

/// Resolves names and derives types. Throws SqlError.
ExprPtr bind_expression(const ast::Expr& expr, const Scope& scope, const Session& session);

/// Runs `step`, and gives an ExpressionError from it a place in the script.
template <typename Step>
auto at_place(Offset offset, const Step& step) {
  try {
    return step();
  } catch (const ExpressionError& error) {
    throw SqlError(offset, error.what());
  }
}

}  // namespace weir::sql
