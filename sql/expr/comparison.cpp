#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "sql/expr/call.h"
#include "sql/expr/decimal_math.h"
#include "sql/expr/nested_operators.h"
#include "sql/expr/type_rules.h"

namespace weir::sql {
namespace {

/// Which orders of two values make a comparison true.
struct Verdicts {
  bool less = false;
  bool equal = false;
  bool greater = false;
  /// One of them is NaN.
  bool unordered = false;

  explicit Verdicts(std::string_view op)
      : less(op.starts_with('<')),
        equal(op.ends_with('=')),
        greater(op.contains('>')),
        unordered(op == "<>") {}

  bool operator()(std::partial_ordering order) const {
    if (order == std::partial_ordering::unordered) return unordered;
    return (less && order < 0) || (equal && order == 0) || (greater && order > 0);
  }
};

/// The type in which the call's two values are compared. Text is read as the other's type.
DataType comparison_type(const Call& call) {
  const DataType& left = call.type(0);
  const DataType& right = call.type(1);
  if (const std::optional<DataType> common = common_type(left, right)) return *common;
  if (left.is_text() == right.is_text() || left.is_nested() || right.is_nested()) call.fail_types();
  DataType type = left.is_text() ? right : left;
  if (type.id == TypeId::kTime || type.is_timestamp()) type.precision = 9;
  return type;
}

/// Their common type might round them, so DECIMALs are compared at their own scales.
ExprPtr compare_decimal_operands(Call& call, Verdicts verdicts) {
  call.coerce(0, as_decimal(call.type(0)));
  call.coerce(1, as_decimal(call.type(1)));
  const int left_scale = call.type(0).scale;
  const int right_scale = call.type(1).scale;
  return call.result(kBooleanType, per_row([=](Int128 a, Int128 b) {
                       return verdicts(compare_decimals({a, left_scale}, {b, right_scale}) <=> 0);
                     }));
}

bool may_round(const DataType& common) {
  return common.id == TypeId::kDecimal && common.precision == DataType::kMaxDecimalPrecision;
}

ExprPtr compare(Call& call) {
  const Verdicts verdicts(call.name);
  const DataType type = comparison_type(call);
  if (verdicts.less != verdicts.greater) require_order(call, type);
  if (call.args[0]->is_null_literal() || call.args[1]->is_null_literal()) {
    return null_literal(kBooleanType);
  }
  if (may_round(type) && is_exact(call.type(0)) && is_exact(call.type(1))) {
    return compare_decimal_operands(call, verdicts);
  }
  if (type.is_nested()) {
    for (const ExprPtr& arg : call.args) require_no_rounding(call, arg->type, type);
  }
  if (!call.type(0).is_integer() || !call.type(1).is_integer()) {
    call.coerce(0, type);
    call.coerce(1, type);
  }
  if (type.is_nested()) {
    for (ExprPtr& arg : call.args) arg = canonical(arg);
  }
  if (type.storage() == Storage::kBytes && verdicts.less == verdicts.greater) {
    return call.result(kBooleanType, per_row([=](std::string_view a, std::string_view b) {
                         return (a == b) == verdicts.equal;
                       }));
  }
  return call.result(kBooleanType, visit_storage(type.storage(), [&]<typename T>(T /*tag*/) {
                       return per_row([=](T a, T b) { return verdicts(a <=> b); });
                     }));
}

ExprPtr bind_comparison(Call& call) {
  const bool mixes = (call.type(0).is_text() && call.type(1).is_numeric()) ||
                     (call.type(0).is_numeric() && call.type(1).is_text());
  if (mixes && (call.name == "=" || call.name == "<>")) call.fail_types("use CAST");
  return compare(call);
}

ExprPtr bind_is_null(Call& call) {
  const bool wanted = call.name == "IS NULL";
  return call.result(kBooleanType, [=](Operands operands, std::size_t rows, Column& out) {
    for (std::size_t row = 0; row < rows; ++row) put(out, operands[0].is_null(row) == wanted);
  });
}

ExprPtr bind_is_unknown(Call& call) {
  return call.apply(call.name.contains("NOT") ? "IS NOT NULL" : "IS NULL", call.args);
}

ExprPtr bind_is_truth(Call& call) {
  const bool truth = call.name.ends_with("TRUE");
  const bool wanted = !call.name.contains("NOT");
  return call.result(kBooleanType, [=](Operands operands, std::size_t rows, Column& out) {
    for (std::size_t row = 0; row < rows; ++row) put(out, operands[0].is(truth, row) == wanted);
  });
}

ExprPtr bind_is_distinct(Call& call) {
  const ExprPtr both_null = call.apply(
      "AND", {call.apply("IS NULL", {call.args[0]}), call.apply("IS NULL", {call.args[1]})});
  const ExprPtr same = call.apply("COALESCE", {call.apply("=", call.args), both_null});
  return call.name.contains("NOT") ? same : call.apply("NOT", {same});
}

ExprPtr bind_between(Call& call) {
  const auto within = [&](const ExprPtr& low, const ExprPtr& high) {
    return call.apply(
        "AND", {call.apply(">=", {call.args[0], low}), call.apply("<=", {call.args[0], high})});
  };
  ExprPtr ascending = within(call.args[1], call.args[2]);
  if (call.name == "BETWEEN") return ascending;
  return call.apply("OR", {ascending, within(call.args[2], call.args[1])});
}

/// Searches the sorted constants. `list` keeps alive the text that they point into.
template <typename T>
Kernel membership_kernel(Exprs list) {
  std::vector<T> members;
  bool has_null = false;
  for (const ExprPtr& member : list) {
    has_null |= member->is_null_literal();
    if (!member->is_null_literal()) members.push_back(member->value<T>());
  }
  std::ranges::sort(members);
  return [list = std::move(list), members = std::move(members), has_null](
             Operands operands, std::size_t rows, Column& out) {
    const Reader<T> values(operands[0]);
    for (std::size_t row = 0; row < rows; ++row) {
      const bool is_member = std::ranges::binary_search(members, values[row]);
      if (operands[0].is_null(row) || (!is_member && has_null)) {
        out.append_null();
      } else {
        put(out, is_member);
      }
    }
  };
}

/// The type in which a list of constants can be searched, if there is one.
std::optional<DataType> search_type(const Exprs& args) {
  std::optional<DataType> type = args[0]->type;
  for (std::size_t i = 1; i < args.size() && type; ++i) {
    type = args[i]->is_literal() ? common_type(*type, args[i]->type) : std::nullopt;
  }
  if (!type || type->is_floating() || type->is_nested() || type->storage() == Storage::kBool ||
      may_round(*type)) {
    return std::nullopt;
  }
  return type;
}

ExprPtr bind_in(Call& call) {
  if (!search_type(call.args)) {
    Exprs tests;
    for (std::size_t i = 1; i < call.size(); ++i) {
      Call test{.name = "=", .args = {call.args[0], call.args[i]}, .session = call.session};
      tests.push_back(compare(test));
    }
    return tests.size() == 1 ? tests[0] : call.apply("OR", std::move(tests));
  }
  const Storage storage = call.unify().storage();
  Exprs list(call.args.begin() + 1, call.args.end());
  if (storage == Storage::kInt64) {
    return call.result(kBooleanType, membership_kernel<std::int64_t>(std::move(list)));
  }
  return call.result(kBooleanType, storage == Storage::kInt128
                                       ? membership_kernel<Int128>(std::move(list))
                                       : membership_kernel<std::string_view>(std::move(list)));
}

ExprPtr bind_extreme(Call& call) {
  const DataType type = call.unify();
  require_order(call, type);
  const bool is_greatest = call.name == "GREATEST";
  return call.result(type, visit_storage(type.storage(), [&]<typename T>(T /*tag*/) -> Kernel {
                       return [=](Operands operands, std::size_t rows, Column& out) {
                         for (std::size_t row = 0; row < rows; ++row) {
                           std::optional<T> best = Reader<T>(operands[0])[row];
                           for (const Operand& operand : operands) {
                             if (operand.is_null(row)) best.reset();
                             if (!best) break;
                             const T value = Reader<T>(operand)[row];
                             if (is_greatest ? value > *best : value < *best) best = value;
                           }
                           put(out, best);
                         }
                       };
                     }));
}

constexpr auto kOperators = std::to_array<Function>({
    {"=", "ANY, ANY", bind_comparison},
    {"<>", "ANY, ANY", bind_comparison},
    {"<", "ANY, ANY", bind_comparison},
    {"<=", "ANY, ANY", bind_comparison},
    {">", "ANY, ANY", bind_comparison},
    {">=", "ANY, ANY", bind_comparison},
    {"IS NULL", "ANY", bind_is_null},
    {"IS NOT NULL", "ANY", bind_is_null},
    {"IS UNKNOWN", "BOOLEAN", bind_is_unknown},
    {"IS NOT UNKNOWN", "BOOLEAN", bind_is_unknown},
    {"IS TRUE", "BOOLEAN", bind_is_truth},
    {"IS NOT TRUE", "BOOLEAN", bind_is_truth},
    {"IS FALSE", "BOOLEAN", bind_is_truth},
    {"IS NOT FALSE", "BOOLEAN", bind_is_truth},
    {"IS DISTINCT FROM", "ANY, ANY", bind_is_distinct},
    {"IS NOT DISTINCT FROM", "ANY, ANY", bind_is_distinct},
    {"BETWEEN", "ANY, ANY, ANY", bind_between},
    {"BETWEEN SYMMETRIC", "ANY, ANY, ANY", bind_between},
    {"IN", "ANY, ANY...", bind_in},
    {"GREATEST", "ANY...", bind_extreme},
    {"LEAST", "ANY...", bind_extreme},
});

}  // namespace

std::span<const Function> comparison_operators() { return kOperators; }

}  // namespace weir::sql
