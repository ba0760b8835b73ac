#pragma once

#include <string_view>
#include <vector>

#include "sql/parser/ast.h"
#include "sql/parser/lexer.h"

namespace weir::sql {

/// The statements of a script, in order. Throws SqlError.
std::vector<ast::Statement> parse_script(std::string_view text, const VariableLookup& variable);

}  // namespace weir::sql
