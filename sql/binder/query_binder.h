#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sql/binder/catalog.h"
#include "sql/binder/logical_plan.h"
#include "sql/binder/scope.h"
#include "sql/expr/session.h"
#include "sql/parser/ast.h"

namespace weir::sql {

struct BoundQuery {
  RelationPtr relation;
  /// Where each column is written.
  std::vector<Offset> places;
};

/// Turns the queries of one script into relations. Failures are SqlErrors.
class QueryBinder {
 public:
  /// Both must outlive the binder.
  QueryBinder(const Catalog& catalog, const Session& session)
      : catalog_(catalog), session_(session) {}

  BoundQuery bind(const ast::Query& query);

  /// Adds to the script's total, which is limited: `*` and LIKE are a few bytes for many columns.
  void count_columns(std::size_t count, Offset offset);

  /// The relation with its columns named anew; the same one if `names` is empty.
  static RelationPtr renamed(const RelationPtr& relation, std::span<const ast::Identifier> names);

 private:
  struct Source {
    RelationPtr relation;
    /// See Scope.
    std::vector<std::string> name;
  };

  /// The rows of `input` that meet every condition.
  struct Filtered {
    RelationPtr input;
    Exprs conditions;
  };

  Source bind_source(const ast::TableRef& table);
  Source find_source(const ast::TableRef& table);
  BoundQuery bind_select(const ast::Select& select, const Source& source, Offset offset);
  Filtered bind_where(const ast::Select& select, const Source& source) const;
  Filtered bind_qualify(const ast::Select& select, const ast::Expr& row_number,
                        const Source& numbered) const;
  Filtered bind_filter(const RelationPtr& input, const ast::Expr& condition, const Scope& scope,
                       std::string_view clause) const;

  const Catalog& catalog_;
  const Session& session_;
  /// What the enclosing WITH clauses define, innermost last.
  std::vector<std::map<std::string, RelationPtr>> common_tables_;
  /// By table and by the options that result, so that equal hints share one source.
  std::map<std::pair<TablePtr, OptionMap>, RelationPtr> hinted_reads_;
  std::size_t columns_bound_ = 0;
};

}  // namespace weir::sql
