#include "runtime/data/decimal.h"

#include <algorithm>
#include <charconv>
#include <initializer_list>

namespace weir {
namespace {

UInt128 magnitude_of(Int128 value) {
  return value < 0 ? -static_cast<UInt128>(value) : static_cast<UInt128>(value);
}

template <typename Unsigned>
Unsigned rounded_quotient(Unsigned dividend, Unsigned divisor) {
  const Unsigned remainder = dividend % divisor;
  return dividend / divisor + (remainder >= divisor - remainder ? 1 : 0);
}

/// Writes at most 39 digits.
char* write_digits(char* out, UInt128 magnitude) {
  if (magnitude >> 63 == 0) return write_integer(out, static_cast<std::int64_t>(magnitude));
  constexpr int kLowDigits = 18;
  constexpr auto kLowLimit = static_cast<std::uint64_t>(power_of_ten(kLowDigits));
  out = write_digits(out, magnitude / kLowLimit);
  auto low = static_cast<std::uint64_t>(magnitude % kLowLimit);
  for (int i = kLowDigits - 1; i >= 0; --i, low /= 10) out[i] = static_cast<char>('0' + low % 10);
  return out + kLowDigits;
}

/// Turns the digits in [begin, end) into plain notation, and returns the new end.
char* insert_point(char* begin, char* end, int scale) {
  if (scale == 0) return end;
  if (end - begin > scale) {
    std::copy_backward(end - scale, end, end + 1);
    *(end - scale) = '.';
    return end + 1;
  }
  char* const new_end = begin + 2 + scale;
  std::fill(begin, std::copy_backward(begin, end, new_end), '0');
  begin[1] = '.';
  return new_end;
}

/// Like insert_point() for Java's notation, where the scale may be negative.
char* insert_point_or_exponent(char* begin, char* end, int scale) {
  constexpr int kSmallestPlainExponent = -6;
  const int later_digits = static_cast<int>(end - begin) - 1;
  const int exponent = later_digits - scale;
  if (scale >= 0 && exponent >= kSmallestPlainExponent) return insert_point(begin, end, scale);
  end = insert_point(begin, end, later_digits);
  *end++ = 'E';
  if (exponent > 0) *end++ = '+';
  return std::to_chars(end, end + 3, exponent).ptr;
}

}  // namespace

Int128 divide_half_up(Int128 dividend, Int128 divisor) {
  const UInt128 top = magnitude_of(dividend);
  const UInt128 bottom = magnitude_of(divisor);
  const UInt128 quotient =
      (top | bottom) >> 64 == 0
          ? rounded_quotient(static_cast<std::uint64_t>(top), static_cast<std::uint64_t>(bottom))
          : rounded_quotient(top, bottom);
  return static_cast<Int128>((dividend < 0) == (divisor < 0) ? quotient : -quotient);
}

std::optional<Int128> rescale_decimal(Int128 value, int from_scale, int precision, int scale) {
  if (scale >= from_scale) {
    const int added = scale - from_scale;
    if (!fits_precision(value, std::max(precision - added, 0))) return std::nullopt;
    return value * power_of_ten(added);
  }
  const Int128 rounded = divide_half_up(value, power_of_ten(from_scale - scale));
  if (!fits_precision(rounded, precision)) return std::nullopt;
  return rounded;
}

std::optional<Int128> to_decimal(const NumberParts& parts, int precision, int scale) {
  // How many digits are still to be kept; the one after those decides the rounding.
  std::int64_t wanted = std::ssize(parts.whole) + parts.exponent + scale;
  Int128 value = 0;
  for (const std::string_view digits : {parts.whole, parts.fraction}) {
    for (const char digit : digits) {
      if (wanted > 0) {
        if (value >= power_of_ten(DataType::kMaxDecimalPrecision - 1)) return std::nullopt;
        value = value * 10 + (digit - '0');
      } else if (wanted == 0 && digit >= '5') {
        ++value;
      }
      --wanted;
    }
  }
  if (value == 0) return value;
  if (wanted > precision) return std::nullopt;
  const int zeros = static_cast<int>(std::max<std::int64_t>(wanted, 0));
  return rescale_decimal(parts.negative ? -value : value, 0, precision, zeros);
}

std::expected<Int128, NumberError> parse_decimal(std::string_view text, int precision, int scale) {
  const std::optional<NumberParts> parts = split_number(text);
  if (!parts) return std::unexpected(NumberError::kMalformed);
  const std::optional<Int128> value = to_decimal(*parts, precision, scale);
  if (!value) return std::unexpected(NumberError::kOutOfRange);
  return *value;
}

char* write_decimal_plain(char* out, Int128 value, int scale) {
  if (value < 0) *out++ = '-';
  const UInt128 magnitude = magnitude_of(value);
  constexpr int kLargestQuickScale = 18;
  if (scale == 0 || scale > kLargestQuickScale || magnitude >> 63 != 0) {
    return insert_point(out, write_digits(out, magnitude), scale);
  }
  const auto digits = static_cast<std::int64_t>(magnitude);
  const auto unit = static_cast<std::int64_t>(power_of_ten(scale));
  char* const point = write_integer(out, digits / unit);
  // Adding the unit keeps the fraction's leading zeros, behind a 1 that the point replaces.
  char* const end = write_integer(point, unit + digits % unit);
  *point = '.';
  return end;
}

char* write_decimal_stripped(char* out, Int128 value, int scale) {
  if (value < 0) *out++ = '-';
  char* end = write_digits(out, magnitude_of(value));
  if (value == 0) return end;
  for (; *(end - 1) == '0'; --end) --scale;
  return insert_point_or_exponent(out, end, scale);
}

}  // namespace weir
