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

class ColumnCollector {
 public:
  void require(const Relation& relation, const ColumnSet& wanted) {
    std::visit([&](const auto& operation) { require(relation, operation, wanted); },
               relation.operation);
  }

  SharedColumns take() { return std::move(shared_); }

 private:
  void require(const Relation& relation, const Scan& scan, const ColumnSet& wanted) {
    const auto [entry, is_new] = shared_.scanned.try_emplace(scan.table);
    if (is_new && scan.table->watermark) {
      entry->second = columns_in({scan.table->watermark}, relation.schema.size());
    }
    // Updates go by the primary key.
    const std::vector<std::size_t>& key = scan.table->stored.primary_key;
    entry->second.insert(key.begin(), key.end());
    entry->second.insert(wanted.begin(), wanted.end());
  }

  void require(const Relation& relation, const Calc& calc, const ColumnSet& wanted) {
    require(*relation.inputs[0], columns_read(relation, calc, wanted));
  }

  void require(const Relation& relation, const Deduplicate& deduplicate, ColumnSet wanted) {
    wanted.insert(deduplicate.keys.begin(), deduplicate.keys.end());
    shared_.deduplicated[&relation].insert(wanted.begin(), wanted.end());
    require(*relation.inputs[0], wanted);
  }

  static void require(const Relation& /*relation*/, const RowNumber& row_number,
                      const ColumnSet& /*wanted*/) {
    fail_unsupported(row_number.offset, "ROW_NUMBER() without a filter that keeps only number 1");
  }

  SharedColumns shared_;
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

SharedColumns find_shared_columns(std::span<const Insertion> insertions) {
  ColumnCollector collector;
  for (const Insertion& insertion : insertions) {
    collector.require(*insertion.query, all_columns(*insertion.query));
  }
  return collector.take();
}

}  // namespace weir::sql
