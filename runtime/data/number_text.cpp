#include "runtime/data/number_text.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <memory>

#include "runtime/data/decimal.h"

namespace weir {
namespace {

/// Removes a leading sign, and says whether it was a minus.
bool take_sign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

std::string_view take_digits(std::string_view& text) {
  std::size_t count = 0;
  while (count < text.size() && is_ascii_digit(text[count])) ++count;
  const std::string_view digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits;
}

std::size_t leading_zeros(std::string_view digits) {
  return std::min(digits.find_first_not_of('0'), digits.size());
}

std::optional<std::int64_t> parse_exponent(std::string_view text) {
  constexpr std::int64_t kLargest = 1'000'000'000'000;
  const bool negative = take_sign(text);
  const std::string_view digits = take_digits(text);
  if (digits.empty() || !text.empty()) return std::nullopt;
  std::int64_t exponent = 0;
  for (const char digit : digits) exponent = std::min(exponent * 10 + (digit - '0'), kLargest);
  return negative ? -exponent : exponent;
}

bool is_whole(const NumberParts& parts) {
  const std::size_t in_fraction = parts.fraction.find_last_not_of('0');
  if (in_fraction != std::string_view::npos) {
    return parts.exponent > static_cast<std::int64_t>(in_fraction);
  }
  if (parts.whole.empty()) return true;
  const std::size_t zeros = parts.whole.size() - 1 - parts.whole.find_last_not_of('0');
  return parts.exponent + static_cast<std::int64_t>(zeros) >= 0;
}

/// For a number other than zero.
bool is_below_one(const NumberParts& parts) {
  if (!parts.whole.empty()) return std::ssize(parts.whole) + parts.exponent <= 0;
  return parts.exponent <= static_cast<std::int64_t>(leading_zeros(parts.fraction));
}

template <typename T>
std::optional<T> parse_magnitude(std::string_view text) {
  constexpr T kInfinity = std::numeric_limits<T>::infinity();
  if (text.empty()) return std::nullopt;
  if (!is_ascii_digit(text.front()) && text.front() != '.') {
    if (text == "NaN") return std::numeric_limits<T>::quiet_NaN();
    if (text == "Infinity") return kInfinity;
    return std::nullopt;
  }
  const char last = text.back();
  if (last == 'f' || last == 'F' || last == 'd' || last == 'D') text.remove_suffix(1);

  T value = 0;
  const char* end = std::to_address(text.end());
  const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, value);
  if (stop != end) return std::nullopt;
  if (error == std::errc()) return value;
  const std::optional<NumberParts> parts = split_number(text);
  if (!parts) return std::nullopt;
  return is_below_one(*parts) ? 0 : kInfinity;
}

template <typename T>
std::optional<T> parse_floating(std::string_view text) {
  const bool negative = take_sign(text);
  const std::optional<T> magnitude = parse_magnitude<T>(text);
  if (!magnitude) return std::nullopt;
  return negative ? -*magnitude : *magnitude;
}

char* write_text(char* out, std::string_view text) {
  return std::copy_n(text.begin(), text.size(), out);
}

constexpr std::uint64_t kEightDigits = 100'000'000;

/// The eight digits of a value below kEightDigits, one to a byte, the first in the lowest. Each
/// step halves all groups of digits at once, dividing by multiplication.
std::uint64_t spread_digits(std::uint64_t value) {
  const std::uint64_t fours = value / 10'000 | (value % 10'000) << 32;
  const std::uint64_t hundreds = (fours * 10'486 >> 20) & 0x7F'0000'007F;
  const std::uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
  const std::uint64_t tens = (twos * 103 >> 10) & 0x000F'000F'000F'000F;
  return tens | (twos - tens * 10) << 8;
}

/// Always stores eight bytes.
char* write_spread(char* out, std::uint64_t digits, int skipped) {
  std::uint64_t text = (digits | 0x3030'3030'3030'3030) >> 8 * skipped;
  if constexpr (std::endian::native == std::endian::big) text = std::byteswap(text);
  std::memcpy(out, &text, sizeof text);
  return out + sizeof text - skipped;
}

/// For a value below kEightDigits. No branch depends on its length, which is hard to predict.
char* write_leading_digits(char* out, std::uint64_t value) {
  constexpr std::uint64_t kLastDigit = std::uint64_t{1} << 56;
  const std::uint64_t digits = spread_digits(value);
  return write_spread(out, digits, std::countr_zero(digits | kLastDigit) / 8);
}

char* write_unsigned(char* out, std::uint64_t value) {
  if (value < kEightDigits) return write_leading_digits(out, value);
  const std::uint64_t high = value / kEightDigits;
  out = high < kEightDigits ? write_leading_digits(out, high) : write_unsigned(out, high);
  return write_spread(out, spread_digits(value % kEightDigits), 0);
}

/// For a finite value above zero.
template <typename T>
char* write_scientific(char* out, T value) {
  std::array<char, kMaxFloatingText> buffer{};
  const auto write = [&](auto... precision) {
    const auto written = std::to_chars(buffer.data(), buffer.data() + buffer.size(), value,
                                       std::chars_format::scientific, precision...);
    return std::string_view(buffer.data(), written.ptr);
  };
  std::string_view text = write();
  // Java shows at least two digits, and the nearest two: 4.9E-324, not 5.0E-324.
  if (text[1] != '.') text = write(1);
  const std::size_t mark = text.find('e');
  out = write_text(out, text.substr(0, mark));
  *out++ = 'E';
  return write_integer(out, parse_exponent(text.substr(mark + 1)).value_or(0));
}

template <typename T>
char* write_floating(char* out, T value) {
  if (std::isnan(value)) return write_text(out, "NaN");
  char* const limit = out + kMaxFloatingText;
  if (std::signbit(value)) *out++ = '-';
  value = std::abs(value);
  if (std::isinf(value)) return write_text(out, "Infinity");
  if (value != 0 && (value < static_cast<T>(1e-3) || value >= static_cast<T>(1e7))) {
    return write_scientific(out, value);
  }
  char* end = std::to_chars(out, limit, value, std::chars_format::fixed).ptr;
  return std::find(out, end, '.') == end ? write_text(end, ".0") : end;
}

}  // namespace

std::optional<NumberParts> split_number(std::string_view text) {
  NumberParts parts;
  parts.negative = take_sign(text);
  parts.whole = take_digits(text);
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    parts.fraction = take_digits(text);
  }
  if (parts.whole.empty() && parts.fraction.empty()) return std::nullopt;
  parts.whole.remove_prefix(leading_zeros(parts.whole));
  if (text.empty()) return parts;

  if (text.front() != 'e' && text.front() != 'E') return std::nullopt;
  const std::optional<std::int64_t> exponent = parse_exponent(text.substr(1));
  if (!exponent) return std::nullopt;
  parts.exponent = *exponent;
  return parts;
}

std::expected<std::int64_t, NumberError> parse_integer_in(std::string_view text,
                                                          IntegerRange range) {
  const bool negative = take_sign(text);
  std::uint64_t magnitude = 0;
  const char* end = std::to_address(text.end());
  const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, magnitude);
  if (text.empty() || stop != end) return std::unexpected(NumberError::kMalformed);
  const Int128 value = negative ? -Int128{magnitude} : Int128{magnitude};
  if (error != std::errc() || !range.contains(value)) {
    return std::unexpected(NumberError::kOutOfRange);
  }
  return static_cast<std::int64_t>(value);
}

std::expected<std::int64_t, NumberError> parse_whole_number(std::string_view text,
                                                            IntegerRange range) {
  const std::optional<NumberParts> parts = split_number(text);
  if (!parts) return std::unexpected(NumberError::kMalformed);
  if (!is_whole(*parts)) return std::unexpected(NumberError::kNotWhole);
  const std::optional<Int128> value = to_decimal(*parts, DataType::kMaxDecimalPrecision, 0);
  if (!value || !range.contains(*value)) return std::unexpected(NumberError::kOutOfRange);
  return static_cast<std::int64_t>(*value);
}

std::optional<double> parse_double(std::string_view text) { return parse_floating<double>(text); }
std::optional<float> parse_float(std::string_view text) { return parse_floating<float>(text); }

[[gnu::flatten]] char* write_integer(char* out, std::int64_t value) {
  const auto bits = static_cast<std::uint64_t>(value);
  if (value < 0) *out++ = '-';
  return write_unsigned(out, value < 0 ? -bits : bits);
}

char* write_double(char* out, double value) { return write_floating(out, value); }
char* write_float(char* out, float value) { return write_floating(out, value); }

}  // namespace weir
