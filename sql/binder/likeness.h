#pragma once

#include "sql/parser/ast.h"

namespace weir::sql {

/// `table` with what its LIKE clause takes from `model`. Throws SqlError if the two clash.
ast::CreateTable expand_likeness(ast::CreateTable table, const ast::CreateTable& model);

}  // namespace weir::sql
