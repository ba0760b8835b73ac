#pragma once

#include <vector>

#include "sql/binder/logical_plan.h"
#include "sql/binder/scope.h"
#include "sql/expr/session.h"
#include "sql/parser/ast.h"

/// ROW_NUMBER(), and the filter that makes a deduplication of it. Failures are SqlErrors.
namespace weir::sql {

/// The one ROW_NUMBER() among the items and the QUALIFY of `select`; null if there is none.
const ast::Expr* find_row_number(const ast::Select& select);

/// The rows of `input` that meet `conditions`, with their number as a last column without a name.
/// `scope` is that of `input`.
RelationPtr number_rows(const RelationPtr& input, Exprs conditions, const ast::Expr& row_number,
                        const Scope& scope, const Session& session);

struct Filter {
  RelationPtr input;
  /// What is left to test, joined by AND.
  std::vector<const ast::Expr*> conditions;
};

/// `condition` over `input`, whose scope is `scope`. A part of it such as `rn = 1`, on the number
/// of a row, becomes a deduplication within the input.
Filter absorb_first_row_test(const RelationPtr& input, const ast::Expr& condition,
                             const Scope& scope);

}  // namespace weir::sql
