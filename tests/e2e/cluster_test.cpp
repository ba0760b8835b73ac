// A keyed job on real JobManager and TaskManager processes, through faults and through the verbs.

#include "tests/e2e/harness/cluster.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <set>

namespace weir::e2e {
namespace {

namespace fs = std::filesystem;
using testing::ContainsRegex;

/// The job drops rows whose id it has seen, so state that is lost or doubled shows.
class Keyed : public OnCluster {
 protected:
  Keyed() {
    create_topics();
    job.statement =
        "INSERT INTO copies SELECT id, k, pad FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY id "
        "ORDER BY PROCTIME()) AS n FROM orders) WHERE n = 1;";
    job.sink.erase("key.format");
    job.sink.erase("key.fields");
  }

  void start_cluster(int task_manager_count, int slots) {
    start_job_manager();
    for (int i = 0; i < task_manager_count; ++i) start_task_manager(slots);
  }

  static std::multiset<std::string> values_of(const Records& records) {
    std::multiset<std::string> values;
    for (const Record& record : records) values.insert(record.value);
    return values;
  }

  /// Feeds all the old rows again and then new ones, and waits for the new ones.
  void expect_flow() {
    writer.write(input, fed);
    feed(5 * kKeys);
    const std::multiset<std::string> wanted = values_of(fed);
    wait_until("every row is in the output",
               [&] { return std::ranges::includes(values_of(visible()), wanted); });
  }

  void expect_every_row_once() {
    EXPECT_EQ(read_all(output).size(), fed.size());
    EXPECT_TRUE(values_of(read_all(output)) == values_of(fed));
  }

  void stop_and_check() {
    result_of({"stop", "copy"});
    EXPECT_EQ(admin.group_offsets(name, input), admin.end_offsets(input));
    expect_every_row_once();
  }

  Weir& busy_task_manager() {
    const std::string status = http("GET", "/weir/jobs/copy").body;
    return **std::ranges::find_if(task_managers,
                                  [&](Weir* one) { return status.contains(id_of(*one)); });
  }
};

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

class Rest : public Keyed {
 protected:
  std::string outcome_of(const std::string& job_path, const HttpAnswer& accepted) {
    EXPECT_EQ(accepted.status, 202) << accepted.body;
    const std::string path = job_path + "/savepoints/" + field_of(accepted.body, "request-id");
    job_manager->await("it completes",
                       [&] { return field_of(http("GET", path).body, "id") == "COMPLETED"; });
    return http("GET", path).body;
  }
};

TEST_F(Rest, HasFlinksPathsAndFields) {
  start_cluster(2, 2);
  const std::string id = submit(3);
  const std::string path = "/jobs/" + id;
  expect_flow();
  const auto expect_fields = [&](const std::string& target, const Settings& fields) {
    const HttpAnswer answer = http("GET", target);
    EXPECT_EQ(answer.status, 200) << target;
    for (const auto& [field, pattern] : fields) {
      EXPECT_THAT(field_of(answer.body, field), testing::MatchesRegex(pattern))
          << target << " " << field;
    }
  };
  expect_fields("/overview", {{"taskmanagers", "2"},
                              {"slots-total", "4"},
                              {"slots-available", "1"},
                              {"jobs-running", "1"}});
  expect_fields("/v1/jobs", {{"id", id}, {"status", "RUNNING"}});
  expect_fields("/jobs/overview",
                {{"jid", id}, {"name", "copy"}, {"end-time", "-1"}, {"running", "[1-9][0-9]*"}});
  expect_fields(path, {{"state", "RUNNING"},
                       {"parallelism", "3"},
                       {"read-records", "[0-9]+"},
                       {"now", "[0-9]{13}"}});
  expect_fields(path + "/checkpoints",
                {{"completed", "[1-9][0-9]*"}, {"state_size", ".+"}, {"status", "COMPLETED"}});
  expect_fields(path + "/exceptions", {{"entries", "\\[\\]"}});
  expect_fields("/taskmanagers",
                {{"slotsNumber", "2"}, {"freeSlots", "[01]"}, {"cpuCores", "[1-9][0-9]*"}});

  const std::string request =
      R"({"target-directory": "file://)" + directory.string() + R"(/saved", "triggerId": "mine"})";
  const std::string saved =
      field_of(outcome_of(path, http("POST", path + "/savepoints", request)), "location");
  EXPECT_TRUE(fs::exists(saved));
  EXPECT_EQ(field_of(outcome_of(path, http("POST", path + "/savepoints", request)), "location"),
            saved);
  EXPECT_THAT(outcome_of(path, http("POST", path + "/stop", R"({"drain": false})")),
              HasSubstr("/savepoints/savepoint-"));
  expect_fields(path, {{"state", "FINISHED"}});
  expect_every_row_once();

  EXPECT_EQ(http("PATCH", "/jobs/" + submit(1) + "?mode=cancel").status, 202);
  await_status("state", "CANCELED");
  expect_fields("/overview",
                {{"jobs-finished", "1"}, {"jobs-cancelled", "1"}, {"slots-available", "4"}});
}

TEST_F(Rest, BadRequestsAndWebPagesAreRefusedAndHarmNoJob) {
  start_cluster(1, 1);
  const std::string path = "/jobs/" + submit(1);
  const auto expect_refusal = [](const HttpAnswer& answer, int status, const std::string& cause) {
    EXPECT_EQ(answer.status, status) << cause;
    EXPECT_THAT(answer.body, AllOf(testing::StartsWith(R"({"errors":[)"), HasSubstr(cause)));
  };
  expect_refusal(http("PATCH", path, "", "Host: pages.example:8081\r\n"), 403, "Host");
  expect_refusal(http("GET", "/jobs", "", "Host: 127.0.0.1.example\r\n"), 403, "Host");
  for (const std::string origin : {"http://pages.example", "null", "http://localhost:3000"}) {
    expect_refusal(
        http("POST", path + "/stop", "", "Host: localhost\r\nOrigin: " + origin + "\r\n"), 403,
        "web page");
  }
  expect_refusal(http("POST", path + "/stop", "{"), 400, "JSON object");
  expect_refusal(http("POST", path + "/stop", R"({"drain": 1})"), 400, "'drain'");
  expect_refusal(http("POST", path + "/stop", R"({"target-directory": "x"})"), 400,
                 "did you mean 'targetDirectory'");
  expect_refusal(http("POST", path + "/stop", R"({"targetDirectory": "s3://x"})"), 400, "s3://x");
  expect_refusal(http("POST", path + "/stop", R"({"targetDirectory": "job.sql/x"})"), 400,
                 "job.sql");
  expect_refusal(http("POST", path + "/stop", std::string(10'000, '[')), 400, "nested");
  expect_refusal(http("POST", "/weir/jobs/copy/rescale", R"({"parallelism": -1})"), 400,
                 "parallelism");
  expect_refusal(http("POST", "/weir/jobs", "\xff\xff"), 400, "not a job");
  expect_refusal(http("PATCH", path + "?mode=pause"), 400, "'mode'");
  expect_refusal(http("GET", "/jobs/%ff%00"), 404, "no job");
  expect_refusal(http("GET", path + "/savepoints/none"), 404, "no operation");
  expect_refusal(http("DELETE", path), 404, "DELETE");
  expect_refusal(raw_http("POST /weir/jobs HTTP/1.1\r\nContent-Length: 999999999999\r\n\r\n"), 413,
                 "limit");
  expect_refusal(raw_http("nonsense\r\n\r\n"), 400, "Bad Request");
  send_all(connect_to(rpc.number()), "nonsense\r\n\r\n");

  expect_flow();
  EXPECT_EQ(status_field("restarts"), "0");
  stop_and_check();
}

using Access = Keyed;

TEST_F(Access, BindingBeyondLoopbackIsRefusedWithoutProtection) {
  expect_exit(weir({"jobmanager", "-D", "rest.bind-address=0.0.0.0"}), 2,
              {"rest.bind-address", "security.token"});
  expect_exit(weir({"jobmanager", "-D", "jobmanager.bind-host=::"}), 2, {"jobmanager.bind-host"});
  expect_exit(weir({"taskmanager", "-D", "taskmanager.bind-host=0.0.0.0"}), 2,
              {"taskmanager.bind-host"});
  expect_exit(start({.arguments = {"-D", "rest.bind-address=0.0.0.0"}}), 2, {"rest.bind-address"});
}

TEST_F(Access, ATokenIsDemandedEverywhereAndShownNowhere) {
  access = {"security.token=hunter2"};
  start_cluster(2, 1);
  submit(2);
  expect_flow();
  EXPECT_EQ(http("GET", "/overview").status, 401);
  EXPECT_EQ(
      http("GET", "/overview", "", "Host: cluster.example\r\nAuthorization: Bearer hunter2\r\n")
          .status,
      200);
  EXPECT_EQ(weir({"list", "-m", rest.address()}, {"WEIR_TOKEN=hunter2"}).wait(), 0);
  access = {"security.token=hunter3"};
  expect_exit(verb({"cancel", "copy"}), 2, {"token"});
  expect_exit(spawn_task_manager(1), 2, {"security.token"});
  access = {"security.token=hunter2"};
  stop_and_check();
  EXPECT_THAT(job_manager->log() + task_managers.front()->log(), Not(HasSubstr("hunter")));
}

TEST_F(Access, MutualTlsAdmitsOnlyThoseWhomTheAuthorityVouchesFor) {
  for (const std::string who : {"member", "stranger"}) {
    ASSERT_EQ(spawn({.arguments = {"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                                   "ec_paramgen_curve:P-256", "-noenc", "-subj", "/CN=" + who,
                                   "-addext", "subjectAltName=IP:127.0.0.1", "-keyout",
                                   who + ".key", "-out", who + ".pem"}})
                  .wait(),
              0);
  }
  const auto act_as = [&](const std::string& certificate, const std::string& key) {
    access = {"security.tls.certificate=" + certificate + ".pem",
              "security.tls.key=" + key + ".key", "security.tls.ca=member.pem"};
  };
  act_as("member", "member");
  start_cluster(2, 1);
  submit(2);
  expect_flow();
  EXPECT_NE(http("GET", "/overview").status, 200);
  act_as("stranger", "stranger");
  expect_exit(verb({"cancel", "copy"}), 1, {"security.tls"});
  spawn_task_manager(1).await_log("Waiting for the JobManager");
  act_as("member", "stranger");
  expect_exit(spawn_task_manager(1), 2, {"security.tls.key", "stranger.key"});
  act_as("member", "member");
  expect_exit(verb({"rescale", "copy", "-p", "3"}), 1, {"has 2"});
  stop_and_check();
}

using Processes = OnCluster;

TEST_F(Processes, ATakenPortOrDirectoryIsNamed) {
  start_job_manager();
  const Words common = {"jobmanager", "-D", "metrics.port=0", "-D", "jobmanager.key-file=key",
                        "-D"};
  const auto second = [&](const Words& more) -> Weir& {
    Words words = common;
    words.insert(words.end(), more.begin(), more.end());
    return weir(words);
  };
  expect_exit(second({"execution.checkpointing.dir=checkpoints"}), 2, {"another JobManager"});
  expect_exit(second({"jobmanager.rpc.port=" + std::to_string(rpc.number())}), 2,
              {"jobmanager.rpc.port"});
  expect_exit(second({"jobmanager.rpc.port=0", "-D", "rest.port=" + std::to_string(rest.number())}),
              2, {"rest.port"});
}

TEST_F(Processes, ATaskManagerWaitsForItsJobManagerAndMustSeeItsDirectory) {
  Weir& early = spawn_task_manager(1);
  early.await_log("Waiting for the JobManager");
  start_job_manager();
  early.await_log("Registered");
  EXPECT_EQ(early.stop(), 0);
  fs::remove(directory / "checkpoints/.jobs/probe");
  expect_exit(spawn_task_manager(1), 2, {"execution.checkpointing.dir"});
}

}  // namespace
}  // namespace weir::e2e
