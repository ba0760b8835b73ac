#include "sql/binder/logical_plan.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "sql/parser/limits.h"

namespace weir::sql {
namespace {

/// Merging would let two uses of one RAND() disagree.
bool can_merge(const Calc& upper, const Calc& lower) {
  if (std::ranges::none_of(lower.outputs, &Expr::is_volatile)) return true;
  std::vector<std::size_t> uses(lower.outputs.size());
  for (const ExprPtr& expr : upper.conditions) count_column_uses(*expr, uses);
  for (const ExprPtr& expr : upper.outputs) count_column_uses(*expr, uses);
  for (std::size_t i = 0; i < uses.size(); ++i) {
    if (uses[i] > 1 && lower.outputs[i]->is_volatile) return false;
  }
  return true;
}

}  // namespace

RelationPtr read_table(const TablePtr& table) {
  Relation scan{.operation = Scan{table}};
  for (const TableColumn& column : table->stored.columns) {
    scan.schema.push_back({column.name, column.type});
  }
  return std::make_shared<const Relation>(
      Relation{.operation = Calc{.outputs = table->projection},
               .inputs = {std::make_shared<const Relation>(std::move(scan))},
               .schema = table->schema});
}

RelationPtr make_calc(const RelationPtr& input, Calc calc, Schema schema) {
  // The casts for a sink are one level that nobody wrote.
  if (input->nesting > kMaxNesting) {
    throw ExpressionError(fmt::format(
        "views and queries are nested deeper than the limit of {} levels", kMaxNesting));
  }
  Relation relation{.inputs = {input}, .schema = std::move(schema), .nesting = input->nesting + 1};
  const auto* lower = std::get_if<Calc>(&input->operation);
  if (lower != nullptr && can_merge(calc, *lower)) {
    Exprs conditions = substitute(calc.conditions, lower->outputs);
    conditions.insert(conditions.begin(), lower->conditions.begin(), lower->conditions.end());
    calc = {std::move(conditions), substitute(calc.outputs, lower->outputs)};
    relation.inputs = input->inputs;
  }
  relation.operation = std::move(calc);
  return std::make_shared<const Relation>(std::move(relation));
}

}  // namespace weir::sql
