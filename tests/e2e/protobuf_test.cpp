// The format 'protobuf', through the real program.

#include <filesystem>
#include <string>

#include <fmt/format.h>

#include "tests/e2e/harness/cluster.h"
#include "tests/e2e/harness/local_registry.h"
#include "tests/e2e/harness/values.h"

namespace weir::e2e {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::ElementsAreArray;

constexpr auto kSchema = R"(
    syntax = "proto3";
    import "key.proto";
    message Order { sfixed64 id = 1; string k = 2; string pad = 3; })";

/// An Order as libprotobuf writes it, for an id from 1 to 255 and a short `k`.
std::string order(int id, const std::string& k = "k") {
  return "\x09"s + static_cast<char>(id) + std::string(7, '\0') + '\x12' +
         static_cast<char>(k.size()) + k;
}

/// Confluent's frame for the first type of a schema.
std::string frame(int schema_id) { return "\0\0\0\0"s + static_cast<char>(schema_id) + '\0'; }

class Protobuf : public OnCluster {
 protected:
  Protobuf() {
    create_topics({.input_partitions = 1, .output_partitions = 1});
    std::filesystem::create_directory(directory / "protos");
    write_file("protos/order.proto", kSchema);
    write_file("protos/key.proto", "syntax = 'proto3'; message Key { string k = 1; }");
    job.source["format"] = job.sink["value.format"] = job.sink["key.format"] = "protobuf";
    job.source["protobuf.schema-file"] = job.sink["value.protobuf.schema-file"] =
        "protos/order.proto";
    job.sink["key.protobuf.schema-file"] = "protos/key.proto";
  }

  void write(const std::string& value) { writer.write(input, {{.value = value}}); }
};

TEST_F(Protobuf, R1BadRecordsAreKeptOnceThroughKillsAndSpoilNoOther) {
  LocalRegistry registry;
  const std::string theirs = frame(registry.add(input + "-value", kSchema, "PROTOBUF"));
  job.source["protobuf.url"] = job.sink["value.protobuf.url"] = registry.url();
  // The import is registered first.
  const std::string ours = frame(3);
  const std::string errors = name + "-errors";
  admin.create_topic(errors, 1);
  const Words bad = {theirs + order(1).substr(0, 5), order(1), theirs + order(1, "\xff")};
  Words letters;
  Words copies;
  const auto feed_mixture = [&] {
    for (const std::string& value : bad) {
      write(letters.emplace_back(value));
      const std::string good = order(static_cast<int>(letters.size()));
      write(theirs + good);
      copies.push_back(ours + good);
    }
  };
  feed_mixture();
  expect_exit(
      start(), 1,
      {fmt::format("topic '{}', partition 0, offset 0: invalid Protobuf at byte 7", input)});

  job.source.insert({{"scan.errors.policy", "dead-letter"}, {"scan.errors.topic", errors}});
  start({.kill_at = "checkpoint.before-publish"}).await_kill_point();
  feed_mixture();
  start({.kill_at = "checkpoint.after-publish"}).await_kill_point();
  feed_mixture();
  make_bounded();
  expect_exit(start(), 0);

  EXPECT_THAT(values_of(read_all(output)), ElementsAreArray(copies));
  EXPECT_EQ(read_all(output).front().key, "\x0a\x01k");
  EXPECT_EQ(registry.versions(output + "-value").size(), 1);
  EXPECT_THAT(values_of(read_all(errors)), ElementsAreArray(letters));
  EXPECT_THAT(read_all(errors).back().header("kafka_dlt-exception-message").value_or(""),
              HasSubstr(R"(column 'k': '\xff' is not valid UTF-8)"));
}

TEST_F(Protobuf, R2AnEmptyMessageIsARowAndATombstoneIsNot) {
  writer.write(input, {{.is_tombstone = true}, {.value = ""}});
  make_bounded();
  expect_exit(start(), 0, {"read 2 records, wrote 1 row"});
  const Records records = read_all(output);
  ASSERT_EQ(records.size(), 1);
  EXPECT_EQ(records[0].key, "");
  EXPECT_EQ(records[0].value, "");
  EXPECT_FALSE(records[0].is_tombstone);
}

TEST_F(Protobuf, SchemaFilesTravelWithTheJob) {
  start_job_manager();
  Weir& task_manager = start_task_manager(1);
  submit(1);
  write(order(1));
  task_manager.await("the row is copied", [&] { return visible().size() == 1; });

  // The job is planned anew by processes that have never seen the files.
  std::filesystem::remove_all(directory / "protos");
  task_manager.kill();
  job_manager->kill();
  start_job_manager();
  Weir& successor = start_task_manager(1);
  write(order(2));
  successor.await("the next row is copied", [&] { return visible().size() == 2; });
  result_of({"stop", "copy"});
  EXPECT_THAT(values_of(read_all(output)), ElementsAre(order(1), order(2)));

  expect_exit(verb(run_words(1)), 2, {"names 'protos/order.proto', which does not exist"});
}

}  // namespace
}  // namespace weir::e2e
