#include "sql/planner/column_pruning.h"

#include <vector>

namespace weir::sql {
namespace {

ColumnSet columns_in(const Exprs& exprs, std::size_t input_width) {
  std::vector<std::size_t> uses(input_width);
  for (const ExprPtr& expr : exprs) count_column_uses(*expr, uses);
  ColumnSet columns;
  for (std::size_t i = 0; i < uses.size(); ++i) {
    if (uses[i] > 0) columns.insert(i);
  }
  return columns;
}

class ScanCollector {
 public:
  void require(const Relation& relation, const ColumnSet& wanted) {
    std::visit([&](const auto& operation) { require(relation, operation, wanted); },
               relation.operation);
  }

  std::map<TablePtr, ColumnSet> take() { return std::move(scans_); }

 private:
  void require(const Relation& relation, const Scan& scan, const ColumnSet& wanted) {
    const auto [entry, is_new] = scans_.try_emplace(scan.table);
    if (is_new && scan.table->watermark) {
      entry->second = columns_in({scan.table->watermark}, relation.schema.size());
    }
    entry->second.insert(wanted.begin(), wanted.end());
  }

  void require(const Relation& relation, const Calc& calc, const ColumnSet& wanted) {
    require(*relation.inputs[0], columns_read(relation, calc, wanted));
  }

  std::map<TablePtr, ColumnSet> scans_;
};

}  // namespace

ColumnSet columns_read(const Relation& relation, const Calc& calc, const ColumnSet& wanted) {
  Exprs exprs = calc.conditions;
  for (const std::size_t output : wanted) exprs.push_back(calc.outputs[output]);
  return columns_in(exprs, relation.inputs[0]->schema.size());
}

ColumnSet all_columns(const Relation& relation) {
  ColumnSet columns;
  for (std::size_t i = 0; i < relation.schema.size(); ++i) columns.insert(i);
  return columns;
}

std::map<TablePtr, ColumnSet> columns_to_scan(std::span<const Insertion> insertions) {
  ScanCollector collector;
  for (const Insertion& insertion : insertions) {
    collector.require(*insertion.query, all_columns(*insertion.query));
  }
  return collector.take();
}

}  // namespace weir::sql
