#include <array>
#include <cmath>
#include <fstream>
#include <random>
#include <sstream>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>
#include <simdjson.h>

#include "base/text.h"
#include "connectors/formats/json/settings.h"
#include "connectors/formats/json/syntax.h"
#include "runtime/data/decimal.h"
#include "runtime/data/items.h"
#include "runtime/data/row_batch.h"
#include "runtime/data/temporal.h"
#include "sql/parser/grammar.h"
#include "tests/connectors/formats/harness.h"
#include "tests/connectors/formats/random_rows.h"

namespace weir {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::StartsWith;
using Messages = std::vector<std::string_view>;
using Texts = std::vector<std::string>;

constexpr DataType kInt{TypeId::kInt};
constexpr DataType kBigInt{TypeId::kBigInt};
constexpr DataType kString = DataType::string();
constexpr DataType kTimestamp{TypeId::kTimestamp, 9};
constexpr DataType kInstant{TypeId::kTimestampLtz, 9};

TableFormat json_table(Schema schema, OptionMap options = {}) {
  return {"json", std::move(schema), std::move(options)};
}

/// For each message: its rows written back as JSON, the cause of its rejection, or "".
Texts outcomes_of(DecodedRows rows, std::size_t messages, const TableFormat& output) {
  Texts outcomes(messages);
  for (const Column& column : rows.columns) EXPECT_EQ(column.size(), rows.message_of_row.size());
  const Column written = output.encode(std::move(rows.columns), rows.message_of_row.size());
  for (std::size_t row = 0; row < written.size(); ++row) {
    std::string& outcome = outcomes.at(rows.message_of_row[row]);
    outcome.append(outcome.empty() ? "" : " ").append(written.bytes(row));
  }
  for (const Rejection& rejection : rows.rejections)
    outcomes.at(rejection.message) += rejection.cause;
  return outcomes;
}

/// Decodes with each of simdjson's kernels that this processor can run, and checks that they agree.
Texts read(const TableFormat& table, const Messages& messages,
           const std::vector<std::size_t>& wanted) {
  TableFormat output = json_table({}, table.options);
  for (const std::size_t field : wanted) output.schema.push_back(table.schema[field]);
  const simdjson::implementation* best =
      simdjson::get_available_implementations().detect_best_supported();
  simdjson::get_active_implementation() = best;
  const auto run = [&] {
    return outcomes_of(table.decoder(wanted)->decode(messages), messages.size(), output);
  };
  Texts outcomes = run();
  for (const simdjson::implementation* kernel : simdjson::get_available_implementations()) {
    if (kernel == best || !kernel->supported_by_runtime_system()) continue;
    simdjson::get_active_implementation() = kernel;
    EXPECT_EQ(run(), outcomes) << kernel->name();
  }
  simdjson::get_active_implementation() = best;
  return outcomes;
}

Texts read(const TableFormat& table, const Messages& messages) {
  return read(table, messages, table.all_fields());
}

std::string read_one(const TableFormat& table, std::string_view message) {
  return read(table, {message}).front();
}

std::string read_value(DataType type, std::string_view value, OptionMap options = {}) {
  return read_one(json_table({{"v", type}}, std::move(options)),
                  fmt::format("{{\"v\":{}}}", value));
}

DataType type_named(const std::string& text) {
  // No table can declare these.
  if (text == "INTERVAL YEAR TO MONTH") return {TypeId::kIntervalYearMonth};
  if (text == "INTERVAL DAY TO SECOND") return {TypeId::kIntervalDayTime};
  sql::TokenStream tokens(text, {});
  return sql::parse_type(tokens);
}

TEST(Json, AnswersAsFlinkDoes) {
  std::ifstream file("tests/connectors/formats/flink_json.tsv");
  int cases = 0;
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with('#')) continue;
    Texts cells;
    std::istringstream in(line);
    for (std::string cell; std::getline(in, cell, '\t');) cells.push_back(cell);
    TableFormat table = json_table({{"v", type_named(cells.at(0))}});
    if (const Texts option = split_list(cells.at(1), '='); option.size() == 2) {
      table.options[option[0]] = option[1];
    }
    std::string answer = read_one(table, cells.at(2));
    if (!answer.starts_with('{')) answer = answer.empty() ? "none" : "error";
    EXPECT_EQ(answer, cells.back()) << line;
    ++cases;
  }
  EXPECT_GT(cases, 300);
}

TEST(Json, NamesTheColumnAndTheCauseOfABadValue) {
  const auto expect = [](DataType type, std::string_view value, const std::string& cause) {
    EXPECT_EQ(read_value(type, value), "column 'v': " + cause);
  };
  expect(kInt, "12.7", "12.7 is not a whole number");
  expect(kInt, "2147483648", "2147483648 is out of range for INT");
  expect(kInt, R"("a\nb")", R"("a\nb" is not a valid INT)");
  expect(kInt, R"({ "a": [1] })", R"({"a":[1]} is not a valid INT)");
  expect(kBigInt, std::string(100, '9'), std::string(60, '9') + "... is out of range for BIGINT");
  expect({TypeId::kBoolean}, "1", "1 is not a valid BOOLEAN");
  expect({TypeId::kFloat}, "1e39", "1e39 is out of range for FLOAT");
  expect(DataType::decimal(4, 2), "99.995", "99.995 is out of range for DECIMAL(4, 2)");
  expect(DataType::bytes(), R"("a*c=")", R"("a*c=" is not a base64 string)");
  expect(kString, R"("\ud83d!")", R"("\ud83d!" holds half of a surrogate pair)");
  expect({TypeId::kDate}, R"("2021-02-29")", R"("2021-02-29" is not a valid DATE)");
  expect(kInstant, R"("2020-01-01 00:00:00")",
         R"("2020-01-01 00:00:00" needs 'Z' or an offset to be a TIMESTAMP_LTZ)");
  expect(kInstant, R"("9999-12-31T23:00:00-02:00")",
         R"("9999-12-31T23:00:00-02:00" is out of range for TIMESTAMP_LTZ(9))");
  expect(kTimestamp, "1700000000",
         "1700000000 is a number; give its unit by setting 'json.timestamp-format.standard' to "
         "'epoch-seconds', 'epoch-millis' or 'epoch-micros'");
}

TEST(Json, NamesThePathToABadNestedValue) {
  const DataType type =
      type_named("ROW<b ARRAY<INT NOT NULL>, m MAP<STRING, ROW<x DATE NOT NULL> NOT NULL>>");
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"({"b":[1,2.5,"x"]})", "'v.b[2]': 2.5 is not a whole number"},
      {R"({"b":{"a":[1]}})", R"('v.b': {"a":[1]} is not a valid ARRAY<INT NOT NULL>)"},
      {R"({"b":[1,2,null]})", "'v.b[3]': the value is null, but the column is NOT NULL"},
      {R"({"m":{"k":{"x":"soon"}}})", R"('v.m['k'].x': "soon" is not a valid DATE)"},
      {R"({"m":{"k":{}}})", "'v.m['k'].x': the field is missing, but the column is NOT NULL"},
      {R"({"m":{"k":null}})", "'v.m['k']': the value is null, but the column is NOT NULL"},
      {R"({"m":{"\ud800":1}})", R"('v.m['\ud800']': the key holds half of a surrogate pair)"}};
  for (const auto& [value, cause] : cases) {
    const std::string bad = "{\"v\":" + value + "}";
    const std::string_view good = R"({"v":{"b":[7],"m":{}}})";
    EXPECT_THAT(read(json_table({{"v", type}}), {good, bad, good}),
                ElementsAre(good, "column " + cause, good));
  }
  EXPECT_EQ(read_value(type, R"({"b":[]})", {{"fail-on-missing-field", "true"}}),
            "column 'v.m': the field is missing");
  EXPECT_EQ(json_table({{"v", type_named("ARRAY<ARRAY<INT>>")}}, {{"ignore-parse-errors", "true"}})
                .decoder()
                ->decode(Messages{R"({"v":[["x",1],2]})"})
                .ignored_values,
            2);
}

TEST(Json, ARepeatedKeyKeepsItsFirstPlaceAndItsLastValue) {
  for (const int keys : {3, 100}) {
    Texts first;
    Texts last;
    for (int key = 0; key < keys; ++key) {
      first.push_back(fmt::format(R"("{}":[{}])", key, key));
      last.push_back(fmt::format(R"("{}":[{},0])", key, key));
    }
    const std::string expected = fmt::format(R"({{"v":{{{}}}}})", fmt::join(last, ","));
    std::ranges::reverse(last);
    EXPECT_EQ(read_value(type_named("MAP<STRING, INT ARRAY>"),
                         fmt::format("{{{},{}}}", fmt::join(first, ","), fmt::join(last, ","))),
              expected);
  }
}

TEST(Json, ExplainsASyntaxErrorWhetherOrNotTheFieldIsRead) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"({"v":"abc)", "9: the message ends inside a string"},
      {R"({"v":1)", "6: expected ',' or '}', but the message ends"},
      {R"({"v":[1,2})", "9: expected ',' or ']', but found '}'"},
      {R"({"v":})", "5: expected a value, but found '}'"},
      {R"({"v":007})", "5: '007' has a leading zero"},
      {R"({"v":{"a":[-01]}})", "11: '-01' has a leading zero"},
      {R"({"v":1.})", "5: '1.' is not a valid number"},
      {R"({"v":12abc})", "5: '12abc' is not a valid number"},
      {R"({"v":tru})", "5: expected a value, but found 'tru}'"},
      {R"({"v":NaN})", "5: expected a value, but found 'NaN}'"},
      {R"({"v":"a\qb"})", R"(7: '\q' is not a valid escape)"},
      {R"({"v":"\u12G4"})", R"(6: '\u12G4' is not a valid escape)"},
      {R"({"v":"a":"b"})", R"(8: expected ',' or '}', but found ':"b"}')"},
      {R"({"v" 1})", "5: expected ':', but found '1}'"},
      {R"({"v":1,})", "7: expected a field name in double quotes, but found '}'"},
      {R"({"v":1} x)", "8: expected the end of the message, but found 'x'"},
      {R"({"v":1},{"v":2})", R"(7: expected the end of the message, but found ',{"v":2}')"},
      {"{\"v\":\"a\xC3(\"}", R"(7: '\xc3' is not valid UTF-8 here)"},
      {"{\"v\":\"\xED\xA0\x80\"}", R"(6: '\xed' is not valid UTF-8 here)"},
      {std::string("\0\0\0\0\1a", 6),
       "0: the message begins with the id of a schema in a registry, as those of 'avro-confluent' "
       "do"},
      {" \n", "2: expected a value, but the message ends"}};
  const TableFormat table = json_table({{"v", kString}, {"n", kInt}});
  for (const auto& [message, cause] : cases) {
    const Messages batch = {R"({"n":1})", message, R"({"n":2})"};
    const std::string error = "invalid JSON at byte " + cause;
    EXPECT_THAT(read(table, batch, {1}), ElementsAre(batch[0], error, batch[2]));
    EXPECT_EQ(read_one(table, message), error);
    EXPECT_EQ(read_one(json_table({{"v", kInt}}), message), error);
    EXPECT_EQ(read_one(json_table({}), message), error);
  }
}

TEST(Json, BrokenMessagesCannotCompleteEachOther) {
  const TableFormat table = json_table({{"a", kString}});
  for (const Messages& batch : std::vector<Messages>{{R"({"a":1)", R"("b":2})"},
                                                     {R"({"a":1)", R"("b":2},{"a":3})"},
                                                     {R"({"a":"x)", R"(y"},{"a":3})"},
                                                     {R"([{"a":1})", R"({"a":2}],{})"},
                                                     {R"({},{"a":1)", R"("b":2})"}}) {
    EXPECT_THAT(read(table, batch), Each(StartsWith("invalid JSON at byte")));
  }
}

TEST(Json, ReadsNothingOutsideAMessage) {
  const std::string_view whole = R"({"a":12})";
  EXPECT_THAT(read(json_table({{"a", kInt}}), {whole.substr(0, 7), whole}),
              ElementsAre(StartsWith("invalid JSON at byte 7"), whole));
}

TEST(Json, KeepsNullEmptyAndTheTextNullApart) {
  const Messages batch = {std::string_view(), "", "null", "{}"};
  const TableFormat table = json_table({{"a", kInt}});
  EXPECT_THAT(read(table, batch),
              ElementsAre("", "", "expected a JSON object, but found null", R"({"a":null})"));
}

TEST(Json, ReadsOrdinaryInputInAnySpelling) {
  const TableFormat table = json_table({{"id", kBigInt}, {"naïve 😀", kString}});
  const std::string huge = fmt::format(R"({{"x":"{}","id":9007199254740993,"naïve 😀":"a\tb"}})",
                                       std::string(5 << 20, 'x'));
  EXPECT_THAT(
      read(table,
           {R"({"id":9007199254740993,"naïve 😀":"a\tb"})",
            R"({"naïve 😀":"a\u0009b","id":"9007199254740993"})",
            R"({"\u0069d":9007199254740993,"na\u00EFve \ud83d\uDE00":"a\tb"})",
            "\xEF\xBB\xBF {\r\n\t\"id\" : 9007199254740993 ,\n \"naïve 😀\" : \"a\\tb\" \n}\n",
            "{\"id\":9007199254740993,\"x\":\"\\\"\n\",\"naïve 😀\":\"a\tb\"}", huge,
            R"({"id":1,"naïve 😀":null,"naïve 😀":"a\tb","id":9007199254740993})",
            R"({"i":0,"idx":{"id":[1e999,"\ud800"]},"id":9007199254740993,"naïve 😀":"a\tb"})"}),
      Each(R"({"id":9007199254740993,"naïve \uD83D\uDE00":"a\tb"})"));
}

TEST(Json, TellsApartNamesThatLookAlike) {
  const std::string stem(15, 'n');
  const Texts names = {"",     stem,  stem + "a",  stem + "ab", stem + "ac",
                       "a\\n", "a\n", "a\":1,\"b", "a"};
  const Texts written = {"",        stem,     stem + "a",     stem + "ab", stem + "ac",
                         R"(a\\n)", R"(a\n)", R"(a\":1,\"b)", "a"};
  TableFormat table = json_table({}, {{"encode.ignore-null-fields", "true"}});
  for (const std::string& name : names) table.schema.push_back({name, kInt});
  Texts messages;
  for (const std::string& first : written) {
    for (const std::string& second : written) {
      messages.push_back("{\"" + first + "\":1}");
      messages.push_back("{\"" + second + "\":2}");
    }
  }
  EXPECT_EQ(read(table, {messages.begin(), messages.end()}), messages);
}

TEST(Json, ReadsIntegersOfEveryLength) {
  std::string digits;
  for (const char digit : std::string_view("9081726354091827364")) {
    digits += digit;
    EXPECT_EQ(read_value(kBigInt, digits), "{\"v\":" + digits + "}");
    EXPECT_EQ(read_value(kBigInt, "-" + digits + " "), "{\"v\":-" + digits + "}");
    EXPECT_THAT(read_value(kBigInt, "0" + digits), StartsWith("invalid JSON"));
    EXPECT_THAT(read_value(kBigInt, digits + "/"), StartsWith("invalid JSON"));
  }
}

TEST(Json, DecodesOnlyTheWantedColumnsInTheOrderAsked) {
  const TableFormat table = json_table({{"a", kInt}, {"b", kInt}, {"c", kString}});
  const Messages batch = {R"({"a":1,"b":"no number","c":"x"})"};
  EXPECT_THAT(read(table, batch, {2, 0}), ElementsAre(R"({"c":"x","a":1})"));
  EXPECT_THAT(read(table, batch, {}), ElementsAre("{}"));
}

TEST(Json, AnArrayGivesAllOfItsRowsOrNone) {
  EXPECT_THAT(
      read(json_table({{"a", kString}, {"b", kInt}}),
           {R"([{"a":"x"},{"b":1}])", R"([{"a":"y"},{"a":"z","b":0.5}])", R"([{},7])", "[]",
            R"({"a":"w"})"}),
      ElementsAre(R"({"a":"x","b":null} {"a":null,"b":1})", "column 'b': 0.5 is not a whole number",
                  "expected a JSON object, but found 7", "", R"({"a":"w","b":null})"));
}

TEST(Json, EnforcesNotNullAndRequiredFields) {
  const Schema schema = {{"a", {.id = TypeId::kInt, .nullable = false}}, {"b", kInt}};
  EXPECT_THAT(
      read(json_table(schema), {R"({"b":1})", R"({"a":null,"b":1})", R"({"a":null,"a":1})"}),
      ElementsAre("column 'a': the field is missing, but the column is NOT NULL",
                  "column 'a': the value is null, but the column is NOT NULL",
                  R"({"a":1,"b":null})"));
  EXPECT_THAT(read(json_table(schema, {{"fail-on-missing-field", "true"}}),
                   {R"({"a":1,"a":2})", R"({"a":1,"b":null})"}, {0}),
              ElementsAre("column 'b': the field is missing", R"({"a":1})"));
}

TEST(Json, CountsWhatItIsToldToIgnore) {
  const TableFormat table =
      json_table({{"a", kInt}, {"b", kInt}, {"key", {.id = TypeId::kInt, .nullable = false}}},
                 {{"ignore-parse-errors", "true"}});
  const Messages batch = {R"({"a":12.7,"b":[],"key":1})", R"({"a":"x","b":)", "null",
                          R"({"key":"x"})", R"({"a":1,"b":2,"key":3})"};
  EXPECT_THAT(read(table, batch),
              ElementsAre(R"({"a":null,"b":null,"key":1})", "", "", "", batch[4]));
  const DecodedRows rows = table.decoder()->decode(batch);
  EXPECT_EQ(rows.ignored_values, 2);
  EXPECT_EQ(rows.ignored_messages, 3);
}

TEST(Json, ReadsEveryRfc3339SpellingOfAnInstant) {
  for (const char* standard : {"SQL", "ISO-8601", "epoch-millis"}) {
    const OptionMap options = {{"timestamp-format.standard", standard}};
    for (const DataType& type : {kInstant, kTimestamp}) {
      const std::string expected = read_value(type, R"("2024-03-01T00:30:00Z")", options);
      ASSERT_THAT(expected, StartsWith("{"));
      for (const char* text :
           {"2024-03-01 00:30:00Z", "2024-03-01t00:30:00.0z", "2024-03-01T02:30:00.000+02:00",
            "2024-02-29 19:00:00.000000000-05:30", "2024-03-01T00:30:00-00:00"}) {
        EXPECT_EQ(read_value(type, fmt::format("\"{}\"", text), options), expected) << text;
      }
    }
  }
}

TEST(Json, ReadsAndWritesEpochNumbersInTheDeclaredUnit) {
  const auto expect = [](const char* standard, const std::string& number, const std::string& text) {
    const TableFormat table =
        json_table({{"v", kInstant}}, {{"timestamp-format.standard", standard}});
    const Texts texts = {"{\"v\":" + number + "}", R"({"v":")" + number + "\"}"};
    const Messages batch(texts.begin(), texts.end());
    EXPECT_THAT(outcomes_of(table.decoder()->decode(batch), 2, json_table(table.schema)),
                Each(R"({"v":")" + text + "Z\"}"));
    EXPECT_THAT(read(table, batch), Each(texts[0]));
  };
  expect("epoch-seconds", "0", "1970-01-01 00:00:00");
  expect("epoch-seconds", "63072000", "1972-01-01 00:00:00");
  expect("epoch-seconds", "-0.25", "1969-12-31 23:59:59.75");
  expect("epoch-millis", "63072000", "1970-01-01 17:31:12");
  expect("epoch-millis", "-1", "1969-12-31 23:59:59.999");
  expect("epoch-micros", "253402300799999999", "9999-12-31 23:59:59.999999");
  EXPECT_EQ(read_value(kInstant, "1700000000000", {{"timestamp-format.standard", "epoch-seconds"}}),
            "column 'v': 1700000000000 is out of range for TIMESTAMP_LTZ(9)");
}

TEST(Json, LimitsNesting) {
  const auto nested = [](std::size_t levels) {
    return std::string(levels - 1, '[') + std::string(levels - 1, ']');
  };
  const std::string deepest = nested(json::kMaxNesting);
  EXPECT_EQ(read_value(kString, deepest), R"({"v":")" + deepest + "\"}");
  for (const std::size_t levels : {json::kMaxNesting + 1, 1'000'000}) {
    EXPECT_EQ(read_one(json_table({}), "{\"v\":" + nested(levels) + "}"),
              "invalid JSON at byte 1004: objects and arrays nest more than 1,000 deep");
  }
}

TEST(Json, LimitsSize) {
  // The pages are never touched, so they cost nothing.
  const auto huge = std::make_unique_for_overwrite<char[]>(json::kMaxMessageBytes + 1);
  EXPECT_THAT(
      read(json_table({}), {"{}", {huge.get(), json::kMaxMessageBytes + 1}, "{}"}),
      ElementsAre("{}", "the message has 268,435,457 bytes, and JSON may have at most 256 MiB",
                  "{}"));
}

TEST(Json, RefusesBadOptionsWhenPlanning) {
  const auto error = [](const OptionMap& options) {
    return error_of<OptionError>([&] { json_table({}, options).decoder(); });
  };
  EXPECT_EQ(error({{"fail-on-missing-field", "true"}, {"ignore-parse-errors", "true"}}),
            "option 'json.fail-on-missing-field' cannot be true together with "
            "'json.ignore-parse-errors'");
  EXPECT_THAT(error({{"timestamp-format.standard", "unix"}}),
              StartsWith("option 'json.timestamp-format.standard' must be"));
  EXPECT_THAT(error({{"map-null-key.mode", "keep"}}),
              StartsWith("option 'json.map-null-key.mode' must be"));
  EXPECT_EQ(error({{"map-null-key.mode", "drop"}, {"decode.json-parser.enabled", "false"}}),
            "no error");
}

TEST(Json, RefusesMapKeysThatAreNotText) {
  const TableFormat table = json_table({{"v", type_named("ARRAY<MAP<INT, INT>>")}});
  const std::string cause =
      "the 'json' format cannot carry column 'v': the keys of a MAP must be text, not INT";
  EXPECT_EQ(error_of<UsageError>([&] { table.decoder(); }), cause);
  EXPECT_EQ(error_of<UsageError>([&] { table.encoder(); }), cause);
}

TEST(Json, WritesANullMapKeyAsItIsTold) {
  const auto write = [](const OptionMap& options) {
    Column maps(Storage::kBytes);
    for (const Item item : Items{"a", "1", {}, "2"}) append_item(item, maps.unfinished_bytes());
    maps.finish_bytes();
    const TableFormat table = json_table({{"v", DataType::map(kString, kString)}}, options);
    return std::string(table.encode(only(std::move(maps)), 1).bytes(0));
  };
  EXPECT_EQ(error_of<RowError>([&] { write({}); }),
            "column 'v': a key of the MAP is NULL; set 'json.map-null-key.mode' to 'DROP' or "
            "'LITERAL'");
  EXPECT_EQ(write({{"map-null-key.mode", "DROP"}}), R"({"v":{"a":"1"}})");
  EXPECT_EQ(write({{"map-null-key.mode", "LITERAL"}}), R"({"v":{"a":"1","null":"2"}})");
  EXPECT_EQ(write({{"map-null-key.mode", "LITERAL"}, {"map-null-key.literal", "a"}}),
            R"({"v":{"a":"2"}})");
}

TEST(Json, RefusesToWriteATimeOutsideSqlsRange) {
  Column dates(Storage::kInt64);
  dates.append(kMaxDate);
  dates.append(kMaxDate + 1);
  try {
    json_table({{"due", {TypeId::kDate}}}).encode(only(std::move(dates)), 2);
    FAIL() << "no error";
  } catch (const RowError& error) {
    EXPECT_EQ(error.row(), 1);
    EXPECT_STREQ(error.what(), "column 'due': the value is outside the years 0000 to 9999");
  }
}

TEST(Json, EscapesACharacterAtAnyPositionOfAString) {
  for (const std::string_view escape : {"\\\"", "\\\\", "\\n", "\\u001F", "\\uD83D\\uDE00"}) {
    Texts messages;
    for (std::size_t before = 0; before < 40; ++before) {
      for (std::size_t after = 0; after < 40; ++after) {
        messages.push_back(fmt::format(R"({{"v":"{}{}{}"}})", std::string(before, 'a'), escape,
                                       std::string(after, 'b')));
      }
    }
    EXPECT_EQ(read(json_table({{"v", kString}}), {messages.begin(), messages.end()}), messages);
  }
}

const Schema kRandomScalars = {{"a", kBigInt},           {"b", kString},
                               {"c", DataType::bytes()}, {"d", {TypeId::kDouble}},
                               {"e", {TypeId::kFloat}},  {"f", DataType::decimal(38, 9)},
                               {"g", kTimestamp},        {"h", kInstant}};

void expect_round_trip(const Schema& schema, std::size_t count, std::mt19937_64& random) {
  for (const OptionMap& options : std::vector<OptionMap>{
           {},
           {{"timestamp-format.standard", "ISO-8601"}, {"encode.ignore-null-fields", "true"}},
           {{"timestamp-format.standard", "epoch-millis"},
            {"encode.decimal-as-plain-number", "false"}}}) {
    const TableFormat table = json_table(schema, options);
    const std::vector<ColumnPtr> columns = random_columns(schema, count, random);
    const Column written = table.encoder()->encode(columns, count);
    Messages messages;
    for (std::size_t row = 0; row < count; ++row) messages.push_back(written.bytes(row));

    const std::unique_ptr<Decoder> decoder = table.decoder();
    ASSERT_EQ(decoder->decode(Messages{messages.back(), "{", "{}"}).rejections.size(), 1);
    const DecodedRows rows = decoder->decode(messages);
    ASSERT_EQ(rows.message_of_row.size(), count);
    for (std::size_t i = 0; i < schema.size(); ++i) {
      for (std::size_t row = 0; row < count; ++row) {
        ASSERT_EQ(rows.columns[i].is_null(row), columns[i]->is_null(row)) << messages[row];
        ASSERT_EQ(item_at(rows.columns[i], row), item_at(*columns[i], row)) << messages[row];
      }
    }
  }
}

TEST(Json, RandomRowsSurviveARoundTrip) {
  std::mt19937_64 random(1);
  expect_round_trip(kRandomScalars, 500, random);
}

TEST(Json, RandomNestedValuesSurviveARoundTrip) {
  std::mt19937_64 random(3);
  for (int round = 0; round < 100 && !HasFailure(); ++round) {
    const Schema schema = {{"a", random_type(kRandomScalars, 1 + (round % 6), random)},
                           {"b", random_type(kRandomScalars, 2, random)}};
    SCOPED_TRACE(DataType::row(schema).to_string());
    expect_round_trip(schema, 20, random);
  }
}

std::string damage(std::string text, std::mt19937_64& random) {
  constexpr std::string_view kBytes{
      "{}[]\",:\\ \n\f\x1A"
      "019-+.eEtnu\xC3\xFF\0",
      26};
  for (std::size_t edits = random() % 3; edits > 0 && !text.empty(); --edits) {
    const std::size_t at = random() % text.size();
    const char byte = kBytes[random() % kBytes.size()];
    const std::size_t kind = random() % 8;
    if (kind == 0) {
      text.resize(at + 1);
    } else if (kind == 1) {
      text.erase(0, at);
    } else {
      text.replace(at, kind % 2, random() % 2, byte);
    }
  }
  return text;
}

TEST(Json, DamagedMessagesAreJudgedAloneAndAsAFullParserJudgesThem) {
  constexpr std::array kOriginals = {
      R"({"a":1,"b":"x\n\u00e9é","c":[true,null,{"d":-1.5e3}],"e":{},"f":1234567890})",
      R"([{"b":{"k":[10,"\\"]},"a":"7"}, {"\u0061":0.0,"z":false}])", R"({"a":10,"b":"x"})",
      R"({"n":[{"y":{"k":[1,2],"k":[]},"z":[{}],"x":"s"},{}]})"};
  const TableFormat table =
      json_table({{"a", kInt},
                  {"b", kString},
                  {"n", type_named("ARRAY<ROW<x STRING, y MAP<STRING, INT ARRAY>>>")}});
  std::mt19937_64 random(2);
  Texts texts(20'000);
  for (std::string& text : texts) text = damage(kOriginals[random() % kOriginals.size()], random);
  const Texts together = read(table, {texts.begin(), texts.end()});

  const std::unique_ptr<Decoder> decoder = table.decoder();
  simdjson::dom::parser oracle;
  std::size_t invalid = 0;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    if (texts[i].empty()) continue;
    SCOPED_TRACE(printable(texts[i]));
    ASSERT_EQ(together[i], outcomes_of(decoder->decode(Messages{texts[i]}), 1, table).front());
    const bool refused = together[i].starts_with("invalid JSON");
    ASSERT_EQ(refused, json::find_syntax_error(texts[i]).has_value());
    invalid += refused ? 1 : 0;
    // The oracle also refuses raw control characters in strings, and numbers beyond a double.
    const simdjson::error_code error = oracle.parse(texts[i]).error();
    if (error != simdjson::UNESCAPED_CHARS && (refused || error != simdjson::NUMBER_ERROR)) {
      ASSERT_EQ(refused, error != simdjson::SUCCESS);
    }
  }
  EXPECT_GT(invalid, texts.size() / 4);
  EXPECT_LT(invalid, texts.size() * 3 / 4);
}

}  // namespace
}  // namespace weir
