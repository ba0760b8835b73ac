// What `json`, `csv` and `raw` have in common.

#include <random>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "connectors/formats/csv/settings.h"
#include "tests/connectors/formats/harness.h"
#include "tests/connectors/formats/random_rows.h"

namespace weir {
namespace {

using namespace std::string_view_literals;
using testing::HasSubstr;

constexpr std::size_t kRows = 300;

DecodedRows decode(const TableFormat& table, std::string_view message) {
  return table.decoder()->decode({&message, 1});
}

std::string cause_of(const TableFormat& table, std::string_view message) {
  const DecodedRows rows = decode(table, message);
  return rows.rejections.empty() ? "no rejection" : rows.rejections[0].cause;
}

void expect_round_trip(const TableFormat& table, std::mt19937_64& random) {
  const std::vector<ColumnPtr> columns = random_columns(table.schema, kRows, random);
  const Column written = table.encoder()->encode(columns, kRows);
  std::vector<std::string_view> messages(kRows);
  for (std::size_t row = 0; row < kRows; ++row) messages[row] = written.nullable_bytes(row);
  const DecodedRows read = table.decoder()->decode(messages);
  ASSERT_TRUE(read.rejections.empty()) << read.rejections[0].cause;
  ASSERT_EQ(read.message_of_row.size(), kRows);
  for (std::size_t field = 0; field < columns.size(); ++field) {
    for (std::size_t row = 0; row < kRows; ++row) {
      ASSERT_EQ(read.columns[field].is_null(row), columns[field]->is_null(row)) << messages[row];
      ASSERT_EQ(item_at(read.columns[field], row), item_at(*columns[field], row))
          << table.schema[field].type.to_string() << " in " << messages[row];
    }
  }
}

Schema raw_columns() {
  using enum TypeId;
  return {{"a", {kBoolean}},       {"b", {kInt}},    {"c", {kBigInt}},
          {"d", {kFloat}},         {"e", {kDouble}}, {"f", DataType::string()},
          {"g", DataType::bytes()}};
}

TEST(Csv, RandomRowsSurviveARoundTrip) {
  using enum TypeId;
  Schema schema = raw_columns();
  schema.insert(schema.end(), {{"h", DataType::decimal(38, 10)},
                               {"i", {kDate}},
                               {"j", {kTime, 3}},
                               {"k", {kTimestamp, 9}},
                               {"l", {kTimestampLtz, 3}},
                               {"m", DataType::row({{"x", {kInt}}, {"y", {kDate}}})}});
  std::mt19937_64 random(1);
  for (OptionMap options : std::vector<OptionMap>{
           {},
           {{"escape-character", "\\"}, {"write-bigdecimal-in-scientific-notation", "true"}},
           {{"field-delimiter", ";"}, {"array-element-delimiter", "|"}, {"quote-character", "'"}},
           {{"field-delimiter", "\\t"}, {"allow-comments", "true"}}}) {
    options["null-literal"] = "n.a.";
    expect_round_trip({"csv", schema, options}, random);
  }
}

TEST(Raw, RandomValuesSurviveARoundTrip) {
  std::mt19937_64 random(1);
  for (const Field& column : raw_columns()) {
    for (const OptionMap& options :
         std::vector<OptionMap>{{},
                                {{"charset", "UTF-16"}},
                                {{"charset", "UTF-16LE"}, {"endianness", "little-endian"}}}) {
      expect_round_trip({"raw", {column}, options}, random);
    }
  }
}

TEST(Csv, R3ReadsEveryRfc3339SpellingOfAnInstantAndGuessesNoEpochUnit) {
  const TableFormat table{"csv", {{"t", {TypeId::kTimestampLtz, 9}}}};
  const auto nanos = [&](const std::string& text) {
    const DecodedRows rows = decode(table, text);
    return rows.rejections.empty() ? static_cast<std::int64_t>(rows.columns[0].values<Int128>()[0])
                                   : -1;
  };
  for (const std::string time :
       {"2024-03-01T00:30:00", "2024-03-01 00:30:00", "2024-03-01t00:30:00"}) {
    for (std::size_t digits = 0; digits <= 9; ++digits) {
      const std::string fraction = digits == 0 ? "" : "." + std::string(digits, '0');
      for (const char* zone : {"Z", "z", "+00:00", "-00:00"}) {
        EXPECT_EQ(nanos(time + fraction + zone), 1'709'253'000'000'000'000)
            << time << fraction << zone;
      }
    }
  }
  EXPECT_EQ(nanos("2024-03-01 02:30:00.123456789+02:00"), 1'709'253'000'123'456'789);
  for (const char* text : {"-86400", "63072000", "2024-03-01 00:30:00"}) {
    EXPECT_THAT(cause_of(table, text), HasSubstr("column 't': "));
  }
}

TEST(Csv, LimitsSize) {
  // The pages are never touched, so they cost nothing.
  const auto huge = std::make_unique_for_overwrite<char[]>(csv::kMaxBytes + 1);
  EXPECT_EQ(cause_of({"csv", raw_columns()}, {huge.get(), csv::kMaxBytes + 1}),
            "the message has 268,435,457 bytes, and CSV may have at most 256 MiB");
}

TEST(Json, LimitsWhatAnArrayOfEmptyRowsGrowsTo) {
  TableFormat table{"json"};
  for (int i = 0; i < 100; ++i)
    table.schema.push_back({std::to_string(i), DataType::decimal(38, 0)});
  std::string message = "[{}";
  for (int i = 0; i < 1'000'000; ++i) message += ",{}";
  EXPECT_EQ(cause_of(table, message + "]"), "the rows of the array take more than 256 MiB");
}

TEST(TextFormats, NameAMessageOfAnotherKind) {
  const Schema schema = {{"v", DataType::string()}};
  EXPECT_THAT(cause_of({"json", schema}, "\0\0\0\0\x07{}"sv),
              HasSubstr("the id of a schema in a registry"));
  EXPECT_THAT(cause_of({"json", schema}, "\x1F\x8B\x08"), HasSubstr("compressed with gzip"));
  EXPECT_THAT(cause_of({"csv", schema}, "\xFF\xFEz\0"sv), HasSubstr("UTF-16"));
  EXPECT_THAT(cause_of({"raw", schema}, "\xFF\xFEz\0"sv), HasSubstr("the option 'charset'"));
}

TEST(Json, ReadsUtf16ThatHasAByteOrderMark) {
  const DecodedRows rows = decode({"json", {{"v", {TypeId::kInt}}}},
                                  "\xFF\xFE{\0\"\0v\0\"\0:\0"
                                  "7\0}\0"sv);
  EXPECT_THAT(rows.columns[0].values<std::int64_t>(), testing::ElementsAre(7));
}

}  // namespace
}  // namespace weir
