#include "sql/binder/row_number.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <string_view>
#include <utility>

#include "base/text.h"
#include "sql/binder/expression_binder.h"
#include "sql/expr/nested_operators.h"
#include "sql/expr/printer.h"

namespace weir::sql {
namespace {

using Kind = ast::Expr::Kind;

constexpr DataType kRowNumberType{.id = TypeId::kBigInt};
constexpr std::size_t kLongestKeyName = 60;

void find_row_number(const ast::Expr& expr, const ast::Expr*& found) {
  if (expr.kind == Kind::kRowNumber) {
    if (found != nullptr) fail_unsupported(expr.offset, "a second ROW_NUMBER() in one SELECT");
    found = &expr;
  }
  for (const ast::Expr& arg : expr.args) find_row_number(arg, found);
}

/// Whether `expr` over `input` is PROCTIME() itself, however often it was passed on.
bool is_processing_time(const Expr& expr, const Relation& input) {
  if (expr.kind != Expr::Kind::kColumn) {
    return expr.kind == Expr::Kind::kCall && expr.name == "PROCTIME";
  }
  if (input.inputs.empty()) return false;
  const Relation& below = *input.inputs[0];
  if (const auto* calc = std::get_if<Calc>(&input.operation)) {
    return is_processing_time(*calc->outputs[expr.column], below);
  }
  return expr.column < below.schema.size() && is_processing_time(expr, below);
}

Exprs all_columns_of(const Schema& schema) {
  Exprs columns;
  for (std::size_t i = 0; i < schema.size(); ++i) columns.push_back(column_ref(i, schema[i]));
  return columns;
}

RelationPtr build_on(const RelationPtr& input, decltype(Relation::operation) operation,
                     Schema schema) {
  return std::make_shared<const Relation>(Relation{.operation = std::move(operation),
                                                   .inputs = {input},
                                                   .schema = std::move(schema),
                                                   .nesting = input->nesting});
}

void split_conjunction(const ast::Expr& expr, std::vector<const ast::Expr*>& parts) {
  if (expr.kind != Kind::kCall || expr.text != "AND") return parts.push_back(&expr);
  for (const ast::Expr& arg : expr.args) split_conjunction(arg, parts);
}

/// The column that `test` compares with a number, if of 1, 2, 3... only 1 passes.
std::optional<std::size_t> column_tested_for_one(const ast::Expr& test, const Scope& scope) {
  struct Form {
    std::string_view comparison;
    /// With the number on the left.
    std::string_view mirrored;
    std::int64_t number;
  };
  static constexpr auto kForms =
      std::to_array<Form>({{"=", "=", 1}, {"<=", ">=", 1}, {"<", ">", 2}});

  if (test.kind != Kind::kCall || test.args.size() != 2) return std::nullopt;
  const bool is_mirrored = test.args[0].kind == Kind::kNumber;
  const ast::Expr& subject = test.args[is_mirrored ? 1 : 0];
  const ast::Expr& number = test.args[is_mirrored ? 0 : 1];
  const auto matches = [&](const Form& form) {
    return test.text == (is_mirrored ? form.mirrored : form.comparison) &&
           parse_integer(number.text) == form.number;
  };
  if (number.kind != Kind::kNumber || std::ranges::none_of(kForms, matches)) return std::nullopt;
  if (subject.kind == Kind::kRowNumber) return scope.row_number(subject.offset);
  if (subject.kind == Kind::kColumn) return scope.resolve(subject.name);
  return std::nullopt;
}

/// The rows in which `column` is 1, if that is a row number; else null.
RelationPtr first_rows_of(const Relation& relation, std::size_t column) {
  if (const auto* numbered = std::get_if<RowNumber>(&relation.operation)) {
    return column + 1 == relation.schema.size() ? numbered->first_rows : nullptr;
  }
  const auto* calc = std::get_if<Calc>(&relation.operation);
  if (calc == nullptr || calc->outputs[column]->kind != Expr::Kind::kColumn) return nullptr;
  const RelationPtr input = first_rows_of(*relation.inputs[0], calc->outputs[column]->column);
  return input ? make_calc(input, *calc, relation.schema) : nullptr;
}

}  // namespace

const ast::Expr* find_row_number(const ast::Select& select) {
  const ast::Expr* found = nullptr;
  for (const ast::SelectItem& item : select.items) {
    if (const auto* expr = std::get_if<ast::Expr>(&item.value)) find_row_number(*expr, found);
  }
  if (select.qualify) find_row_number(*select.qualify, found);
  return found;
}

RelationPtr number_rows(const RelationPtr& input, Exprs conditions, const ast::Expr& row_number,
                        const Scope& scope, const Session& session) {
  const ast::Expr& order = row_number.args.back();
  if (!is_processing_time(*bind_expression(order, scope, session), *input)) {
    fail_unsupported(order.offset,
                     "ROW_NUMBER() in an order other than that of a column such as `t AS "
                     "PROCTIME()`");
  }

  // The input, and a further column for each key that is computed.
  Calc keyed{.conditions = std::move(conditions), .outputs = all_columns_of(input->schema)};
  Schema keyed_schema = input->schema;
  Deduplicate deduplicate;
  for (const ast::Expr& written : std::span(row_number.args).first(row_number.args.size() - 1)) {
    const ExprPtr key = at_place(
        written.offset, [&] { return canonical(bind_expression(written, scope, session)); });
    const bool is_column = key->kind == Expr::Kind::kColumn;
    deduplicate.keys.push_back(is_column ? key->column : keyed_schema.size());
    if (is_column) continue;
    keyed.outputs.push_back(key);
    keyed_schema.push_back({to_sql(*key, kLongestKeyName), key->type});
    check_column_count(keyed_schema.size(), written.offset);
  }
  deduplicate.offset = row_number.offset;

  Schema schema = input->schema;
  schema.push_back({"", kRowNumberType});
  Calc numbered{.outputs = all_columns_of(input->schema)};
  numbered.outputs.push_back(literal(kRowNumberType, std::int64_t{1}));

  return at_place(row_number.offset, [&] {
    const RelationPtr rows = make_calc(input, std::move(keyed), keyed_schema);
    const RelationPtr first_rows = make_calc(build_on(rows, std::move(deduplicate), keyed_schema),
                                             std::move(numbered), schema);
    return build_on(rows, RowNumber{.first_rows = first_rows, .offset = row_number.offset}, schema);
  });
}

Filter absorb_first_row_test(const RelationPtr& input, const ast::Expr& condition,
                             const Scope& scope) {
  std::vector<const ast::Expr*> parts;
  split_conjunction(condition, parts);
  Filter filter{.input = input};
  for (const ast::Expr* part : parts) {
    const std::optional<std::size_t> column = column_tested_for_one(*part, scope);
    RelationPtr first_rows =
        column ? at_place(part->offset, [&] { return first_rows_of(*filter.input, *column); })
               : nullptr;
    if (first_rows) {
      filter.input = std::move(first_rows);
    } else {
      filter.conditions.push_back(part);
    }
  }
  if (filter.input == input) filter.conditions = {&condition};
  return filter;
}

}  // namespace weir::sql
