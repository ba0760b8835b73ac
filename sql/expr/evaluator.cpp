#include "sql/expr/evaluator.h"

#include <numeric>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "sql/expr/printer.h"

namespace weir::sql {
namespace {

using Rows = std::vector<RowIndex>;

/// How much of an expression an error shows.
constexpr std::size_t kLongestShownExpression = 200;

Rows first_rows(std::size_t count) {
  Rows rows(count);
  std::iota(rows.begin(), rows.end(), RowIndex{0});
  return rows;
}

/// Some rows of a batch, in order. An expression gives one value for each, with no gaps.
class Frame {
 public:
  explicit Frame(const RowBatch& batch) : batch_(&batch), size_(batch.size()) {}

  std::size_t size() const { return size_; }
  std::size_t batch_row(std::size_t row) const { return rows_.empty() ? row : rows_[row]; }

  /// `rows` are positions in this frame: at least one, ascending.
  Frame narrowed_to(const Rows& rows) const {
    if (rows.size() == size_) return *this;
    Frame narrow(*batch_);
    narrow.size_ = rows.size();
    narrow.rows_ = rows;
    for (RowIndex& row : narrow.rows_) row = static_cast<RowIndex>(batch_row(row));
    return narrow;
  }

  ColumnPtr column(std::size_t index) const {
    return rows_.empty() ? batch_->columns()[index] : share(batch_->column(index).take(rows_));
  }

 private:
  const RowBatch* batch_;
  std::size_t size_;
  /// Empty for the whole batch.
  Rows rows_;
};

/// Keeps `rows[i]` where `keep(i)` holds.
template <typename Predicate>
void keep_where(Rows& rows, const Predicate& keep) {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const bool stays = keep(i);
    rows[kept] = rows[i];
    kept += stays ? 1 : 0;
  }
  rows.resize(kept);
}

/// Builds a column whose rows come from several operands.
class Merger {
 public:
  explicit Merger(std::size_t rows) : picks_(rows) {}

  /// Row `rows[i]` of the result is row i of `values`, unless a later call says otherwise.
  void add(const Rows& rows, const Operand& values) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      picks_[rows[i]] = {values.column.get(), values.index(i)};
    }
    sources_.push_back(values);
    last_count_ = rows.size();
  }

  Operand merge(Storage storage) const {
    if (last_count_ == picks_.size()) return sources_.back();
    Column out(storage);
    out.reserve(picks_.size());
    for (const auto& [column, row] : picks_) out.append_from(*column, row);
    return {.column = share(std::move(out))};
  }

 private:
  std::vector<std::pair<const Column*, std::size_t>> picks_;
  std::vector<Operand> sources_;
  std::size_t last_count_ = 0;
};

Operand evaluate(const Expr& expr, const Frame& frame);

[[noreturn]] void fail_row(const Expr& expr, std::size_t row, const ValueError& error) {
  // The cause may quote the values.
  const char* cause = expr.is_secret ? "a value is not valid" : error.what();
  throw RowError(row,
                 fmt::format("{}, in {}", cause, printable(to_sql(expr, kLongestShownExpression))));
}

[[gnu::noinline]] Operand run_kernel(const Expr& expr, Operands operands, const Frame& frame) {
  Column out(expr.type.storage());
  out.reserve(frame.size());
  try {
    expr.kernel(operands, frame.size(), out);
  } catch (const ValueError& error) {
    fail_row(expr, frame.batch_row(out.size()), error);
  }
  return {.column = share(std::move(out))};
}

[[gnu::noinline]] Operand evaluate_call(const Expr& expr, const Frame& frame) {
  std::vector<Operand> operands;
  operands.reserve(expr.args.size());
  for (const ExprPtr& arg : expr.args) operands.push_back(evaluate(*arg, frame));
  return run_kernel(expr, operands, frame);
}

/// `decisive` is the value that settles the answer: FALSE for AND, TRUE for OR.
[[gnu::noinline]] Operand evaluate_connective(const Expr& expr, const Frame& frame, bool decisive) {
  enum Answer : std::uint8_t { kOther, kUnknown, kDecided };
  std::vector<Answer> answers(frame.size(), kOther);
  Rows open = first_rows(frame.size());
  for (const ExprPtr& arg : expr.args) {
    const Operand value = evaluate(*arg, frame.narrowed_to(open));
    keep_where(open, [&](std::size_t i) {
      if (value.is_null(i)) answers[open[i]] = kUnknown;
      if (!value.is(decisive, i)) return true;
      answers[open[i]] = kDecided;
      return false;
    });
    if (open.empty()) break;
  }
  Column out(Storage::kBool, frame.size());
  const std::span<std::uint8_t> values = out.mutable_values<std::uint8_t>();
  for (std::size_t row = 0; row < frame.size(); ++row) {
    values[row] = (answers[row] == kDecided) == decisive ? 1 : 0;
    if (answers[row] == kUnknown) out.set_null(row);
  }
  return {.column = share(std::move(out))};
}

[[gnu::noinline]] Operand evaluate_case(const Expr& expr, const Frame& frame) {
  Merger result(frame.size());
  Rows open = first_rows(frame.size());
  for (std::size_t arg = 0; arg + 1 < expr.args.size() && !open.empty(); arg += 2) {
    const Operand condition = evaluate(*expr.args[arg], frame.narrowed_to(open));
    Rows taken = open;
    keep_where(taken, [&](std::size_t i) { return condition.is(true, i); });
    if (taken.empty()) continue;
    keep_where(open, [&](std::size_t i) { return !condition.is(true, i); });
    result.add(taken, evaluate(*expr.args[arg + 1], frame.narrowed_to(taken)));
  }
  if (!open.empty()) result.add(open, evaluate(*expr.args.back(), frame.narrowed_to(open)));
  return result.merge(expr.type.storage());
}

[[gnu::noinline]] Operand evaluate_coalesce(const Expr& expr, const Frame& frame) {
  Merger result(frame.size());
  Rows open = first_rows(frame.size());
  for (const ExprPtr& arg : expr.args) {
    const Operand value = evaluate(*arg, frame.narrowed_to(open));
    result.add(open, value);
    keep_where(open, [&](std::size_t i) { return value.is_null(i); });
    if (open.empty()) break;
  }
  return result.merge(expr.type.storage());
}

/// The cases are kept out of line, so that a level of the tree needs the stack of only one.
Operand evaluate(const Expr& expr, const Frame& frame) {
  switch (expr.kind) {
    case Expr::Kind::kColumn:
      return {.column = frame.column(expr.column)};
    case Expr::Kind::kLiteral:
    case Expr::Kind::kSymbol:
      return {.column = expr.literal, .is_constant = true};
    case Expr::Kind::kCall:
      return evaluate_call(expr, frame);
    case Expr::Kind::kRelabel:
      return evaluate(*expr.args[0], frame);
    case Expr::Kind::kAnd:
    case Expr::Kind::kOr:
      return evaluate_connective(expr, frame, expr.kind == Expr::Kind::kOr);
    case Expr::Kind::kCase:
      return evaluate_case(expr, frame);
    case Expr::Kind::kCoalesce:
      return evaluate_coalesce(expr, frame);
  }
  std::unreachable();
}

ColumnPtr evaluate_column(const Expr& expr, const Frame& frame) {
  const Operand value = evaluate(expr, frame);
  if (!value.is_constant || frame.size() == 1) return value.column;
  return share(value.column->take(Rows(frame.size(), 0)));
}

}  // namespace

ColumnPtr evaluate(const Expr& expr, const RowBatch& batch) {
  if (batch.size() == 0) return share(Column(expr.type.storage()));
  return evaluate_column(expr, Frame(batch));
}

ColumnPtr evaluate(const Expr& expr, const RowBatch& batch, const std::vector<RowIndex>& rows) {
  return evaluate_column(expr, Frame(batch).narrowed_to(rows));
}

std::vector<RowIndex> select_rows(const Exprs& conditions, const RowBatch& batch) {
  const Frame frame(batch);
  Rows rows = first_rows(batch.size());
  for (const ExprPtr& condition : conditions) {
    if (rows.empty()) break;
    const Operand passed = evaluate(*condition, frame.narrowed_to(rows));
    keep_where(rows, [&](std::size_t i) { return passed.is(true, i); });
  }
  return rows;
}

}  // namespace weir::sql
