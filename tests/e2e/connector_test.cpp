// The Kafka source and sink: offsets, lag, partitioning, weaker guarantees and bad records.

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <sstream>
#include <string>

#include <fmt/format.h>

#include "tests/e2e/harness/fixture.h"

namespace weir::e2e {
namespace {

using testing::ElementsAre;

constexpr const char* kStartupMode = "scan.startup.mode";
constexpr const char* kLag = "weir_kafka_source_records_lag";
constexpr const char* kLagMax = "weir_kafka_source_records_lag_max";
constexpr const char* kLagSeconds = "weir_kafka_source_lag_seconds";

Records on_partition(int partition, Records rows) {
  for (Record& row : rows) row.partition = partition;
  return rows;
}

class StartMode : public EndToEnd {
 protected:
  /// Each partition gets 60 rows that the job must pass over.
  StartMode() {
    create_topics({.input_partitions = 2});
    Records old = make_rows(120);
    for (Record& row : old) row.timestamp = 1000;
    writer.write(input, old);
  }
};

TEST_F(StartMode, LatestIsResolvedOnceEvenIfTheJobDiesAtOnce) {
  job.source[kStartupMode] = "latest-offset";
  start({.kill_at = "recovery.before-deploy"}).await_kill_point();
  feed(100);
  expect_exactly_once(start({.parallelism = 2}));
}

TEST_F(StartMode, GroupOffsetsAreTheDefault) {
  job.source.erase(kStartupMode);
  admin.set_group_offsets(name, input, {60, 60});
  feed(100);
  expect_exactly_once(start());
}

TEST_F(StartMode, AGroupWithoutOffsetsNeedsAResetRule) {
  job.source[kStartupMode] = "group-offsets";
  expect_exit(start(), 2, {name, input, "properties.auto.offset.reset"});
  job.source["properties.auto.offset.reset"] = "latest";
  Weir& run = start();
  run.await_running();
  feed(100);
  expect_exactly_once(run);
}

TEST_F(StartMode, SpecificOffsets) {
  job.source[kStartupMode] = "specific-offsets";
  job.source["scan.startup.specific-offsets"] = "partition:0,offset:60;partition:1,offset:60";
  feed(100);
  expect_exactly_once(start());
}

TEST_F(StartMode, Timestamp) {
  job.source[kStartupMode] = "timestamp";
  job.source["scan.startup.timestamp-millis"] = "1001";
  feed(100);
  expect_exactly_once(start());
}

TEST_F(StartMode, ACheckpointOverridesTheGroup) {
  job.source[kStartupMode] = "group-offsets";
  admin.set_group_offsets(name, input, {60, 60});
  expect_exactly_once(start_and_commit_rows());
  admin.set_group_offsets(name, input, {0, 0});
  expect_exactly_once(start_and_commit_rows());
}

class BoundedMode : public EndToEnd {
 protected:
  /// Each partition gets 60 rows that the job must read, and 60 later ones that it must not.
  BoundedMode() {
    create_topics({.input_partitions = 2});
    Records old = make_rows(120);
    for (Record& row : old) row.timestamp = 1000;
    feed(old);
    writer.write(input, make_rows(120));
  }

  void expect_end_at_offset_60() {
    expect_exit(start({.parallelism = 2}), 0);
    EXPECT_EQ(anomalies(), "");
    EXPECT_THAT(admin.group_offsets(name, input), ElementsAre(60, 60));
  }
};

TEST_F(BoundedMode, Timestamp) {
  job.source["scan.bounded.mode"] = "timestamp";
  job.source["scan.bounded.timestamp-millis"] = "1001";
  expect_end_at_offset_60();
}

TEST_F(BoundedMode, GroupOffsetsMustExist) {
  job.source["scan.bounded.mode"] = "group-offsets";
  expect_exit(start(), 2, {name, input, "scan.bounded.mode"});
  admin.set_group_offsets(name, input, {60, 60});
  expect_end_at_offset_60();
}

TEST_F(BoundedMode, SpecificOffsetsFallBackOnTheGroup) {
  job.source["scan.bounded.mode"] = "specific-offsets";
  job.source["scan.bounded.specific-offsets"] = "partition:1,offset:60";
  admin.set_group_offsets(name, input, {60, 5});
  expect_end_at_offset_60();
}

class GroupOffsets : public EndToEnd {
 protected:
  GroupOffsets() { create_topics({.input_partitions = 2}); }

  Offsets committed() { return admin.group_offsets(name, input); }

  void turn_checkpoints_off() {
    job.config.erase(kInterval);
    job.sink["sink.delivery-guarantee"] = "at-least-once";
    job.sink.erase("sink.transactional-id-prefix");
    job.sink.erase(kTransactionTimeout);
    job.source["properties.auto.commit.interval.ms"] = "100";
  }
};

TEST_F(GroupOffsets, FollowCheckpoints) {
  Weir& run = start_and_commit_rows({.parallelism = 2});
  run.await("the group has the offsets", [&] { return committed() == Offsets{120, 120}; });
  run.await_metric("weir_kafka_source_committed_offset", 240);
  EXPECT_GE(run.metric("weir_kafka_source_commits_succeeded_total"), 2);
  EXPECT_EQ(run.metric("weir_kafka_source_commits_failed_total"), 0);
}

TEST_F(GroupOffsets, NeverRunAheadOfACheckpointEvenIfAutoCommitIsAskedFor) {
  job.source["properties.enable.auto.commit"] = "true";
  job.source["properties.auto.commit.interval.ms"] = "1";
  feed(100);
  Weir& run = start({.kill_at = "checkpoint.before-publish"});
  run.await_kill_point();
  EXPECT_THAT(committed(), testing::Each(testing::Le(0)));
  EXPECT_THAT(run.log(), HasSubstr("enable.auto.commit"));
}

TEST_F(GroupOffsets, CanBeLeftAlone) {
  job.source["properties.commit.offsets.on.checkpoint"] = "false";
  expect_exactly_once(start_and_commit_rows());
  EXPECT_THAT(committed(), ElementsAre(-1, -1));
}

TEST_F(GroupOffsets, AreAutoCommittedWithoutCheckpointsAndResumedFrom) {
  turn_checkpoints_off();
  job.source[kStartupMode] = "group-offsets";
  job.source["properties.auto.offset.reset"] = "earliest";
  Weir& run = start_and_commit_rows();
  run.await("the group has the offsets", [&] { return committed() == Offsets{120, 120}; });
  run.kill();
  expect_exactly_once(start_and_commit_rows());
  EXPECT_THAT(committed(), ElementsAre(240, 240));
}

TEST_F(GroupOffsets, AreNotAutoCommittedIfThatIsTurnedOff) {
  turn_checkpoints_off();
  job.source["properties.enable.auto.commit"] = "false";
  expect_exactly_once(start_and_commit_rows());
  EXPECT_THAT(committed(), ElementsAre(-1, -1));
}

class Source : public EndToEnd {
 protected:
  void grow_input(int partitions) {
    admin.grow_topic(input, partitions);
    // The old one would go on believing in the old count.
    writer = Writer();
  }

  void stop_at_offset_100() {
    create_topics({.input_partitions = 1});
    feed(100);
    expect_exactly_once(start());
  }
};

TEST_F(Source, O1DeletedRecordsStopTheJobUnlessSkippingIsChosen) {
  stop_at_offset_100();
  writer.write(input, make_rows(400));
  feed(100);
  admin.delete_records_below(input, 0, 500);
  expect_exit(start(), 1, {input, "partition 0", "100 to 499", "scan.data-loss.policy"});
  EXPECT_THAT(anomalies(), testing::StartsWith("100 lost"));

  job.source["scan.data-loss.policy"] = "skip";
  Weir& run = start();
  run.await_metric("weir_kafka_source_offsets_lost_total", 400);
  expect_exactly_once(run);
  EXPECT_THAT(run.log(), HasSubstr("100 to 499"));
}

TEST_F(Source, ARecreatedTopicStopsTheJobUnlessSkippingIsChosen) {
  stop_at_offset_100();
  admin.delete_topic(input);
  admin.create_topic(input, 1);
  writer = Writer();
  // More than before, so that the saved offset exists again.
  feed(300);
  expect_exit(start(), 1, {input, "partition 0", "scan.data-loss.policy"});
  job.source["scan.data-loss.policy"] = "skip";
  expect_exactly_once(start());
}

TEST_F(Source, ATopicRecreatedUnderASkippingJobIsReadOnce) {
  create_topics({.input_partitions = 1});
  job.source["scan.data-loss.policy"] = "skip";
  Weir& run = start_and_commit_rows();
  run.pause();
  admin.delete_topic(input);
  admin.create_topic(input, 1);
  writer = Writer();
  feed(10);
  run.resume();
  run.await_log("Reading from the beginning");
  feed(10);
  expect_exactly_once(run);
}

TEST_F(Source, O2NewPartitionsAreDiscoveredAndReadFromTheirBeginning) {
  create_topics({.input_partitions = 2});
  job.source[kStartupMode] = "latest-offset";
  Weir& run = start({.parallelism = 3});
  run.await_running();
  grow_input(4);
  feed(on_partition(2, make_rows(kKeys / 2)));
  feed(on_partition(3, make_rows(kKeys / 2)));
  await_output(run);
  run.await("the new partitions have a lag",
            [&] { return run.metric(kLag, "partition=\"3\"") == 0; });
  EXPECT_EQ(run.metric(kRestarts), 0);
  run.kill();

  // And one that appears while the job is down.
  grow_input(5);
  feed(on_partition(4, make_rows(kKeys)));
  expect_exactly_once(start({.parallelism = 2}));
}

TEST_F(Source, O3ABoundedReadEndsOnMarkersAbortsAndEmptyPartitions) {
  create_topics({.input_partitions = 4});
  Writer upstream(name + "-upstream");
  fed = on_partition(0, make_rows(kKeys / 2));
  for (const Record& row : on_partition(1, make_rows(kKeys / 2))) fed.push_back(row);
  upstream.write(input, fed);
  upstream.commit();
  upstream.write(input, on_partition(1, make_rows(10)));
  upstream.write(input, on_partition(2, make_rows(10)));
  upstream.abort();
  wait_until("the abort is written", [&] { return !admin.has_open_transaction(input); });

  make_bounded();
  expect_exit(start({.parallelism = 2}), 0);
  EXPECT_EQ(anomalies(), "");
  EXPECT_EQ(admin.group_offsets(name, input), admin.end_offsets(input));
}

TEST_F(Source, O3ABoundedReadEndsAtAnOffsetThatWasCompactedAway) {
  create_topics({.input_partitions = 1});
  admin.configure_topic(input, "cleanup.policy", "compact");
  admin.configure_topic(input, "min.cleanable.dirty.ratio", "0.0");
  admin.configure_topic(input, "segment.ms", "1000");
  // Offsets 0 to 4 survive, and 5 to 9 are overwritten by 10. The last record closes the segment.
  Records rows = make_rows(12);
  for (int i = 0; i < 12; ++i) rows[i].timestamp = i < 11 ? 1000 : 5000;
  for (int i = 5; i < 11; ++i) rows[i].key = "overwritten";
  for (const Record& row : rows) writer.write(input, {row});
  fed.assign(rows.begin(), rows.begin() + 5);
  wait_until("the broker compacts the topic", [&] { return read_all(input).size() == 7; });

  job.source["scan.bounded.mode"] = "specific-offsets";
  job.source["scan.bounded.specific-offsets"] = "partition:0,offset:8";
  expect_exit(start(), 0);
  EXPECT_EQ(anomalies(), "");
  EXPECT_THAT(admin.group_offsets(name, input), ElementsAre(8));
}

TEST_F(Source, ReadingUncommittedTakesAbortedAndOpenTransactions) {
  create_topics({.input_partitions = 1});
  Writer upstream(name + "-upstream");
  fed = make_rows(20);
  upstream.write(input, {fed.begin(), fed.begin() + 10});
  upstream.abort();
  upstream.write(input, {fed.begin() + 10, fed.end()});
  job.source["properties.isolation.level"] = "read_uncommitted";
  make_bounded();
  expect_exit(start(), 0);
  EXPECT_EQ(anomalies(), "");
}

TEST_F(Source, ATopicDeletedUnderTheJobStopsIt) {
  create_topics();
  Weir& run = start_and_commit_rows();
  admin.delete_topic(input);
  EXPECT_EQ(run.wait(), 1);
  EXPECT_THAT(run.log(), testing::ContainsRegex("failed: [^\n]*" + input + "[^\n]*does not exist"));
}

TEST_F(Source, CarriesOnAfterAnOutageOfItsOwnCluster) {
  create_topics();
  job.source["properties.bootstrap.servers"] = proxy.address();
  Weir& run = start_and_commit_rows({.parallelism = 2});
  proxy.cut();
  run.await_metric(kLagMax, std::nullopt);
  run.await_checkpoint();
  feed(500);
  proxy.heal();
  await_output(run);
  run.await_metric(kLagMax, 0);
  run.await_metric("weir_kafka_source_committed_offset", fed.size());
  expect_exactly_once(run);
}

TEST_F(Source, ABoundSurvivesACrash) {
  create_topics();
  feed(500);
  make_bounded();
  start({.kill_at = "checkpoint.before-publish"}).await_kill_point();
  writer.write(input, make_rows(500));
  expect_exit(start({.parallelism = 2}), 0);
  EXPECT_EQ(anomalies(), "");
}

class MalformedRecord : public EndToEnd {
 protected:
  MalformedRecord() { create_topics({.input_partitions = 2}); }

  const Words malformed = {R"({"id":1,"k":"trunc)", "{\"id\":1,\"k\":\"\xff\xfe\"}",
                           R"({"id":007})", std::string("\1\0\0\0\7avro", 9), R"({"id":12.7})"};
};

TEST_F(MalformedRecord, StopsTheJobOnceWithNothingCommittedPastIt) {
  Weir& run = start_and_commit_rows();
  Records batch = on_partition(1, make_rows(10));
  batch.insert(batch.begin(), {.value = R"({"id":"seven"})", .partition = 1});
  writer.write(input, batch);
  const Words place_and_cause = {input, "partition 1", "offset 120", "'id'", "seven"};
  expect_exit(run, 1, place_and_cause);
  expect_exit(start({.parallelism = 2}), 1, place_and_cause);
  EXPECT_EQ(anomalies(), "");
  EXPECT_LE(admin.group_offsets(name, input)[1], 120);
}

TEST_F(MalformedRecord, OfEachKindIsNamedByItsOffset) {
  for (const std::string& value : malformed) writer.write(input, {{.value = value}});
  job.source[kStartupMode] = "specific-offsets";
  for (std::size_t offset = 0; offset < malformed.size(); ++offset) {
    job.source["scan.startup.specific-offsets"] = fmt::format("partition:0,offset:{}", offset);
    expect_exit(start({.arguments = {"--fresh"}}), 1,
                {input, fmt::format("partition 0, offset {}:", offset)});
  }
}

TEST_F(MalformedRecord, IsSkippedAndCountedOnRequestAndSpoilsNoOther) {
  job.source["scan.errors.policy"] = "skip";
  for (const std::string& value : malformed) {
    writer.write(input, {{.value = value}});
    feed(kKeys);
  }
  start({.kill_at = "checkpoint.before-publish"}).await_kill_point();
  Weir& run = start({.parallelism = 2});
  run.await_metric("weir_records_rejected_total", malformed.size());
  expect_exactly_once(run);
}

class Lag : public Source {
 protected:
  /// One committed transaction, so that each partition ends in a marker and not in a row.
  Weir& drain_one_transaction() {
    create_topics({.input_partitions = 2});
    Writer upstream(name + "-upstream");
    fed = make_rows(kKeys);
    upstream.write(input, fed);
    upstream.commit();
    Weir& run = start();
    await_output(run);
    return run;
  }
};

TEST_F(Lag, O4IsZeroInKafkasGroupToolOnceDrained) {
  Weir& run = drain_one_transaction();
  run.await_metric(kLag, 0);
  run.await_metric("weir_kafka_source_committed_offset", kKeys + 2);
  Process& tool = kafka_tool("org.apache.kafka.tools.consumer.group.ConsumerGroupCommand",
                             {"--describe", "--group", name});
  ASSERT_EQ(tool.wait(), 0);
  // The columns are partition, committed offset, log end and lag.
  EXPECT_THAT(tool.output(), AllOf(testing::ContainsRegex(input + " +0 +13 +13 +0 "),
                                   testing::ContainsRegex(input + " +1 +13 +13 +0 ")));
}

TEST_F(Lag, O4IsZeroInPrometheusOnceDrained) {
  job.config["metrics.naming"] = "flink";
  Weir& run = drain_one_transaction();
  write_file("prometheus.yml", fmt::format("scrape_configs:\n"
                                           "  - job_name: weir\n"
                                           "    scrape_interval: 1s\n"
                                           "    static_configs:\n"
                                           "      - targets: ['{}:{}']\n",
                                           kLoopback, run.metrics_port()));
  const ReservedPort port;
  Process& prometheus = spawn({.arguments = {"prometheus", "--config.file=prometheus.yml",
                                             "--web.listen-address=" + port.address()}});
  const auto query = [&](const std::string& expression) {
    return http_get(port.number(), "/api/v1/query?query=" + expression);
  };
  prometheus.await("Prometheus has a lag of 0",
                   [&] { return query(kLagMax).contains(R"(,"0"])"); });
  EXPECT_THAT(query(kLagMax), AllOf(HasSubstr(R"("job_name":"copy")"),
                                    HasSubstr(R"("subtask":"0")"), HasSubstr(R"("operator":")")));
  EXPECT_THAT(query(kLag), AllOf(HasSubstr(R"("partition":"0")"), HasSubstr(R"("partition":"1")"),
                                 HasSubstr(R"("topic":")" + input)));

  const std::string flink = "flink_taskmanager_job_task_operator_";
  EXPECT_THAT(query(flink + "KafkaSourceReader_KafkaConsumer_records_lag_max"),
              AllOf(HasSubstr(R"(,"0"])"), HasSubstr(R"("subtask_index":"0")"),
                    HasSubstr(R"("operator_name":"source:orders")"), HasSubstr(R"("tm_id":")"),
                    testing::ContainsRegex(R"("job_id":"[0-9a-f]{32}","job_name":"copy")")));
  std::string filtered_topic = input;
  std::ranges::replace(filtered_topic, '-', '_');
  // The last offset of each partition is that of its commit marker.
  EXPECT_EQ(run.metric(flink + "KafkaSourceReader_topic_partition_currentOffset", filtered_topic),
            kKeys);
  EXPECT_EQ(run.metric(flink + "pendingRecords"), 0);
  EXPECT_GT(run.metric("flink_jobmanager_job_numberOfCompletedCheckpoints"), 0);
}

TEST_F(Lag, ThePageOfMetricsFollowsPrometheusConventions) {
  Weir& run = drain_one_transaction();
  run.await_metric("weir_kafka_source_committed_offset", kKeys + 2);
  const std::string page = http_get(run.metrics_port(), "/metrics");
  EXPECT_THAT(page, AllOf(HasSubstr(kLagSeconds), Not(HasSubstr("flink_"))));
  std::istringstream lines(page);
  for (std::string line, previous; std::getline(lines, line); previous = line) {
    if (!line.starts_with("# TYPE ")) continue;
    EXPECT_THAT(previous, testing::StartsWith("# HELP "));
    EXPECT_THAT(line, testing::MatchesRegex("# TYPE [a-z_]+ [a-z]+"));
    EXPECT_EQ(line.contains("_total "), line.ends_with(" counter")) << line;
  }
}

TEST_F(Lag, ThePageOfMetricsPassesPromtool) {
  constexpr int kNotFound = 127;
  if (spawn({.arguments = {"promtool", "--version"}}).wait() == kNotFound) {
    GTEST_SKIP() << "promtool is not on PATH";
  }
  Weir& run = drain_one_transaction();
  run.await_metric("weir_kafka_source_committed_offset", kKeys + 2);
  const std::string page = http_get(run.metrics_port(), "/metrics");
  Process& promtool = spawn({.arguments = {"promtool", "check", "metrics"}, .input = page});
  EXPECT_EQ(promtool.wait(), 0);
}

TEST_F(Lag, FollowsThePositionWhileALongIntervalLeavesTheGroupStale) {
  create_topics({.input_partitions = 1});
  admin.set_group_offsets(name, input, {0});
  job.config[kInterval] = "10min";
  feed(500);
  Weir& run = start();
  run.await_metric(kPosition, 500);
  EXPECT_EQ(run.metric(kLagMax), 0);
  EXPECT_EQ(run.metric(kLagSeconds), 0);
  EXPECT_THAT(admin.group_offsets(name, input), ElementsAre(0));
}

TEST_F(Lag, O5IsZeroThenRisesBehindABlockedSinkThenIsAbsentInAnOutage) {
  create_topics({.input_partitions = 1});
  job.sink["properties.compression.type"] = "lz4";
  use_proxy();
  Weir& run = start();
  run.await_running();
  EXPECT_EQ(run.metric(kLagMax), 0);
  EXPECT_EQ(run.metric(kLag), 0);
  EXPECT_EQ(run.metric(kLagSeconds), 0);

  proxy.add({Api::kProduce, Fault::kStall});
  // Far more than the sink buffers, so that the source has to stop.
  constexpr int kRows = 20'000;
  for (int rows = 0; rows < kRows; rows += 2000) writer.write(input, make_rows(2000, 8000));
  const auto shows_end_at = [&](double end) {
    const double lag = run.metric(kLagMax).value_or(0);
    return lag > 1000 && lag + run.metric(kPosition).value_or(0) == end;
  };
  run.await("the lag shows", [&] { return shows_end_at(kRows); });
  writer.write(input, make_rows(1000));
  run.await("the lag rises", [&] { return shows_end_at(kRows + 1000); });
  run.await("it rises in seconds too, with no new row",
            [&, before = run.metric(kLagSeconds).value()] {
              return run.metric(kLagSeconds) > before + 1;
            });
  grow_input(2);
  writer.write(input, on_partition(1, make_rows(7)));
  run.await("a new partition has its lag",
            [&] { return run.metric(kLag, "partition=\"1\"") == 7; });
  proxy.cut();
  run.await_metric(kLagMax, std::nullopt);
  EXPECT_EQ(run.metric(kLag), std::nullopt);
  EXPECT_EQ(run.metric(kLagSeconds), std::nullopt);
}

TEST_F(Lag, LeavesOutAnOpenUpstreamTransactionWhichTheLogEndShows) {
  create_topics({.input_partitions = 1});
  Writer upstream(name + "-upstream");
  const Records rows = make_rows(50);
  upstream.write(input, rows);
  Weir& run = start();
  run.await_metric("weir_kafka_source_log_end_offset", 50);
  run.await_metric(kLag, 0);
  EXPECT_EQ(run.metric(kPosition), 0);
  upstream.commit();
  fed = rows;
  expect_exactly_once(run);
}

class Partitioner : public EndToEnd {
 protected:
  /// Without keys, and with input partition N read by subtask N.
  Weir& copy_without_keys(const std::string& partitioner, int subtasks, int partitions) {
    create_topics({.input_partitions = subtasks, .output_partitions = partitions});
    job.sink.erase("key.format");
    job.sink.erase("key.fields");
    job.sink["sink.partitioner"] = partitioner;
    feed(10 * kKeys);
    for (Record& row : fed) row.key.reset();
    make_bounded();
    Weir& run = start({.parallelism = subtasks});
    expect_exit(run, 0);
    EXPECT_EQ(anomalies(), "");
    return run;
  }

  void expect_subtask_modulo(int partitions) {
    std::map<std::string, int> subtask_of;
    for (const Record& row : fed) subtask_of[row.value] = row.partition;
    for (const Record& row : visible()) {
      ASSERT_EQ(row.partition, subtask_of.at(row.value) % partitions) << row.value;
    }
  }
};

TEST_F(Partitioner, KeyedRowsLandWhereJavasClientPutsThem) {
  constexpr int kPartitions = 7;
  create_topics({.output_partitions = kPartitions});
  // Murmur2 works in words of four bytes, and Java's bytes are signed.
  Words keys = {""};
  for (int i = 0; i < 200; ++i) keys.push_back(fmt::format("{}{}", std::string(i % 9, 'k'), i));
  for (int i = 0; i < 40; ++i) keys.push_back(fmt::format("{}{}é東", i, std::string(i % 4, 'k')));
  std::string lines;
  Records rows;
  for (const std::string& key : keys) {
    lines += key + "\tvalue\n";
    rows.push_back({key, fmt::format(R"({{"id":0,"k":"{}","pad":""}})", key)});
  }
  feed(rows);

  const std::string reference = name + "-java";
  admin.create_topic(reference, kPartitions);
  Process& java = kafka_tool("org.apache.kafka.tools.ConsoleProducer",
                             {"--topic", reference, "--reader-property", "parse.key=true"}, lines);
  ASSERT_EQ(java.wait(), 0);
  expect_exactly_once(start());

  const auto placement = [&](const std::string& topic) {
    std::map<std::string, int> partition_of;
    for (const Record& row : read_all(topic)) partition_of[row.key.value()] = row.partition;
    return partition_of;
  };
  EXPECT_EQ(placement(output), placement(reference));
}

TEST_F(Partitioner, FixedWrapsSubtasksAroundThePartitions) {
  const std::string log = copy_without_keys("fixed", 3, 2).log();
  expect_subtask_modulo(2);
  EXPECT_THAT(log, Not(HasSubstr("empty")));
}

TEST_F(Partitioner, FixedWarnsOfPartitionsThatStayEmpty) {
  const std::string log = copy_without_keys("fixed", 2, 5).log();
  expect_subtask_modulo(5);
  EXPECT_THAT(log, HasSubstr("stay empty: 2, 3, 4\n"));
}

TEST_F(Partitioner, RoundRobinReallyCycles) {
  copy_without_keys("round-robin", 1, 4);
  std::map<int, int> counts;
  for (const Record& row : visible()) ++counts[row.partition];
  EXPECT_EQ(counts, (std::map<int, int>{{0, 60}, {1, 60}, {2, 60}, {3, 60}}));
}

TEST_F(Partitioner, DefaultKeepsRowsWithoutKeysInBatches) {
  copy_without_keys("default", 1, 4);
  std::map<std::string, int> partition_of;
  for (const Record& row : visible()) partition_of[row.value] = row.partition;
  std::size_t switches = 0;
  for (std::size_t i = 1; i < fed.size(); ++i) {
    if (partition_of.at(fed[i].value) != partition_of.at(fed[i - 1].value)) ++switches;
  }
  EXPECT_LT(switches, fed.size() / 4);
}

TEST_F(Partitioner, DefaultMovesOnToEveryPartitionInTime) {
  create_topics();
  job.sink.erase("key.format");
  job.sink.erase("key.fields");
  const std::jthread feeder = keep_feeding();
  start().await("no partition is empty", [&] {
    std::set<int> partitions;
    for (const Record& row : visible()) partitions.insert(row.partition);
    return partitions.size() == 3;
  });
}

class Guarantee : public EndToEnd {
 protected:
  void choose(const std::string& guarantee) {
    create_topics();
    job.sink["sink.delivery-guarantee"] = guarantee;
    job.sink.erase("sink.transactional-id-prefix");
    job.sink.erase(kTransactionTimeout);
  }

  /// Returns once the job has taken new rows that the broker never gets.
  Weir& start_and_stall_delivery() {
    use_proxy();
    Weir& run = start_and_commit_rows();
    proxy.add({Api::kProduce, Fault::kStall});
    feed(500);
    run.await_metric(kPosition, fed.size());
    return run;
  }
};

TEST_F(Guarantee, AtLeastOnceCompletesNoCheckpointOverUndeliveredRows) {
  choose("at-least-once");
  job.config["execution.checkpointing.timeout"] = "1s";
  job.config["execution.checkpointing.tolerable-failed-checkpoints"] = "1000";
  Weir& run = start_and_stall_delivery();
  const auto failed = [&] { return run.metric("weir_checkpoints_failed_total").value(); };
  run.await("a checkpoint times out", [&, before = failed()] { return failed() > before; });
  run.kill();
  proxy.cut();
  proxy.heal();
  job.config.erase("execution.checkpointing.timeout");
  EXPECT_EQ(start_and_commit_rows({.parallelism = 2}).stop(), 0);
  EXPECT_THAT(find_anomalies(fed, read_all(output)).lost, testing::IsEmpty());
}

TEST_F(Guarantee, NoneDoesNotHoldCheckpointsUpButDeliversAtAStop) {
  choose("none");
  Weir& run = start_and_stall_delivery();
  run.await_checkpoint();
  proxy.heal();
  EXPECT_EQ(run.stop(), 0);
  EXPECT_EQ(anomalies(), "");
}

TEST_F(Guarantee, NoneFailsAStopThatCannotDeliver) {
  choose("none");
  job.sink["properties.delivery.timeout.ms"] = "5000";
  Weir& run = start_and_stall_delivery();
  EXPECT_EQ(run.stop(), 1);
  EXPECT_THAT(run.log(), HasSubstr(output));
}

TEST_F(Guarantee, TheDefaultWritesNoTransactionsAndNeedsNoCheckpoints) {
  choose("");
  job.sink.erase("sink.delivery-guarantee");
  feed(500);
  make_bounded();
  job.config.erase(kInterval);
  expect_exit(start({.parallelism = 2}), 0);
  EXPECT_EQ(anomalies(), "");
  const Offsets ends = admin.end_offsets(output);
  EXPECT_EQ(ends[0] + ends[1] + ends[2], 500);
}

TEST_F(Guarantee, ExactlyOnceShowsNothingBeforeACheckpoint) {
  create_topics();
  Weir& run = start_and_write_without_checkpoint(2);
  EXPECT_THAT(admin.end_offsets(output, Isolation::kCommitted), ElementsAre(0, 0, 0));
  EXPECT_EQ(run.stop(), 0);
  EXPECT_EQ(anomalies(), "");
}

TEST_F(Guarantee, ExactlyOnceCarriesOnThroughAbortedCheckpoints) {
  create_topics();
  job.config["execution.checkpointing.timeout"] = "1s";
  job.config["execution.checkpointing.tolerable-failed-checkpoints"] = "1000";
  Weir& run = start_and_stall_delivery();
  const auto failed = [&] { return run.metric("weir_checkpoints_failed_total").value(); };
  run.await("a checkpoint times out", [&, before = failed()] { return failed() > before; });
  feed(500);
  proxy.heal();
  await_output(run);
  EXPECT_EQ(run.metric(kRestarts), 0);
  run.kill();
  job.config.erase("execution.checkpointing.timeout");
  expect_exactly_once(start_and_commit_rows({.parallelism = 2}));
}

}  // namespace
}  // namespace weir::e2e
