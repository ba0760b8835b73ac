#pragma once

#include <string>

#include "sql/parser/grammar.h"

namespace weir {

/// From SQL, as in "id INT, name STRING".
inline Schema schema_of(const std::string& columns) {
  const std::string text = "ROW<" + columns + ">";
  sql::TokenStream tokens(text, {});
  return *sql::parse_type(tokens).children;
}

}  // namespace weir
