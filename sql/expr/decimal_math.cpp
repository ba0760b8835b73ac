#include "sql/expr/decimal_math.h"

#include <algorithm>
#include <array>

#include <boost/multiprecision/cpp_int.hpp>

#include "runtime/data/number_text.h"

namespace weir::sql {
namespace {

constexpr int kMaxDigits = DataType::kMaxDecimalPrecision;

/// For the few values whose intermediate results overflow 128 bits; holds 154 digits.
using Wide = boost::multiprecision::int512_t;

Wide wide_power_of_ten(int exponent) {
  Wide power = 1;
  for (; exponent > 0; exponent -= kMaxDigits) {
    power *= Wide(power_of_ten(std::min(exponent, kMaxDigits)));
  }
  return power;
}

Wide widen(Decimal value, int scale) {
  return Wide(value.digits) * wide_power_of_ten(scale - value.scale);
}

Wide drop_digits(const Wide& value, int count) {
  const Wide unit = wide_power_of_ten(count);
  const Wide half = unit / 2;
  return (value < 0 ? value - half : value + half) / unit;
}

/// `scale` is at least that of `type`.
std::optional<Int128> narrow(const Wide& value, int scale, const DataType& type) {
  const Wide rounded = drop_digits(value, scale - type.scale);
  const Wide size = abs(rounded);
  if (size >= Wide(power_of_ten(type.precision))) return std::nullopt;
  const auto digits = static_cast<Int128>(size.convert_to<UInt128>());
  return rounded < 0 ? -digits : digits;
}

/// The digits at a scale that is no smaller, if 38 of them suffice.
std::optional<Int128> at_scale(Decimal value, int scale) {
  const int shift = scale - value.scale;
  if (shift > kMaxDigits || !fits_precision(value.digits, kMaxDigits - shift)) return std::nullopt;
  return value.digits * power_of_ten(shift);
}

std::optional<Int128> fit(Int128 digits, int scale, const DataType& type) {
  if (scale != type.scale) return rescale_decimal(digits, scale, type.precision, type.scale);
  return fits_precision(digits, type.precision) ? std::optional(digits) : std::nullopt;
}

}  // namespace

std::optional<Int128> add_decimals(Decimal left, Decimal right, const DataType& type) {
  const int scale = std::max(left.scale, right.scale);
  const std::optional<Int128> a = at_scale(left, scale);
  const std::optional<Int128> b = at_scale(right, scale);
  Int128 sum = 0;
  if (a && b && !__builtin_add_overflow(*a, *b, &sum) && fits_precision(sum, kMaxDigits)) {
    return fit(sum, scale, type);
  }
  return narrow(widen(left, scale) + widen(right, scale), scale, type);
}

std::optional<Int128> multiply_decimals(Decimal left, Decimal right, const DataType& type) {
  const int scale = left.scale + right.scale;
  Int128 product = 0;
  if (scale <= kMaxDigits && !__builtin_mul_overflow(left.digits, right.digits, &product) &&
      fits_precision(product, kMaxDigits)) {
    return fit(product, scale, type);
  }
  return narrow(Wide(left.digits) * Wide(right.digits), scale, type);
}

std::optional<Int128> divide_decimals(Decimal left, Decimal right, const DataType& type) {
  // A dividend this short leaves no room for the run of nines that rounding twice would carry.
  const int scale = type.scale + right.scale;
  const std::optional<Int128> dividend = scale >= left.scale ? at_scale(left, scale) : std::nullopt;
  if (dividend && fits_precision(*dividend, kMaxDigits - 2)) {
    return fit(divide_half_up(*dividend, right.digits), type.scale, type);
  }
  // Enough fraction digits to see the 39th significant one of any quotient that rounds to non-zero.
  const int fine_scale = type.scale + kMaxDigits + 2;
  const Wide quotient = widen(left, fine_scale + right.scale) / Wide(right.digits);
  int excess = 0;
  for (Wide limit(power_of_ten(kMaxDigits)); abs(quotient) >= limit; limit *= 10) ++excess;
  if (fine_scale - excess < type.scale) return std::nullopt;
  return narrow(drop_digits(quotient, excess), fine_scale - excess, type);
}

std::optional<Int128> decimal_remainder(Decimal left, Decimal right, const DataType& type) {
  const int scale = std::max(left.scale, right.scale);
  const std::optional<Int128> a = at_scale(left, scale);
  const std::optional<Int128> b = at_scale(right, scale);
  if (a && b) return fit(*a % *b, scale, type);
  return narrow(widen(left, scale) % widen(right, scale), scale, type);
}

int compare_decimals(Decimal left, Decimal right) {
  const int scale = std::max(left.scale, right.scale);
  const std::optional<Int128> a = at_scale(left, scale);
  const std::optional<Int128> b = at_scale(right, scale);
  // Only one side is scaled up, and if that overflows it is the larger in size.
  if (!a) return left.digits < 0 ? -1 : 1;
  if (!b) return right.digits < 0 ? 1 : -1;
  return static_cast<int>(*a > *b) - static_cast<int>(*a < *b);
}

double decimal_to_double(Decimal value) {
  // Within these bounds both numbers are exact as doubles, so the quotient is correctly rounded.
  if (fits_precision(value.digits, 15) && value.scale <= 18) {
    return static_cast<double>(static_cast<std::int64_t>(value.digits)) /
           static_cast<double>(static_cast<std::int64_t>(power_of_ten(value.scale)));
  }
  std::array<char, kMaxDecimalText> text{};
  const char* end = write_decimal_plain(text.data(), value.digits, value.scale);
  return *parse_double(std::string_view(text.data(), end));
}

std::optional<Int128> double_to_decimal(double value, const DataType& type) {
  std::array<char, kMaxFloatingText> text{};
  const char* end = write_double(text.data(), value);
  return to_decimal(*split_number(std::string_view(text.data(), end)), type.precision, type.scale);
}

}  // namespace weir::sql
