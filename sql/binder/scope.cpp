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

Scope::Path Scope::resolve_path(const ast::Name& name) const {
  const std::span parts(name);
  const std::optional<std::size_t> part = find_column_part(name);
  if (!part) {
    for (std::size_t count = name.size() - 1; count > 0; --count) {
      if (names_table(parts.first(count))) fail_unknown(name[count]);
    }
    if (name.size() == 1 || absences_.contains(name[0].text)) fail_unknown(name[0]);
    fail_unknown_table(parts.first(name.size() - 1));
  }
  const ast::Identifier& column = name[*part];
  if (const std::size_t matches = positions_.count(column.text); matches > 1) {
    throw SqlError(column.offset, fmt::format("column {} is ambiguous: {} columns have this name",
                                              quote(column.text), matches));
  }
  const Path path{positions_.find(column.text)->second, parts.subspan(*part + 1)};
  const DataType& type = (*schema_)[path.column].type;
  if (!path.fields.empty() && type.id != TypeId::kRow) {
    throw SqlError(column.offset, fmt::format("column {} is of type {}, which has no fields",
                                              quote(column.text), type.to_string()));
  }
  return path;
}

std::optional<std::size_t> Scope::find_column_part(const ast::Name& name) const {
  for (std::size_t part = name.size(); part-- > 0;) {
    if (names_table(std::span(name).first(part)) && positions_.contains(name[part].text)) {
      return part;
    }
  }
  return std::nullopt;
}

bool Scope::names_table(std::span<const ast::Identifier> qualifier) const {
  return qualifier.size() <= table_.size() &&
         std::ranges::equal(qualifier, std::span(table_).last(qualifier.size()), {},
                            &ast::Identifier::text);
}

void Scope::fail_unknown_table(std::span<const ast::Identifier> qualifier) const {
  const ast::Identifier& first = qualifier.front();
  std::vector<std::string> rows;
  for (const Field& field : *schema_) {
    if (field.type.id == TypeId::kRow) rows.push_back(field.name);
  }
  // Where there are ROWs, the first part may as well be a column.
  if (!rows.empty()) {
    throw SqlError(first.offset, fmt::format("unknown table or column {}{}", quote(first.text),
                                             did_you_mean(first.text, rows)));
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
