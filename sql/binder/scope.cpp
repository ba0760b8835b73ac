#include "sql/binder/scope.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "sql/parser/limits.h"

namespace weir::sql {

Scope::Scope(const Schema& schema, std::vector<std::string> table)
    : schema_(&schema), table_(std::move(table)) {
  for (std::size_t i = 0; i < schema.size(); ++i) positions_.emplace(schema[i].name, i);
}

std::size_t Scope::resolve(const ast::Name& name) const {
  check_qualifier(std::span(name).first(name.size() - 1));
  const ast::Identifier& column = name.back();
  const std::size_t matches = positions_.count(column.text);
  if (matches == 0) fail_unknown(column);
  if (matches > 1) {
    throw SqlError(column.offset, fmt::format("column {} is ambiguous: {} columns have this name",
                                              quote(column.text), matches));
  }
  return positions_.find(column.text)->second;
}

void Scope::check_qualifier(std::span<const ast::Identifier> qualifier) const {
  if (qualifier.size() <= table_.size() &&
      std::ranges::equal(qualifier, std::span(table_).last(qualifier.size()), {},
                         &ast::Identifier::text)) {
    return;
  }
  const ast::Identifier& first = qualifier.front();
  if (const auto found = positions_.find(first.text); found != positions_.end()) {
    throw SqlError(first.offset,
                   fmt::format("column {} is of type {}, which has no fields", quote(first.text),
                               (*schema_)[found->second].type.to_string()));
  }
  throw SqlError(first.offset,
                 fmt::format("unknown table {}{}", quote(qualifier.back().text),
                             table_.empty() ? "" : "; this query reads " + quote(table_.back())));
}

std::size_t Scope::row_number(Offset offset) const {
  if (has_row_number_) return schema_->size() - 1;
  throw SqlError(offset, "ROW_NUMBER() can stand only in SELECT or QUALIFY; use a subquery");
}

void Scope::explain_absence(const std::string& name, std::string reason) {
  absences_[name] = std::move(reason);
}

void Scope::fail_unknown(const ast::Identifier& name) const {
  if (const auto absence = absences_.find(name.text); absence != absences_.end()) {
    throw SqlError(name.offset, fmt::format("column {} {}", quote(name.text), absence->second));
  }
  std::vector<std::string> known;
  for (const Field& field : *schema_) known.push_back(field.name);
  throw SqlError(name.offset, fmt::format("unknown column {}{}{}", quote(name.text),
                                          table_.empty() ? "" : " in " + quote(table_.back()),
                                          did_you_mean(name.text, known)));
}

void check_column_count(std::size_t count, Offset offset) {
  if (count <= kMaxColumns) return;
  throw SqlError(
      offset, fmt::format("this has more than the limit of {} columns", with_commas(kMaxColumns)));
}

}  // namespace weir::sql
