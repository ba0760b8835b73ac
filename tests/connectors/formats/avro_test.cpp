#include <fstream>
#include <random>
#include <sstream>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "base/text.h"
#include "connectors/formats/avro/binary.h"
#include "connectors/formats/avro/derived_schema.h"
#include "connectors/formats/registry/framing.h"
#include "runtime/table/format_waits.h"
#include "tests/connectors/formats/columns.h"
#include "tests/connectors/formats/harness.h"
#include "tests/connectors/formats/random_rows.h"
#include "tests/e2e/harness/local_registry.h"

namespace weir {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Texts = std::vector<std::string>;

std::string from_hex(std::string_view hex) {
  std::string bytes;
  for (std::size_t i = 0; i < hex.size(); i += 2) {
    bytes += static_cast<char>(std::stoi(std::string(hex.substr(i, 2)), nullptr, 16));
  }
  return bytes;
}

std::vector<Texts> cases_in(const std::string& name) {
  std::ifstream file("tests/connectors/formats/" + name);
  std::vector<Texts> cases;
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with('#')) continue;
    Texts& cells = cases.emplace_back();
    std::istringstream in(line);
    for (std::string cell; std::getline(in, cell, '\t');) cells.push_back(cell);
  }
  return cases;
}

std::string record(std::string_view fields) {
  return fmt::format(R"({{"type":"record","name":"R","fields":[{}]}})", fields);
}

std::string field(std::string_view name, std::string_view type, std::string_view more = "") {
  return fmt::format(R"({{"name":"{}","type":{}{}}})", name, type, more);
}

TableFormat avro_table(const std::string& columns, const std::string& schema) {
  return {"avro", schema_of(columns), {{"schema", schema}}};
}

/// A table of one column `v`.
TableFormat one_column(const std::string& sql_type, std::string_view avro_type) {
  return avro_table("v " + sql_type, record(field("v", avro_type)));
}

std::string varint(std::int64_t value) {
  ByteBuffer bytes;
  avro::append_long(value, bytes);
  return std::string(bytes.view());
}

/// For each message, its row as JSON or the cause of its rejection.
Texts read(Decoder& decoder, const Schema& columns, const Texts& messages) {
  const std::vector<std::string_view> views(messages.begin(), messages.end());
  DecodedRows rows = when_format_is_ready({}, [&] { return decoder.decode(views); });
  const Column written =
      TableFormat{"json", columns}.encode(std::move(rows.columns), rows.message_of_row.size());
  Texts outcomes(messages.size());
  for (std::size_t row = 0; row < written.size(); ++row) {
    outcomes.at(rows.message_of_row[row]) = written.bytes(row);
  }
  for (const Rejection& rejection : rows.rejections) {
    outcomes.at(rejection.message) += rejection.cause;
  }
  return outcomes;
}

Texts read(const TableFormat& table, const Texts& messages) {
  return read(*table.decoder(), table.schema, messages);
}

std::string read_one(const TableFormat& table, const std::string& message) {
  return read(table, {message}).front();
}

std::string write(const TableFormat& table, std::string_view json) {
  DecodedRows rows = TableFormat{"json", table.schema}.decoder()->decode({&json, 1});
  if (!rows.rejections.empty()) return rows.rejections.front().cause;
  std::vector<ColumnPtr> columns;
  columns.reserve(rows.columns.size());
  for (Column& column : rows.columns) columns.push_back(share(std::move(column)));
  const OptionMap options = table.all_options();
  const EncoderFactory make = TableFormat::format(options).plan_encoder(
      table.schema, OptionReader(options, table.name + "."));
  return std::string(when_format_is_ready({}, make)->encode(columns, 1).bytes(0));
}

TEST(Avro, DerivesFlinksSchemasAndWritesFlinksBytes) {
  const std::vector<Texts> cases = cases_in("flink_avro.tsv");
  EXPECT_GT(cases.size(), 50);
  for (const Texts& cells : cases) {
    SCOPED_TRACE(cells.at(0) + " " + cells.at(2));
    const TableFormat table{"avro", schema_of(cells[0]), {{"timestamp_mapping.legacy", cells[1]}}};
    EXPECT_EQ(write(table, cells[2]), from_hex(cells.at(3)));
    EXPECT_EQ(read_one(table, from_hex(cells[3])), cells[2]);
    EXPECT_EQ(avro::derive_schema(table.schema, {cells[1] == "true", true}), cells.at(4));
  }
}

TEST(Avro, ReadsAndWritesAsApacheAvroDoes) {
  const std::vector<Texts> cases = cases_in("apache_avro.tsv");
  EXPECT_GT(cases.size(), 60);
  for (const Texts& cells : cases) {
    SCOPED_TRACE(cells.at(1) + " " + cells.at(4));
    const TableFormat table = avro_table(cells[4], cells[1]);
    EXPECT_EQ(read_one(table, from_hex(cells[3])), cells.at(5));
    if (cells[0] == "both") EXPECT_EQ(write(table, cells[5]), from_hex(cells[3]));
  }
}

TEST(Avro, RandomRowsSurviveARoundTrip) {
  const Schema leaves = schema_of(
      "a BOOLEAN, b INT, c BIGINT, d FLOAT, e DOUBLE, f DECIMAL(38, 9), g DECIMAL(3, 3), h STRING,"
      "i BYTES, j DATE, k TIME(3), l TIME(6), m TIMESTAMP(3), n TIMESTAMP_LTZ(6), o TIME(9)");
  std::mt19937_64 random(4);
  constexpr std::size_t kRows = 50;
  for (int round = 0; round < 150; ++round) {
    TableFormat table{"avro", leaves};
    table.schema.push_back({"nested", random_type(leaves, round % 6, random)});
    SCOPED_TRACE(table.schema.back().type.to_string());
    const std::vector<ColumnPtr> columns = random_columns(table.schema, kRows, random);
    const Column written = table.encoder()->encode(columns, kRows);
    std::vector<std::string_view> messages;
    for (std::size_t row = 0; row < kRows; ++row) {
      // Every other message is cut short, and must leave no trace.
      messages.push_back(written.bytes(row).substr(0, random() % written.bytes(row).size()));
      messages.push_back(written.bytes(row));
    }
    std::vector<std::size_t> wanted = table.all_fields();
    std::ranges::shuffle(wanted, random);
    wanted.resize(1 + (random() % wanted.size()));

    const DecodedRows rows = table.decoder(wanted)->decode(messages);
    ASSERT_EQ(rows.rejections.size(), kRows);
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      ASSERT_EQ(rows.columns[i].size(), kRows);
      for (std::size_t row = 0; row < kRows; ++row) {
        ASSERT_EQ(rows.columns[i].is_null(row), columns[wanted[i]]->is_null(row));
        ASSERT_EQ(item_at(rows.columns[i], row), item_at(*columns[wanted[i]], row));
      }
    }
  }
}

TEST(Avro, MalformedMessagesNameTheByteAndTheField) {
  const TableFormat table{"avro", schema_of("id INT NOT NULL, name STRING")};
  EXPECT_THAT(
      read(table, {"", "\x02\x02\x08xy", "\x02\x04", "\x02\x02\x01", "\x02\x02\x02xyz",
                   varint(1LL << 31), std::string(11, '\xFF'), "\x02\x02\x02x"}),
      ElementsAre(
          "invalid Avro at byte 0, in field 'id': the message ends too soon",
          "invalid Avro at byte 2, in field 'name': a value takes 4 bytes, but the message has "
          "only 2 more",
          "invalid Avro at byte 1, in field 'name': there is no branch 2 among the 2 of the schema",
          "invalid Avro at byte 2, in field 'name': a length is -1",
          "invalid Avro at byte 4: the schema ends here, but the message has 2 bytes more",
          "invalid Avro at byte 0, in field 'id': 2147483648 is too large for an int",
          "invalid Avro at byte 0, in field 'id': a number has more than 64 bits",
          R"({"id":1,"name":"x"})"));
  EXPECT_THAT(read(table, {R"({"id":1})", "Obj\x01", from_hex("00000000070200")}),
              ElementsAre(HasSubstr("starts as JSON"), HasSubstr("container file"),
                          HasSubstr("'avro-confluent'")));

  const std::string_view tombstone;
  const DecodedRows rows = table.decoder()->decode({&tombstone, 1});
  EXPECT_TRUE(rows.message_of_row.empty() && rows.rejections.empty());
}

TEST(Avro, SmallMessagesCannotDemandMuchWorkOrMemory) {
  const std::string huge = varint(1LL << 60);
  EXPECT_THAT(read_one(one_column("ARRAY<INT>", R"({"type":"array","items":"int"})"), huge),
              HasSubstr("ends too soon"));
  EXPECT_THAT(read_one(one_column("ARRAY<INT>", R"({"type":"array","items":"null"})"), huge),
              HasSubstr("more than 1,000,000 items that take no bytes"));
  EXPECT_THAT(read_one(one_column("STRING", R"("string")"), huge), HasSubstr("has only 0 more"));

  const TableFormat list = avro_table("v INT", record(field("next", R"(["null","R"])")));
  EXPECT_EQ(read_one(list, std::string(900, '\x02') + '\0'), R"({"v":null})");
  EXPECT_THAT(read_one(list, std::string(1'000'000, '\x02')), HasSubstr("more than 1000 deep"));

  const std::string symbols =
      fmt::format(R"({{"type":"array","items":{{"type":"enum","name":"E","symbols":["{}"]}}}})",
                  std::string(1 << 20, 'A'));
  EXPECT_THAT(read_one(one_column("ARRAY<STRING>", symbols), varint(999) + std::string(1000, 0)),
              HasSubstr("takes more than 256 MiB"));
}

TEST(Avro, DebeziumsTimestampsWithAZoneAreRead) {
  const TableFormat table = one_column(
      "TIMESTAMP_LTZ(6)", R"({"type":"string","connect.name":"io.debezium.time.ZonedTimestamp"})");
  EXPECT_THAT(read(table, {varint(27) + "2024-01-02T03:04:05.5+02:00", varint(8) + "infinity"}),
              ElementsAre(R"({"v":"2024-01-02 01:04:05.5Z"})",
                          "column 'v': 'infinity' is not a timestamp"));
}

TEST(Avro, AFieldWithANearNameIsWarnedOf) {
  testing::internal::CaptureStderr();
  avro_table("user_id INT, x INT",
             record(field("userId", R"("int")") + "," + field("y", R"("int")")))
      .decoder();
  const std::string log = testing::internal::GetCapturedStderr();
  EXPECT_THAT(log, testing::ContainsRegex("warning Column 'user_id' .* did you mean 'userId'"));
  EXPECT_THAT(log, testing::Not(HasSubstr("'y'")));
}

TEST(Avro, BadSchemasAreRefusedAtPlanning) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"{", "it is not JSON at byte 1"},
      {record(field("v", R"("integer")")), "in field 'v', there is no type 'integer'"},
      {record(field("v", R"([["int"]])")), "a union holds another union"},
      {record(field("v", R"("int")") + "," + field("v", R"("int")")), "has two fields 'v'"},
      {record(field("v", record(""))), "'R' is defined twice"},
      {record(field("v", R"("int")", R"(,"default":"7")")), "a default that does not suit"},
      {R"({"type":"record","name":"R"})", R"("fields" is missing)"},
      {std::string(100'000, '[') + std::string(100'000, ']'), "nest more than 200 deep"},
      {record(field("v", R"(["null","double"])")),
       "column 'v': Avro's double cannot be read as INT"},
  };
  for (const auto& [schema, cause] : cases) {
    EXPECT_THAT(error_of<UsageError>([&] { avro_table("v INT", schema).decoder(); }),
                HasSubstr(cause));
  }
  EXPECT_THAT(error_of<UsageError>([] { one_column("TIMESTAMP(6)", R"("long")").decoder(); }),
              HasSubstr("Avro's long cannot be read as TIMESTAMP(6)"));
  EXPECT_THAT(
      error_of<UsageError>([] { TableFormat{"avro", schema_of("m MAP<INT, INT>")}.decoder(); }),
      HasSubstr("the keys of Avro's maps are text"));
}

TEST(Avro, NothingIsLostInWriting) {
  const auto refusal = [](const TableFormat& table) {
    return error_of<UsageError>([&] { table.encoder(); });
  };
  EXPECT_THAT(
      refusal(one_column("TIMESTAMP(6)", R"({"type":"long","logicalType":"timestamp-millis"})")),
      HasSubstr("TIMESTAMP(6) cannot be written as Avro's long (timestamp-millis)"));
  EXPECT_THAT(refusal(one_column("DOUBLE", R"("float")")), HasSubstr("cannot be written"));
  EXPECT_THAT(refusal(avro_table("userid INT", record(field("userId", R"("int")")))),
              HasSubstr("did you mean 'userId'?"));
  EXPECT_THAT(
      refusal(avro_table("v INT", record(field("v", R"("int")") + "," + field("w", R"("int")")))),
      HasSubstr("field 'w' of the Avro schema has no column and no default"));

  const auto bad_row = [](const TableFormat& table, std::string_view value) {
    return error_of<RowError>([&] { write(table, fmt::format(R"({{"v":{}}})", value)); });
  };
  EXPECT_EQ(bad_row(one_column("INT", R"("int")"), "null"),
            "column 'v': Avro's int cannot hold NULL");
  EXPECT_EQ(bad_row(one_column("BIGINT", R"("int")"), "2147483648"),
            "column 'v': Avro's int cannot hold 2147483648");
  EXPECT_THAT(bad_row(one_column("STRING", R"({"type":"enum","name":"E","symbols":["A"]})"), "1"),
              HasSubstr("cannot hold '1'"));
  EXPECT_THAT(bad_row(one_column("STRING", R"({"type":"string","logicalType":"uuid"})"), "1"),
              HasSubstr("Avro's string (uuid) cannot hold '1'"));
  EXPECT_THAT(bad_row({"avro", schema_of("v TIMESTAMP(9)")}, R"("2300-01-01 00:00:00")"),
              HasSubstr("outside the years 1677 to 2262"));
}

class ConfluentAvro : public testing::Test {
 protected:
  TableFormat table(const std::string& columns, OptionMap options = {}) const {
    options.insert({{"url", registry.url()}, {"subject", "s"}});
    return {"avro-confluent", schema_of(columns), std::move(options)};
  }

  static std::string framed(int id, std::string_view body) {
    ByteBuffer message;
    registry::append_frame(id, message);
    message.append(body);
    return std::string(message.view());
  }

  e2e::LocalRegistry registry;
  const std::string id_field = field("id", R"("int")");
};

TEST_F(ConfluentAvro, EachMessageIsReadByItsOwnSchema) {
  const int first = registry.add("s", record(id_field + "," + field("old", R"("string")")));
  const int second =
      registry.add("s", record(field("note", R"("string")") + "," + field("id", R"("long")")));
  const int broken = registry.add("s", record(field("id", R"("string")")));
  const Texts messages = {framed(first, "\x02\x02x"), framed(second, "\x02y\x04"),
                          framed(broken, "\x02z"), framed(first, "\x06\x02x")};
  EXPECT_THAT(read(table("id BIGINT, note STRING"), messages),
              ElementsAre(R"({"id":1,"note":null})", R"({"id":2,"note":"y"})",
                          "column 'id': Avro's string cannot be read as BIGINT (schema 3)",
                          R"({"id":3,"note":null})"));
  EXPECT_EQ(registry.requests().size(), 3);
  EXPECT_THAT(read_one(table("id BIGINT, note STRING NOT NULL"), messages[0]),
              HasSubstr("column 'note': the writer's schema has no such field"));
}

TEST_F(ConfluentAvro, TheReadersSchemaGivesDefaultsAndAliases) {
  const int id = registry.add("s", record(id_field));
  const std::string reader =
      record(field("key", R"("long")", R"(,"aliases":["id"])") + "," +
             field("tags", R"({"type":"array","items":"string"})", R"(,"default":["é"])"));
  EXPECT_EQ(read_one(table("`key` BIGINT, tags ARRAY<STRING> NOT NULL", {{"schema", reader}}),
                     framed(id, "\x02")),
            R"({"key":1,"tags":["é"]})");
}

TEST_F(ConfluentAvro, ASchemaMayReferToOthers) {
  registry.add("money", R"({"type":"record","name":"a.Money","fields":[)" + id_field + "]}");
  const int id =
      registry.add("s", record(field("m", R"("a.Money")")), "AVRO", {{"a.Money", "money"}});
  EXPECT_EQ(read_one(table("m ROW<id INT>"), framed(id, "\x02")), R"({"m":{"id":1}})");
}

TEST_F(ConfluentAvro, WhatIsNotFramedAvroIsABadRow) {
  const int good = registry.add("s", record(id_field));
  const int proto = registry.add("p", "syntax = \"proto3\";", "PROTOBUF");
  const int invalid = registry.add("i", "{}");
  EXPECT_THAT(
      read(table("id INT"),
           {"\x01" + framed(good, "\x02").substr(1), R"({"id":1})", "", framed(99, "\x02"),
            framed(proto, ""), framed(invalid, ""), framed(good, ""), framed(good, "\x02")}),
      ElementsAre(HasSubstr("the magic byte is 0x01"), HasSubstr("starts as JSON"),
                  HasSubstr("has 0 bytes"), "the registry has no schema with the message's id, 99",
                  HasSubstr("of type 'PROTOBUF'"), HasSubstr("schema 3 of the registry is invalid"),
                  HasSubstr("at byte 5, in field 'id'"), R"({"id":1})"));
}

TEST_F(ConfluentAvro, ARegistryThatIsDownRejectsNothing) {
  const TableFormat impatient = table("id INT", {{"retry.timeout", "200 ms"}});
  const Texts messages = {framed(registry.add("s", record(id_field)), "\x02")};
  const std::unique_ptr<Decoder> decoder = impatient.decoder();
  registry.fail_with(503);
  const auto error = error_from([&] { read(*decoder, impatient.schema, messages); });
  ASSERT_TRUE(error && error->restart_can_help());
  EXPECT_THAT(error->what(), HasSubstr("503"));
  registry.heal();
  EXPECT_THAT(read(impatient, messages), ElementsAre(R"({"id":1})"));
}

TEST_F(ConfluentAvro, ASinkRegistersItsSchemaAndFramesItsMessages) {
  registry.add("other", record(id_field));
  const TableFormat own = table("id INT NOT NULL");
  EXPECT_EQ(write(own, R"({"id":1})"), framed(2, "\x02"));
  EXPECT_THAT(registry.versions("s"), ElementsAre(avro::derive_schema(own.schema, {})));
  EXPECT_THAT(error_of<UsageError>([&] { table("`a-b` INT").encoder(); }),
              HasSubstr("'a-b' cannot name an Avro field"));
}

TEST_F(ConfluentAvro, OtherPropertiesOfConfluentsClientAreHarmlessOrRefused) {
  const auto refusal = [&](const std::string& key, const std::string& value) {
    return error_of<OptionError>([&] { table("id INT", {{key, value}}).decoder(); });
  };
  EXPECT_EQ(refusal("properties.max.schemas.per.subject", "5"), "no error");
  EXPECT_EQ(refusal("properties.use.latest.version", "false"), "no error");
  EXPECT_THAT(refusal("properties.use.latest.version", "true"),
              HasSubstr("'avro-confluent.schema'"));
  EXPECT_THAT(refusal("properties", "a:b"), HasSubstr("'avro-confluent.properties.NAME'"));
  EXPECT_THAT(refusal("properties.value.subject.name.strategy", "x"), HasSubstr(".subject'"));
}

TEST_F(ConfluentAvro, BareBytesHaveNoLength) {
  const TableFormat bytes = table("v BYTES", {{"schema", R"("bytes")"}});
  EXPECT_EQ(write(bytes, R"({"v":"YWI="})"), framed(1, "ab"));
  EXPECT_EQ(read_one(bytes, framed(1, "ab")), R"({"v":"YWI="})");
}

}  // namespace
}  // namespace weir
