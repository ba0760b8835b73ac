#include "sql/operators/calc_operator.h"

#include <utility>

#include "runtime/data/row_batch.h"
#include "runtime/metrics/names.h"
#include "sql/expr/evaluator.h"

namespace weir::sql {
namespace {

using ProgramPtr = std::shared_ptr<const CalcProgram>;

class CalcOperator final : public Operator {
 public:
  CalcOperator(ProgramPtr program, Counter& filtered)
      : program_(std::move(program)), filtered_(filtered) {}

  void process(const BatchPtr& batch, Output& out) override {
    RowBatch result = run(as_rows(*batch));
    filtered_.add(batch->size() - result.size());
    if (result.size() > 0) out.emit(std::make_shared<const RowBatch>(std::move(result)));
  }

 private:
  RowBatch run(const RowBatch& input) const {
    if (program_->conditions.empty()) return project(input);
    const std::vector<RowIndex> kept = select_rows(program_->conditions, input);
    if (kept.empty()) return {0, {}};
    if (kept.size() == input.size()) return project(input);
    // Only kinds and origins are copied here; a column is copied when an output reads it.
    std::vector<ColumnPtr> columns;
    for (const ExprPtr& output : program_->outputs)
      columns.push_back(evaluate(*output, input, kept));
    return enforce_not_null(input.with_columns({}).take(kept).with_columns(std::move(columns)),
                            kept);
  }

  RowBatch project(const RowBatch& input) const {
    std::vector<ColumnPtr> columns;
    columns.reserve(program_->outputs.size());
    for (const ExprPtr& output : program_->outputs) columns.push_back(evaluate(*output, input));
    return enforce_not_null(input.with_columns(std::move(columns)), {});
  }

  /// `input_rows` says where each row was in the input, unless none has moved.
  RowBatch enforce_not_null(RowBatch rows, std::span<const RowIndex> input_rows) const {
    std::vector<bool> is_dropped;
    for (const CalcProgram::Required& required : program_->required) {
      const Column& column = rows.column(required.output);
      for (std::size_t row = 0; column.may_have_nulls() && row < rows.size(); ++row) {
        if (!column.is_null(row)) continue;
        if (!program_->drops_nulls) {
          throw RowError(input_rows.empty() ? row : input_rows[row], required.complaint);
        }
        is_dropped.resize(rows.size());
        is_dropped[row] = true;
      }
    }
    if (is_dropped.empty()) return rows;
    std::vector<RowIndex> kept;
    for (RowIndex row = 0; row < rows.size(); ++row) {
      if (!is_dropped[row]) kept.push_back(row);
    }
    return rows.take(kept);
  }

  ProgramPtr program_;
  Counter& filtered_;
};

class CalcFactory final : public OperatorFactory {
 public:
  explicit CalcFactory(CalcProgram program)
      : program_(std::make_shared<const CalcProgram>(std::move(program))) {}

  std::unique_ptr<Operator> create(const OperatorContext& context) const override {
    return std::make_unique<CalcOperator>(program_,
                                          context.metrics.counter(metric::kRecordsFiltered));
  }

 private:
  ProgramPtr program_;
};

}  // namespace

std::shared_ptr<const OperatorFactory> make_calc_factory(CalcProgram program) {
  return std::make_shared<const CalcFactory>(std::move(program));
}

}  // namespace weir::sql
