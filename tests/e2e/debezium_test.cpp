// Changelogs in the format 'debezium-json', through the real program.

#include <algorithm>
#include <filesystem>
#include <map>
#include <random>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "tests/e2e/harness/fixture.h"
#include "tests/e2e/harness/values.h"

namespace weir::e2e {
namespace {

using testing::ElementsAre;
using testing::ElementsAreArray;
using testing::UnorderedElementsAre;
using Rows = std::map<std::string, std::string>;

constexpr auto kDuplicates = "table.exec.source.cdc-events-duplicate";

std::string row(int id, std::string_view k, std::string_view pad) {
  return fmt::format(R"({{"id":{},"k":"{}","pad":"{}"}})", id, k, pad);
}

std::string change(const std::string& before, const std::string& after) {
  return fmt::format(R"({{"before":{},"after":{},"op":"{}"}})", before.empty() ? "null" : before,
                     after.empty() ? "null" : after,
                     before.empty() ? "c" : (after.empty() ? "d" : "u"));
}

/// Table `orders` is a changelog, and so is `copies`, whose records have `id` for their key.
class Debezium : public EndToEnd {
 protected:
  Debezium() {
    create_topics({.input_partitions = 3, .output_partitions = 2});
    job.source["format"] = job.sink["value.format"] = "debezium-json";
    job.sink["key.format"] = "csv";
    job.sink["key.fields"] = "id";
  }

  void write(const Words& values) {
    Records records;
    for (const std::string& value : values) records.push_back({.value = value});
    writer.write(input, records);
  }

  /// Declares `keyed`, which is `orders` with a key and more columns, and an upsert table `latest`
  /// on the output topic.
  std::string keyed_tables(const std::string& columns, const std::string& latest_key) const {
    return fmt::format(
        "CREATE TABLE keyed ({}PRIMARY KEY (id) NOT ENFORCED) LIKE orders;\n"
        "CREATE TABLE latest (id BIGINT, k STRING, pad STRING, PRIMARY KEY ({}) NOT ENFORCED) "
        "WITH ('connector' = 'upsert-kafka', 'topic' = '{}', 'properties.bootstrap.servers' = '{}',"
        "'key.format' = 'csv', 'value.format' = 'json');\n",
        columns, latest_key, output, broker_address());
  }

  /// The final rows of `latest`.
  Words upserted() {
    Rows rows;
    for (const Record& record : read_all(output)) rows[record.key.value()] = record.value;
    Words values;
    for (const auto& [key, value] : rows) {
      if (!value.empty()) values.push_back(value);
    }
    return values;
  }

  /// The rows of `copies` by id. Each event must follow from those before it.
  Rows replayed() {
    Rows rows;
    for (const Record& record : read_all(output)) {
      const std::string& key = record.key.value();
      const std::size_t start = record.value.find(R"({"id")");
      const std::string image = record.value.substr(start, record.value.find('}') + 1 - start);
      if (record.value == change("", image)) {
        EXPECT_TRUE(rows.emplace(key, image).second) << record.value;
      } else {
        EXPECT_EQ(record.value, change(rows[key], ""));
        rows.erase(key);
      }
    }
    return rows;
  }

  /// Changes the model at random, and returns the records that Debezium would write.
  Records random_changes(int count) {
    Records records;
    for (int i = 0; i < count; ++i) {
      const auto id = static_cast<int>(random() % 20);
      const std::string key = std::to_string(id);
      const std::string before = model.contains(key) ? model[key] : "";
      const bool deletes = !before.empty() && random() % 4 == 0;
      model[key] = deletes ? "" : row(id, "k", std::to_string(random()));
      records.push_back({.key = key, .value = change(before, model[key]), .partition = id % 3});
      if (!deletes) continue;
      model.erase(key);
      records.push_back({.key = key, .partition = id % 3, .is_tombstone = true});
    }
    return records;
  }

  std::mt19937_64 random{7};
  Rows model;
};

TEST_F(Debezium, R1ChangesStayInOrderAndBadRecordsAreKeptOnceThroughKillsAndRescales) {
  const std::string errors = name + "-errors";
  admin.create_topic(errors, 1);
  const Words bad = {R"({"op":"c","after":{"k":"cut)", change("", row(1, "\xff", "")),
                     change("", R"({"id":007})"), std::string("\1\0\0\0\7\2", 6),
                     change(row(1, "k", ""), R"({"id":"x"})")};
  Words letters;
  const auto feed_changes = [&] {
    for (const std::string& value : bad) {
      writer.write(input, random_changes(30));
      write({letters.emplace_back(value)});
    }
    writer.write(input, random_changes(30));
  };
  write({letters.emplace_back(change("", ""))});
  expect_exit(start(), 1, {fmt::format("topic '{}', partition 0, offset 0: its 'after'", input)});

  job.source.insert({{"scan.errors.policy", "dead-letter"}, {"scan.errors.topic", errors}});
  feed_changes();
  start({.parallelism = 2, .kill_at = "checkpoint.before-publish"}).await_kill_point();
  feed_changes();
  start({.parallelism = 3, .kill_at = "checkpoint.after-publish"}).await_kill_point();
  feed_changes();
  make_bounded();
  job.sink["sink.parallelism"] = "3";
  expect_exit(start(), 0, {"to keep updates in order"});

  EXPECT_EQ(replayed(), model);
  EXPECT_THAT(values_of(read_all(errors)), ElementsAreArray(letters));
  EXPECT_THAT(read_all(errors).back().header("kafka_dlt-exception-message").value_or(""),
              HasSubstr(R"(column 'id': "x" is not a valid BIGINT)"));
}

TEST_F(Debezium, RepeatedEventsDoNoHarmOnceTheyAreDeclared) {
  for (int i = 0; i < 10; ++i) {
    const Records records = random_changes(20);
    writer.write(input, records);
    writer.write(input, Records(records.end() - i - 1, records.end()));
  }
  make_bounded();
  job.config[kDuplicates] = "true";
  expect_exit(start(), 2, {"table 'orders' needs a PRIMARY KEY", kDuplicates});

  job.statement =
      "CREATE TABLE a (PRIMARY KEY (id) NOT ENFORCED) LIKE orders;"
      "CREATE TABLE b (PRIMARY KEY (id) NOT ENFORCED) WITH ('sink.parallelism' = '2') LIKE copies;"
      "INSERT INTO b SELECT * FROM a";
  expect_exit(start({.parallelism = 3}), 0);
  EXPECT_EQ(replayed(), model);
}

TEST_F(Debezium, AnUpdateOfAMirroredRowIsOneUpsertAndNeedsNoState) {
  write({change("", row(1, "a", "")), change(row(1, "a", ""), row(1, "b", "")),
         change(row(1, "b", ""), "")});
  make_bounded();
  job.statement = keyed_tables("o BIGINT METADATA FROM 'offset' VIRTUAL, ", "id") +
                  "INSERT INTO latest SELECT id, k, CAST(o AS STRING) FROM keyed";
  expect_exit(start({.parallelism = 2}), 0);
  EXPECT_THAT(values_of(read_all(output)), ElementsAre(row(1, "a", "0"), row(1, "b", "1"), ""));
  Weir& plan = weir({"explain", "job.sql"});
  EXPECT_EQ(plan.wait(), 0);
  EXPECT_THAT(plan.output(), AllOf(HasSubstr("upsert:latest"), Not(HasSubstr("normalize"))));
}

TEST_F(Debezium, ARowIsTakenBackThoughItsMetadataHasChanged) {
  int second = 0;
  const auto timed = [&](const std::string& event) {
    return fmt::format(R"({{"source":{{"ts_ms":{}}},{})", ++second * 1000, event.substr(1));
  };
  write({timed(change("", row(1, "a", ""))), timed(change("", row(2, "b", ""))),
         timed(change(row(1, "a", ""), row(1, "c", ""))), timed(change(row(2, "b", ""), ""))});
  make_bounded();
  const std::string time = "t TIMESTAMP_LTZ(3) METADATA FROM 'value.source.timestamp' VIRTUAL";
  for (const char* from : {"keyed x", "keyed x JOIN keyed y ON x.id = y.id"}) {
    job.statement = keyed_tables(time + ", ", "k") +
                    "INSERT INTO latest SELECT x.id, x.k, DATE_FORMAT(x.t, 'ss') FROM " + from;
    move_to_empty_directory();
    expect_exit(start({.parallelism = 2}), 0);
    EXPECT_THAT(upserted(), ElementsAre(row(1, "c", "03"))) << from;
  }
  job.statement = "CREATE TABLE o (" + time + ") LIKE orders; SELECT k, MAX(t) FROM o GROUP BY k";
  write_file("job.sql", job.sql());
  expect_exit(weir({"explain", "job.sql"}), 0, {"brings its own 't'"});
}

TEST_F(Debezium, ATemporalJoinSeesEachChangeFromItsTimeOn) {
  const auto at = [](int second, const std::string& event) {
    return fmt::format(R"({{"source":{{"ts_ms":{}}},{})", second * 1000, event.substr(1));
  };
  write({at(10, change("", row(1, "a", ""))), at(20, change(row(1, "a", ""), row(1, "b", ""))),
         at(30, change(row(1, "b", ""), ""))});
  make_bounded();
  write_file("asks.csv", "1,5\n1,10\n1,19\n1,20\n1,30\n");
  job.statement =
      keyed_tables(
          "t TIMESTAMP_LTZ(3) METADATA FROM 'value.source.timestamp' VIRTUAL,"
          "WATERMARK FOR t AS t, ",
          "id") +
      "CREATE TABLE asks (id BIGINT, s BIGINT, t AS TO_TIMESTAMP_LTZ(s, 0), WATERMARK FOR t AS t)"
      " WITH ('connector' = 'filesystem', 'path' = 'asks.csv', 'format' = 'csv');"
      "INSERT INTO latest SELECT a.s, COALESCE(v.k, '-'), '' FROM asks a"
      " LEFT JOIN keyed FOR SYSTEM_TIME AS OF a.t v ON a.id = v.id";
  expect_exit(start({.parallelism = 2}), 0);
  EXPECT_THAT(upserted(), UnorderedElementsAre(row(5, "-", ""), row(10, "a", ""), row(19, "a", ""),
                                               row(20, "b", ""), row(30, "-", "")));
}

TEST_F(Debezium, UpsertsAreWrittenWithTheRowsThatTheyReplace) {
  writer.write(input, {{.key = "1", .value = row(1, "a", "")},
                       {.key = "1", .value = row(1, "b", "")},
                       {.key = "1", .is_tombstone = true}});
  make_bounded();
  job.statement = fmt::format(
      "CREATE TABLE a (id BIGINT PRIMARY KEY NOT ENFORCED, k STRING, pad STRING) WITH ("
      "'connector' = 'upsert-kafka', 'topic' = '{}', 'properties.bootstrap.servers' = '{}',"
      "'key.format' = 'csv', 'value.format' = 'json', 'scan.bounded.mode' = 'latest-offset');"
      "CREATE TABLE b (PRIMARY KEY (id) NOT ENFORCED) LIKE copies; INSERT INTO b SELECT * FROM a",
      input, broker_address());
  expect_exit(start(), 0);
  EXPECT_THAT(values_of(read_all(output)),
              ElementsAre(change("", row(1, "a", "")), change(row(1, "a", ""), ""),
                          change("", row(1, "b", "")), change(row(1, "b", ""), "")));
}

TEST_F(Debezium, AnUpdateWhoseEventTimeIsBadGoesAsAWhole) {
  const auto at = [](int id, std::string_view time) { return row(id, "k", time); };
  const std::string errors = name + "-errors";
  admin.create_topic(errors, 1);
  const Words bad = {change(at(1, "2020-01-01 00:00:00"), at(1, "9000-01-01 00:00:00")),
                     change(at(2, "2020-01-01 00:00:01"), at(2, "never"))};
  write({change("", at(1, "2020-01-01 00:00:00")), change("", at(2, "2020-01-01 00:00:01")),
         change("", at(3, "2010-01-01 00:00:00")), bad[0], bad[1],
         change(at(3, "2010-01-01 00:00:00"), at(3, "2020-01-01 00:00:02"))});
  make_bounded();
  job.statement = fmt::format(
      "CREATE TABLE timed (t AS CAST(pad AS TIMESTAMP(3)), WATERMARK FOR t AS t) WITH ("
      "'scan.watermark.max-future-skew' = '1 h', 'scan.errors.policy' = 'dead-letter',"
      "'scan.errors.topic' = '{}') LIKE orders; INSERT INTO copies SELECT id, k, pad FROM timed",
      errors);
  expect_exit(start(), 0);
  EXPECT_EQ(replayed(), (Rows{{"1", at(1, "2020-01-01 00:00:00")},
                              {"2", at(2, "2020-01-01 00:00:01")},
                              {"3", at(3, "2020-01-01 00:00:02")}}));
  EXPECT_THAT(values_of(read_all(errors)), UnorderedElementsAre(bad[0], bad[1]));
}

TEST_F(Debezium, AChangelogPassesThroughFilesInOrder) {
  writer.write(input, random_changes(300));
  make_bounded();
  const std::string files =
      "CREATE TABLE f (id BIGINT, k STRING, pad STRING,"
      " s STRING METADATA FROM 'value.schema' VIRTUAL)"
      " WITH ('connector' = 'filesystem', 'path' = 'log', 'format' = 'debezium-json',"
      "'debezium-json.schema-include' = 'true', 'sink.rolling-policy.file-size' = '1kb');";
  job.statement = files + "INSERT INTO f SELECT * FROM orders";
  expect_exit(start({.parallelism = 3}), 0);
  EXPECT_GE(std::ranges::distance(std::filesystem::directory_iterator(directory / "log")), 3);

  move_to_empty_directory();
  job.statement = files + "INSERT INTO copies SELECT id, k, pad FROM f WHERE s LIKE '%int64%'";
  expect_exit(start({.parallelism = 3}), 0);
  EXPECT_EQ(replayed(), model);

  job.statement = files +
                  "SELECT f.k FROM (SELECT *, PROCTIME() AS p FROM orders) o "
                  "JOIN f FOR SYSTEM_TIME AS OF o.p ON o.id = f.id";
  expect_exit(start(), 2, {"a changelog cannot be looked up"});
}

TEST_F(Debezium, WhatCannotCarryAChangelogIsRefused) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"CREATE TABLE t WITH ('key.format' = 'debezium-json', 'key.fields' = 'id') LIKE orders;"
       "SELECT * FROM t",
       "option 'key.format' cannot be 'debezium-json'"},
      {"CREATE TABLE t (id INT PRIMARY KEY NOT ENFORCED) WITH ('connector' = 'upsert-kafka',"
       "'key.format' = 'json', 'value.format' = 'debezium-json'); SELECT * FROM t",
       "option 'value.format' cannot be 'debezium-json'"},
      {"CREATE TABLE t WITH ('value.format' = 'json') LIKE copies;"
       "INSERT INTO t SELECT * FROM orders",
       "this query updates and deletes rows"},
      {"CREATE TABLE t (s STRING METADATA FROM 'value.source.tabel') LIKE orders; SELECT * FROM t",
       "did you mean 'value.source.table'?"},
      {"CREATE TABLE t (s STRING METADATA FROM 'value.schema') LIKE copies;"
       "INSERT INTO t SELECT *, k FROM orders",
       "metadata 'value.schema' cannot be written; declare it VIRTUAL"},
  };
  for (const auto& [statement, cause] : cases) {
    job.statement = statement;
    expect_exit(start(), 2, {cause});
  }
}

}  // namespace
}  // namespace weir::e2e
