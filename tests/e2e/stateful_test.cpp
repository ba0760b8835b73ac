// Stateful SQL in the real program: through kills, rescaling and expiry.

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <random>
#include <set>
#include <sstream>
#include <string>
#include <utility>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "tests/e2e/harness/cluster.h"

namespace weir::e2e {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using testing::ContainsRegex;

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

/// The rows that readers of a topic end up with. If it has keys, they are those of upserts.
std::multiset<json> table_of(const Records& records) {
  std::multiset<json> rows;
  std::map<std::string, const Record*> newest;
  for (const Record& record : records) {
    if (record.key) {
      newest[*record.key] = &record;
    } else {
      rows.insert(json::parse(record.value));
    }
  }
  for (const auto& [key, record] : newest) {
    if (!record->is_tombstone) rows.insert(json::parse(record->value));
  }
  return rows;
}

/// A folder of tests/sql/jobs, under this test's name.
class RecordedJob : public With<EndToEnd, const char*> {
 protected:
  RecordedJob() {
    const fs::path folder = fs::path("tests/sql/jobs") / GetParam();
    std::ostringstream text;
    text << std::ifstream(folder / "job.sql").rdbuf();
    sql = replaced(replaced(text.str(), GetParam(), name), "${KAFKA}", broker_address());
    for (const fs::path& file : fs::directory_iterator(folder)) {
      if (file.extension() != ".jsonl") continue;
      const std::string topic = replaced(file.stem().stem(), GetParam(), name);
      const bool is_input = file.stem().extension() == ".in";
      const Records& records = (is_input ? inputs : outputs)[topic] = records_in(file);
      admin.create_topic(
          topic, is_input ? std::ranges::max(records, {}, &Record::partition).partition + 1 : 2);
    }
  }

  static Records records_in(const fs::path& file) {
    Records records;
    std::ifstream lines(file);
    for (std::string line; std::getline(lines, line);) {
      json fields = json::parse(line);
      Record& record = records.emplace_back();
      if (fields["key"].is_string()) record.key = fields["key"];
      record.is_tombstone = fields["value"].is_null();
      if (!record.is_tombstone) record.value = fields["value"];
      record.partition = fields.value("partition", 0);
      record.timestamp = fields.value("timestamp", std::int64_t{0});
      for (const auto& [header, text] : fields["headers"].items()) {
        record.headers.emplace_back(header, text.get<std::string>());
      }
    }
    return records;
  }

  /// Writes the first or the second half of each input.
  void write_half(std::size_t half) {
    for (const auto& [topic, records] : inputs) {
      const auto middle = records.begin() + (std::ssize(records) / 2);
      writer.write(topic,
                   half == 0 ? Records(records.begin(), middle) : Records(middle, records.end()));
    }
  }

  Weir& run_sql(const std::string& text, const std::string& parallelism) {
    write_file("job.sql", text);
    return weir({"run", "job.sql", "-p", parallelism, "-D", std::string(kInterval) + "=100ms", "-D",
                 "metrics.port=0", "-D", "rest.port=0"});
  }

  std::string sql;
  /// By topic.
  std::map<std::string, Records> inputs;
  std::map<std::string, Records> outputs;
};

TEST_P(RecordedJob, GivesFlinksAnswerThroughAKillAndARescale) {
  write_half(0);
  Weir& first = run_sql(replaced(sql, "'scan.bounded.mode' = 'latest-offset',", ""), "3");
  first.await_running();
  first.await_metric("weir_kafka_source_records_lag", 0);
  first.await_checkpoint();
  first.kill();

  write_half(1);
  expect_exit(run_sql(sql, "2"), 0);
  for (const auto& [topic, expected] : outputs) {
    EXPECT_EQ(table_of(read_all(topic)), table_of(expected)) << topic;
  }
}

INSTANTIATE_TEST_SUITE_P(Of, RecordedJob,
                         testing::Values("formats-csv-to-json", "stateful-group-by-funnel",
                                         "stateful-interval-window-joins"),
                         plain_name);

using RecordedMetadata = RecordedJob;

TEST_P(RecordedMetadata, GivesFlinksKeysHeadersAndTimesThroughARescale) {
  const auto messages = [&](const Records& records) {
    std::multiset<json> all;
    for (const Record& record : records) {
      json headers = json::object();
      for (const auto& [header, text] : record.headers) headers[header] = text.value();
      all.insert(json::array({record.key ? json(*record.key) : json(), record.timestamp, headers,
                              json::parse(replaced(record.value, name, GetParam()))}));
    }
    return all;
  };
  write_half(0);
  Weir& first = run_sql(replaced(sql, "'scan.bounded.mode' = 'latest-offset',", ""), "3");
  first.await_running();
  first.await_metric("weir_kafka_source_records_lag", 0);
  EXPECT_EQ(first.stop(), 0);

  write_half(1);
  expect_exit(run_sql(sql, "1"), 0);
  const auto& [topic, expected] = *outputs.begin();
  EXPECT_EQ(messages(read_all(topic)), messages(expected));
}

INSTANTIATE_TEST_SUITE_P(Of, RecordedMetadata, testing::Values("stateless-metadata-keys"),
                         plain_name);

using RecordedChangelog = RecordedJob;

TEST_P(RecordedChangelog, GivesFlinksAnswerWithEachKeysEventsInOrder) {
  const auto events = [](const Records& records) {
    std::multiset<std::string> all;
    for (const Record& record : records) all.insert(record.key.value() + record.value);
    return all;
  };
  write_half(0);
  write_half(1);
  for (const std::string parallelism : {"1", "3"}) {
    SCOPED_TRACE("parallelism " + parallelism);
    const std::string totals = name + ".totals" + parallelism;
    const std::string stocked = name + ".stocked" + parallelism;
    admin.create_topic(totals, 2);
    admin.create_topic(stocked, 2);
    const std::string text =
        replaced(replaced(sql, name + ".totals", totals), name + ".stocked", stocked);
    expect_exit(run_sql("SET 'pipeline.name' = 'at-" + parallelism + "';" + text, parallelism), 0);

    EXPECT_EQ(table_of(read_all(totals)), table_of(outputs.at(name + ".totals")));
    const Records changes = read_all(stocked);
    EXPECT_EQ(events(changes), events(outputs.at(name + ".stocked")));
    std::map<std::string, json> rows;
    for (const Record& record : changes) {
      const json event = json::parse(record.value);
      EXPECT_EQ(std::exchange(rows[*record.key], event["after"]), event["before"]);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Of, RecordedChangelog, testing::Values("formats-debezium-stock"),
                         plain_name);

class Stateful : public OnCluster {
 protected:
  Stateful() {
    create_topics();
    job.sink.erase("key.format");
    job.sink.erase("key.fields");
  }

  std::mt19937_64 random{6};
};

TEST_F(Stateful, S3AJoinOfKeysThatNeverRepeatLevelsOffWithATtl) {
  job.statement =
      "INSERT INTO copies SELECT a.id, a.k, SUBSTRING(a.pad, 1, 1) || SUBSTRING(b.pad, 1, 1)\n"
      "FROM orders a JOIN orders b ON a.id = b.id WHERE a.pad <= b.pad;";
  write_file("job.sql", job.sql());
  Weir& warned = weir({"explain", "job.sql"});
  EXPECT_EQ(warned.wait(), 0);
  EXPECT_THAT(warned.output() + warned.log(),
              ContainsRegex("join.* unbounded.*table.exec.state.ttl"));

  job.config["table.exec.state.ttl"] = "1 s";
  job.config["state.memory.budget"] = "8mb";
  Weir& run = start({.parallelism = 2});
  run.await_running();
  constexpr std::size_t kRowBytes = 1024;
  std::size_t rows = 0;
  // Both sides keep each row, and random digits shrink to half at best. So without expiry, the
  // state would be larger than all the input.
  run.await("the state is a small part of what has passed", [&] {
    Records records(50);
    for (Record& record : records) {
      std::string pad;
      while (pad.size() < kRowBytes) pad += fmt::format("{:016x}", random());
      record.value = fmt::format(R"({{"id":{},"k":"k","pad":"{}"}})", rows++, pad);
    }
    writer.write(input, records);
    const auto bytes = static_cast<double>(rows * kRowBytes);
    return bytes > 8e6 && run.metric("weir_kafka_source_records_lag") < 500 &&
           run.metric("weir_operator_state_size_bytes") < bytes * 0.75 &&
           run.metric("weir_checkpoint_last_size_bytes") < bytes * 0.75;
  });
  run.await("every row has met itself", [&] { return visible().size() == rows; });
}

TEST_F(Stateful, S5WindowsGiveTheSameOutputThroughRescalesAndAKill) {
  job.config["table.local-time-zone"] = "UTC";
  job.statement =
      "CREATE TABLE timed (ts AS TO_TIMESTAMP_LTZ(id, 3), WATERMARK FOR ts AS ts) LIKE orders;\n"
      "INSERT INTO copies SELECT SUM(id), k, CAST(window_end AS STRING)\n"
      "FROM TABLE(HOP(TABLE timed, DESCRIPTOR(ts), INTERVAL '5' SECOND, INTERVAL '15' SECOND))\n"
      "GROUP BY k, window_start, window_end;";
  std::uint64_t time = 0;
  const auto write_rows = [&] {
    Records records(400);
    for (std::size_t i = 0; i < records.size(); ++i) {
      time += 1 + (random() % 100);
      records[i] = {.value = fmt::format(R"({{"id":{},"k":"key-{}"}})", time, random() % 60),
                    .partition = static_cast<int>(i % 4)};
    }
    writer.write(input, records);
  };

  for (const int parallelism : {2, 1, 8, 3}) {
    write_rows();
    if (parallelism == 3) {
      start({.parallelism = 8, .kill_at = "checkpoint.after-publish"}).await_kill_point();
    }
    Weir& run = start({.parallelism = parallelism});
    await_input(run);
    run.await_running();
    EXPECT_EQ(run.stop(), 0);
  }
  write_rows();
  make_bounded();
  // 200 producers would test only the broker's patience.
  job.sink["sink.parallelism"] = "2";
  expect_exit(start({.parallelism = 200}), 0);

  const std::string unscaled = output + "-unscaled";
  admin.create_topic(unscaled, 1);
  job.sink["topic"] = job.sink["sink.transactional-id-prefix"] = unscaled;
  move_to_empty_directory();
  expect_exit(start(), 0);
  const std::multiset<json> expected = table_of(read_all(unscaled));
  EXPECT_GT(expected.size(), 1000);
  EXPECT_TRUE(table_of(read_all(output)) == expected);
}

}  // namespace
}  // namespace weir::e2e
