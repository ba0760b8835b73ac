#include <bit>
#include <cmath>
#include <ctime>
#include <random>
#include <string>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "runtime/data/decimal.h"
#include "runtime/data/number_text.h"
#include "runtime/data/temporal.h"

namespace weir {
namespace {

constexpr IntegerRange kAnyInteger = integer_range(TypeId::kBigInt);
constexpr auto kMalformed = std::unexpected(NumberError::kMalformed);
constexpr auto kOutOfRange = std::unexpected(NumberError::kOutOfRange);
constexpr auto kNotWhole = std::unexpected(NumberError::kNotWhole);

/// What a writer gives, having checked that it stayed within the room that it asks for.
std::string text_of(std::size_t room, auto write, auto... arguments) {
  const std::string guard(16, '#');
  std::string buffer = std::string(room, ' ') + guard;
  const char* end = write(buffer.data(), arguments...);
  EXPECT_EQ(buffer.substr(room), guard);
  return buffer.substr(0, end - buffer.data());
}

std::string double_text(double value) { return text_of(kMaxFloatingText, write_double, value); }
std::string float_text(float value) { return text_of(kMaxFloatingText, write_float, value); }
std::string timestamp_text(Int128 nanos, int digits = kShortestFraction) {
  return text_of(kMaxTemporalText, write_timestamp, nanos, digits, ' ');
}

std::string as_decimal(std::string_view text, int precision, int scale) {
  const auto value = parse_decimal(text, precision, scale);
  if (!value) return value == kOutOfRange ? "out of range" : "malformed";
  return text_of(kMaxDecimalText, write_decimal_plain, *value, scale);
}

std::string as_utc(std::string_view text, TimeSyntax syntax = TimeSyntax::kStrict) {
  const std::optional<ParsedTimestamp> parsed = parse_timestamp(text, syntax);
  return parsed ? timestamp_text(parsed->utc()) : "invalid";
}

TEST(NumberText, IntegersMatchTheStandardLibrary) {
  std::vector<std::int64_t> values = {kAnyInteger.min, kAnyInteger.max};
  for (int digits = 0; digits <= 18; ++digits) {
    const auto power = static_cast<std::int64_t>(power_of_ten(digits));
    values.insert(values.end(), {power - 1, power, -power, 1 - power});
  }
  std::mt19937_64 random(1);
  for (int i = 0; i < 20'000; ++i) values.push_back(static_cast<std::int64_t>(random()) >> i % 64);
  for (const std::int64_t value : values) {
    ASSERT_EQ(text_of(kMaxIntegerText, write_integer, value), std::to_string(value));
    ASSERT_TRUE(parse_integer_in(std::to_string(value), kAnyInteger) == value) << value;
  }
}

TEST(NumberText, IntegersAreDigitsWithinTheRange) {
  constexpr IntegerRange kTiny = integer_range(TypeId::kTinyInt);
  EXPECT_TRUE(parse_integer_in("+007", kTiny) == 7);
  EXPECT_TRUE(parse_integer_in("-128", kTiny) == -128);
  for (const char* text : {"128", "-129", "99999999999999999999999"}) {
    EXPECT_TRUE(parse_integer_in(text, kTiny) == kOutOfRange) << text;
  }
  for (const char* text : {"", "-", "--1", "+-1", " 1", "1 ", "1.0", "0x1"}) {
    EXPECT_TRUE(parse_integer_in(text, kTiny) == kMalformed) << text;
  }
}

TEST(NumberText, WholeNumbersMayHaveAnySpelling) {
  for (const char* text : {"120", "120.00", "1.2e2", "1200E-1", "0.012e+4"}) {
    EXPECT_TRUE(parse_whole_number(text, kAnyInteger) == 120) << text;
  }
  EXPECT_TRUE(parse_whole_number("0e99999999999999999999", kAnyInteger) == 0);
  for (const char* text : {"12.7", "1.25e1", "1201e-1", "1e-99999999999999999999"}) {
    EXPECT_TRUE(parse_whole_number(text, kAnyInteger) == kNotWhole) << text;
  }
  for (const char* text : {"9223372036854775808", "1e19", "1e99999999999999999999"}) {
    EXPECT_TRUE(parse_whole_number(text, kAnyInteger) == kOutOfRange) << text;
  }
}

TEST(NumberText, FloatingPointIsWrittenAsInJava) {
  EXPECT_EQ(double_text(-0.0), "-0.0");
  EXPECT_EQ(double_text(100), "100.0");
  EXPECT_EQ(double_text(0.001), "0.001");
  EXPECT_EQ(double_text(0.00099), "9.9E-4");
  EXPECT_EQ(double_text(9'999'999.5), "9999999.5");
  EXPECT_EQ(double_text(1e7), "1.0E7");
  EXPECT_EQ(double_text(2e23), "2.0E23");
  EXPECT_EQ(double_text(std::numeric_limits<double>::denorm_min()), "4.9E-324");
  EXPECT_EQ(double_text(-HUGE_VAL), "-Infinity");
  EXPECT_EQ(double_text(-std::nan("")), "NaN");
  EXPECT_EQ(float_text(0.1F), "0.1");
  EXPECT_EQ(float_text(std::numeric_limits<float>::max()), "3.4028235E38");
}

TEST(NumberText, FloatingPointIsReadAsInJava) {
  EXPECT_EQ(parse_double("+.5d"), 0.5);
  EXPECT_EQ(parse_double("-1e999"), -HUGE_VAL);
  EXPECT_EQ(parse_double("1e-999"), 0.0);
  EXPECT_EQ(parse_float("1e39"), HUGE_VALF);
  EXPECT_TRUE(std::isnan(parse_double("NaN").value()));
  for (const char* text : {"", ".", "-", "nan", "inf", "1e", "1 ", "--1", "1ff", "0x10"}) {
    EXPECT_FALSE(parse_double(text).has_value()) << text;
  }
}

TEST(NumberText, FloatingPointSurvivesARoundTrip) {
  std::mt19937_64 random(2);
  for (int i = 0; i < 20'000; ++i) {
    const auto wide = std::bit_cast<double>(random());
    const auto narrow = std::bit_cast<float>(static_cast<std::uint32_t>(random()));
    if (std::isnan(wide) || std::isnan(narrow)) continue;
    ASSERT_EQ(parse_double(double_text(wide)), wide);
    ASSERT_EQ(parse_float(float_text(narrow)), narrow);
  }
}

TEST(Decimal, RoundsHalfUpAndRefusesOverflow) {
  EXPECT_EQ(as_decimal("1.005", 5, 2), "1.01");
  EXPECT_EQ(as_decimal("-1.005", 5, 2), "-1.01");
  EXPECT_EQ(as_decimal("1.00499999999999999999999999999999999999999999", 5, 2), "1.00");
  EXPECT_EQ(as_decimal("-0.004", 5, 2), "0.00");
  EXPECT_EQ(as_decimal("5e-3", 5, 2), "0.01");
  EXPECT_EQ(as_decimal("5e-4", 5, 2), "0.00");
  EXPECT_EQ(as_decimal("000999.994", 5, 2), "999.99");
  EXPECT_EQ(as_decimal("999.995", 5, 2), "out of range");
  EXPECT_EQ(as_decimal("1e3", 5, 2), "out of range");
  EXPECT_EQ(as_decimal("1e99999999999999999999", 38, 0), "out of range");
  const std::string nines(38, '9');
  EXPECT_EQ(as_decimal(nines + ".4", 38, 0), nines);
  EXPECT_EQ(as_decimal(nines + ".5", 38, 0), "out of range");
  EXPECT_EQ(as_decimal(nines + "9", 38, 0), "out of range");
  EXPECT_EQ(as_decimal("0." + std::string(100, '0') + "1e101", 1, 0), "1");
  for (const char* text : {"", ".", "1e", "1,5", " 1", "NaN"}) {
    EXPECT_EQ(as_decimal(text, 5, 2), "malformed") << text;
  }
}

TEST(Decimal, RescalesAndDivides) {
  EXPECT_TRUE(rescale_decimal(125, 2, 5, 4) == 12'500);
  EXPECT_TRUE(rescale_decimal(-125, 2, 2, 1) == -13);
  EXPECT_TRUE(rescale_decimal(0, 0, 38, 38) == 0);
  EXPECT_FALSE(rescale_decimal(1, 0, 38, 38).has_value());
  EXPECT_FALSE(rescale_decimal(995, 2, 2, 1).has_value());
  EXPECT_TRUE(divide_half_up(7, -2) == -4);
  EXPECT_TRUE(divide_half_up(-4, -3) == 1);
  EXPECT_TRUE(divide_half_up(power_of_ten(38) - 1, 2 * power_of_ten(37)) == 5);
}

TEST(Decimal, IsWrittenAsInJava) {
  const auto all = [](Int128 value, int scale) {
    return fmt::format("{} {}", text_of(kMaxDecimalText, write_decimal_plain, value, scale),
                       text_of(kMaxDecimalText, write_decimal_stripped, value, scale));
  };
  EXPECT_EQ(all(10'000, 2), "100.00 1E+2");
  EXPECT_EQ(all(-150, 2), "-1.50 -1.5");
  EXPECT_EQ(all(1, 6), "0.000001 0.000001");
  EXPECT_EQ(all(270, 10), "0.0000000270 2.7E-8");
  EXPECT_EQ(all(0, 8), "0.00000000 0");
}

TEST(Decimal, EveryNotationSurvivesARoundTrip) {
  std::mt19937_64 random(3);
  for (int i = 0; i < 20'000; ++i) {
    const auto bits = static_cast<Int128>(UInt128{random()} << 64 | random());
    const Int128 value = bits % power_of_ten(static_cast<int>(random() % 39));
    const int scale = static_cast<int>(random() % 39);
    for (const auto write : {write_decimal_plain, write_decimal_stripped}) {
      const std::string text = text_of(kMaxDecimalText, write, value, scale);
      ASSERT_TRUE(parse_decimal(text, 38, scale) == value) << text;
    }
  }
}

TEST(Temporal, TimestampsMatchTheCLibrary) {
  std::mt19937_64 random(4);
  std::uniform_int_distribution<std::time_t> any_second(kMinDate * 86'400, kMaxDate * 86'400);
  for (int i = 0; i < 20'000; ++i) {
    const std::time_t second = any_second(random);
    const std::uint64_t fraction = random() % kNanosPerSecond;
    std::tm civil{};
    gmtime_r(&second, &civil);
    const std::string text = fmt::format("{:04}-{:02}-{:02} {:02}:{:02}:{:02}.{:09}",
                                         civil.tm_year + 1900, civil.tm_mon + 1, civil.tm_mday,
                                         civil.tm_hour, civil.tm_min, civil.tm_sec, fraction);
    const Int128 nanos = Int128{second} * kNanosPerSecond + fraction;
    ASSERT_EQ(timestamp_text(nanos, 9), text);
    ASSERT_TRUE(parse_timestamp(text).value().local == nanos) << text;
  }
}

TEST(Temporal, ReadsOffsetsAndLeapSeconds) {
  EXPECT_FALSE(parse_timestamp("2020-01-01 00:00:00").value().offset_seconds.has_value());
  EXPECT_EQ(parse_timestamp("2020-01-01 00:00:00Z").value().offset_seconds, 0);
  for (const char* text : {"2020-01-01T01:00:00+02:00", "2020-01-01t01:00+0200",
                           "2019-12-31 21:00:00.000-02", "2019-12-31T23:00:00z"}) {
    EXPECT_EQ(as_utc(text), "2019-12-31 23:00:00") << text;
  }
  EXPECT_EQ(as_utc("2016-12-31T23:59:60.5Z"), "2016-12-31 23:59:59.5");
  EXPECT_EQ(as_utc("2017-01-01T00:59:60+01:00"), "2016-12-31 23:59:59");
}

TEST(Temporal, RefusesWhatIsNotATimestamp) {
  for (const char* text :
       {"", "2020-01-01", "2021-02-29 00:00:00", "1900-02-29 00:00:00", "2020-04-31 00:00:00",
        "2020-00-01 00:00:00", "2020-13-01 00:00:00", "2020-01-00 00:00:00", "2020-1-1 0:0:0",
        "2020-01-01 24:00:00", "2020-01-01 00:60:00", "2020-01-01 12:00:60", "2020-01-01 00:00:00.",
        "2020-01-01 00:00:00.1234567890", "2020-01-01 00:00:00+24:00",
        "2020-01-01 00:00:00+02:", "2020-01-01 00:00:00Z "}) {
    EXPECT_EQ(as_utc(text), "invalid") << text;
  }
}

TEST(Temporal, RefusesAWrongCharacterAnywhere) {
  const std::string good = "2020-11-12 13:14:15";
  for (std::size_t at = 0; at < good.size(); ++at) {
    for (int byte = 0; byte < 256; ++byte) {
      std::string text = good;
      text[at] = static_cast<char>(byte);
      const bool may_fit = is_ascii_digit(good[at]) ? is_ascii_digit(text[at])
                                                    : std::string_view("-+: Tt").contains(text[at]);
      ASSERT_TRUE(may_fit || as_utc(text) == "invalid") << text;
    }
  }
}

TEST(Temporal, LenientSyntaxTakesShortFields) {
  EXPECT_EQ(as_utc("2020-1-2 3:4:5.6", TimeSyntax::kLenient), "2020-01-02 03:04:05.6");
  EXPECT_EQ(as_utc("2020-01-2", TimeSyntax::kLenient), "2020-01-02 00:00:00");
  EXPECT_EQ(parse_date("1970-1-2", TimeSyntax::kLenient), 1);
  EXPECT_EQ(parse_time("0:1", TimeSyntax::kLenient), 60 * kNanosPerSecond);
  EXPECT_FALSE(parse_time("0:1").has_value());
  EXPECT_FALSE(parse_time("23:59:60").has_value());
}

TEST(Temporal, FractionsAreCutTowardsThePast) {
  EXPECT_EQ(timestamp_text(-1, 3), "1969-12-31 23:59:59.999");
  EXPECT_EQ(timestamp_text(-1, 0), "1969-12-31 23:59:59");
  EXPECT_EQ(timestamp_text(120 * kNanosPerMilli), "1970-01-01 00:00:00.12");
  EXPECT_EQ(timestamp_text(120 * kNanosPerMilli, 6), "1970-01-01 00:00:00.120000");
  EXPECT_TRUE(truncate_fraction(-1, 3) == -kNanosPerMilli);
  EXPECT_EQ(text_of(kMaxTemporalText, write_date, kMinDate), "0000-01-01");
  EXPECT_EQ(text_of(kMaxTemporalText, write_date, kMaxDate), "9999-12-31");
}

}  // namespace
}  // namespace weir
