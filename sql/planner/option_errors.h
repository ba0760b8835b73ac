#pragma once

#include <span>
#include <string>

#include "base/error.h"
#include "sql/parser/ast.h"

namespace weir::sql {

/// `message` with the value of each option that comes from a variable put back as it is written.
std::string without_variables(std::string message, std::span<const ast::Option> options);

/// Throws the error again as a SqlError at its key, if one of the options has that key.
void rethrow_at_key(const OptionError& error, std::span<const ast::Option> options);

}  // namespace weir::sql
