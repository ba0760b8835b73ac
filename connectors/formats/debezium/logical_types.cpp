#include "connectors/formats/debezium/logical_types.h"

#include <algorithm>
#include <array>
#include <optional>

#include <fmt/format.h>

#include "base/text.h"
#include "connectors/formats/json/base64.h"
#include "runtime/data/decimal.h"
#include "runtime/data/number_text.h"
#include "runtime/data/temporal.h"

namespace weir::debezium {
namespace {

using Kind = LogicalType::Kind;

struct NamedType {
  std::string_view name;
  Kind kind;
  int unit = 0;
};

constexpr auto kNamedTypes = std::to_array<NamedType>({
    {"io.debezium.time.Date", Kind::kDate},
    {"org.apache.kafka.connect.data.Date", Kind::kDate},
    {"io.debezium.time.Time", Kind::kTime, 6},
    {"io.debezium.time.MicroTime", Kind::kTime, 3},
    {"io.debezium.time.NanoTime", Kind::kTime, 0},
    {"org.apache.kafka.connect.data.Time", Kind::kTime, 6},
    {kMillisTimestampName, Kind::kTimestamp, 6},
    {kMicrosTimestampName, Kind::kTimestamp, 3},
    {"io.debezium.time.NanoTimestamp", Kind::kTimestamp, 0},
    {"org.apache.kafka.connect.data.Timestamp", Kind::kTimestamp, 6},
    {kDecimalName, Kind::kDecimal},
    {"io.debezium.data.VariableScaleDecimal", Kind::kVariableDecimal},
});

/// Enough for the 1,000 digits that PostgreSQL lets a column declare.
constexpr std::size_t kMaxDecimalBytes = 512;
constexpr std::int64_t kMaxScale = 1000;

/// Since midnight for a time, and otherwise since 1970. Nothing if it is out of range.
std::optional<Int128> nanos_of(std::string_view number, const LogicalType& type) {
  if (type.kind == Kind::kDate) {
    const auto days = parse_whole_number(number, {kMinDate, kMaxDate});
    return days ? std::optional(make_timestamp(*days, 0)) : std::nullopt;
  }
  const std::optional<Int128> nanos =
      to_decimal(*split_number(number), DataType::kMaxDecimalPrecision, type.unit);
  const bool is_in_range = nanos && (type.kind == Kind::kTime ? *nanos >= 0 && *nanos < kNanosPerDay
                                                              : timestamp_in_range(*nanos));
  return is_in_range ? nanos : std::nullopt;
}

/// The decimal digits of an integer's magnitude, lowest first and without zeros at the top.
std::string reversed_digits(std::string_view bytes, bool is_negative) {
  std::string digits;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    // To negate is to invert, and to add one.
    int carry = static_cast<unsigned char>(is_negative ? ~bytes[i] : bytes[i]);
    if (is_negative && i + 1 == bytes.size()) ++carry;
    for (char& digit : digits) {
      carry += (digit - '0') * 256;
      digit = static_cast<char>('0' + (carry % 10));
      carry /= 10;
    }
    for (; carry > 0; carry /= 10) digits.push_back(static_cast<char>('0' + (carry % 10)));
  }
  return digits;
}

}  // namespace

LogicalType LogicalType::of(const Value& schema) {
  if (!schema.is_object()) return {};
  const auto* named = std::ranges::find(kNamedTypes, schema["name"].content(), &NamedType::name);
  if (named == kNamedTypes.end()) return {.kind = Kind::kOther};
  return {.kind = named->kind,
          .scale = std::string(schema["parameters"]["scale"].content()),
          .unit = named->unit};
}

Spelt append_temporal(ByteBuffer& out, std::string_view number, const LogicalType& type,
                      TypeId column) {
  const std::optional<Int128> nanos = nanos_of(number, type);
  if (!nanos) {
    if (type.kind == Kind::kTime) return std::unexpected("is not a time within one day");
    return std::unexpected(
        fmt::format("is not {} in the years 0000 to 9999",
                    type.kind == Kind::kDate ? "the number of a day" : "a time"));
  }
  const DateAndTime parts = split_timestamp(*nanos);
  char* next = out.spare(kMaxTemporalText + 3);
  *next++ = '"';
  if (type.kind == Kind::kTime) {
    next = write_time(next, parts.nanos_of_day, kShortestFraction);
  } else if (column == TypeId::kDate && parts.nanos_of_day == 0) {
    next = write_date(next, parts.days);
  } else {
    next = write_timestamp(next, *nanos, kShortestFraction);
    *next++ = 'Z';
  }
  *next++ = '"';
  out.commit(next);
  return {};
}

Spelt append_decimal(ByteBuffer& out, std::string_view base64, std::string_view scale) {
  const auto places = parse_integer_in(scale, {-kMaxScale, kMaxScale});
  if (!places) {
    return std::unexpected(fmt::format("has the scale {}, which is not a number from -{} to {}",
                                       quote(scale, 20), kMaxScale, kMaxScale));
  }
  // The bytes only borrow the room.
  const std::size_t start = out.size();
  const bool is_base64 = json::append_from_base64(out, base64);
  const std::string_view bytes = out.view().substr(start);
  out.truncate(start);
  if (!is_base64 || bytes.empty()) return std::unexpected("is not a decimal in base64");
  if (bytes.size() > kMaxDecimalBytes) {
    return std::unexpected(fmt::format("is a decimal of more than {} bytes", kMaxDecimalBytes));
  }
  const bool is_negative = static_cast<signed char>(bytes.front()) < 0;
  std::string text = reversed_digits(bytes, is_negative);
  // An exponent keeps a few bytes from growing into a thousand zeros.
  const bool is_plain = *places >= 0 && *places <= DataType::kMaxDecimalPrecision;
  const std::size_t fraction = is_plain ? *places : 0;
  if (text.size() <= fraction) text.resize(fraction + 1, '0');
  if (fraction > 0) text.insert(fraction, 1, '.');
  if (is_negative) text.push_back('-');
  std::ranges::reverse(text);
  out.append(text);
  if (!is_plain) out.append(fmt::format("e{}", -*places));
  return {};
}

}  // namespace weir::debezium
