#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "sql/expr/expression.h"

namespace weir::sql {

/// The expression as SQL with its casts written out, cut with "..." after about `limit` bytes.
/// Expressions that compute different things read differently, except that secrets are masked.
std::string to_sql(const Expr& expr, std::size_t limit = std::string::npos);

/// The name, in backquotes if it needs them.
std::string to_sql_name(std::string_view name);

}  // namespace weir::sql
