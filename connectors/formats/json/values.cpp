#include "connectors/formats/json/values.h"

#include <array>
#include <cmath>
#include <expected>
#include <optional>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "connectors/formats/json/base64.h"
#include "connectors/formats/json/escape.h"
#include "runtime/data/decimal.h"
#include "runtime/data/number_text.h"
#include "runtime/data/temporal.h"

namespace weir::json {
namespace {

using Kind = Token::Kind;

template <typename T>
Mismatch append_parsed(Column& column, const std::expected<T, NumberError>& parsed) {
  if (parsed) {
    column.append(*parsed);
    return Mismatch::kNone;
  }
  if (parsed.error() == NumberError::kOutOfRange) return Mismatch::kOutOfRange;
  return parsed.error() == NumberError::kNotWhole ? Mismatch::kNotWhole : Mismatch::kInvalid;
}

/// A number or a boolean may be in quotes, with white space around it.
std::string_view trimmed_text(const Token& token) {
  return token.kind == Kind::kString ? trim(token.text) : token.text;
}

Mismatch append_boolean(Column& column, std::string_view text) {
  const bool value = equals_ignore_case(text, "true");
  if (!value && !equals_ignore_case(text, "false")) return Mismatch::kInvalid;
  column.append<std::uint8_t>(value ? 1 : 0);
  return Mismatch::kNone;
}

Mismatch append_integer(Column& column, TypeId type, const Token& token) {
  const IntegerRange range =
      integer_range(type == TypeId::kIntervalYearMonth ? TypeId::kInt : type);
  const auto plain = parse_integer_in(trimmed_text(token), range);
  if (plain || token.kind != Kind::kNumber) return append_parsed(column, plain);
  return append_parsed(column, parse_whole_number(token.text, range));
}

template <typename T>
Mismatch append_floating(Column& column, std::optional<T> value, std::string_view text) {
  if (!value) return Mismatch::kInvalid;
  if (std::isinf(*value) && !text.ends_with("Infinity")) return Mismatch::kOutOfRange;
  column.append<double>(*value);
  return Mismatch::kNone;
}

Mismatch append_binary(Column& column, const Token& token) {
  if (token.kind != Kind::kString || !append_from_base64(column.unfinished_bytes(), token.text)) {
    return Mismatch::kNotBase64;
  }
  column.finish_bytes();
  return Mismatch::kNone;
}

Mismatch append_date(Column& column, std::string_view text) {
  const std::optional<std::int64_t> days = parse_date(text);
  if (!days) return Mismatch::kInvalid;
  column.append(*days);
  return Mismatch::kNone;
}

Mismatch append_time(Column& column, std::string_view text, int precision) {
  const std::optional<std::int64_t> nanos = parse_time(text);
  if (!nanos) return Mismatch::kInvalid;
  column.append(static_cast<std::int64_t>(truncate_fraction(*nanos, precision)));
  return Mismatch::kNone;
}

Mismatch append_nanos(Column& column, Int128 nanos) {
  if (!timestamp_in_range(nanos)) return Mismatch::kOutOfRange;
  column.append(nanos);
  return Mismatch::kNone;
}

Mismatch append_timestamp(Column& column, TypeId type, const Token& token, int scale) {
  if (const std::optional<ParsedTimestamp> parsed = parse_timestamp(token.text)) {
    if (type == TypeId::kTimestampLtz && !parsed->offset_seconds) return Mismatch::kNoZone;
    return append_nanos(column, parsed->utc());
  }
  const std::optional<NumberParts> number = split_number(trimmed_text(token));
  if (!number) return Mismatch::kInvalid;
  if (scale == 0) return Mismatch::kNoEpochUnit;
  const std::optional<Int128> nanos = to_decimal(*number, DataType::kMaxDecimalPrecision, scale);
  return nanos ? append_nanos(column, *nanos) : Mismatch::kOutOfRange;
}

/// The digits of a number without zeros at either end, and the power of ten of the last of them.
std::pair<std::string, std::int64_t> significant_digits(const NumberParts& parts) {
  std::string digits = std::string(parts.whole).append(parts.fraction);
  digits.erase(digits.find_last_not_of('0') + 1);
  if (digits.empty()) return {};
  const std::int64_t exponent = parts.exponent + std::ssize(parts.whole) - std::ssize(digits);
  digits.erase(0, digits.find_first_not_of('0'));
  return {std::move(digits), exponent};
}

/// Flink reads a number with a fraction or an exponent as a double, and writes that.
void append_number(ByteBuffer& out, std::string_view text) {
  if (text.find_first_of(".eE") == std::string_view::npos) {
    out.append(text == "-0" ? "0" : text);
    return;
  }
  std::array<char, kMaxFloatingText> buffer{};
  const std::string_view as_double(buffer.data(), write_double(buffer.data(), *parse_double(text)));
  const std::optional<NumberParts> parts =
      as_double == text ? std::nullopt : split_number(as_double);
  const bool respell =
      parts && significant_digits(*parts) == significant_digits(*split_number(text));
  out.append(respell ? as_double : text);
}

}  // namespace

Mismatch append_value(Column& column, const DataType& type, const Token& token,
                      TimestampStandard timestamps) {
  switch (type.id) {
    case TypeId::kNull:
      column.append_null();
      return Mismatch::kNone;
    case TypeId::kBoolean:
      return append_boolean(column, trimmed_text(token));
    case TypeId::kTinyInt:
    case TypeId::kSmallInt:
    case TypeId::kInt:
    case TypeId::kBigInt:
    case TypeId::kIntervalYearMonth:
    case TypeId::kIntervalDayTime:
      return append_integer(column, type.id, token);
    case TypeId::kFloat:
      return append_floating(column, parse_float(trimmed_text(token)), trimmed_text(token));
    case TypeId::kDouble:
      return append_floating(column, parse_double(trimmed_text(token)), trimmed_text(token));
    case TypeId::kDecimal:
      return append_parsed(column, parse_decimal(trimmed_text(token), type.precision, type.scale));
    case TypeId::kChar:
    case TypeId::kVarchar:
      if (token.kind == Kind::kLoneSurrogate) return Mismatch::kLoneSurrogate;
      column.append_bytes(token.text);
      return Mismatch::kNone;
    case TypeId::kBinary:
    case TypeId::kVarbinary:
      return append_binary(column, token);
    case TypeId::kDate:
      return append_date(column, token.text);
    case TypeId::kTime:
      return append_time(column, token.text, type.precision);
    case TypeId::kTimestamp:
    case TypeId::kTimestampLtz:
      return append_timestamp(column, type.id, token, epoch_scale(timestamps));
    case TypeId::kArray:
    case TypeId::kMap:
    case TypeId::kRow:
      return Mismatch::kInvalid;
  }
  std::unreachable();
}

std::string describe(Mismatch mismatch, const DataType& type, const Token& token,
                     const Settings& settings) {
  DataType nullable = type;
  nullable.nullable = true;
  const std::string value = excerpt(token);
  switch (mismatch) {
    case Mismatch::kNone:
    case Mismatch::kInvalid:
      return fmt::format("{} is not a valid {}", value, nullable.to_string());
    case Mismatch::kOutOfRange:
      return fmt::format("{} is out of range for {}", value, nullable.to_string());
    case Mismatch::kNotWhole:
      return value + " is not a whole number";
    case Mismatch::kNotBase64:
      return value + " is not a base64 string";
    case Mismatch::kNoZone:
      return value + " needs 'Z' or an offset to be a TIMESTAMP_LTZ";
    case Mismatch::kNoEpochUnit:
      return fmt::format(
          "{} is a number; give its unit by setting '{}' to 'epoch-seconds', 'epoch-millis' or "
          "'epoch-micros'",
          value, settings.timestamps_key);
    case Mismatch::kLoneSurrogate:
      return value + " holds half of a surrogate pair";
  }
  std::unreachable();
}

std::string excerpt(const Token& token) {
  constexpr std::size_t kLongest = 60;
  const std::string quoted = quote(token.text, kLongest);
  const std::string shown = quoted.substr(1, quoted.size() - 2);
  const bool is_string = token.kind == Kind::kString || token.kind == Kind::kLoneSurrogate;
  return is_string ? '"' + shown + '"' : shown;
}

void append_compact(ByteBuffer& out, const Token& token) {
  if (token.kind == Kind::kString) {
    append_string(out, token.text, Supplementary::kVerbatim);
  } else if (token.kind == Kind::kLoneSurrogate) {
    out.push_back('"');
    out.append(token.text);
    out.push_back('"');
  } else if (token.kind == Kind::kNumber) {
    append_number(out, token.text);
  } else {
    out.append(token.text);
  }
}

}  // namespace weir::json
