// The protocol of docs/exactly-once.md under crashes, outages and rival runs.

#include <array>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <random>
#include <set>
#include <string>
#include <thread>

#include "tests/e2e/harness/fixture.h"

namespace weir::e2e {
namespace {

using Harness = EndToEnd;

TEST_F(Harness, JudgesWhatIsCommittedOnTheBroker) {
  create_topics({.input_partitions = 1});
  feed(3);
  Writer forger(name);
  forger.write(output, {fed[0], fed[2]});
  EXPECT_TRUE(admin.has_open_transaction(output));
  forger.abort();
  forger.write(output, {fed[0], fed[1], fed[1]});
  forger.commit();
  EXPECT_EQ(anomalies(),
            "1 lost, first " + fed[2].value + "\n1 duplicated, first " + fed[1].value + "\n");
}

using Crash = EndToEnd;
using CrashWhileRunning = With<Crash, const char*>;
using CrashWhileRecovering = With<Crash, const char*>;
using CrashAtRandom = With<Crash, int>;

TEST_P(CrashWhileRunning, KeepsEveryRowOnceThroughRescaling) {
  create_topics();
  const std::string point = GetParam();
  {
    const std::jthread feeder = keep_feeding();
    start({.parallelism = 3, .kill_at = point}).await_kill_point();
    start({.parallelism = 5, .kill_at = point + ":3"}).await_kill_point();
    start({.parallelism = 1, .kill_at = point + ":2"}).await_kill_point();
  }
  expect_exactly_once(start_and_commit_rows({.parallelism = 2}));
}

INSTANTIATE_TEST_SUITE_P(At, CrashWhileRunning,
                         testing::Values("checkpoint.before-publish", "checkpoint.after-publish",
                                         "sink.before-commit", "sink.after-commit"),
                         plain_name);

TEST_P(CrashWhileRecovering, KeepsEveryRowOnceThroughRescaling) {
  create_topics();
  crash_with_pending_output(3, make_rows(500));
  feed(500);
  start({.parallelism = 5, .kill_at = GetParam()}).await_kill_point();
  start({.parallelism = 1, .kill_at = GetParam()}).await_kill_point();
  expect_exactly_once(start_and_commit_rows({.parallelism = 2}));
}

INSTANTIATE_TEST_SUITE_P(At, CrashWhileRecovering,
                         testing::Values("recovery.after-fence", "recovery.during-replay",
                                         "recovery.before-deploy"),
                         plain_name);

TEST_P(CrashAtRandom, KeepsEveryRowOnceThroughRescaling) {
  create_topics();
  std::mt19937 random(GetParam());
  {
    const std::jthread feeder = keep_feeding();
    for (int round = 0; round < 9; ++round) {
      Weir& run = start({.parallelism = static_cast<int>(1 + random() % 5)});
      // One kill in three is timed from the start, to fall into recovery.
      const bool after_progress = round % 3 != 2;
      if (after_progress) {
        run.await_running();
        run.await("more rows are committed",
                  [&, before = visible().size()] { return visible().size() > before; });
      }
      std::this_thread::sleep_for(
          std::chrono::milliseconds(random() % (after_progress ? 200 : 900)));
      run.kill();
    }
  }
  expect_exactly_once(start_and_commit_rows({.parallelism = 2}));
}

INSTANTIATE_TEST_SUITE_P(Seed, CrashAtRandom, testing::Values(1, 2),
                         testing::PrintToStringParamName());

TEST_F(Crash, ALargeReplayGoesOnWhereItWasKilled) {
  create_topics();
  crash_with_pending_output(1, make_rows(2500, 8000));
  start({.kill_at = "recovery.during-replay:2"}).await_kill_point();
  wait_until("the first part of the replay shows", [&] { return !visible().empty(); });
  EXPECT_TRUE(admin.has_open_transaction(output));
  EXPECT_LT(visible().size(), fed.size());
  expect_exactly_once(start_and_commit_rows({.parallelism = 2}));
}

/// Four writers, on two topics.
class TwoSinks : public EndToEnd {
 protected:
  TwoSinks() {
    create_topics();
    create_output(mirror, 2);
    job.second_sink = job.sink;
    job.second_sink["topic"] = mirror;
    job.second_sink["sink.transactional-id-prefix"] = mirror;
    job.statement =
        "EXECUTE STATEMENT SET BEGIN\n"
        "  INSERT INTO copies SELECT * FROM orders;\n"
        "  INSERT INTO mirror SELECT * FROM orders;\n"
        "END;";
  }

  void expect_both_exactly_once(Weir& run) {
    expect_exactly_once(run);
    EXPECT_EQ(anomalies(mirror), "");
  }

  const std::string mirror = name + "-mirror";
};

using TwoSinksKilled = With<TwoSinks, const char*>;

TEST_P(TwoSinksKilled, BothHoldEveryRowOnce) {
  feed(500);
  make_bounded();
  start({.parallelism = 2, .kill_at = GetParam()}).await_kill_point();
  expect_exit(start({.parallelism = 3}), 0);
  EXPECT_EQ(anomalies(output), "");
  EXPECT_EQ(anomalies(mirror), "");
}

INSTANTIATE_TEST_SUITE_P(At, TwoSinksKilled,
                         testing::Values("checkpoint.after-publish", "sink.after-commit:1",
                                         "sink.after-commit:4"),
                         plain_name);

TEST_F(TwoSinks, AKillBetweenTheirCommitsLeavesNoGap) {
  use_proxy();
  Weir& run = start_and_commit_rows({.parallelism = 2});
  const std::size_t before = fed.size();
  const std::size_t stall =
      proxy.add({.api = Api::kEndTxn, .fault = Fault::kStall, .containing = mirror});
  feed(500);
  run.await("only one sink has committed",
            [&] { return proxy.hits(stall) > 0 && visible(output).size() > before; });
  run.kill();
  proxy.cut();
  proxy.heal();
  EXPECT_EQ(visible(mirror).size(), before);
  expect_both_exactly_once(start_and_commit_rows({.parallelism = 3}));
}

TEST_F(TwoSinks, ALostCommitReplyRepeatsNothing) {
  use_proxy();
  Weir& run = start_and_commit_rows({.parallelism = 2});
  const std::size_t loss = proxy.add({Api::kEndTxn, Fault::kLoseReply, 1, mirror});
  feed(500);
  await_output(run);
  EXPECT_EQ(proxy.hits(loss), 1);
  feed(500);
  expect_both_exactly_once(run);
}

TEST_F(TwoSinks, MayNotShareAPrefix) {
  job.second_sink["sink.transactional-id-prefix"] = name;
  expect_exit(start(), 2, {"sink.transactional-id-prefix", name});
  EXPECT_EQ(admin.partition_count(markers), 0);
}

/// Start-up has to find every transaction that an earlier run left open.
class OpenTransactions : public EndToEnd {
 protected:
  /// Leaves a transaction open under each of eight ids.
  void crash_before_the_first_checkpoint() {
    create_topics({.input_partitions = 8});
    start_and_write_without_checkpoint(8).kill();
    EXPECT_TRUE(admin.has_open_transaction(output));
  }
};

TEST_F(OpenTransactions, AreClearedAtLowerParallelism) {
  crash_before_the_first_checkpoint();
  Weir& run = start({.parallelism = 2});
  expect_exactly_once(run);
  EXPECT_THAT(run.log(), Not(HasSubstr("transactional PID")));
}

TEST_F(OpenTransactions, AreFoundByTheBaselineMarkersAlone) {
  crash_before_the_first_checkpoint();
  move_to_empty_directory();
  expect_exactly_once(start({.parallelism = 2, .arguments = {"--fresh"}}));
}

TEST_F(OpenTransactions, AreFoundByTheCheckpointAlone) {
  crash_before_the_first_checkpoint();
  admin.delete_topic(markers);
  job.sink["sink.recovery.policy"] = "replay";
  expect_exactly_once(start({.parallelism = 2}));
}

TEST_F(OpenTransactions, AreFoundByMarkersThatWereNeverCommitted) {
  create_topics();
  use_proxy();
  const std::size_t stall =
      proxy.add({.api = Api::kEndTxn, .fault = Fault::kStall, .containing = name + "-3"});
  Weir& run = start({.parallelism = 4});
  run.await("the last subtask commits its baseline", [&] { return proxy.hits(stall) > 0; });
  run.kill();
  proxy.cut();
  proxy.heal();
  ASSERT_TRUE(admin.has_open_transaction(markers));
  move_to_empty_directory();
  expect_exactly_once(start_and_commit_rows({.arguments = {"--fresh"}}));
  EXPECT_FALSE(admin.has_open_transaction(markers));
}

TEST_F(OpenTransactions, UnderTheNewAttemptsOwnIdsAreFencedByRecovery) {
  create_topics();
  crash_with_pending_output(1, make_rows(100));
  Writer unlisted(name + "-3");
  unlisted.write(output, make_rows(1));
  start({.parallelism = 4, .kill_at = "recovery.after-fence"}).await_kill_point();
  ASSERT_ANY_THROW(unlisted.commit());
  expect_exactly_once(start());
}

class Outage : public EndToEnd {
 protected:
  Outage() {
    create_topics();
    job.sink[kTransactionTimeout] = kShortTimeout;
  }

  void await_abort_by_the_broker() {
    wait_until("the broker aborts the transaction",
               [&] { return !admin.has_open_transaction(output); });
  }

  /// Returns once a checkpoint with new rows is durable and its commit is stuck in the proxy.
  Weir& start_and_stall_a_commit() {
    use_proxy();
    Weir& run = start_and_commit_rows();
    const std::size_t stall = proxy.add({Api::kEndTxn, Fault::kStall});
    feed(500);
    run.await("it tries to commit", [&] { return proxy.hits(stall) > 0; });
    return run;
  }
};

TEST_F(Outage, OfADeadJobBeyondTheTransactionTimeoutLosesNothing) {
  feed(6000);
  start({.parallelism = 2, .kill_at = "checkpoint.after-publish"}).await_kill_point();
  await_abort_by_the_broker();
  EXPECT_THAT(read_all(output, Isolation::kUncommitted), Not(testing::IsEmpty()));
  EXPECT_THAT(anomalies(), testing::StartsWith("6000 lost"));
  expect_exactly_once(start_and_commit_rows({.parallelism = 3}));
}

TEST_F(Outage, OfTheNetworkBeyondTheTransactionTimeoutLosesNothing) {
  Weir& run = start_and_stall_a_commit();
  proxy.cut();
  await_abort_by_the_broker();
  EXPECT_THAT(anomalies(), testing::StartsWith("500 lost"));
  feed(500);
  proxy.heal();
  await_output(run);
  EXPECT_GE(run.metric(kRestarts), 1);
  expect_exactly_once(run);
}

TEST_F(Outage, AFrozenJobWhoseTransactionTimedOutIsNotMistakenForFenced) {
  Weir& run = start_and_stall_a_commit();
  run.pause();
  await_abort_by_the_broker();
  proxy.heal();
  run.resume();
  run.await_log("restarts in");
  feed(500);
  expect_exactly_once(run);
  EXPECT_THAT(run.log(), HasSubstr("attempt 2"));
}

TEST_F(Outage, RandomNetworkFaultsLeaveEveryRowOnceAndInOrder) {
  use_proxy();
  Weir& run = start_and_commit_rows({.parallelism = 3});
  std::mt19937 random(1);
  {
    const std::jthread feeder = keep_feeding();
    for (int round = 0; round < 12; ++round) {
      const Api api = random() % 2 == 0 ? Api::kProduce : Api::kEndTxn;
      const Fault fault =
          std::array{Fault::kLoseRequest, Fault::kLoseReply, Fault::kDelay}[round % 3];
      const std::size_t rule = proxy.add({api, fault, 2});
      run.await("the fault strikes", [&] { return proxy.hits(rule) == 2; });
      if (round % 4 == 3) {
        proxy.cut();
        proxy.heal();
      }
      run.await("more rows are committed",
                [&, before = visible().size()] { return visible().size() > before; });
      if (fault == Fault::kDelay) proxy.deliver_delayed();
    }
  }
  expect_exactly_once(run);
}

using UnansweredCommit = With<Outage, Fault>;

TEST_P(UnansweredCommit, EndsTheAttemptAndTheMarkerDecides) {
  use_proxy();
  Weir& run = start_and_commit_rows();
  const std::size_t loss = proxy.add({Api::kEndTxn, GetParam()});
  feed(1);
  run.await_log("restarts in");
  EXPECT_GE(proxy.hits(loss), 2);
  EXPECT_EQ(visible().size() == fed.size(), GetParam() == Fault::kLoseReply);
  proxy.heal();
  feed(500);
  expect_exactly_once(run);
}

INSTANTIATE_TEST_SUITE_P(Lost, UnansweredCommit,
                         testing::Values(Fault::kLoseRequest, Fault::kLoseReply),
                         [](const auto& instance) {
                           return instance.param == Fault::kLoseReply ? "Replies" : "Requests";
                         });

/// The client repeats a commit whose first copy is still under way. That copy must not commit the
/// next transaction.
class LateCommit : public EndToEnd {
 protected:
  LateCommit() {
    create_topics();
    use_proxy();
  }

  void delay_next_commit() { proxy.add({Api::kEndTxn, Fault::kDelay, 1}); }

  /// `run` must die before it publishes a checkpoint with the rows that this feeds.
  void expect_no_effect_on_the_next_transaction(Weir& run) {
    feed(500);
    run.await_kill_point();
    ASSERT_TRUE(admin.has_open_transaction(output));
    proxy.deliver_delayed();
    expect_exactly_once(start_and_commit_rows());
  }
};

TEST_F(LateCommit, OfACheckpointIsRefused) {
  Weir& run = start({.kill_at = "checkpoint.before-publish:3"});
  // One row is never split between checkpoints.
  feed(1);
  await_output(run);
  delay_next_commit();
  feed(1);
  await_output(run);
  expect_no_effect_on_the_next_transaction(run);
}

TEST_F(LateCommit, OfTheBaselineIsRefused) {
  delay_next_commit();
  expect_no_effect_on_the_next_transaction(start({.kill_at = "checkpoint.before-publish"}));
}

TEST_F(LateCommit, OfAReplayIsRefused) {
  crash_with_pending_output(1, make_rows(100));
  delay_next_commit();
  expect_no_effect_on_the_next_transaction(start({.kill_at = "checkpoint.before-publish"}));
}

class Rival : public EndToEnd {
 protected:
  Rival() { create_topics(); }

  /// A second copy of the job, which takes over at the end of the input.
  Weir& start_fresh_copy() {
    move_to_empty_directory();
    job.source["scan.startup.mode"] = "latest-offset";
    Weir& run = start({.arguments = {"--fresh"}});
    run.await_running();
    return run;
  }

  /// The successor has to get through new rows without ever being fenced back.
  void expect_undisturbed(Weir& successor) {
    feed(500);
    await_output(successor);
    EXPECT_EQ(successor.metric(kRestarts), 0);
    expect_exactly_once(successor);
  }
};

TEST_F(Rival, AnotherJobIsRefusedThePrefix) {
  Weir& owner = start_and_commit_rows();
  job.config["pipeline.name"] = "other";
  expect_exit(start(), 2, {name, "'copy'", "--fresh"});
  expect_undisturbed(owner);
}

TEST_F(Rival, ACopyWithoutFreshIsRefusedAndFencesNobody) {
  Weir& owner = start_and_commit_rows();
  move_to_empty_directory();
  expect_exit(start(), 2, {markers, "--fresh"});
  expect_undisturbed(owner);
}

TEST_F(Rival, ACopyWithAStaleCheckpointIsRefusedAndFencesNobody) {
  expect_exactly_once(start_and_commit_rows());
  const Job stale = job;
  move_to_copied_directory();
  Weir& owner = start_and_commit_rows();
  job = stale;
  expect_exit(start(), 1, {markers, "is ahead of the checkpoint"});
  expect_undisturbed(owner);
}

TEST_F(Rival, AnIdleRunNoticesThatItWasFenced) {
  Weir& older = start_and_commit_rows({.parallelism = 2});
  Weir& newer = start_fresh_copy();
  EXPECT_EQ(older.wait(), 1);
  EXPECT_THAT(older.log(), HasSubstr("fenced"));
  expect_undisturbed(newer);
}

TEST_F(Rival, AZombieWithAnOpenTransactionCommitsNothing) {
  use_proxy();
  Weir& zombie = start_and_commit_rows({.parallelism = 2});
  const std::size_t stall = proxy.add({Api::kEndTxn, Fault::kStall, 1, name + "-1"});
  feed(500);
  zombie.await("it tries to commit", [&] { return proxy.hits(stall) > 0; });
  zombie.pause();
  move_to_copied_directory();
  // It writes no newer marker under key "1", so that subtask has to look at the others.
  Weir& successor = start_and_commit_rows({.parallelism = 1});
  proxy.heal();
  zombie.resume();
  EXPECT_EQ(zombie.wait(), 1);
  EXPECT_THAT(zombie.log(), HasSubstr("fenced"));
  expect_undisturbed(successor);
}

TEST_F(Rival, AZombieThatReplacesItsProducerReadsTheMarkersBeforeItWrites) {
  use_proxy();
  Weir& zombie = start_and_commit_rows();
  proxy.add({Api::kEndTxn, Fault::kLoseReply, 1});
  const std::size_t stall = proxy.add({Api::kInitProducerId, Fault::kStall, 1});
  feed(1);
  await_output(zombie);
  // These wait in the zombie's log, to be sent as soon as it has a producer.
  feed(500);
  zombie.await("it replaces its producer", [&] { return proxy.hits(stall) > 0; });
  zombie.pause();

  move_to_copied_directory();
  Weir& successor = start_and_commit_rows();
  proxy.heal();
  zombie.resume();
  EXPECT_EQ(zombie.wait(), 1);
  EXPECT_THAT(zombie.log(), HasSubstr("fenced"));
  EXPECT_EQ(find_anomalies(fed, read_all(output, Isolation::kUncommitted)).report(), "");

  // The late init has fenced the successor, which finds no newer attempt and carries on.
  feed(500);
  expect_exactly_once(successor);
}

TEST_F(Rival, AZombieInTheSameDirectoryPublishesNoCheckpoint) {
  // Without markers, only the checkpoint directory can tell it.
  job.sink["sink.delivery-guarantee"] = "at-least-once";
  Weir& zombie = start_and_commit_rows();
  zombie.await_checkpoint();
  zombie.pause();
  // As when a network file system gives up on the lock's holder.
  std::filesystem::remove(checkpoints() / "lock");
  Weir& successor = start();
  successor.await_checkpoint();
  zombie.resume();
  EXPECT_EQ(zombie.wait(), 1);
  EXPECT_THAT(zombie.log(), HasSubstr("fenced"));
  expect_undisturbed(successor);
  expect_exactly_once(start_and_commit_rows());
}

class Markers : public EndToEnd {
 protected:
  Markers() { create_topics(); }

  /// Leaves committed rows, then `pending` more in a checkpoint, and no marker of either.
  void lose_markers(const Records& pending) {
    EXPECT_EQ(start_and_commit_rows({.parallelism = 2}).stop(), 0);
    crash_with_pending_output(2, pending);
    admin.delete_topic(markers);
  }
};

TEST_F(Markers, LiveInOneCompactedPartitionWithAKeyForEachSubtask) {
  expect_exactly_once(start_and_commit_rows({.parallelism = 5}));
  EXPECT_EQ(admin.partition_count(markers), 1);
  EXPECT_EQ(admin.topic_setting(markers, "cleanup.policy"), "compact");
  std::set<std::string> keys;
  for (const Record& marker : read_all(markers)) keys.insert(marker.key.value());
  EXPECT_THAT(keys, testing::ElementsAre("0", "1", "2", "3", "4", "claim"));
}

TEST_F(Markers, MayUseATopicMadeBeforehand) {
  admin.create_topic(markers, 1, {{"cleanup.policy", "compact"}});
  expect_exactly_once(start_and_commit_rows());
}

TEST_F(Markers, AreReadPastAnotherWritersOpenTransaction) {
  Weir& first = start({.kill_at = "sink.after-commit:2"});
  feed(1);
  await_output(first);
  // A committed reader now sees an end of the topic before the marker of the next row.
  Writer stranger(name + "-stranger");
  stranger.write(markers, {read_all(markers).back()});
  feed(1);
  first.await_kill_point();

  Weir& second = start();
  second.await_log("fencing again");
  EXPECT_THAT(second.log(), Not(HasSubstr("is running")));
  stranger.abort();
  feed(100);
  expect_exactly_once(second);
}

/// How a reply to ListOffsets gives a log's end: no timestamp, and then the offset.
std::string log_end_bytes(std::int64_t offset) {
  std::string bytes(8, '\xFF');
  for (int shift = 56; shift >= 0; shift -= 8) bytes += static_cast<char>(offset >> shift);
  return bytes;
}

TEST_F(Markers, AreNotTakenFromADeposedLeaderThatMissedTheLastCommit) {
  Weir& first = start({.kill_at = "sink.after-commit:2"});
  const auto end_after_commit = [&] {
    feed(1);
    wait_until("the row is committed", [&] { return visible().size() == fed.size(); });
    read_all(markers);
    return admin.end_offsets(markers).front();
  };
  const std::int64_t outdated = end_after_commit();
  const std::int64_t end = end_after_commit();
  first.await_kill_point();

  // By that log, the second row would have to be replayed.
  for (int claims = 0; claims < 4; ++claims) {
    proxy.rewrite_replies(log_end_bytes(end + claims), log_end_bytes(outdated));
  }
  job.sink["properties.bootstrap.servers"] = proxy.address();
  expect_exit(start(), 1, {markers, "outdated copy"});
  job.sink["properties.bootstrap.servers"] = broker_address();
  expect_exactly_once(start_and_commit_rows());
}

TEST_F(Markers, ThatAreGoneStopTheJobEveryTime) {
  lose_markers(make_rows(100));
  expect_exit(start(), 1, {markers, "sink.recovery.policy"});
  expect_exit(start({.parallelism = 3}), 1, {markers, "sink.recovery.policy"});
  EXPECT_THAT(anomalies(), testing::StartsWith("100 lost"));
}

TEST_F(Markers, DeletedUnderARunningJobStopItAndLoseNothing) {
  job.sink[kTransactionTimeout] = kShortTimeout;
  Weir& run = start_and_commit_rows();
  admin.delete_topic(markers);
  feed(100);
  EXPECT_EQ(run.wait(), 1);
  EXPECT_THAT(run.log(), AllOf(HasSubstr(markers), HasSubstr("sink.recovery.policy")));
  job.sink["sink.recovery.policy"] = "replay";
  expect_exactly_once(start());
}

TEST_F(Markers, ThatAreGoneAreOverruledByPolicyReplay) {
  lose_markers(make_rows(100));
  job.sink["sink.recovery.policy"] = "replay";
  expect_exactly_once(start_and_commit_rows({.parallelism = 3}));
  job.sink.erase("sink.recovery.policy");
  expect_exactly_once(start_and_commit_rows());
}

TEST_F(Markers, ThatAreGoneAreOverruledByPolicySkip) {
  lose_markers(make_rows(100));
  fed.resize(fed.size() - 100);
  job.sink["sink.recovery.policy"] = "skip";
  expect_exactly_once(start_and_commit_rows({.parallelism = 3}));
}

TEST_F(Markers, OfAnotherLineageStopAJobWithPendingOutput) {
  crash_with_pending_output(1, make_rows(100));
  const Job original = job;
  move_to_empty_directory();
  expect_exactly_once(start({.arguments = {"--fresh"}}));
  job = original;
  expect_exit(start(), 1, {markers, "sink.recovery.policy"});
  EXPECT_EQ(anomalies(), "");
}

TEST_F(Markers, AheadOfARolledBackCheckpointDirectoryStopTheJob) {
  expect_exactly_once(start_and_commit_rows());
  const Job backup = job;
  move_to_copied_directory();
  expect_exactly_once(start_and_commit_rows());
  job = backup;
  expect_exit(start(), 1, {markers, "sink.recovery.policy"});
  EXPECT_EQ(anomalies(), "");
}

TEST_F(Markers, WithoutACheckpointDirectoryNeedFresh) {
  expect_exactly_once(start_and_commit_rows());
  std::filesystem::remove_all(checkpoints());
  expect_exit(start(), 2, {markers, "--fresh"});
  expect_exit(start(), 2, {markers, "--fresh"});
  EXPECT_EQ(anomalies(), "");
  job.source["scan.startup.mode"] = "group-offsets";
  expect_exactly_once(start_and_commit_rows({.arguments = {"--fresh"}}));
}

/// A row that the broker would refuse must never reach a checkpoint, which could then never commit.
class TopicLimits : public EndToEnd {
 protected:
  static constexpr int kLimit = 2000;

  void create_limited_topics() {
    create_topics({.output_settings = {{"max.message.bytes", std::to_string(kLimit)}}});
  }

  /// A row that, alone in a batch, takes this many bytes.
  Record row_of_size(std::size_t bytes) {
    // The batch's header, and the record's lengths and deltas when it has 64 to 8,191 bytes.
    constexpr std::size_t kOverhead = 61 + 9;
    Record row = make_rows(1).front();
    const std::size_t padding = bytes - kOverhead - row.key->size() - row.value.size();
    row.value.insert(row.value.size() - 2, padding, 'x');
    return row;
  }
};

TEST_F(TopicLimits, BatchesStayWithinTheLimit) {
  create_limited_topics();
  feed(5000);
  feed({row_of_size(kLimit)});
  feed(5000);
  make_bounded();
  expect_exit(start(), 0);
  EXPECT_EQ(anomalies(), "");
}

TEST_F(TopicLimits, ARowOneByteTooLargeStopsTheJobBeforeItIsLogged) {
  create_limited_topics();
  Weir& run = start_and_commit_rows();
  writer.write(input, {row_of_size(kLimit + 1)});
  expect_exit(run, 1, {output, "max.message.bytes", input, "offset 60"});
  job.statement = "INSERT INTO copies SELECT * FROM orders WHERE pad = '';";
  expect_exactly_once(start_and_commit_rows());
}

TEST_F(TopicLimits, ARowWithoutAKeyForACompactedTopicStopsTheJobBeforeItIsLogged) {
  create_topics({.output_settings = {{"cleanup.policy", "compact"}}});
  Weir& run = start_and_commit_rows();
  writer.write(input, {{.value = R"({"id":-1,"k":null,"pad":""})"}});
  expect_exit(run, 1, {output, "compact", "key", input, "offset 60"});
  job.statement = "INSERT INTO copies SELECT * FROM orders WHERE k IS NOT NULL;";
  expect_exactly_once(start_and_commit_rows());
}

TEST_F(TopicLimits, AReplayMakesSmallerBatchesForALimitThatShrank) {
  create_topics();
  crash_with_pending_output(1, make_rows(5000));
  admin.configure_topic(output, "max.message.bytes", std::to_string(kLimit));
  expect_exactly_once(start());
}

TEST_F(TopicLimits, AReplayThatNoLongerFitsNamesTheSettingAndLosesNothing) {
  create_topics();
  crash_with_pending_output(1, make_rows(50, 2 * kLimit));
  admin.configure_topic(output, "max.message.bytes", std::to_string(kLimit));
  expect_exit(start(), 1, {output, "max.message.bytes"});
  admin.configure_topic(output, "max.message.bytes", "100000");
  expect_exactly_once(start());
}

TEST_F(TopicLimits, AReplayIntoAPartitionThatIsGoneNamesItAndLosesNothing) {
  create_topics({.input_partitions = 2, .output_partitions = 2});
  job.sink["sink.partitioner"] = "fixed";
  crash_with_pending_output(2, make_rows(100));
  admin.delete_topic(output);
  admin.create_topic(output, 1);
  expect_exit(start(), 1, {output, "partition 1", "Add that partition"});
  admin.grow_topic(output, 2);
  make_bounded();
  expect_exit(start(), 0);
  EXPECT_EQ(find_anomalies(fed, read_all(output)).report(), "");
}

}  // namespace
}  // namespace weir::e2e
