#include "sql/binder/literal_binder.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "runtime/data/decimal.h"
#include "runtime/data/temporal.h"
#include "sql/expr/type_rules.h"
#include "sql/expr/utf8.h"

namespace weir::sql {
namespace {

using Kind = ast::Expr::Kind;
using std::string_view;

ExprPtr bind_number(const ast::Expr& expr) {
  if (expr.text.find_first_of("eE") != std::string::npos) {
    const double value = *parse_double(expr.text);
    if (!std::isfinite(value)) throw SqlError(expr.offset, "this number is too large for DOUBLE");
    return literal(kDoubleType, value);
  }
  const NumberParts parts = *split_number(expr.text);
  const std::size_t digits = parts.whole.size() + parts.fraction.size();
  if (digits > DataType::kMaxDecimalPrecision) {
    throw SqlError(expr.offset, "a number has at most 38 digits, unless it has an exponent");
  }
  // Leading zeros count, as far as there is room for them.
  const auto precision =
      static_cast<std::int32_t>(std::ranges::count_if(expr.text, is_ascii_digit));
  const DataType type = DataType::decimal(std::min(precision, DataType::kMaxDecimalPrecision),
                                          static_cast<std::int32_t>(parts.fraction.size()));
  const Int128 value = *to_decimal(parts, type.precision, type.scale);
  if (type.scale == 0 && fits_int64(value))
    return integer_literal(static_cast<std::int64_t>(value));
  return literal(type, value);
}

ExprPtr bind_temporal(const ast::Expr& expr) {
  const string_view text = trim(expr.text);
  DataType type = expr.type;
  if (const std::size_t point = text.find('.'); point != string_view::npos) {
    type.precision = static_cast<std::int32_t>(text.size() - point - 1);
  }
  if (type.id == TypeId::kTimestamp) {
    const std::optional<ParsedTimestamp> value = parse_timestamp(text, TimeSyntax::kLenient);
    if (value && !value->offset_seconds) return literal(type, value->local, expr.is_secret);
    throw SqlError(expr.offset, "this is not a valid TIMESTAMP such as '2025-12-31 23:59:59.999'");
  }
  const bool is_date = type.id == TypeId::kDate;
  if (const auto value = (is_date ? parse_date : parse_time)(text, TimeSyntax::kLenient)) {
    return literal(type, *value, expr.is_secret);
  }
  throw SqlError(expr.offset, is_date ? "this is not a valid DATE such as '2025-12-31'"
                                      : "this is not a valid TIME such as '23:59:59'");
}

struct IntervalField {
  string_view unit;
  TypeId type;
  /// In months or in milliseconds.
  std::int64_t size;
  /// What comes before it when it follows the previous field; none if it cannot.
  char separator = '\0';
};

constexpr auto kIntervalFields = std::to_array<IntervalField>({
    {"YEAR", TypeId::kIntervalYearMonth, 12},
    {"MONTH", TypeId::kIntervalYearMonth, 1, '-'},
    {"QUARTER", TypeId::kIntervalYearMonth, 3},
    {"WEEK", TypeId::kIntervalDayTime, 604'800'000},
    {"DAY", TypeId::kIntervalDayTime, 86'400'000},
    {"HOUR", TypeId::kIntervalDayTime, 3'600'000, ' '},
    {"MINUTE", TypeId::kIntervalDayTime, 60'000, ':'},
    {"SECOND", TypeId::kIntervalDayTime, 1'000, ':'},
    {"MILLISECOND", TypeId::kIntervalDayTime, 1},
});

string_view take_digits(string_view& text) {
  const string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

std::optional<std::int64_t> parse_interval(string_view text,
                                           std::span<const IntervalField> fields) {
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.remove_prefix(1);
  Int128 total = 0;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (i > 0 && !text.starts_with(fields[i].separator)) return std::nullopt;
    text.remove_prefix(i > 0 ? 1 : 0);
    const std::optional<std::int64_t> count = parse_integer(take_digits(text));
    if (!count || (i > 0 && *count >= fields[i - 1].size / fields[i].size)) return std::nullopt;
    total += Int128{*count} * fields[i].size;
  }
  if (fields.back().unit == "SECOND" && text.starts_with('.')) {
    text.remove_prefix(1);
    total += *parse_integer((std::string(take_digits(text)) + "000").substr(0, 3));
  }
  if (!text.empty() || !fits_int64(total)) return std::nullopt;
  return static_cast<std::int64_t>(is_negative ? -total : total);
}

ExprPtr bind_interval(const ast::Expr& expr) {
  const std::string& first_unit = expr.args[0].text;
  const std::string& last_unit = expr.args[1].text;
  const std::string units = first_unit + (first_unit == last_unit ? "" : " TO " + last_unit);
  const auto* first = std::ranges::find(kIntervalFields, first_unit, &IntervalField::unit);
  const auto* last = std::ranges::find(kIntervalFields, last_unit, &IntervalField::unit);
  if (last == kIntervalFields.end() || first > last ||
      std::ranges::contains(first + 1, last + 1, '\0', &IntervalField::separator)) {
    throw SqlError(expr.args[0].offset, "an interval cannot be in " + units);
  }
  const std::span fields(first, last + 1);
  if (const std::optional<std::int64_t> value = parse_interval(trim(expr.text), fields)) {
    return literal({.id = first->type}, *value, expr.is_secret);
  }
  std::string example = "1";
  for (const IntervalField& field : fields.subspan(1))
    example += field.separator + std::string("05");
  throw SqlError(expr.offset,
                 fmt::format("this is not a valid INTERVAL such as '{}' {}", example, units));
}

ExprPtr bind_string(const ast::Expr& expr) {
  ByteBuffer valid;
  append_as_utf8(valid, expr.text);
  if (valid.view() != expr.text) throw SqlError(expr.offset, "a variable here is not UTF-8 text");
  const auto length = static_cast<std::int32_t>(count_characters(expr.text));
  return literal({.id = TypeId::kChar, .precision = length}, valid.view(), expr.is_secret);
}

}  // namespace

ExprPtr bind_literal(const ast::Expr& expr) {
  switch (expr.kind) {
    case Kind::kBoolean:
      return literal(kBooleanType, expr.text == "TRUE");
    case Kind::kNumber:
      return bind_number(expr);
    case Kind::kString:
      return bind_string(expr);
    case Kind::kBytes:
      return literal(
          {.id = TypeId::kBinary, .precision = static_cast<std::int32_t>(expr.text.size())},
          string_view(expr.text));
    case Kind::kTemporal:
      return bind_temporal(expr);
    case Kind::kInterval:
      return bind_interval(expr);
    case Kind::kSymbol:
      return symbol(expr.text);
    default:
      return null_literal({});
  }
}

}  // namespace weir::sql
