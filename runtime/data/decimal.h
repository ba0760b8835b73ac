#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <expected>
#include <optional>
#include <string_view>

#include "runtime/data/number_text.h"
#include "runtime/data/types.h"

// DECIMAL values, each held as its digits without the point: 12.50 at scale 2 is 1250. Precisions
// and scales run from 0 to 38. All rounding is half-up, so a tie goes away from zero.

namespace weir {

inline constexpr auto kPowersOfTen = [] {
  std::array<Int128, DataType::kMaxDecimalPrecision + 1> powers{1};
  for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

constexpr Int128 power_of_ten(int exponent) {
  return kPowersOfTen[static_cast<std::size_t>(exponent)];
}

constexpr bool fits_precision(Int128 value, int precision) {
  return value < power_of_ten(precision) && value > -power_of_ten(precision);
}

/// Whether 64-bit arithmetic, whose division is several times quicker, can hold the value.
constexpr bool fits_int64(Int128 value) { return value == static_cast<std::int64_t>(value); }

/// The rounded quotient. `divisor` is not zero.
Int128 divide_half_up(Int128 dividend, Int128 divisor);

/// `value`, which has `from_scale`, as a DECIMAL(precision, scale); nothing if it does not fit.
std::optional<Int128> rescale_decimal(Int128 value, int from_scale, int precision, int scale);

/// The number as a DECIMAL(precision, scale); nothing if it does not fit.
std::optional<Int128> to_decimal(const NumberParts& parts, int precision, int scale);

/// Any spelling of split_number(), of any length.
std::expected<Int128, NumberError> parse_decimal(std::string_view text, int precision, int scale);

/// The room that the writers need at `out`. They return the end of what they wrote.
inline constexpr std::size_t kMaxDecimalText = 48;

/// With every digit of the scale and no exponent: "100.00", "0.000000027".
char* write_decimal_plain(char* out, Int128 value, int scale);

/// As Java's stripTrailingZeros().toString(): "1E+2", "1.5", "2.7E-8".
char* write_decimal_stripped(char* out, Int128 value, int scale);

}  // namespace weir
