#pragma once

#include <cstddef>
#include <cstdint>
#include <expected>
#include <limits>
#include <optional>
#include <string_view>

#include "runtime/data/types.h"

// Integers and floating-point numbers as text. Parsers take the whole text and skip no white
// space. Writers need the stated room at `out`, and return the end of what they wrote.

namespace weir {

enum class NumberError : std::uint8_t {
  kMalformed,
  kOutOfRange,
  kNotWhole,
};

struct IntegerRange {
  std::int64_t min = 0;
  std::int64_t max = 0;

  template <typename T>
  static constexpr IntegerRange of() {
    return {.min = std::numeric_limits<T>::min(), .max = std::numeric_limits<T>::max()};
  }
  constexpr bool contains(Int128 value) const { return value >= min && value <= max; }
};

/// The values of an integer type; those of BIGINT for any other.
constexpr IntegerRange integer_range(TypeId id) {
  if (id == TypeId::kTinyInt) return IntegerRange::of<std::int8_t>();
  if (id == TypeId::kSmallInt) return IntegerRange::of<std::int16_t>();
  if (id == TypeId::kInt) return IntegerRange::of<std::int32_t>();
  return IntegerRange::of<std::int64_t>();
}

constexpr bool is_ascii_digit(char c) { return c >= '0' && c <= '9'; }

/// The parts of a number such as "-12.50e3".
struct NumberParts {
  bool negative = false;
  /// The digits before the point, without leading zeros.
  std::string_view whole;
  std::string_view fraction;
  /// Clamped to a size that is out of every type's range, whatever the digits.
  std::int64_t exponent = 0;
};

/// Takes what Java's BigDecimal does, which includes "+1", "007", ".5" and "5.".
std::optional<NumberParts> split_number(std::string_view text);

/// An optional sign, then digits only.
std::expected<std::int64_t, NumberError> parse_integer_in(std::string_view text,
                                                          IntegerRange range);

/// Any spelling of split_number() whose value is whole, so also "12.0" and "1.2e3".
std::expected<std::int64_t, NumberError> parse_whole_number(std::string_view text,
                                                            IntegerRange range);

/// A spelling of split_number() with an optional `f` or `d` after it, "NaN" or "Infinity". As in
/// Java, a number too large for the type gives an infinity, and one too small gives zero.
std::optional<double> parse_double(std::string_view text);
std::optional<float> parse_float(std::string_view text);

inline constexpr std::size_t kMaxIntegerText = 20;
char* write_integer(char* out, std::int64_t value);

/// As Java's Double.toString and Float.toString: "1.0", "0.001", "1.0E7", "NaN", "-Infinity".
/// The digits are the fewest that read back as the same value.
inline constexpr std::size_t kMaxFloatingText = 32;
char* write_double(char* out, double value);
char* write_float(char* out, float value);

}  // namespace weir
