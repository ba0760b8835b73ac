// A keyed job on real JobManager and TaskManager processes, through faults and through the verbs.

#include <filesystem>
#include <fstream>
#include <iterator>

#include "tests/e2e/harness/keyed_cluster.h"

namespace weir::e2e {
namespace {

namespace fs = std::filesystem;
using testing::ContainsRegex;

using Failover = Keyed;

TEST_F(Failover, AKilledTaskManagersWorkMovesToAFreeSlot) {
  start_cluster(3, 1);
  submit(2);
  expect_flow();
  {
    const std::jthread feeder = keep_feeding();
    busy_task_manager().kill();
    await_status("restarts", "1");
    await_status("state", "RUNNING");
  }
  EXPECT_THAT(result_of({"status", "copy", "--json"}),
              ContainsRegex("TaskManager [^\"]* was lost"));
  expect_flow();
  stop_and_check();
}

TEST_F(Failover, AFrozenTaskManagerIsReplacedAndThenRegistersAgain) {
  settings = {"heartbeat.timeout=3s"};
  start_cluster(3, 1);
  submit(2);
  expect_flow();
  Weir& zombie = busy_task_manager();
  const std::string old_id = id_of(zombie);
  {
    const std::jthread feeder = keep_feeding();
    zombie.pause();
    job_manager->await_log("heartbeat.timeout");
    job_manager->await("the work has moved", [&] {
      return status_field("restarts") != "0" && status_field("state") == "RUNNING";
    });
    zombie.resume();
    zombie.await("it has registered again", [&] { return id_of(zombie) != old_id; });
    zombie.await_log("have ended");
  }
  expect_flow();
  stop_and_check();
}

TEST_F(Failover, ARestartedJobManagerTakesUpItsJobsAndKeepsTheirSecretsOutOfItsDirectory) {
  start_cluster(2, 2);
  job.source["properties.sasl.password"] = "${PASSWORD}";
  job.sink["properties.sasl.password"] = "hunter2-literal";
  const std::string id = submit(2, {"--fresh", "--var", "PASSWORD=hunter2-variable"});
  expect_flow();
  result_of({"rescale", id, "-p", "3"});
  {
    const std::jthread feeder = keep_feeding();
    job_manager->kill();
    task_managers.front()->await_log("Lost the JobManager");
    start_job_manager({"WEIR_KILL_AT=checkpoint.after-publish"}).await_kill_point();
  }
  for (const fs::directory_entry& entry :
       fs::recursive_directory_iterator(directory / "checkpoints")) {
    if (!entry.is_regular_file()) continue;
    std::ifstream file(entry.path());
    EXPECT_FALSE(std::string(std::istreambuf_iterator<char>(file), {}).contains("hunter2"))
        << entry;
  }
  start_job_manager();
  await_status("state", "RUNNING");
  EXPECT_EQ(status_field("id"), id);
  EXPECT_EQ(status_field("parallelism"), "3");
  expect_flow();

  // A signal leaves the job to the next JobManager too, and a stop does not.
  EXPECT_EQ(job_manager->stop(), 0);
  expect_every_row_once();
  start_job_manager();
  await_status("state", "RUNNING");
  expect_flow();
  stop_and_check();
  job_manager->kill();
  start_job_manager();
  EXPECT_EQ(result_of({"list", "--json"}), "[]");
}

TEST_F(Failover, AJobThatIsTakenUpDoesNotFenceItsSuccessor) {
  start_cluster(1, 1);
  submit(1);
  expect_flow();
  const std::string path = result_of({"savepoint", "copy"});
  EXPECT_EQ(job_manager->stop(), 0);
  move_to_empty_directory();
  Weir& successor = start({.arguments = {"-s", path}});
  successor.await_running();
  expect_flow();

  start_job_manager();
  await_status("state", "FAILED");
  EXPECT_THAT(status_field("message"), HasSubstr("fenced"));
  expect_flow();
  EXPECT_EQ(successor.metric(kRestarts), 0);
  EXPECT_EQ(successor.stop(), 0);
  expect_every_row_once();
}

TEST_F(Failover, ATaskManagerKilledAtItsCommitLeavesTheJobWaitingForSlots) {
  start_cluster(1, 1);
  Weir& doomed = start_task_manager(1, {"WEIR_KILL_AT=sink.before-commit"});
  submit(2);
  feed(500);
  doomed.await_kill_point();
  await_status("detail", "waiting for slots: it needs 2, and 1 is free");
  EXPECT_EQ(status_field("state"), "RESTARTING");
  start_task_manager(1);
  expect_flow();
  stop_and_check();
}

using Verbs = Keyed;

TEST_F(Verbs, RescaleKeepsEveryRowOnceAndRefusesWhatWouldNotFit) {
  start_cluster(2, 2);
  submit(1);
  for (const char* parallelism : {"4", "2", "3"}) {
    {
      const std::jthread feeder = keep_feeding();
      result_of({"rescale", "copy", "-p", parallelism});
    }
    EXPECT_EQ(status_field("state"), "RUNNING");
    EXPECT_EQ(status_field("parallelism"), parallelism);
    expect_flow();
  }
  expect_exit(verb({"rescale", "copy", "-p", "5"}), 1, {"5 slots", "has 4"});
  EXPECT_EQ(status_field("restarts"), "0");
  stop_and_check();
}

TEST_F(Verbs, ASavepointCanBeMovedAndNeedsNoCheckpointDirectory) {
  start_cluster(2, 2);
  submit(3);
  expect_flow();
  const std::string path = result_of({"stop", "copy", "some where"});
  EXPECT_EQ(status_field("state"), "FINISHED");
  EXPECT_EQ(fs::path(path).parent_path(), directory / "some where");
  fs::rename(path, directory / "moved");
  fs::remove_all(checkpoints());

  Weir& inspect = weir({"checkpoint", "inspect", "moved"});
  EXPECT_EQ(inspect.wait(), 0);
  EXPECT_THAT(inspect.output(), AllOf(HasSubstr("Savepoint"), HasSubstr("Uncommitted output: none"),
                                      HasSubstr("partition 3: next offset 30")));

  submit(2, {"-s", "moved"});
  EXPECT_THAT(job_manager->log(), Not(HasSubstr("a second time")));
  expect_flow();
  result_of({"cancel", "copy"});
  EXPECT_EQ(status_field("state"), "CANCELED");

  // As a supervisor would repeat it.
  submit(4, {"-s", "moved"});
  fs::remove_all(directory / "moved");
  expect_flow();
  stop_and_check();
}

TEST_F(Verbs, GoingBackToASavepointRepeatsOnlyWhatFollowedAndSaysSo) {
  start_cluster(1, 2);
  job.config[kInterval] = "10min";
  submit(2);
  feed(100);
  task_managers.front()->await_metric(kPosition, 100);
  const std::string path = result_of({"savepoint", "copy"});
  expect_every_row_once();
  feed(50);
  task_managers.front()->await_metric(kPosition, 150);
  stop_and_check();

  submit(1, {"--fresh", "-s", path});
  EXPECT_THAT(job_manager->log(), HasSubstr("a second time"));
  task_managers.front()->await_metric(kPosition, 150);
  result_of({"stop", "copy"});
  EXPECT_EQ(read_all(output).size(), 200U);
}

TEST_F(Verbs, StateThatAnEditedJobLacksNeedsPermission) {
  start_cluster(1, 2);
  submit(2);
  expect_flow();
  const std::string path = result_of({"stop", "copy"});
  job.statement = "INSERT INTO copies SELECT * FROM orders;";
  job.config[kInterval] = "200ms";
  move_to_empty_directory();
  expect_exit(verb(run_words(2, {"-s", path})), 2, {"-n", path});
  Weir& explain = weir({"explain", "job.sql", "-s", path});
  EXPECT_EQ(explain.wait(), 0);
  EXPECT_THAT(explain.output(), AllOf(HasSubstr("kept  source:orders"), HasSubstr("lost  ")));
  submit(2, {"-s", path, "-n"});
  feed(100);
  task_managers.front()->await_metric(kPosition, fed.size());
  stop_and_check();
}

TEST_F(Verbs, ADamagedOrMissingSavepointIsNamed) {
  start_cluster(1, 1);
  submit(1);
  expect_flow();
  const fs::path path = result_of({"stop", "copy"});
  const fs::path victim = fs::directory_iterator(path / "attached")->path();
  fs::remove(victim);
  expect_exit(verb(run_words(1, {"--fresh", "-s", path})), 1, {victim.filename(), "missing"});
  expect_exit(weir({"checkpoint", "inspect", path}), 1, {victim.filename()});
  expect_exit(verb(run_words(1, {"-s", "nowhere"})), 2, {"nowhere"});
  expect_exit(weir({"checkpoint", "inspect", "."}), 2, {"manifest-N"});
}

TEST_F(Verbs, ADrainEndsTheJobForGood) {
  start_cluster(2, 1);
  submit(2);
  expect_flow();
  result_of({"stop", "copy", "--drain"});
  expect_every_row_once();
  expect_exit(verb(run_words(2)), 0, {"already finished"});
}

TEST_F(Verbs, WorkOnAnEmbeddedRun) {
  Weir& run =
      start({.parallelism = 2, .arguments = {"-D", "rest.port=" + std::to_string(rest.number())}});
  run.await_running();
  expect_flow();
  EXPECT_EQ(field_of(result_of({"list", "--json"}), "state"), "RUNNING");
  result_of({"rescale", "copy", "-p", "5"});
  expect_flow();
  EXPECT_TRUE(fs::exists(result_of({"savepoint", "copy"})));
  expect_exit(verb(run_words(1)), 2, {"embedded"});
  stop_and_check();
  expect_exit(run, 0, {"stopped"});

  Weir& again = start({.arguments = {"-D", "rest.port=" + std::to_string(rest.number())}});
  again.await_running();
  result_of({"cancel", "copy"});
  expect_exit(again, 0, {"cancelled"});
  expect_exit(verb({"list"}), 1, {rest.address()});
}

TEST_F(Verbs, WorkOnAJobWithoutCheckpointing) {
  job.config.erase(kInterval);
  job.sink["sink.delivery-guarantee"] = "at-least-once";
  start_cluster(2, 2);
  submit(2);
  expect_flow();
  result_of({"rescale", "copy", "-p", "3"});
  expect_flow();
  submit(1, {"-s", result_of({"stop", "copy"})});
  expect_flow();
  task_managers.front()->await("it has read everything",
                               [&] { return status_field("lag") == "0"; });
  result_of({"stop", "copy"});
  expect_every_row_once();
  EXPECT_EQ(std::distance(fs::directory_iterator(directory / "checkpoints"), {}), 1)
      << "only .jobs is left";
}

TEST_F(Verbs, StatusSaysWhyThereIsNoOutput) {
  start_job_manager();
  job.statement = "INSERT INTO copies SELECT * FROM orders WHERE id < 0;";
  Weir& submission = verb(run_words(2, {"-d"}));
  submission.await_log("waiting for slots: it needs 2, and 0 are free");
  EXPECT_EQ(status_field("state"), "CREATED");
  expect_exit(verb({"savepoint", "copy"}), 1, {"waiting for slots"});
  start_task_manager(2);
  EXPECT_EQ(submission.wait(), 0);
  EXPECT_EQ(submission.output(), status_field("id") + "\n");

  feed(100);
  job_manager->await("status explains it", [&] {
    Weir& status = verb({"status", "copy"});
    return status.wait() == 0 && status.output().contains("filtered out all of its 100 records") &&
           status.output().contains("has read all there is") &&
           status.output().contains("Last checkpoint: number");
  });
  expect_exit(verb({"status", "cpoy"}), 2, {"did you mean 'copy'"});
}

TEST_F(Verbs, JobsShareAClusterAndOneThatFailsHarmsNoOther) {
  start_cluster(2, 2);
  submit(2);
  expect_exit(verb(run_words(1)), 2, {"already running"});
  const Job first = job;
  job.config["pipeline.name"] = "a/b \"c\" %41";
  job.sink = {
      {"topic", input}, {"format", "json"}, {"properties.bootstrap.servers", broker_address()}};
  job.source.erase("properties.group.id");
  job.statement = "INSERT INTO copies SELECT CAST(k AS BIGINT), k, pad FROM orders;";
  Weir& attached = verb(run_words(2));
  attached.await_log("is running");
  EXPECT_EQ(field_of(http("GET", "/overview").body, "slots-available"), "0");
  expect_flow();
  expect_exit(attached, 1, {"failed", "key-", "offset"});
  EXPECT_EQ(field_of(result_of({"status", job.config["pipeline.name"], "--json"}), "state"),
            "FAILED");
  EXPECT_EQ(field_of(http("GET", "/overview").body, "slots-available"), "2");
  EXPECT_EQ(status_field("restarts"), "0");
  job = first;
  expect_flow();
  stop_and_check();
}

TEST_F(Verbs, ABoundedJobEndsItsCommand) {
  start_cluster(2, 1);
  feed(500);
  writer.write(input, fed);
  make_bounded();
  expect_exit(verb(run_words(2)), 0, {"FINISHED"});
  expect_every_row_once();
  EXPECT_EQ(status_field("records_in"), "1000");
}

using StoredSavepoint = EndToEnd;

TEST_F(StoredSavepoint, Version1OpensAndFitsItsJob) {
  const std::string fixture = fs::absolute("tests/fixtures/savepoint-1");
  Weir& inspect = weir({"checkpoint", "inspect", fixture + "/savepoint"});
  EXPECT_EQ(inspect.wait(), 0);
  EXPECT_THAT(inspect.output(), AllOf(HasSubstr("Savepoint of checkpoint 5"),
                                      HasSubstr("partition 0: next offset 3")));
  Weir& explain = weir(
      {"explain", fixture + "/visits.sql", "--var", "KAFKA=unused", "-s", fixture + "/savepoint"});
  EXPECT_EQ(explain.wait(), 0);
  EXPECT_THAT(explain.output(), AllOf(Not(HasSubstr("lost  ")), Not(HasSubstr("new  "))));
}

using Transactions = EndToEnd;

TEST_F(Transactions, AbortFreesTheReadersOfADeadJobAndRefusesALiveOne) {
  create_topics({.input_partitions = 8});
  Weir& run = start_and_write_without_checkpoint(8);
  expect_exit(weir({"transactions", "abort", "job.sql"}), 2, {"already running"});
  run.kill();
  ASSERT_TRUE(admin.has_open_transaction(output));
  expect_exit(weir({"transactions", "abort", "job.sql"}), 0);
  EXPECT_THAT(read_all(output), testing::IsEmpty());
  expect_exactly_once(start());
}

TEST_F(Transactions, AbortFirstCommitsWhatTheCheckpointHolds) {
  create_topics();
  crash_with_pending_output(3, make_rows(500));
  Weir& inspect = weir({"checkpoint", "inspect", checkpoints()});
  EXPECT_EQ(inspect.wait(), 0);
  EXPECT_THAT(inspect.output(), HasSubstr("uncommitted output: "));
  expect_exit(weir({"transactions", "abort", "job.sql"}), 0);
  EXPECT_EQ(anomalies(), "");
  expect_exactly_once(start_and_commit_rows());
}

TEST_F(Transactions, AbortFreesTheReadersOfAJobWhoseDirectoryIsLost) {
  create_topics();
  start_and_write_without_checkpoint(2).kill();
  fs::remove_all(checkpoints());
  expect_exit(weir({"transactions", "abort", "job.sql", "-D", std::string(kInterval) + "=1s"}), 0,
              {"watching"});
  EXPECT_THAT(read_all(output), testing::IsEmpty());
}

TEST_F(Transactions, AbortNoticesALiveJobWhoseDirectoryItCannotSee) {
  create_topics();
  Weir& run = start_and_commit_rows();
  {
    const std::jthread feeder = keep_feeding();
    expect_exit(
        weir({"transactions", "abort", "job.sql", "-D", "execution.checkpointing.dir=other"}), 2,
        {"still running"});
  }
  EXPECT_EQ(run.metric(kRestarts), 0);
  expect_exactly_once(run);
}

}  // namespace
}  // namespace weir::e2e
