#include <array>
#include <cmath>
#include <utility>

#include "sql/expr/calendar.h"
#include "sql/expr/call.h"
#include "sql/expr/cast.h"
#include "sql/expr/decimal_math.h"
#include "sql/expr/type_rules.h"

namespace weir::sql {
namespace {

using std::int64_t;
using std::uint64_t;

template <typename T>
T divisor(T value) {
  if (value == 0) throw ValueError("division by zero");
  return value;
}

Kernel integer_kernel(char op, IntegerWrap wrap) {
  const auto bits = [](int64_t value) { return static_cast<uint64_t>(value); };
  switch (op) {
    case '+':
      return per_row([=](int64_t a, int64_t b) { return wrap(bits(a) + bits(b)); });
    case '-':
      return per_row([=](int64_t a, int64_t b) { return wrap(bits(a) - bits(b)); });
    case '*':
      return per_row([=](int64_t a, int64_t b) { return wrap(bits(a) * bits(b)); });
    // The processor traps when the smallest number is divided by -1.
    case '/':
      return per_row(
          [=](int64_t a, int64_t b) { return b == -1 ? wrap(0 - bits(a)) : a / divisor(b); });
    default:
      return per_row([](int64_t a, int64_t b) { return b == -1 ? int64_t{0} : a % divisor(b); });
  }
}

Kernel floating_kernel(char op, bool is_float) {
  const auto fit = [is_float](double value) {
    return is_float ? double{static_cast<float>(value)} : value;
  };
  switch (op) {
    case '+':
      return per_row([=](double a, double b) { return fit(a + b); });
    case '-':
      return per_row([=](double a, double b) { return fit(a - b); });
    case '*':
      return per_row([=](double a, double b) { return fit(a * b); });
    case '/':
      return per_row([=](double a, double b) { return fit(a / b); });
    default:
      return per_row([](double a, double b) { return std::fmod(a, b); });
  }
}

Kernel decimal_kernel(char op, const DataType& left, const DataType& right, const DataType& type) {
  const int left_scale = left.scale;
  const int right_scale = right.scale;
  // Below the largest precision, the type is wide enough for any sum or product.
  const bool always_fits = type.precision < DataType::kMaxDecimalPrecision;
  if (op == '*') {
    if (always_fits) return per_row([](Int128 a, Int128 b) { return a * b; });
    return per_row([=](Int128 a, Int128 b) {
      return multiply_decimals({a, left_scale}, {b, right_scale}, type);
    });
  }
  if (op == '/' || op == '%') {
    return per_row(
        [=, divide = op == '/' ? divide_decimals : decimal_remainder](Int128 a, Int128 b) {
          return divide({a, left_scale}, {divisor(b), right_scale}, type);
        });
  }
  const int sign = op == '-' ? -1 : 1;
  if (always_fits) {
    const Int128 left_unit = power_of_ten(type.scale - left_scale);
    const Int128 right_unit = sign * power_of_ten(type.scale - right_scale);
    return per_row([=](Int128 a, Int128 b) { return (a * left_unit) + (b * right_unit); });
  }
  return per_row([=](Int128 a, Int128 b) {
    return add_decimals({a, left_scale}, {sign * b, right_scale}, type);
  });
}

ExprPtr bind_numbers(Call& call, char op) {
  const DataType divisor_type = call.type(1);
  const DataType common = call.common_type_of(call.args);
  if (common.id == TypeId::kDecimal) {
    const DataType left = as_decimal(call.type(0));
    const DataType right = as_decimal(call.type(1));
    call.coerce(0, left);
    call.coerce(1, right);
    const DataType type = decimal_result_type(op, left, right);
    const ExprPtr result = call.result(type, decimal_kernel(op, left, right, type));
    return op == '%' && type.scale == 0 ? cast(result, divisor_type, call.session) : result;
  }
  if (common.is_integer()) {
    // A remainder is smaller than its divisor, whose type it takes.
    return call.result(op == '%' ? divisor_type : common,
                       integer_kernel(op, IntegerWrap(common.id)));
  }
  // Between FLOAT and DOUBLE, Flink goes by the left operand.
  const DataType type =
      call.type(0).is_floating() && call.type(1).is_floating() ? call.type(0) : common;
  call.coerce(0, type);
  call.coerce(1, type);
  return call.result(type, floating_kernel(op, type.id == TypeId::kFloat));
}

int64_t checked_interval(Int128 amount) {
  if (!fits_int64(amount) || !fits_int64(-amount)) throw ValueError("the interval is too long");
  return static_cast<int64_t>(amount);
}

/// A point in time, moved by `sign` times an interval.
ExprPtr bind_shift(Call& call, int64_t sign) {
  const DataType type = call.type(0);
  if (call.type(1).id == TypeId::kIntervalYearMonth) {
    if (type.id == TypeId::kTime) call.fail_types();
    if (type.id == TypeId::kDate) {
      return call.result(type, per_row([=](int64_t days, int64_t months) {
                           return add_months(days, sign * months);
                         }));
    }
    return call.result(type, per_row([=](Int128 nanos, int64_t months) {
                         const DateAndTime at = split_timestamp(nanos);
                         return make_timestamp(add_months(at.days, sign * months), at.nanos_of_day);
                       }));
  }
  if (type.id == TypeId::kDate) {
    return call.result(type, per_row([=](int64_t days, int64_t millis) {
                         return checked_date(days + (sign * (millis / kMillisPerDay)));
                       }));
  }
  const int64_t unit = sign * kNanosPerMilli;
  if (type.id == TypeId::kTime) {
    return call.result(type, per_row([=](int64_t nanos, int64_t millis) {
                         return floor_modulo(nanos + (Int128{millis} * unit), kNanosPerDay);
                       }));
  }
  return call.result(type, per_row([=](Int128 nanos, int64_t millis) {
                       return checked_timestamp(nanos + (Int128{millis} * unit));
                     }));
}

ExprPtr bind_intervals(Call& call, char op) {
  const bool commutes = op == '+' || op == '*';
  if (commutes && (op == '+' ? is_time_point(call.type(1)) : is_interval(call.type(1)))) {
    std::swap(call.args[0], call.args[1]);
  }
  const DataType left = call.type(0);
  const DataType right = call.type(1);
  if (op == '+' || op == '-') {
    const int64_t sign = op == '-' ? -1 : 1;
    if (is_time_point(left) && is_interval(right)) return bind_shift(call, sign);
    if (left.id != right.id) call.fail_types();
    return call.result(left, per_row([=](int64_t a, int64_t b) {
                         return checked_interval(a + (Int128{sign} * b));
                       }));
  }
  if (op == '%' || !is_interval(left) || !right.is_numeric()) call.fail_types();
  call.coerce(1, kDoubleType);
  return call.result(left, per_row([op](int64_t amount, double factor) {
                       const auto size = static_cast<double>(amount);
                       const double scaled = op == '*' ? size * factor : size / divisor(factor);
                       if (!(std::abs(scaled) < 0x1p63))
                         throw ValueError("the interval is too long");
                       return static_cast<int64_t>(scaled);
                     }));
}

ExprPtr bind_sign(Call& call) {
  const DataType type = call.type(0);
  if (!type.is_numeric() && !is_interval(type) && type.id != TypeId::kNull) call.fail_types();
  if (call.name == "+" || type.id == TypeId::kNull) return call.args[0];
  if (type.is_floating()) return call.result(type, per_row([](double value) { return -value; }));
  if (type.id == TypeId::kDecimal) {
    return call.result(type, per_row([](Int128 digits) { return -digits; }));
  }
  return call.result(type, per_row([wrap = IntegerWrap(type.id)](int64_t value) {
                       return wrap(0 - static_cast<uint64_t>(value));
                     }));
}

ExprPtr bind_arithmetic(Call& call) {
  if (call.size() == 1) return bind_sign(call);
  const char op = call.name == "MOD" ? '%' : call.name[0];
  for (const std::size_t side : {0U, 1U}) {
    const DataType& other = call.type(1 - side);
    if (other.is_nested()) call.fail_types();
    if (call.type(side).id == TypeId::kNull && !other.is_text()) return null_literal(other);
  }
  if (call.type(0).is_numeric() && call.type(1).is_numeric()) return bind_numbers(call, op);
  if (is_interval(call.type(0)) || is_interval(call.type(1))) return bind_intervals(call, op);
  if (op == '-' && is_time_point(call.type(0)) && is_time_point(call.type(1))) {
    call.fail_types("use TIMESTAMPDIFF");
  }
  if (op == '+' && call.type(0).is_text() && call.type(1).is_text()) {
    call.fail_types("join strings with ||");
  }
  call.fail_types();
}

constexpr auto kOperators = std::to_array<Function>({
    {"+", "ANY, ANY?", bind_arithmetic},
    {"-", "ANY, ANY?", bind_arithmetic},
    {"*", "ANY, ANY", bind_arithmetic},
    {"/", "ANY, ANY", bind_arithmetic},
    {"%", "NUMERIC, NUMERIC", bind_arithmetic},
    {"MOD", "NUMERIC, NUMERIC", bind_arithmetic},
});

}  // namespace

std::span<const Function> arithmetic_operators() { return kOperators; }

}  // namespace weir::sql
