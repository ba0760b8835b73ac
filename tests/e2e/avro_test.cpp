// The formats 'avro' and 'avro-confluent', through the real program.

#include <string>

#include <fmt/format.h>

#include "tests/e2e/harness/fixture.h"
#include "tests/e2e/harness/local_registry.h"
#include "tests/e2e/harness/values.h"

namespace weir::e2e {
namespace {

using testing::ElementsAre;
using testing::ElementsAreArray;

/// The table's `id` is a BIGINT, and its `pad` is not in this schema.
constexpr auto kSchema = R"({"type":"record","name":"Order","fields":[)"
                         R"({"name":"k","type":"string"},{"name":"id","type":"int"}]})";

/// Of kSchema, for an id below 64 and a text of fewer bytes.
std::string datum(int id, const std::string& k) {
  return static_cast<char>(2 * k.size()) + k + static_cast<char>(2 * id);
}

std::string frame(int schema) { return std::string(4, '\0') + static_cast<char>(schema); }

class AvroJob : public EndToEnd {
 protected:
  AvroJob() { create_topics({.input_partitions = 1, .output_partitions = 1}); }

  void read_as(const std::string& format) {
    job.source["format"] = format;
    if (format == "avro") {
      job.source["avro.schema"] = kSchema;
    } else {
      job.source["avro-confluent.url"] = registry.url();
      prefix = frame(registry.add(input + "-value", kSchema));
    }
  }

  void write(const std::string& value) { writer.write(input, {{.value = value}}); }

  void write_good_row() {
    const auto id = static_cast<int>(expected.size());
    write(prefix + datum(id, "é"));
    expected.push_back(fmt::format(R"({{"id":{},"k":"é","pad":null}})", id));
  }

  /// Makes the job copy its input, which is JSON, with `id` for the key.
  void write_to(const std::string& url) {
    make_bounded();
    job.sink["key.fields"] = "id";
    job.sink["key.format"] = job.sink["value.format"] = "avro-confluent";
    job.sink["key.avro-confluent.url"] = job.sink["value.avro-confluent.url"] = url;
  }

  /// What a query on the output prints. It may use one more column, `more`.
  std::string read_back(const std::string& expression) {
    move_to_empty_directory();
    job.statement = fmt::format(
        "CREATE TABLE back (more STRING) WITH ('scan.startup.mode' = 'earliest-offset',"
        " 'scan.bounded.mode' = 'latest-offset') LIKE copies; SELECT {} FROM back",
        expression);
    Weir& query = start();
    expect_exit(query, 0);
    return query.output();
  }

  LocalRegistry registry;
  /// Of each message in the input.
  std::string prefix;
  Words expected;
};

using EitherAvro = With<AvroJob, const char*>;

TEST_P(EitherAvro, R1BadRecordsAreNamedOrKeptOnceThroughKills) {
  read_as(GetParam());
  const std::string errors = name + "-errors";
  admin.create_topic(errors, 1);
  Words letters;
  const auto feed_mixture = [&] {
    for (const std::string& bad :
         {"\x01" + frame(1).substr(1) + datum(1, "k"), prefix + datum(1, "cut").substr(0, 2),
          std::string(R"({"id":007})"), prefix + datum(1, "\xFF")}) {
      write_good_row();
      write(letters.emplace_back(bad));
    }
    write_good_row();
  };
  feed_mixture();
  expect_exit(start(), 1, {fmt::format("topic '{}', partition 0, offset 1: ", input)});

  job.source.insert({{"scan.errors.policy", "dead-letter"}, {"scan.errors.topic", errors}});
  start({.kill_at = "checkpoint.before-publish"}).await_kill_point();
  feed_mixture();
  start({.kill_at = "checkpoint.after-publish"}).await_kill_point();
  feed_mixture();
  make_bounded();
  expect_exit(start(), 0);

  EXPECT_THAT(values_of(read_all(output)), ElementsAreArray(expected));
  EXPECT_THAT(values_of(read_all(errors)), ElementsAreArray(letters));
  EXPECT_THAT(read_all(errors).back().header("kafka_dlt-exception-message").value_or(""),
              HasSubstr("column 'k': invalid UTF-8"));
}

TEST_P(EitherAvro, FilesRefuseIt) {
  job.statement = fmt::format(
      "CREATE TABLE f (id INT) WITH ('connector' = 'filesystem', 'path' = 'f', 'format' = '{}');"
      "SELECT * FROM f",
      GetParam());
  expect_exit(start(), 2, {"binary formats are for Kafka tables"});
}

INSTANTIATE_TEST_SUITE_P(Formats, EitherAvro, testing::Values("avro", "avro-confluent"),
                         plain_name);

TEST_F(AvroJob, ARegistryThatIsDownHoldsUpRecordsButNotCheckpoints) {
  read_as("avro-confluent");
  job.source["scan.errors.policy"] = "skip";
  write_good_row();
  Weir& run = start();
  run.await("the first row is out", [&] { return visible().size() == 1; });

  prefix = frame(registry.add(input + "-value", std::string(kSchema) + " "));
  registry.fail_with(503);
  write_good_row();
  run.await("the registry has failed twice", [&] { return registry.faults() >= 2; });
  run.await_checkpoint();
  EXPECT_EQ(run.stop(), 0);

  // The checkpoints have not passed the record that waited.
  Weir& next = start();
  const int faults = registry.faults();
  next.await("the registry has failed again", [&] { return registry.faults() > faults; });
  registry.heal();
  next.await("both rows are out", [&] { return visible().size() == 2; });
  EXPECT_EQ(next.metric(kRestarts), 0);
  EXPECT_EQ(next.stop(), 0);
  EXPECT_THAT(values_of(read_all(output)), ElementsAreArray(expected));
}

TEST_F(AvroJob, KeysAndValuesAreRegisteredUnderTheTopicsSubjects) {
  write(R"({"id":1,"k":"a","pad":"b"})");
  write_to(registry.url());
  job.sink["value.fields-include"] = "EXCEPT_KEY";
  registry.fail_with(LocalRegistry::kHangUp, "", 3);
  expect_exit(start(), 0);
  EXPECT_EQ(registry.faults(), 3);
  EXPECT_THAT(registry.versions(output + "-key"), ElementsAre(HasSubstr(R"("name":"id")")));
  EXPECT_THAT(registry.versions(output + "-value"), ElementsAre(Not(HasSubstr(R"("id")"))));
  EXPECT_THAT(read_back("CONCAT(k, CAST(id AS STRING), pad)"), HasSubstr("a1b"));
}

TEST_F(AvroJob, ASchemaEvolvesInARealRegistry) {
  Process& server = spawn({.arguments = {"java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC",
                                         "-Dquarkus.http.host=127.0.0.1", "-Dquarkus.http.port=0",
                                         "-jar", test_variable("WEIR_TEST_REGISTRY_JAR")}});
  const std::string announcement = "Listening on: ";
  server.await("it listens", [&] { return server.output().contains("Installed features"); });
  std::string url =
      server.output().substr(server.output().find(announcement) + announcement.size());
  url = url.substr(0, url.find('\n')) + "/apis/ccompat/v6";

  write(R"({"id":1,"k":"a","pad":"b"})");
  write_to(url);
  expect_exit(start(), 0);
  job.statement =
      "CREATE TABLE wider (more STRING) LIKE copies; INSERT INTO wider SELECT *, 'c' FROM orders";
  expect_exit(start({.arguments = {"--fresh"}}), 0);
  writer.write(output, {{.value = frame(99)}});

  job.sink["scan.errors.policy"] = "skip";
  EXPECT_THAT(read_back("CONCAT(pad, '+', COALESCE(more, 'none'))"),
              AllOf(HasSubstr("b+none"), HasSubstr("b+c")));
  EXPECT_THAT(transcript(), HasSubstr("the registry has no schema with the message's id, 99"));
}

TEST_F(AvroJob, ALoginThatIsRefusedStopsTheJobAndSkipsNothing) {
  read_as("avro-confluent");
  job.source["scan.errors.policy"] = "skip";
  registry.demand("Bearer right");
  job.source["avro-confluent.bearer-auth.token"] = "wrong";
  write_good_row();
  make_bounded();
  expect_exit(start(), 1, {"401"});
  job.source["avro-confluent.bearer-auth.token"] = "right";
  expect_exit(start(), 0);
  EXPECT_THAT(values_of(read_all(output)), ElementsAreArray(expected));
}

}  // namespace
}  // namespace weir::e2e
