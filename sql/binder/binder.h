#pragma once

#include <span>
#include <vector>

#include "sql/binder/logical_plan.h"
#include "sql/expr/session.h"
#include "sql/parser/ast.h"

namespace weir::sql {

/// Runs the statements that define tables and views, and returns what the INSERTs ask for.
/// Throws SqlError.
std::vector<Insertion> bind_script(std::span<const ast::Statement> statements,
                                   const Session& session);

}  // namespace weir::sql
