#pragma once

#include "sql/expr/expression.h"
#include "sql/parser/ast.h"

namespace weir::sql {

/// A literal or a keyword argument, with the type that Flink gives it. Throws SqlError, which never
/// quotes the value, as that may come from a variable.
ExprPtr bind_literal(const ast::Expr& expr);

}  // namespace weir::sql
