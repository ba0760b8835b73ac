#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/data/types.h"
#include "sql/expr/expression.h"
#include "sql/parser/ast.h"

namespace weir::sql {

/// The columns that an expression can name. Names are case-sensitive. Failures are SqlErrors.
class Scope {
 public:
  /// `table` is the full name of what the columns belong to; any end of it qualifies them.
  /// `schema` must outlive the scope.
  explicit Scope(const Schema& schema, std::vector<std::string> table = {});

  const Schema& schema() const { return *schema_; }
  ExprPtr column(std::size_t index) const { return column_ref(index, (*schema_)[index]); }

  /// The column that a dotted name starts with, and the rest of the name: fields inside it.
  struct Path {
    std::size_t column = 0;
    std::span<const ast::Identifier> fields;
  };
  /// As in Flink, a table's name wins over a column's.
  Path resolve_path(const ast::Name& name) const;
  /// The same, for the column alone.
  std::size_t resolve(const ast::Name& name) const { return resolve_path(name).column; }
  bool names_table(std::span<const ast::Identifier> qualifier) const;
  /// Whether the name starts with a column, with or without its table.
  bool names_column(const ast::Name& name) const { return find_column_part(name).has_value(); }
  [[noreturn]] void fail_unknown_table(std::span<const ast::Identifier> qualifier) const;

  /// Lets ROW_NUMBER() stand for the last column.
  void allow_row_number() { has_row_number_ = true; }
  std::size_t row_number(Offset offset) const;

  /// Makes the error for a name that is not in scope say "column 'name' <reason>".
  void explain_absence(const std::string& name, std::string reason);

 private:
  std::optional<std::size_t> find_column_part(const ast::Name& name) const;
  [[noreturn]] void fail_unknown(const ast::Identifier& name) const;

  const Schema* schema_;
  std::vector<std::string> table_;
  std::multimap<std::string_view, std::size_t> positions_;
  std::map<std::string, std::string> absences_;
  bool has_row_number_ = false;
};

/// Throws SqlError if a table or a query has too many columns.
void check_column_count(std::size_t count, Offset offset);

}  // namespace weir::sql
