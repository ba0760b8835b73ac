// What Weir assumes of Kafka when brokers fail, as listed in docs/guarantees.md.

#include <algorithm>
#include <stdexcept>

#include <fmt/format.h>

#include "tests/faults/replicated.h"
#include "tests/faults/text.h"

namespace weir::e2e {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::ThrowsMessage;

/// It reports the broker's first answer instead of trying again.
Writer writer_with_acks(const std::string& acks) {
  return Writer("", {{"acks", acks},
                     {"enable.idempotence", "false"},
                     {"compression.type", "none"},
                     {"retries", "0"},
                     {"request.timeout.ms", "1500"}});
}

class Acks : public Replicated {
 protected:
  /// Leaves broker 0 leading `input`, with followers that count as in sync but fetch nothing.
  void cut_off_followers() {
    admin.create_topic_on(input, {0, 1, 2});
    writer.write(input, rows({"replicated"}));
    brokers.pause(1);
    brokers.pause(2);
    // This also uses up the fetches that were waiting at the leader.
    EXPECT_THAT([&] { writer_with_acks("all").write(input, rows({"in doubt"})); },
                ThrowsMessage<std::runtime_error>(HasSubstr("timed out")));
  }

  void replace_leader() {
    brokers.kill(0);
    brokers.revive(1);
    brokers.revive(2);
    EXPECT_NE(brokers.leader_of(input), 0);
  }

  void expect_lost_with_the_leader(const std::string& acks) {
    cut_off_followers();
    Writer hasty = writer_with_acks(acks);
    hasty.write(input, rows({"reported as written"}));
    wait_until("the leader has the record", [&] {
      return content_of(brokers.segments(0, input).back()).contains("reported as written");
    });
    replace_leader();
    EXPECT_THAT(values_in(input),
                AllOf(Contains("replicated"), Not(Contains("reported as written"))));
  }
};

TEST_F(Acks, ZeroLosesARecordThatOnlyTheDeadLeaderHad) { expect_lost_with_the_leader("0"); }

TEST_F(Acks, OneLosesARecordThatOnlyTheDeadLeaderHad) { expect_lost_with_the_leader("1"); }

TEST_F(Acks, AllConfirmsOnlyWhatOutlivesTheLeader) {
  cut_off_followers();
  replace_leader();
  EXPECT_THAT(values_in(input), Contains("replicated"));
}

using Election = Replicated;

TEST_F(Election, AControllerThatDiesIsReplacedAndItsPartitionGoesToAReplicaInSync) {
  const int dead = brokers.controller();
  admin.create_topic_on(input, {dead, (dead + 1) % 3, (dead + 2) % 3});
  writer.write(input, rows({"before"}));
  brokers.kill(dead);
  EXPECT_NE(brokers.controller(), dead);
  EXPECT_NE(brokers.leader_of(input), dead);
  await_in_sync(input, 2);
  writer.write(input, rows({"meanwhile"}));
  EXPECT_THAT(values_in(input), ElementsAre("before", "meanwhile"));

  brokers.revive(dead);
  await_in_sync(input, 3);
  EXPECT_EQ(content_of(brokers.segments(dead, input).back()),
            content_of(brokers.segments(brokers.leader_of(input), input).back()));
}

TEST_F(Election, TooFewReplicasInSyncRefuseWritesUntilOneIsBack) {
  admin.create_topic_on(input, {0, 1});
  ASSERT_EQ(admin.topic_setting(input, "min.insync.replicas"), "2");
  brokers.shut_down(1);
  await_in_sync(input, 1);
  EXPECT_THAT([&] { writer_with_acks("all").write(input, rows({"refused"})); },
              ThrowsMessage<std::runtime_error>(HasSubstr("Not enough in-sync replicas")));
  brokers.restore({input});
  writer.write(input, rows({"taken"}));
  EXPECT_THAT(values_in(input), ElementsAre("taken"));
}

using DeadBroker = Replicated;

/// Each source's client sends its questions about topics to one broker, which Kafka picks at
/// random.
TEST_F(DeadBroker, LeavesNoSourceWithoutItsLag) {
  constexpr int kSources = 10;
  admin.create_topic_on(input, {1, 2});
  std::string tables = "CREATE TABLE nowhere (id BIGINT) WITH ('connector' = 'blackhole');\n";
  std::string query;
  for (int source = 0; source < kSources; ++source) {
    tables += fmt::format(
        "CREATE TABLE t{} (id BIGINT) WITH ('connector' = 'kafka', 'topic' = '{}', 'format' = "
        "'json', 'scan.startup.mode' = 'earliest-offset', 'properties.bootstrap.servers' = "
        "'{}');\n",
        source, input, broker_address());
    query += fmt::format("{} SELECT id FROM t{}", source == 0 ? "" : " UNION ALL", source);
  }
  write_file("many.sql", tables + "INSERT INTO nowhere" + query + ";");
  Weir& run = weir({"run", "many.sql", "-D", "metrics.port=0", "-D", "rest.port=0"});
  run.await_running();
  brokers.kill(0);
  feed(1);
  run.await_metric("weir_kafka_source_log_end_offset", kSources);
}

using Coordinator = Replicated;

TEST_F(Coordinator, ThatTakesOverAGroupKnowsItsOffsets) {
  admin.create_topic(input, 2);
  admin.set_group_offsets(name, input, {3, 5});
  brokers.restore({kOffsetsTopic});
  const int old = brokers.leader_of(kOffsetsTopic);
  brokers.kill(old);
  EXPECT_NE(brokers.leader_of(kOffsetsTopic), old);
  // It answers from below its high watermark, which at first may lie before the last commit.
  wait_until("the new coordinator has the offsets",
             [&] { return admin.group_offsets(name, input) == Offsets{3, 5}; });
}

TEST_F(Coordinator, ThatTakesOverATransactionalIdStillFencesItsOlderEpoch) {
  admin.create_topic(input, 1);
  Writer older(name);
  older.write(input, rows({"of the older epoch"}));
  brokers.restore({kTransactionsTopic});
  brokers.kill(brokers.leader_of(kTransactionsTopic));
  Writer newer(name);
  EXPECT_THAT([&] { older.commit(); }, ThrowsMessage<std::runtime_error>(HasSubstr("fenced")));
  newer.write(input, rows({"of the newer epoch"}));
  newer.commit();
  EXPECT_THAT(values_in(input), ElementsAre("of the newer epoch"));
}

/// `input` has ten records on both its replicas, and ten more that only broker 0 has.
class UncleanElection : public Replicated {
 protected:
  UncleanElection() {
    admin.create_topic_on(input, {0, 1}, {{"min.insync.replicas", "1"}});
    create_output(output, 1);
    feed(10);
    brokers.shut_down(1);
    await_in_sync(input, 1);
    feed(10);
  }

  /// The new log soon has other records at the offsets that were read.
  void lose_the_ten_and_write_on() {
    brokers.kill(0);
    brokers.revive(1);
    wait_until("the partition has no leader", [&] {
      const std::vector<Replicas> partitions = admin.replicas(input);
      return !partitions.empty() && partitions.front().leader < 0;
    });
    admin.elect_unclean_leader(input, 1);
    // The old writer's sequence numbers are past the end of the log.
    writer = Writer();
    feed(30);
    ASSERT_THAT(admin.end_offsets(input), ElementsAre(40));
  }

  void expect_report(Weir& run) {
    EXPECT_EQ(run.wait(), 1);
    EXPECT_THAT(run.log(),
                AllOf(HasSubstr("was cut back to offset 10, but the job is at offset 20"),
                      HasSubstr("scan.data-loss.policy")));
  }
};

TEST_F(UncleanElection, IsReportedByARunningJob) {
  Weir& run = start();
  await_output(run);
  await_input(run);
  run.pause();
  lose_the_ten_and_write_on();
  run.resume();
  expect_report(run);
}

TEST_F(UncleanElection, IsReportedByAJobThatWasDownAndCanBeSkipped) {
  expect_exactly_once(start());
  lose_the_ten_and_write_on();
  expect_report(start());
  // Having started and failed, it still knows.
  expect_report(start({.parallelism = 2}));
  job.source["scan.data-loss.policy"] = "skip";
  Weir& run = start();
  expect_exactly_once(run);
  EXPECT_THAT(run.log(), HasSubstr("Going on from offset 10"));
}

}  // namespace
}  // namespace weir::e2e
