// The Kafka sink's routing, metadata, dead letters, upsert buffer and back-pressure.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <fstream>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "tests/e2e/harness/fixture.h"
#include "tests/e2e/harness/values.h"

namespace weir::e2e {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Optional;
using testing::Pair;
using testing::SizeIs;

constexpr const char* kRejected = "weir_records_rejected_total";
constexpr const char* kMessage = "kafka_dlt-exception-message";
constexpr std::int64_t kHour = 3'600'000;

std::int64_t now_in_millis() {
  return std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
}

std::int64_t big_endian(const std::optional<std::string>& bytes) {
  std::int64_t number = 0;
  for (const char byte : bytes.value()) number = number << 8 | static_cast<unsigned char>(byte);
  return number;
}

class Sink : public EndToEnd {
 protected:
  /// Makes the job write to a table that also has `columns`, which `expressions` fill.
  void write_with(const std::string& columns, const std::string& expressions) {
    std::string options = "'connector' = 'kafka'";
    for (const auto& [key, value] : job.sink) options += ", '" + key + "' = '" + value + "'";
    job.statement = "CREATE TABLE routed (id BIGINT, k STRING, pad STRING, " + columns +
                    ") WITH (" + options + ");\nINSERT INTO routed SELECT id, k, pad, " +
                    expressions + " FROM orders;";
  }

  /// A new row for each of `pads`.
  Records rows_with(const Words& pads) {
    Records rows = make_rows(static_cast<int>(pads.size()));
    for (std::size_t i = 0; i < rows.size(); ++i) {
      rows[i].value.insert(rows[i].value.size() - 2, pads[i]);
    }
    return rows;
  }

  void use_errors_topic(const Settings& settings = {}) {
    admin.create_topic(errors, 1, settings);
    job.sink["sink.errors.policy"] = "dead-letter";
    job.sink["sink.errors.topic"] = errors;
  }

  /// Writes rows to the input that are expected in the errors topic.
  void feed_bad(const Records& rows) {
    writer.write(input, rows);
    bad.insert(bad.end(), rows.begin(), rows.end());
  }

  /// Checks that each bad row has one letter, and returns their messages in order.
  Words expect_letters() {
    const Records letters = read_all(errors);
    EXPECT_EQ(find_anomalies(bad, letters).report(), "");
    Words messages;
    for (const Record& letter : letters) messages.push_back(letter.header(kMessage).value_or(""));
    return messages;
  }

  Weir& run_to_end() {
    make_bounded();
    Weir& run = start();
    expect_exit(run, 0);
    return run;
  }

  const std::string errors = name + "-errors";
  Records bad;
};

using SinkLetters = Sink;

TEST_F(SinkLetters, ComeExactlyOnceThroughEveryKillPoint) {
  create_topics({.output_settings = {{"max.message.bytes", "2000"}}});
  use_errors_topic();
  job.sink["properties.max.request.size"] = "3000";
  job.sink["properties.buffer.memory"] = "4096";
  int parallelism = 0;
  for (const char* point : {"checkpoint.before-publish", "sink.before-commit", "sink.after-commit",
                            "checkpoint.after-publish", "recovery.during-replay"}) {
    feed(50);
    feed_bad(make_rows(3, 10'000));
    feed(50);
    start({.parallelism = 1 + parallelism++ % 3, .kill_at = point}).await_kill_point();
  }
  Weir& run = start_and_commit_rows({.parallelism = 2});
  expect_exactly_once(run);
  EXPECT_THAT(run.log(), HasSubstr("Replayed and committed"));
  EXPECT_THAT(expect_letters(), testing::Each(HasSubstr("too large for topic '" + output + "'")));

  const Records inputs = read_all(input);
  for (const Record& letter : read_all(errors)) {
    const auto original = std::ranges::find(inputs, letter.value, &Record::value);
    ASSERT_NE(original, inputs.end());
    EXPECT_EQ(letter.header("kafka_dlt-original-topic"), input);
    EXPECT_EQ(big_endian(letter.header("kafka_dlt-original-partition")), original->partition);
    EXPECT_EQ(big_endian(letter.header("kafka_dlt-original-offset")), original->offset);
  }
}

TEST_F(SinkLetters, ThatAreTooLargeAreCutAloudAndSmallOnesKeepToTheTopicsLimit) {
  create_topics(
      {.input_partitions = 1,
       .output_settings = {{"max.message.bytes", "50000"}, {"cleanup.policy", "compact"}}});
  use_errors_topic({{"max.message.bytes", "2000"}});
  job.sink["sink.delivery-guarantee"] = "at-least-once";
  const Records large = make_rows(1, 60'000);
  feed(10);
  writer.write(input, large);
  writer.write(input, Records(40, {.value = R"({"id":-1,"k":null,"pad":""})"}));
  feed(10);
  Weir& run = start();
  await_output(run);
  run.await_metric(kRejected, 41);
  expect_exactly_once(run);
  EXPECT_THAT(run.log(), HasSubstr("wrote 20 rows, rejected 41 records"));
  EXPECT_THAT(run.log(), AllOf(HasSubstr("partition 0, offset 10 is cut to fit topic '" + errors),
                               HasSubstr("max.message.bytes allows 2000")));

  const Records letters = read_all(errors);
  ASSERT_THAT(letters, SizeIs(41));
  EXPECT_EQ(letters[0].key, large[0].key);
  EXPECT_GT(letters[0].value.size(), 1000U);
  EXPECT_TRUE(large[0].value.starts_with(letters[0].value));
  EXPECT_EQ(letters[0].header("weir_dlt-value-size"), std::to_string(large[0].value.size()));
  EXPECT_THAT(letters[40].header(kMessage), Optional(HasSubstr("has no key")));
  EXPECT_EQ(letters[40].header("weir_dlt-value-size"), std::nullopt);
}

TEST_F(SinkLetters, StandForRowsThatCannotBeEncoded) {
  create_topics({.input_partitions = 1});
  use_errors_topic();
  job.sink["key.raw.charset"] = "US-ASCII";
  std::vector<std::int64_t> offsets;
  Records rows = make_rows(60);
  for (std::int64_t offset = 0; Record& row : rows) {
    if (offset % 7 == 0 || offset > 50) {
      row.value = R"({"id":-1,"k":"é","pad":""})";
      offsets.push_back(offset);
    } else {
      fed.push_back(row);
    }
    ++offset;
  }
  writer.write(input, rows);
  run_to_end();
  EXPECT_EQ(anomalies(), "");
  std::vector<std::int64_t> named;
  for (const Record& letter : read_all(errors)) {
    named.push_back(big_endian(letter.header("kafka_dlt-original-offset")));
    EXPECT_THAT(letter.header(kMessage), Optional(AllOf(HasSubstr(output), HasSubstr("'é'"))));
  }
  EXPECT_EQ(named, offsets);
}

TEST_F(SinkLetters, NeedATopicThatKeepsThem) {
  create_topics();
  job.sink["sink.errors.policy"] = "dead-letter";
  job.sink["sink.errors.topic"] = output;
  expect_exit(start(), 2, {"'sink.errors.topic' names a topic that the sink writes its rows to"});
  job.sink["sink.errors.topic"] = errors;
  expect_exit(start(), 1, {errors, "does not exist"});
  use_errors_topic({{"cleanup.policy", "compact"}});
  expect_exit(start(), 1, {errors, "cannot hold dead letters, since it is compacted"});
}

using SinkPartitions = Sink;

TEST_F(SinkPartitions, ThatAreAddedAreSoonUsedByEveryPartitioner) {
  admin.create_topic(input, 2);
  admin.create_topic(output, 1);
  const std::map<std::string, std::string> topics = {{"keyed", name + "-keyed"},
                                                     {"default", name + "-sticky"},
                                                     {"fixed", name + "-fixed"},
                                                     {"round-robin", name + "-round"}};
  std::string inserts;
  job.statement.clear();
  for (const auto& [partitioner, topic] : topics) {
    admin.create_topic(topic, 1);
    job.statement +=
        "CREATE TABLE `" + topic + "` (id BIGINT, k STRING, pad STRING) WITH (" +
        (partitioner == "keyed" ? "'key.format' = 'raw', 'key.fields' = 'k'"
                                : "'sink.partitioner' = '" + partitioner + "'") +
        ", 'connector' = 'kafka', 'value.format' = 'json', 'topic' = '" + topic +
        "', 'sink.delivery-guarantee' = 'exactly-once', 'sink.transactional-id-prefix' = '" +
        topic + "', 'properties.bootstrap.servers' = '" + broker_address() + "');\n";
    inserts += "INSERT INTO `" + topic + "` SELECT * FROM orders;\n";
  }
  job.statement += "EXECUTE STATEMENT SET BEGIN\n" + inserts + "END;";
  const auto feed_both = [&] {
    Records rows = make_rows(kKeys);
    for (int i = 0; Record& row : rows) row.partition = i++ % 2;
    feed(rows);
  };

  Weir& run = start({.parallelism = 2});
  feed_both();
  for (const auto& [partitioner, topic] : topics) {
    Reader reader(topic, 1, Isolation::kCommitted);
    run.await("rows are in " + topic, [&] { return reader.records().size() == fed.size(); });
    admin.grow_topic(topic, 2);
  }
  for (const auto& [partitioner, topic] : topics) {
    run.await("the new partition of " + topic + " has rows", [&] {
      feed_both();
      return admin.end_offsets(topic)[1] > 0;
    });
  }
  run.await_metric(kPosition, static_cast<double>(fed.size()));
  EXPECT_EQ(run.stop(), 0);
  EXPECT_THAT(run.log(), Not(HasSubstr("restarts in")));
  for (const auto& [partitioner, topic] : topics) {
    Records seen = read_all(topic);
    std::map<std::string, std::string> key_of;
    for (const Record& row : fed) key_of[row.value] = row.key.value();
    // Order holds within a partition, so each key is judged once for each.
    Records expected = fed;
    std::map<std::string, int> partition_of;
    for (Record& row : seen) {
      partition_of[row.value] = row.partition;
      row.key = key_of.at(row.value) + "/" + std::to_string(row.partition);
    }
    for (Record& row : expected) {
      row.key = row.key.value() + "/" + std::to_string(partition_of[row.value]);
    }
    EXPECT_EQ(find_anomalies(expected, seen).report(), "") << partitioner;
  }
}

TEST_F(SinkPartitions, FollowTheSinksOwnParallelism) {
  create_topics({.input_partitions = 1, .output_partitions = 4});
  job.sink["sink.partitioner"] = "fixed";
  job.sink["sink.parallelism"] = "3";
  Weir& run = start();
  run.await("three partitions have rows", [&] {
    feed(kKeys);
    return std::ranges::count(admin.end_offsets(output), 0) == 1;
  });
  await_output(run);
  EXPECT_THAT(run.log(),
              HasSubstr("3 subtasks, these partitions of topic '" + output + "' stay empty: 3"));
  EXPECT_EQ(admin.end_offsets(output)[3], 0);
}

TEST_F(SinkPartitions, ThatARowNamesComeFirstAndAreLookedForAgain) {
  admin.create_topic(input, 1);
  admin.create_topic(output, 2);
  const Job failing = [&] {
    write_with("p INT METADATA FROM 'partition'", "CAST(NULLIF(pad, '') AS INT)");
    return job;
  }();
  use_errors_topic();
  write_with("p INT METADATA FROM 'partition'", "CAST(NULLIF(pad, '') AS INT)");
  Weir& run = start();
  feed(rows_with({"1", "0", "1", ""}));
  feed_bad(rows_with({"2", "-1"}));
  run.await_metric(kRejected, 2);
  admin.grow_topic(output, 4);
  feed(rows_with({"3", "0", "2", "3"}));
  run.await_metric("weir_kafka_source_committed_offset", 10);
  EXPECT_EQ(run.stop(), 0);

  std::map<int, std::vector<std::string>> seen;
  for (const Record& row : read_all(output)) {
    if (row.value != fed[3].value) seen[row.partition].push_back(row.value);
  }
  const auto values = [&](auto... index) { return ElementsAre(fed[index].value...); };
  EXPECT_THAT(seen, ElementsAre(Pair(0, values(1, 5)), Pair(1, values(0, 2)), Pair(2, values(6)),
                                Pair(3, values(4, 7))));
  EXPECT_THAT(expect_letters(),
              ElementsAre(HasSubstr("partition 2, and topic '" + output + "' has 2 partitions"),
                          HasSubstr("partition -1")));

  job = failing;
  writer.write(input, rows_with({"4"}));
  expect_exit(start(), 1, {input, "offset 10", "partition 4", "has 4 partitions"});
}

using SinkMetadata = Sink;
constexpr const char* kStampColumn = "ts TIMESTAMP_LTZ(3) METADATA FROM 'timestamp'";
constexpr const char* kStampFromPad = "TO_TIMESTAMP_LTZ(CAST(NULLIF(pad, '') AS BIGINT), 3)";

TEST_F(SinkMetadata, TimestampsAndHeadersOutlastAReplayOrAreRefused) {
  create_topics(
      {.input_partitions = 1,
       .output_partitions = 1,
       .output_settings = {{"message.timestamp.before.max.ms", std::to_string(10 * kHour)},
                           {"message.timestamp.after.max.ms", std::to_string(kHour)}}});
  use_errors_topic();
  write_with(
      std::string(kStampColumn) + ", headers MAP<STRING, BYTES> METADATA",
      std::string(kStampFromPad) + ", MAP['k', CAST(k AS BYTES), 'none', CAST(NULL AS BYTES)]");
  const std::int64_t now = now_in_millis();
  const auto in = [&](std::int64_t millis) { return std::to_string(now + millis); };
  feed(rows_with({in(-9 * kHour), in(kHour / 2), ""}));
  feed_bad(rows_with({"0", "-1", in(-11 * kHour), in(2 * kHour)}));
  crash_with_pending_output(1, {});

  admin.configure_topic(output, "message.timestamp.before.max.ms", std::to_string(kHour));
  expect_exit(start(), 1, {"cannot replay", "message.timestamp.before.max.ms", output});
  admin.configure_topic(output, "message.timestamp.before.max.ms", std::to_string(10 * kHour));
  run_to_end();
  EXPECT_EQ(anomalies(), "");
  const Records rows = read_all(output);
  ASSERT_THAT(rows, SizeIs(3));
  EXPECT_EQ(rows[0].timestamp, now - 9 * kHour);
  EXPECT_EQ(rows[0].headers, (Headers{{"k", rows[0].key}, {"none", std::nullopt}}));
  EXPECT_EQ(read_all(errors).at(0).header("k"), bad[0].key);
  EXPECT_EQ(rows[1].timestamp, now + kHour / 2);
  EXPECT_THAT(rows[2].timestamp, AllOf(testing::Ge(now), testing::Le(now_in_millis())));
  EXPECT_THAT(expect_letters(), ElementsAre(HasSubstr("timestamp 0"), HasSubstr("timestamp -1"),
                                            HasSubstr("timestamp.before.max.ms"),
                                            HasSubstr("timestamp.after.max.ms")));
}

TEST_F(SinkMetadata, ATopicThatStampsRecordsItselfGetsAWarning) {
  create_topics({.output_settings = {{"message.timestamp.type", "LogAppendTime"}}});
  write_with(kStampColumn, kStampFromPad);
  feed(rows_with({"1000", std::to_string(now_in_millis() + 100 * kHour)}));
  EXPECT_THAT(run_to_end().log(), HasSubstr("the broker replaces the timestamps"));
  EXPECT_EQ(anomalies(), "");
}

class SinkTopics : public Sink {
 protected:
  void route_by_pad() {
    write_with("t STRING METADATA FROM 'topic'",
               "CASE WHEN pad <> '' THEN '" + name + "-' || SUBSTRING(pad FROM 1 FOR 1) END");
  }

  /// Checks that `topic` holds just the rows fed whose pad starts with its letter.
  void expect_own_rows(const std::string& topic) {
    Records own = fed;
    std::erase_if(own, [&](const Record& row) {
      return !row.value.contains(std::string(R"("pad":")") + topic.back());
    });
    ASSERT_THAT(own, Not(IsEmpty()));
    EXPECT_EQ(find_anomalies(own, read_all(topic)).report(), "") << topic;
  }

  const std::string a = name + "-a";
  const std::string b = name + "-b";
};

TEST_F(SinkTopics, OfAListEachHaveTheirOwnRules) {
  admin.create_topic(input, 1);
  admin.create_topic(a, 2);
  job.sink["topic"] = a + ";" + b;
  use_errors_topic();
  route_by_pad();
  expect_exit(start(), 1, {b, "does not exist"});

  admin.create_topic(b, 1, {{"max.message.bytes", "2000"}});
  feed(rows_with({"a", "b", std::string(3000, 'a'), "b", "a"}));
  feed_bad(rows_with({std::string(3000, 'b'), "c", ""}));
  run_to_end();
  expect_own_rows(a);
  expect_own_rows(b);
  EXPECT_THAT(expect_letters(),
              ElementsAre(HasSubstr("too large for topic '" + b),
                          HasSubstr("-c', which is not listed"), HasSubstr("names no topic")));
}

TEST_F(SinkTopics, OfAPatternAreFoundAsRowsNameThemAndReplayedTogether) {
  admin.create_topic(input, 1);
  admin.create_topic(a, 2);
  job.sink.erase("topic");
  job.sink["topic-pattern"] = name + "-[a-c]";
  use_errors_topic();
  route_by_pad();
  Weir& first = start();
  feed(rows_with({"a"}));
  feed_bad(rows_with({"b", "d"}));
  first.await_metric(kRejected, 2);

  // Its limit is far below the batches that the producer was built for.
  admin.create_topic(b, 1, {{"max.message.bytes", "2000"}});
  const auto mixed = [&] {
    Words pads;
    for (int i = 0; i < 100; ++i) pads.emplace_back(200, i % 3 == 0 ? 'a' : 'b');
    return rows_with(pads);
  };
  feed(mixed());
  first.await_metric("weir_kafka_source_committed_offset", 103);
  EXPECT_EQ(first.stop(), 0);

  feed(mixed());
  start({.kill_at = "checkpoint.after-publish"}).await_kill_point();
  Weir& last = start({.parallelism = 2});
  last.await_metric("weir_kafka_source_committed_offset", 203);
  EXPECT_EQ(last.stop(), 0);
  EXPECT_THAT(last.log(), HasSubstr("Replayed and committed"));
  expect_own_rows(a);
  expect_own_rows(b);
  EXPECT_THAT(expect_letters(), ElementsAre(HasSubstr("-b', which does not exist"),
                                            HasSubstr("-d', which does not match")));
}

class SinkBuffer : public Sink {
 protected:
  void buffer(const std::string& rows, const std::string& interval) {
    create_topics({.input_partitions = 1, .output_partitions = 1});
    job.config[kInterval] = "10min";
    job.statement =
        "CREATE TABLE newest (id BIGINT, k STRING, pad STRING, PRIMARY KEY (k) NOT ENFORCED) WITH ("
        "'connector' = 'upsert-kafka', 'key.format' = 'raw', 'value.format' = 'json', 'topic' = '" +
        output + "', 'properties.bootstrap.servers' = '" + broker_address() +
        "', 'sink.buffer-flush.max-rows' = '" + rows + "', 'sink.buffer-flush.interval' = '" +
        interval + "');\nINSERT INTO newest SELECT * FROM orders;";
  }
};

TEST_F(SinkBuffer, KeepsTheNewestOfEachKeyUntilItIsFullOrTheJobStops) {
  buffer("3", "1h");
  const Records rows = make_rows(2 * kKeys);
  const Records order = {rows[1], rows[0], rows[kKeys + 1], rows[2], rows[kKeys], rows[3]};
  writer.write(input, order);
  Weir& run = start();
  run.await_metric("weir_records_filtered_total", 1);
  run.await("the buffer drains", [&] { return visible().size() >= 3; });
  run.await_metric(kPosition, 6);
  EXPECT_EQ(values_of(visible()), values_of({order[2], order[1], order[3]}));
  EXPECT_EQ(run.stop(), 0);
  EXPECT_EQ(values_of(read_all(output)),
            values_of({order[2], order[1], order[3], order[4], order[5]}));
}

TEST_F(SinkBuffer, DrainsOnItsTimer) {
  buffer("1000", "200ms");
  feed(kKeys);
  expect_exactly_once(start());
}

TEST_F(SinkBuffer, DrainsBeforeACheckpoint) {
  buffer("1000", "1h");
  job.config[kInterval] = "100ms";
  feed(kKeys);
  Weir& run = start();
  run.await_metric("weir_kafka_source_committed_offset", kKeys);
  run.kill();
  EXPECT_EQ(anomalies(), "");
}

/// The most memory that the one live child of this thread has held, in MiB.
std::int64_t peak_memory_of_child() {
  std::string word;
  std::ifstream("/proc/thread-self/children") >> word;
  std::ifstream status("/proc/" + word + "/status");
  while (status >> word && word != "VmHWM:") continue;
  status >> word;
  return std::stoll(word) / 1024;
}

TEST_F(Sink, AFullProducerQueueOnlySlowsABackfill) {
  constexpr std::int64_t kRows = 4'000'000;
  constexpr std::int64_t kChunk = 50'000;
  constexpr std::int64_t kFillsTheQueue = 100'000;
  admin.create_topic(input, 1);
  admin.create_topic(output, 1);
  const Records chunk(kChunk, {.value = R"({"id":1})"});
  for (std::int64_t rows = 0; rows < kRows; rows += kChunk) writer.write(input, chunk);
  job.config[kInterval] = "10min";
  job.sink["properties.buffer.memory"] = "1048576";
  job.sink["properties.bootstrap.servers"] = proxy.address();

  Weir& run = start();
  std::vector<std::int64_t> peaks;
  const auto delivered = [&] { return admin.end_offsets(output)[0]; };
  // The network stops again and again, each time until the source has had to stop too.
  for (const std::int64_t mark : {kRows / 20, kRows / 4, kRows / 2}) {
    run.await("more rows are delivered", [&] { return delivered() >= mark; });
    const std::size_t stall = proxy.add({Api::kProduce, Fault::kStall});
    std::int64_t ahead = 0;
    run.await("the sink holds the source up", [&] {
      const auto position = static_cast<std::int64_t>(run.metric(kPosition).value());
      const std::int64_t before = std::exchange(ahead, position - delivered());
      return proxy.hits(stall) > 0 && ahead == before && ahead > kFillsTheQueue;
    });
    EXPECT_LT(ahead, kRows / 10);
    peaks.push_back(peak_memory_of_child());
    proxy.heal();
  }
  run.await_metric(kPosition, kRows);
  peaks.push_back(peak_memory_of_child());
  EXPECT_EQ(run.stop(), 0);
  EXPECT_THAT(run.log(), Not(HasSubstr("restarts in")));
#ifndef __SANITIZE_ADDRESS__  // ASan holds on to freed memory.
  // The rows alone come to 130 MiB, and to several times that in the client.
  EXPECT_LT(peaks.back(), peaks.front() + 48) << testing::PrintToString(peaks);
#endif
  RecordProperty("peak_mebibytes", testing::PrintToString(peaks));
  // One transaction, whose end takes an offset.
  EXPECT_EQ(admin.end_offsets(output, Isolation::kCommitted), Offsets{kRows + 1});
}

}  // namespace
}  // namespace weir::e2e
