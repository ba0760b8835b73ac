#pragma once

#include <optional>

#include "runtime/data/decimal.h"
#include "runtime/data/types.h"

// Exact arithmetic on DECIMALs. A result is rounded half-up to the scale of `type`, and is nothing
// if it has too many digits for it. A divisor is not zero.

namespace weir::sql {

struct Decimal {
  Int128 digits = 0;
  int scale = 0;
};

std::optional<Int128> add_decimals(Decimal left, Decimal right, const DataType& type);
std::optional<Int128> multiply_decimals(Decimal left, Decimal right, const DataType& type);
/// As in Flink, the quotient is first rounded to 38 significant digits.
std::optional<Int128> divide_decimals(Decimal left, Decimal right, const DataType& type);
/// Has the sign of `left`.
std::optional<Int128> decimal_remainder(Decimal left, Decimal right, const DataType& type);

/// Negative, zero or positive.
int compare_decimals(Decimal left, Decimal right);

double decimal_to_double(Decimal value);
/// Starts from the shortest digits that read back as `value`, which is finite.
std::optional<Int128> double_to_decimal(double value, const DataType& type);

}  // namespace weir::sql
