#include <array>
#include <random>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "connectors/formats/json/base64.h"
#include "runtime/data/decimal.h"
#include "runtime/data/items.h"
#include "runtime/data/temporal.h"
#include "runtime/table/changelog_format.h"
#include "tests/connectors/formats/columns.h"
#include "tests/connectors/formats/harness.h"

namespace weir {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;
using Texts = std::vector<std::string>;

const OptionMap kWithSchema = {{"schema-include", "true"}};

TableFormat debezium_table(const std::string& columns, OptionMap options = {}) {
  return {"debezium-json", schema_of(columns), std::move(options)};
}

DecodedRows decode_all(Decoder& decoder, const Texts& messages) {
  return decoder.decode(std::vector<std::string_view>(messages.begin(), messages.end()));
}

/// For each message: its rows as "+I{...}", the cause of its rejection, or "".
Texts read_events(const TableFormat& table, const Texts& messages,
                  const std::vector<std::size_t>& wanted) {
  Schema all = table.schema;
  for (const Field& field : metadata_of(TableFormat::format(table.all_options()))) {
    all.push_back(field);
  }
  TableFormat output{"json"};
  for (const std::size_t field : wanted) output.schema.push_back(all[field]);

  DecodedRows rows = decode_all(*table.decoder(wanted), messages);
  for (const Column& column : rows.columns) EXPECT_EQ(column.size(), rows.kinds.size());
  const Column written = output.encode(std::move(rows.columns), rows.kinds.size());
  constexpr std::array kKinds = {"+I", "-U", "+U", "-D"};
  Texts outcomes(messages.size());
  for (std::size_t row = 0; row < written.size(); ++row) {
    outcomes.at(rows.message_of_row.at(row))
        .append(kKinds.at(std::to_underlying(rows.kinds[row])))
        .append(written.bytes(row));
  }
  for (const Rejection& rejection : rows.rejections) {
    outcomes.at(rejection.message) += rejection.cause;
  }
  return outcomes;
}

Texts read_events(const TableFormat& table, const Texts& messages) {
  return read_events(table, messages, table.all_fields());
}

std::string event(std::string_view op, std::string_view before, std::string_view after) {
  return fmt::format(R"({{"before":{},"after":{},"op":"{}"}})", before, after, op);
}

/// `fields` are the schemas of the row's.
std::string with_schema(std::string_view fields, std::string_view payload) {
  return fmt::format(
      R"({{"schema":{{"type":"struct","fields":[{{"type":"struct","fields":[{0}],"field":"before"}},)"
      R"({{"type":"struct","fields":[{0}],"field":"after"}}]}},"payload":{1}}})",
      fields, payload);
}

std::string named(std::string_view name, std::string_view field = "v") {
  return fmt::format(R"({{"name":"{}","field":"{}"}})", name, field);
}

std::string decimal_schema(int scale) {
  return fmt::format(R"({{"type":"bytes","name":"org.apache.kafka.connect.data.Decimal",)"
                     R"("parameters":{{"scale":"{}"}},"field":"v"}})",
                     scale);
}

/// What a column `v` makes of a value, under the field's `schema` if there is one.
std::string read_as(const std::string& type, std::string_view value, std::string_view schema = "",
                    OptionMap options = {}) {
  std::string message = event("c", "null", fmt::format(R"({{"v":{}}})", value));
  if (!schema.empty()) {
    message = with_schema(schema, message);
    options.insert(kWithSchema.begin(), kWithSchema.end());
  }
  const std::string row = read_events(debezium_table("v " + type, options), {message})[0];
  return row.starts_with("+I") ? row.substr(7, row.size() - 8) : row;
}

TEST(Debezium, EachOpGivesItsRows) {
  const TableFormat table = debezium_table("id INT, s STRING");
  const Texts messages = {
      event("c", "null", R"({"id":1,"s":"a"})"),
      R"({"op":"r","after":{"s":"b","other":[{}],"id":2}})",
      event("u", R"({"id":1,"s":"a"})", R"({"id":1})"),
      event("d", R"({"id":2,"s":"b"})", R"({"id":"unused"})"),
      "",
      "\xEF\xBB\xBF {\r\n \"\\u006fp\" : \"\\u0063\" ,\r\n \"after\" : { \"s\" : \"\t\" } }\r\n"};
  EXPECT_THAT(read_events(table, messages),
              ElementsAre(R"(+I{"id":1,"s":"a"})", R"(+I{"id":2,"s":"b"})",
                          R"(-U{"id":1,"s":"a"}+U{"id":1,"s":null})", R"(-D{"id":2,"s":"b"})", "",
                          R"(+I{"id":null,"s":"\t"})"));
  EXPECT_THAT(read_events(table, messages, {}),
              ElementsAre("+I{}", "+I{}", "-U{}+U{}", "-D{}", "", "+I{}"));

  EXPECT_THAT(read_events(table, {"[]", "[" + messages[0] + "," + messages[3] + "]"}),
              ElementsAre("", R"(+I{"id":1,"s":"a"}-D{"id":2,"s":"b"})"));

  const std::array<std::string_view, 1> tombstone{};
  const DecodedRows rows = table.decoder()->decode(tombstone);
  EXPECT_EQ(rows.message_of_row.size() + rows.rejections.size() + rows.ignored_messages, 0);
}

TEST(Debezium, ABadMessageGivesItsCauseAndNoRowAndSparesItsNeighbours) {
  const std::string row = R"({"id":1})";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {event("u", "null", row),
       "update is null, so the old row is unknown. If it comes from "
       "PostgreSQL, set the table's REPLICA IDENTITY to FULL"},
      {R"({"op":"d"})", "'before' of this delete is null"},
      {event("c", "null", "null"), "its 'after' is null, and not an object"},
      {event("u", row, R"("{}")"), R"(its 'after' is "{}", and not an object)"},
      {event("d", "[]", "null"), "its 'before' is [], and not an object"},
      {event("t", "null", "null"), "add 't' to the connector's 'skipped.operations'"},
      {event("m", "null", "null"), "logical decoding message"},
      {event("C", "null", row), R"(its 'op' is "C")"},
      {row, "ExtractNewRecordState"},
      {"null", "expected a JSON object, but found null"},
      {"[" + event("u", row, row) + ",5]", "expected a JSON object, but found 5"},
      {" ", "expected a value"},
      {R"({"op":"c","after":{"id":1})", "invalid JSON at byte 26"},
      {R"({"op":"c","after":{"id":1}}})", "expected the end of the message"},
      {R"({"op":"c","after":{"id":1},"x":007})", "byte 31: '007' has a leading zero"},
      {"{\"op\":\"c\",\"after\":{\"id\":1},\"x\":\"\xff\"}", "not valid UTF-8"},
      {R"({"x":)" + std::string(100'000, '['), "nest more than 1,000 deep"},
      {event("u", R"({"id":1.5})", row), "in 'before', column 'id': 1.5 is not a whole number"},
      {event("u", row, "{}"), "column 'id': the field is missing, but the column is NOT NULL"},
      {event("u", "{}", "{}"), "in 'before', column 'id'"},
      {with_schema("", event("c", "null", row)), "set 'debezium-json.schema-include' to 'true'"},
  };
  const std::string good = event("u", row, R"({"id":2})");
  const std::string rows = R"(-U{"id":1}+U{"id":2})";
  for (const auto& [message, cause] : cases) {
    EXPECT_THAT(read_events(debezium_table("id INT NOT NULL"), {good, message, good}),
                ElementsAre(rows, AllOf(HasSubstr(cause), testing::Not(HasSubstr("U{"))), rows));
    const DecodedRows ignored =
        decode_all(*debezium_table("id INT NOT NULL", {{"ignore-parse-errors", "true"}}).decoder(),
                   {good, message, good});
    EXPECT_THAT(ignored.message_of_row, ElementsAre(0, 0, 2, 2)) << cause;
    EXPECT_EQ(ignored.ignored_messages, 1) << cause;
    EXPECT_TRUE(ignored.rejections.empty()) << cause;
  }
}

TEST(Debezium, IgnoringErrorsTurnsBadValuesIntoNullAndCountsThem) {
  const TableFormat table =
      debezium_table("id INT, t TIME, d DECIMAL(4, 1)", {{"ignore-parse-errors", "true"}});
  const Texts messages = {event("c", "null", R"({"id":"x","t":5,"d":"AQ=="})")};
  EXPECT_THAT(read_events(table, messages), ElementsAre(R"(+I{"id":null,"t":null,"d":null})"));
  EXPECT_EQ(decode_all(*table.decoder(), messages).ignored_values, 3);
}

TEST(Debezium, EachMessageIsReadByItsOwnSchema) {
  const std::string payload = event("c", "null", R"({"v":1000})");
  const std::string millis = with_schema(named("io.debezium.time.Time"), payload);
  const std::string micros = with_schema(named("io.debezium.time.MicroTime"), payload);
  const std::string second = R"(+I{"v":"00:00:01"})";
  const std::string milli = R"(+I{"v":"00:00:00.001"})";
  const std::string cut = micros.substr(0, micros.size() - 1);
  EXPECT_THAT(read_events(debezium_table("v TIME(3)", kWithSchema),
                          {millis, millis, micros, cut, micros,
                           with_schema(named("io.debezium.time.Time"), "{}"), millis, micros,
                           cut + R"(,"schema":null})", micros, R"({"schema":null,"payload":null})",
                           R"({"payload":)" + payload + "}", payload}),
              ElementsAre(second, second, milli, HasSubstr(fmt::format("at byte {}", cut.size())),
                          milli, HasSubstr("no 'op'"), second, milli, HasSubstr("is a number"),
                          milli, "", HasSubstr("is a number"),
                          HasSubstr("set 'debezium-json.schema-include' to 'false'")));
}

TEST(Debezium, ReadsTheTimesThatASchemaNames) {
  const std::vector<std::array<std::string, 4>> cases = {
      {"DATE", "io.debezium.time.Date", "-1", R"("1969-12-31")"},
      {"DATE", "org.apache.kafka.connect.data.Date", "17702", R"("2018-06-20")"},
      {"DATE", "io.debezium.time.Timestamp", "86400000", R"("1970-01-02")"},
      {"DATE", "io.debezium.time.IsoDate", R"("2018-06-20Z")", R"("2018-06-20")"},
      {"TIME(3)", "org.apache.kafka.connect.data.Time", "45296789", R"("12:34:56.789")"},
      {"TIME(9)", "io.debezium.time.NanoTime", "1", R"("00:00:00.000000001")"},
      {"TIME", "io.debezium.time.ZonedTime", R"("13:37:03Z")", R"("13:37:03")"},
      {"TIMESTAMP(3)", "io.debezium.time.Date", "1", R"("1970-01-02 00:00:00")"},
      {"TIMESTAMP(3)", "io.debezium.time.Timestamp", "1529476623000", R"("2018-06-20 06:37:03")"},
      {"TIMESTAMP(6)", "io.debezium.time.MicroTimestamp", "1529507596945104",
       R"("2018-06-20 15:13:16.945104")"},
      {"TIMESTAMP_LTZ(9)", "io.debezium.time.NanoTimestamp", "-1",
       R"("1969-12-31 23:59:59.999999999Z")"},
      {"TIMESTAMP_LTZ(3)", "io.debezium.time.ZonedTimestamp", R"("2018-06-20T13:37:03+02:00")",
       R"("2018-06-20 11:37:03Z")"},
      // Jobs written for Flink take the numbers as they are.
      {"BIGINT", "io.debezium.time.MicroTimestamp", "5", "5"},
  };
  for (const auto& [type, name, value, expected] : cases) {
    EXPECT_EQ(read_as(type, value, named(name), {{"timestamp-format.standard", "epoch-seconds"}}),
              expected)
        << name;
  }
  EXPECT_THAT(read_as("DATE", "2024", named("io.debezium.time.Year")),
              HasSubstr("not a valid DATE"));
  EXPECT_THAT(read_as("DATE", "1", named("io.debezium.time.Timestamp")),
              HasSubstr("not a valid DATE"));
  EXPECT_THAT(read_as("TIME", "86400000", named("io.debezium.time.Time")),
              HasSubstr("within one day"));
  EXPECT_EQ(read_as("TIMESTAMP", "9223372036825200000", named("io.debezium.time.MicroTimestamp")),
            "column 'v': 9223372036825200000 is not a time in the years 0000 to 9999");
}

TEST(Debezium, ReadsDecimalsInBase64AtTheSchemasScale) {
  EXPECT_EQ(read_as("DECIMAL(8, 2)", R"("APo=")", decimal_schema(2)), "2.50");
  EXPECT_EQ(read_as("DECIMAL(8, 1)", R"("\/wY=")", decimal_schema(3)), "-0.3");
  EXPECT_EQ(read_as("DECIMAL(8, 0)", R"("gA==")", decimal_schema(-2)), "-12800");
  EXPECT_EQ(read_as("DECIMAL(8, 0)", R"("AA==")", decimal_schema(-2)), "0");
  EXPECT_EQ(read_as("DECIMAL(8, 0)", R"("1234")", decimal_schema(0)), "-2658824");
  EXPECT_EQ(read_as("DECIMAL(8, 2)", "2.5", decimal_schema(2)), "2.50");
  EXPECT_EQ(read_as("BIGINT", R"("APo=")", decimal_schema(0)), "250");
  EXPECT_EQ(read_as("DOUBLE", R"("APo=")", decimal_schema(2)), "2.5");
  EXPECT_EQ(read_as("STRING", R"("APo=")", decimal_schema(2)), R"("APo=")");
  // Two to the power of 160, which has 49 digits.
  EXPECT_EQ(read_as("DECIMAL(6, 4)", R"({"scale":48,"value":"AQAAAAAAAAAAAAAAAAAAAAAAAAAA"})"),
            "1.4615");
  EXPECT_THAT(read_as("DECIMAL(2, 2)", R"("APo=")", decimal_schema(2)),
              HasSubstr("2.50 is out of range"));
  EXPECT_EQ(read_as("BIGINT", R"("APo=")", decimal_schema(-2)), "25000");
  EXPECT_EQ(read_as("DECIMAL(8, 2)", R"("APo=")", decimal_schema(1000)), "0.00");
  EXPECT_THAT(read_as("DECIMAL(8, 2)", R"("APo=")", decimal_schema(-1000)),
              HasSubstr("250e1000 is out of range"));
  EXPECT_THAT(read_as("DECIMAL(8, 2)", R"("2.5")", decimal_schema(2)),
              HasSubstr("not a decimal in base64"));
  EXPECT_THAT(read_as("DOUBLE", R"("APo=")", decimal_schema(1001)),
              HasSubstr("has the scale '1001'"));
  EXPECT_THAT(read_as("DOUBLE", '"' + std::string(4000, 'B') + '"', decimal_schema(0)),
              HasSubstr("more than 512 bytes"));
}

TEST(Debezium, LogicalTypesHoldAtAnyDepth) {
  const std::string type = "ROW<a ARRAY<MAP<STRING, TIME(3)>>, b INT>";
  const std::string schema =
      R"({"field":"v","fields":[{"field":"a","items":{"values":{"name":"io.debezium.time.Time"}}}]})";
  EXPECT_EQ(read_as(type, R"({"b":5,"a":[null,{"x":1,"y":null}]})", schema),
            R"({"a":[null,{"x":"00:00:00.001","y":null}],"b":5})");
  EXPECT_THAT(read_as(type, R"({"a":[{},{"\u0078":-1}]})", schema),
              StartsWith("column 'v.a[2]['x']': -1 is not"));
}

TEST(Debezium, WithoutASchemaNoUnitOrScaleIsGuessed) {
  EXPECT_EQ(read_as("DATE", "17702"), R"("2018-06-20")");
  EXPECT_THAT(read_as("DATE", "1529476623000"), HasSubstr("is not the number of a day"));
  EXPECT_EQ(read_as("DECIMAL(8, 2)", R"("1000")"), "1000.00");
  EXPECT_EQ(read_as("TIMESTAMP(3)", "1000", "", {{"timestamp-format.standard", "EPOCH-MILLIS"}}),
            R"("1970-01-01 00:00:01")");
  const auto cures = [](const std::string& setting) {
    return AllOf(StartsWith("column 'v': "), HasSubstr(setting),
                 HasSubstr("'debezium-json.schema-include'"));
  };
  EXPECT_THAT(read_as("TIMESTAMP(3)", "1000"), cures("'debezium-json.timestamp-format.standard'"));
  EXPECT_THAT(read_as("TIME", "1000"), cures("'time.precision.mode'"));
  EXPECT_THAT(read_as("DECIMAL(8, 2)", R"("APo=")"), cures("'decimal.handling.mode'"));
  EXPECT_THAT(read_as("DOUBLE", R"("AYag")"), cures("'decimal.handling.mode'"));
}

TEST(Debezium, BothRowsOfAnUpdateGetItsMetadata) {
  const std::string source = R"({"db":"d","schema":"s","table":"t","ts_ms":1000,"xmin":null})";
  const std::string metadata =
      R"("value.schema":"{\"type\":\"struct\"}","value.ingestion-timestamp":"1970-01-01 00:00:02.5Z",)"
      R"("value.source.timestamp":"1970-01-01 00:00:01Z","value.source.database":"d",)"
      R"("value.source.schema":"s","value.source.properties":)"
      R"({"db":"d","schema":"s","table":"t","ts_ms":"1000","xmin":null}})";
  const auto message = [&](std::string_view time) {
    return fmt::format(R"({{"schema":{{"type": "struct"}},"payload":{{"before":{{"id":1}},)"
                       R"("after":{{"id":2}},"source":{},"op":"u","ts_ms":{}}}}})",
                       source, time);
  };
  const std::string rows = R"(-U{"value.source.table":"t","id":1,)" + metadata +
                           R"(+U{"value.source.table":"t","id":2,)" + metadata;
  const TableFormat table = debezium_table("id INT", kWithSchema);
  EXPECT_THAT(
      read_events(table, {message("2500"), message("true"), message("2500")},
                  {6, 0, 1, 2, 3, 4, 5, 7}),
      ElementsAre(rows, StartsWith("column 'value.ingestion-timestamp': true is not"), rows));
  EXPECT_THAT(read_events(table, {R"({"payload":{"op":"c","after":{}}})"}, {1, 3}),
              ElementsAre(R"(+I{"value.schema":null,"value.source.timestamp":null})"));
}

Texts write_events(const TableFormat& table, const RowBatch& rows) {
  const Column written = encode_rows(*table.encoder(), rows.columns(), rows);
  Texts messages;
  for (std::size_t row = 0; row < written.size(); ++row) messages.emplace_back(written.bytes(row));
  return messages;
}

RowBatch batch_of(DecodedRows rows) {
  std::vector<ColumnPtr> columns;
  columns.reserve(rows.columns.size());
  for (Column& column : rows.columns) columns.push_back(share(std::move(column)));
  return {rows.kinds.size(), std::move(columns),
          std::make_shared<std::vector<RowKind>>(rows.kinds)};
}

TEST(Debezium, WritesAnUpdateAsADeleteAndACreate) {
  const std::string columns = "id INT NOT NULL, d DECIMAL(3, 1)";
  const RowBatch rows = batch_of(decode_all(*debezium_table(columns).decoder(),
                                            {event("u", R"({"id":1})", R"({"id":1,"d":2})")}));
  const std::string created = event("c", "null", R"({"id":1,"d":2.0})");
  EXPECT_THAT(write_events(debezium_table(columns), rows),
              ElementsAre(event("d", R"({"id":1,"d":null})", "null"), created));
  EXPECT_THAT(
      write_events(debezium_table(columns, {{"encode.ignore-null-fields", "true"}}), rows),
      ElementsAre(R"({"before":{"id":1},"op":"d"})", R"({"after":{"id":1,"d":2.0},"op":"c"})"));
  const std::string image =
      R"({"type":"struct","fields":[{"type":"int32","optional":false,"field":"id"},)"
      R"({"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","version":1,"parameters":)"
      R"({"scale":"1","connect.decimal.precision":"3"},"optional":true,"field":"d"}],)"
      R"("optional":true,"field":)";
  EXPECT_EQ(write_events(debezium_table(columns, kWithSchema), rows).at(1),
            R"({"schema":{"type":"struct","fields":[)" + image + R"("before"},)" + image +
                R"("after"},{"type":"string","optional":false,"field":"op"}],"optional":false},)" +
                R"("payload":)" + created + "}");
}

/// As Java's BigInteger gives them, but for the spare bytes of sign that `random` leaves.
std::string base64_of(Int128 value, std::mt19937_64& random) {
  std::string bytes;
  for (int shift = 120; shift >= 0; shift -= 8) bytes.push_back(static_cast<char>(value >> shift));
  while (bytes.size() > 1 && random() % 16 != 0 &&
         static_cast<signed char>(bytes[0]) == static_cast<signed char>(bytes[1]) >> 7) {
    bytes.erase(0, 1);
  }
  ByteBuffer text;
  json::append_base64(text, bytes);
  return std::string(text.view());
}

/// Random changes, as Debezium writes them by default and as they must be read.
struct RandomChangelog {
  static constexpr auto kColumns =
      "v DECIMAL(38, 7), d DATE, t TIME(6), ts TIMESTAMP(6), s STRING, a ARRAY<BIGINT>";

  explicit RandomChangelog(std::uint64_t seed) : random(seed) {
    for (const Field& field : debezium_table(kColumns).schema) {
      expected.columns.emplace_back(field.type.storage());
    }
    const std::string fields = decimal_schema(7) + "," + named("io.debezium.time.Date", "d") + "," +
                               named("io.debezium.time.MicroTime", "t") + "," +
                               named("io.debezium.time.MicroTimestamp", "ts");
    for (int i = 0; i < 100; ++i) {
      const std::string op(1, "crud"[random() % 4]);
      const bool is_update = op == "u";
      const std::string before = is_update || op == "d"
                                     ? row(is_update ? RowKind::kUpdateBefore : RowKind::kDelete)
                                     : "null";
      const std::string after =
          op != "d" ? row(is_update ? RowKind::kUpdateAfter : RowKind::kInsert) : "null";
      messages.push_back(with_schema(fields, event(op, before, after)));
    }
  }

  std::string row(RowKind kind) {
    expected.kinds.push_back(kind);
    std::vector<Column>& columns = expected.columns;
    if (random() % 10 == 0) {
      for (Column& column : columns) column.append_null();
      return R"({"v":null,"ts":null})";
    }
    const UInt128 high = random();
    const Int128 decimal =
        (static_cast<Int128>(high << 64 | random()) >> (random() % 128)) % power_of_ten(38);
    const std::int64_t day = kMinDate + static_cast<std::int64_t>(random() % (kMaxDate - kMinDate));
    const auto micros = static_cast<std::int64_t>(random() % (kNanosPerDay / 1000));
    const std::string text(random() % 5, "}]{[,:"[random() % 6]);
    const auto element = static_cast<std::int64_t>(random());
    columns[0].append(decimal);
    columns[1].append(day);
    columns[2].append(micros * 1000);
    columns[3].append(make_timestamp(day, micros * 1000));
    columns[4].append_bytes(text + '"');
    append_item({reinterpret_cast<const char*>(&element), sizeof element},
                columns[5].unfinished_bytes());
    columns[5].finish_bytes();
    return fmt::format(R"({{"s":"{}\"","v":"{}" ,"d":{},"a":[{}],"t":{},"ts": {} }})", text,
                       base64_of(decimal, random), day, element, micros,
                       (day * (kNanosPerDay / 1000)) + micros);
  }

  std::mt19937_64 random;
  Texts messages;
  DecodedRows expected;
};

void expect_same_values(const RowBatch& actual, const RowBatch& expected) {
  ASSERT_EQ(actual.size(), expected.size());
  for (std::size_t column = 0; column < expected.columns().size(); ++column) {
    for (std::size_t row = 0; row < expected.size(); ++row) {
      ASSERT_TRUE(
          same_bytes(item_at(actual.column(column), row), item_at(expected.column(column), row)))
          << "column " << column << ", row " << row;
    }
  }
}

TEST(Debezium, RandomChangesAreReadAndSurviveARoundTrip) {
  for (std::uint64_t seed = 0; seed < 32; ++seed) {
    SCOPED_TRACE(seed);
    RandomChangelog changes(seed);
    const RowBatch expected = batch_of(std::move(changes.expected));
    const RowBatch rows = batch_of(decode_all(
        *debezium_table(RandomChangelog::kColumns, kWithSchema).decoder(), changes.messages));
    expect_same_values(rows, expected);
    EXPECT_EQ(*rows.kinds(), *expected.kinds());

    constexpr std::array kStandards = {"SQL", "ISO-8601", "epoch-millis", "epoch-micros"};
    const TableFormat table =
        debezium_table(RandomChangelog::kColumns,
                       {{"timestamp-format.standard", kStandards.at(seed % 4)},
                        {"schema-include", (seed & 4U) != 0 ? "true" : "false"},
                        {"encode.ignore-null-fields", (seed & 8U) != 0 ? "true" : "false"}});
    const RowBatch again = batch_of(decode_all(*table.decoder(), write_events(table, expected)));
    expect_same_values(again, expected);
    for (std::size_t row = 0; row < again.size(); ++row) {
      const bool adds =
          expected.kind(row) == RowKind::kInsert || expected.kind(row) == RowKind::kUpdateAfter;
      EXPECT_EQ(again.kind(row), adds ? RowKind::kInsert : RowKind::kDelete);
    }
  }
}

}  // namespace
}  // namespace weir
