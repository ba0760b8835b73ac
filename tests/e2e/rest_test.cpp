// A cluster's ports: the REST API, and who may use them.

#include <filesystem>

#include "tests/e2e/harness/keyed_cluster.h"

namespace weir::e2e {
namespace {

namespace fs = std::filesystem;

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
  expect_refusal(http("POST", path + "/stop", R"({"targetDirectory": "gs://x"})"), 400, "gs://x");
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
