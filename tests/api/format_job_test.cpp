// C++ jobs that read and write through SQL's formats, in the real program.

#include <map>
#include <string>

#include <fmt/format.h>

#include "tests/api/libraries.h"
#include "tests/e2e/harness/fixture.h"
#include "tests/e2e/harness/local_registry.h"

namespace weir::e2e {
namespace {

using testing::ElementsAre;

class FormatJob : public EndToEnd {
 protected:
  FormatJob() { create_topics({.input_partitions = 1, .output_partitions = 1}); }

  /// Runs one of jobs/format_jobs.cpp to the end of `from`, unless it has none.
  Weir& copy(const std::string& from, const std::string& to, const Settings& parameters) {
    Words arguments = {"run",
                       library("format-jobs"),
                       "-p",
                       "2",
                       "-D",
                       "metrics.port=0",
                       "-D",
                       "rest.port=0",
                       "--fresh",
                       "--",
                       "--bootstrap",
                       broker_address(),
                       "--read-topic",
                       from,
                       "--write-topic",
                       to};
    for (const auto& [key, value] : parameters) arguments.push_back("--" + key + "=" + value);
    return weir(arguments);
  }
  Weir& copy(const Settings& parameters) { return copy(input, output, parameters); }

  std::string new_topic(const std::string& suffix, int partitions = 1) {
    admin.create_topic(name + suffix, partitions);
    return name + suffix;
  }

  /// Each record as "key value".
  Words lines(const std::string& topic) {
    Words lines;
    for (const Record& record : read_all(topic)) {
      lines.push_back(record.key.value_or("-") + " " + record.value);
    }
    return lines;
  }

  static std::string order(int id, const std::string& total = "1.00") {
    return fmt::format(R"({{"id":{},"shop":"north","buyer":{{"firstName":"Zoë","age":null}},)"
                       R"("total":{},"tags":["a","b"],"placed_at":"2024-02-29 12:00:00.5Z"}})",
                       id, total);
  }
};

TEST_F(FormatJob, KeysAndValuesGoThroughTheirFormats) {
  writer.write(input, {{.key = R"({"shop":"south"})",
                        .value = R"({"id":1,"buyer":{"firstName":"Ada","age":36},"total":9.99,)"
                                 R"("tags":["x"],"placed_at":1700000000123})"},
                       {.key = "{}", .is_tombstone = true}});
  expect_exit(copy({{"read-key", "json"},
                    {"read-options",
                     "value.fields-include=EXCEPT_KEY;"
                     "value.json.timestamp-format.standard=epoch-millis"},
                    {"write", "csv"},
                    {"write-key", "raw"},
                    {"write-options",
                     "value.csv.field-delimiter=|;value.csv.disable-quote-character=true"}}),
              0, {"read 2 records, wrote 1 row"});
  EXPECT_THAT(lines(output), ElementsAre("south 1|south|Ada;36|10.00|x|2023-11-14 22:13:20.123Z"));
}

TEST_F(FormatJob, EveryFormatReadsWhatItWrote) {
  writer.write(input, {{.value = order(1)}, {.value = order(2)}});
  const std::map<std::string, std::string> formats = {{"avro", ""},
                                                      {"csv", "value.csv.null-literal=none"}};
  for (const auto& [format, options] : formats) {
    const std::string there = new_topic("-" + format);
    const std::string back = new_topic("-from-" + format);
    const std::string both = "value.fields-include=EXCEPT_KEY;" + options;
    expect_exit(
        copy(input, there, {{"write", format}, {"write-key", format}, {"write-options", both}}), 0);
    expect_exit(copy(there, back, {{"read", format}, {"read-key", format}, {"read-options", both}}),
                0);
    EXPECT_THAT(lines(back), ElementsAre("- " + order(1, "1.02"), "- " + order(2, "1.02")))
        << format;
  }
}

TEST_F(FormatJob, ARegistryThatFailsIsNeverTakenForABadRecord) {
  LocalRegistry registry;
  writer.write(input, {{.value = order(1)}, {.value = order(2)}});
  const std::string there = new_topic("-avro");
  const std::string letters = new_topic("-letters");
  // `side` is "read" or "write", and `scope` is the matching start of an option.
  const auto in_avro = [&](const std::string& side, const std::string& scope,
                           const std::string& patience) -> Settings {
    return {{side, "avro-confluent"},
            {side + "-key", "avro-confluent"},
            {side + "-options",
             fmt::format("key.avro-confluent.url={0};key.avro-confluent.retry.timeout={1};"
                         "value.avro-confluent.url={0};value.avro-confluent.retry.timeout={1};"
                         "{2}.errors.policy=dead-letter;{2}.errors.topic={3}",
                         registry.url(), patience, scope, letters)}};
  };
  const auto expect_wait = [&](const std::string& from, const std::string& to,
                               const Settings& parameters) {
    registry.fail_with(503);
    const int faults = registry.faults();
    Weir& run = copy(from, to, parameters);
    run.await("it has asked again", [&] { return registry.faults() >= faults + 3; });
    if (from == there) run.await_checkpoint();
    EXPECT_THAT(admin.end_offsets(to), ElementsAre(0));
    registry.heal();
    expect_exit(run, 0, {"answers again", "read 2 records, wrote 2 rows\n"});
  };
  const auto both = ElementsAre("- " + order(1, "1.02"), "- " + order(2, "1.02"));
  expect_wait(input, there, in_avro("write", "sink", "2min"));
  expect_wait(there, output, in_avro("read", "scan", "2min"));
  EXPECT_THAT(lines(output), both);

  const std::string later = new_topic("-later");
  registry.fail_with(503);
  Weir& impatient = copy(there, later, in_avro("read", "scan", "0"));
  impatient.await_log("restarts in");
  registry.heal();
  EXPECT_EQ(impatient.wait(), 0);
  EXPECT_THAT(lines(later), both);

  registry.demand("Bearer secret");
  expect_exit(copy(there, later, in_avro("read", "scan", "2min")), 1, {"status 401"});
  EXPECT_THAT(admin.end_offsets(letters), ElementsAre(0));
}

TEST_F(FormatJob, ABadRecordFollowsThePolicy) {
  writer.write(input, {{.key = "a", .value = order(1)},
                       {.value = order(2)},
                       {.key = "c", .value = order(3, "null")},
                       {.key = "d", .value = order(4, "99999999.99")},
                       {.key = "e", .value = order(5)}});
  const std::string unread = new_topic("-unread");
  const std::string unwritten = new_topic("-unwritten");
  const auto run = [&](const std::string& to, const std::string& reading,
                       const std::string& writing) -> Weir& {
    return copy(input, to,
                {{"read-key", "raw"},
                 {"read-options", "value.fields-include=EXCEPT_KEY;" + reading},
                 {"write-options", writing}});
  };
  const std::string scrap = new_topic("-scrap");
  expect_exit(run(scrap, "", ""), 1, {"offset 1: in its key, column 'shop': the message is null"});
  expect_exit(run(scrap, "scan.errors.policy=skip", ""), 1,
              {"column 'total': it has more than 10 digits"});

  expect_exit(run(output, "scan.errors.policy=dead-letter;scan.errors.topic=" + unread,
                  fmt::format("sink.errors.policy=dead-letter;sink.errors.topic={};"
                              "sink.delivery-guarantee=exactly-once;"
                              "sink.transactional-id-prefix={}",
                              unwritten, name)),
              0, {"rejected 3 records"});
  EXPECT_THAT(lines(output),
              ElementsAre(HasSubstr(R"({"id":1,"shop":"a")"), HasSubstr(R"({"id":5,"shop":"e")")));
  EXPECT_THAT(lines(unread), ElementsAre("- " + order(2), "c " + order(3, "null")));
  EXPECT_EQ(read_all(unwritten).size(), 1);
  // The letters were written in transactions too.
  EXPECT_EQ(admin.partition_count(name + "-dlt-rows-weir-commits"), 1);
}

TEST_F(FormatJob, APartitionerSeesTheValueAndItsRecord) {
  writer.write(input, {{.value = order(1)}, {.value = order(3)}});
  const std::string spread = new_topic("-spread", 3);
  expect_exit(copy(input, spread, {{"write-key", "raw"}, {"with", "partitioner"}}), 0);
  EXPECT_THAT(admin.end_offsets(spread), ElementsAre(1, 0, 1));
}

TEST_F(FormatJob, ProtobufTakesItsTypeFromAFile) {
  write_file("stock.proto",
             "syntax = 'proto3'; message Stock { sint32 count = 1; string item = 2; }");
  writer.write(input, {{.value = R"({"item":"pen","count":-2})"}});
  const std::string there = new_topic("-protobuf");
  const std::string options = "value.protobuf.schema-file=stock.proto";
  expect_exit(
      copy(input, there, {{"job", "stock"}, {"write", "protobuf"}, {"write-options", options}}), 0);
  EXPECT_THAT(lines(there), ElementsAre("- \x08\x03\x12\x03pen"));
  expect_exit(
      copy(there, output, {{"job", "stock"}, {"read", "protobuf"}, {"read-options", options}}), 0);
  EXPECT_THAT(lines(output), ElementsAre(R"(- {"item":"pen","count":-2})"));
}

TEST_F(FormatJob, AFormatThatOnlyAppendsRefusesADelete) {
  writer.write(input, {{.value = R"({"item":"pen","count":0})"}});
  expect_exit(copy({{"job", "stock"}}), 1, {"its RowKind is not kInsert"});
}

TEST_F(FormatJob, AChangelogIsReadAndWrittenWithItsKinds) {
  const auto pens = [](int count) { return fmt::format(R"({{"item":"pen","count":{}}})", count); };
  const auto created = [&](int count) {
    return R"({"before":null,"after":)" + pens(count) + R"(,"op":"c"})";
  };
  const auto deleted = [&](int count) {
    return R"({"before":)" + pens(count) + R"(,"after":null,"op":"d"})";
  };
  writer.write(input,
               {{.value = created(3)},
                {.value = R"({"before":)" + pens(3) + R"(,"after":)" + pens(2) + R"(,"op":"u"})"},
                {.value = deleted(2)},
                {.is_tombstone = true},
                {.value = created(0)}});
  Weir& run = copy({{"job", "stock"},
                    {"with", "no-end"},
                    {"read", "debezium-json"},
                    {"write", "debezium-json"},
                    {"write-key", "raw"}});
  run.await("all is written", [&] { return read_all(output).size() >= 5; });
  run.await_metric("weir_records_filtered_total", 1);
  EXPECT_EQ(run.stop(), 0);
  EXPECT_THAT(lines(output),
              ElementsAre("pen " + created(3), "pen " + deleted(3), "pen " + created(2),
                          "pen " + deleted(2), "pen " + deleted(0)));
}

TEST_F(FormatJob, MistakesAreRefusedAtPlanning) {
  const auto expect_refusal = [&](const Settings& parameters, const Words& phrases) {
    expect_exit(copy(parameters), 2, phrases);
  };
  expect_refusal({{"read", "jsno"}}, {"operator 'rows': ", "did you mean 'json'?"});
  expect_refusal({{"read-options", "value.json.ignore-parse-error=true"}},
                 {"did you mean 'value.json.ignore-parse-errors'?"});
  expect_refusal({{"write-key", "json"}, {"write-options", "key.json.map-null-key.mode=x"}},
                 {"option 'key.json.map-null-key.mode'"});
  expect_refusal({{"write-options", "key.format=raw;key.fields=shp"}}, {"did you mean 'shop'?"});
  expect_refusal({{"write", "raw"}}, {"operator 'kafka_sink': ", "'raw'"});
  expect_refusal({{"read", "debezium-json"}}, {"needs a struct with a weir::RowKind member"});
  expect_refusal({{"job", "stock"}, {"write-key", "debezium-json"}},
                 {"option 'key.format' cannot be 'debezium-json'"});
  expect_refusal({{"with", "serializer"}}, {"it takes only one of set_value_format"});
}

}  // namespace
}  // namespace weir::e2e
