#include "sql/binder/query_binder.h"

#include <ranges>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "sql/binder/expression_binder.h"
#include "sql/binder/row_number.h"
#include "sql/expr/cast.h"
#include "sql/expr/nested_operators.h"
#include "sql/expr/type_rules.h"
#include "sql/parser/limits.h"

namespace weir::sql {
namespace {

std::string name_of(const ast::SelectItem& item, std::size_t position) {
  if (item.alias) return item.alias->text;
  const auto& expr = std::get<ast::Expr>(item.value);
  if (expr.kind == ast::Expr::Kind::kColumn) return expr.name.back().text;
  return fmt::format("EXPR${}", position);
}

/// The `r` of `r.*`, where that is not a table.
ExprPtr bind_starred_row(const ast::Name& name, const Scope& scope, const Session& session) {
  if (!scope.names_column(name)) scope.fail_unknown_table(name);
  ExprPtr row = bind_expression({.kind = ast::Expr::Kind::kColumn, .name = name}, scope, session);
  if (row->type.id == TypeId::kRow) return row;
  throw SqlError(name.back().offset, fmt::format("column {} is of type {}, which has no fields",
                                                 quote(name.back().text), row->type.to_string()));
}

}  // namespace

BoundQuery QueryBinder::bind(const ast::Query& query) {
  common_tables_.emplace_back();
  for (const ast::CommonTable& table : query.with) {
    RelationPtr relation = renamed(bind(*table.query).relation, table.columns);
    common_tables_.back()[table.name.text] = std::move(relation);
  }
  const auto* select = std::get_if<ast::Select>(&query.body);
  BoundQuery bound = select != nullptr
                         ? bind_select(*select, bind_source(select->from), query.offset)
                         : bind(*std::get<ast::QueryPtr>(query.body));
  common_tables_.pop_back();
  return bound;
}

void QueryBinder::count_columns(std::size_t count, Offset offset) {
  columns_bound_ += count;
  if (columns_bound_ <= kMaxScriptColumns) return;
  throw SqlError(
      offset,
      fmt::format(
          "the tables and queries of this script have more than the limit of {} columns in all",
          with_commas(kMaxScriptColumns)));
}

RelationPtr QueryBinder::renamed(const RelationPtr& relation,
                                 std::span<const ast::Identifier> names) {
  if (names.empty()) return relation;
  if (names.size() != relation->schema.size()) {
    throw SqlError(names[0].offset,
                   fmt::format("this list names {}, but the query has {}",
                               count_of(names.size(), "column"), relation->schema.size()));
  }
  Relation copy = *relation;
  std::set<std::string_view> seen;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!seen.insert(names[i].text).second) {
      throw SqlError(names[i].offset,
                     fmt::format("column {} is listed twice", quote(names[i].text)));
    }
    copy.schema[i].name = names[i].text;
  }
  return std::make_shared<const Relation>(std::move(copy));
}

QueryBinder::Source QueryBinder::find_source(const ast::TableRef& table) {
  const auto& name = std::get<ast::Name>(table.source);
  for (const auto& defined : common_tables_ | std::views::reverse) {
    const auto found = defined.find(name[0].text);
    if (name.size() > 1 || found == defined.end()) continue;
    if (!table.options.empty()) throw SqlError(table.offset, "an OPTIONS hint needs a table");
    return {found->second, {name[0].text}};
  }
  const Catalog::Entry& entry = catalog_.find(name);
  if (table.options.empty()) return {entry.relation, entry.path};
  if (!entry.table) throw SqlError(table.offset, "an OPTIONS hint needs a table");
  const TablePtr hinted = with_options(entry.table, table.options);
  if (hinted->stored.options == entry.table->stored.options) return {entry.relation, entry.path};
  RelationPtr& relation = hinted_reads_[{entry.table, hinted->stored.options}];
  if (!relation) relation = read_table(hinted);
  return {relation, entry.path};
}

QueryBinder::Source QueryBinder::bind_source(const ast::TableRef& table) {
  const auto* subquery = std::get_if<ast::QueryPtr>(&table.source);
  Source source = subquery != nullptr ? Source{bind(**subquery).relation} : find_source(table);
  if (table.alias) source.name = {table.alias->text};
  source.relation = renamed(source.relation, table.column_aliases);
  return source;
}

QueryBinder::Filtered QueryBinder::bind_filter(const RelationPtr& input, const ast::Expr& condition,
                                               const Scope& scope, std::string_view clause) const {
  const Filter filter = absorb_first_row_test(input, condition, scope);
  Filtered filtered{.input = filter.input};
  for (const ast::Expr* part : filter.conditions) {
    const ExprPtr test = bind_expression(*part, scope, session_);
    if (test->type != kBooleanType && test->type.id != TypeId::kNull) {
      throw SqlError(part->offset, fmt::format("the condition of {} must be BOOLEAN, not {}",
                                               clause, test->type.to_string()));
    }
    filtered.conditions.push_back(cast(test, kBooleanType, session_));
  }
  return filtered;
}

QueryBinder::Filtered QueryBinder::bind_where(const ast::Select& select,
                                              const Source& source) const {
  if (!select.where) return {.input = source.relation};
  Scope scope(source.relation->schema, source.name);
  for (const ast::SelectItem& item : select.items) {
    if (!item.alias) continue;
    scope.explain_absence(item.alias->text,
                          "is named in SELECT, which WHERE cannot see; use a subquery");
  }
  return bind_filter(source.relation, *select.where, scope, "WHERE");
}

QueryBinder::Filtered QueryBinder::bind_qualify(const ast::Select& select,
                                                const ast::Expr& row_number,
                                                const Source& numbered) const {
  if (!select.qualify) return {.input = numbered.relation};
  Schema visible = numbered.relation->schema;
  for (const ast::SelectItem& item : select.items) {
    if (item.alias && std::get_if<ast::Expr>(&item.value) == &row_number) {
      visible.back().name = item.alias->text;
    }
  }
  Scope scope(visible, numbered.name);
  scope.allow_row_number();
  return bind_filter(numbered.relation, *select.qualify, scope, "QUALIFY");
}

BoundQuery QueryBinder::bind_select(const ast::Select& select, const Source& source,
                                    Offset offset) {
  Filtered rows = bind_where(select, source);
  const ast::Expr* const row_number = find_row_number(select);
  if (row_number != nullptr) {
    const RelationPtr numbered = number_rows(rows.input, std::move(rows.conditions), *row_number,
                                             Scope(source.relation->schema, source.name), session_);
    rows = bind_qualify(select, *row_number, {numbered, source.name});
  } else if (select.qualify) {
    throw SqlError(select.qualify->offset, "QUALIFY needs a ROW_NUMBER(); use WHERE");
  }

  Scope scope(rows.input->schema, source.name);
  if (row_number != nullptr) scope.allow_row_number();
  Calc calc{.conditions = std::move(rows.conditions)};
  Schema schema;
  BoundQuery bound;
  for (const ast::SelectItem& item : select.items) {
    const auto add = [&](std::string name, ExprPtr value) {
      schema.push_back({std::move(name), value->type});
      calc.outputs.push_back(std::move(value));
      bound.places.push_back(item.offset);
    };
    const auto* star = std::get_if<ast::Star>(&item.value);
    if (star != nullptr && !scope.names_table(star->qualifier)) {
      const ExprPtr row = bind_starred_row(star->qualifier, scope, session_);
      for (const Field& field : *row->type.children) add(field.name, field_of(row, field.name));
    } else if (star != nullptr) {
      for (std::size_t i = 0; i < source.relation->schema.size(); ++i) {
        add(scope.schema()[i].name, scope.column(i));
      }
    } else {
      add(name_of(item, schema.size()),
          bind_expression(std::get<ast::Expr>(item.value), scope, session_));
    }
    check_column_count(schema.size(), item.offset);
  }
  count_columns(schema.size() + scope.schema().size(), offset);
  bound.relation =
      at_place(offset, [&] { return make_calc(rows.input, std::move(calc), std::move(schema)); });
  return bound;
}

}  // namespace weir::sql
