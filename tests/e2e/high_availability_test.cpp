// Standby JobManagers on a real etcd. tests/faults has the same with S3, under random faults.

#include <filesystem>
#include <optional>

#include <fmt/format.h>

#include "tests/e2e/harness/keyed_cluster.h"
#include "tests/e2e/harness/servers.h"

namespace weir::e2e {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLeads = "leads cluster 'default'";
constexpr const char* kStandsBy = "Standing by for the JobManager at";
constexpr const char* kDeposed = "no longer leads";

class HighAvailability : public Keyed {
 protected:
  void SetUp() override { use_etcd(); }

  void use_etcd(const fs::path& certificates = {}) {
    etcd.emplace(directory / (certificates.empty() ? "plain" : "secured"), certificates);
    settings = etcd->settings();
    settings.emplace_back("heartbeat.timeout=2s");
  }

  Weir& start_candidate(const ReservedPort& port) {
    Words words = as_flags(settings);
    words.insert(words.begin(), {"jobmanager", "-D", fmt::format("rest.port={}", port.number()),
                                 "-D", "jobmanager.rpc.port=0", "-D", "metrics.port=0", "-D",
                                 "execution.checkpointing.dir=checkpoints"});
    return weir(words);
  }

  /// The job runs, and `rest` is the standby's port.
  void start_all() {
    job_manager = leader = &start_candidate(leaders_rest);
    leader->await_log(kLeads);
    standby = &start_candidate(rest);
    standby->await_log(kStandsBy);
    start_task_manager(2);
    id = submit(2);
    expect_flow();
  }

  /// What `weir list` prints, when it is given `words`.
  std::string listing(Words words) {
    words.insert(words.begin(), "list");
    Weir& list = weir(words);
    EXPECT_EQ(list.wait(), 0);
    return list.output();
  }

  void finish() {
    expect_flow();
    await_status("state", "RUNNING");
    EXPECT_EQ(status_field("id"), id);
    stop_and_check();
  }

  std::optional<EtcdServer> etcd;
  const ReservedPort leaders_rest;
  Weir* leader = nullptr;
  Weir* standby = nullptr;
  std::string id;
};

TEST_F(HighAvailability, AStandbyTakesOverFromAKilledLeaderAndEveryoneFindsIt) {
  start_all();
  leader->kill();
  job_manager = standby;
  // Each of these waits for the election, or follows it.
  EXPECT_THAT(listing(as_flags(etcd->settings())), HasSubstr(id));
  EXPECT_THAT(listing({"-m", leaders_rest.address() + "," + rest.address()}), HasSubstr(id));
  EXPECT_THAT(standby->log(), HasSubstr(kLeads));
  finish();
  EXPECT_EQ(etcd->control({"get", "--prefix", "--keys-only", "/weir/default/jobs/"}), "");
}

TEST_F(HighAvailability, AFrozenLeaderWakesAsAStandbyAndCanLeadAgain) {
  start_all();
  leader->pause();
  standby->await_log(kLeads);
  expect_flow();
  leader->resume();
  leader->await_log(kDeposed);
  leader->await_log(kStandsBy);
  expect_flow();
  EXPECT_EQ(status_field("restarts"), "0");

  // One that is stopped resigns.
  EXPECT_EQ(standby->stop(), 0);
  leader->await("it leads again",
                [&] { return leader->log().rfind(kLeads) > leader->log().find(kDeposed); });
  job_manager = &start_candidate(rest);
  finish();
}

TEST_F(HighAvailability, ALeaderWithAStaleTokenPublishesNothing) {
  // Its lease outlasts the test, so only the check before each write can stop it.
  settings.emplace_back("high-availability.etcd.lease-duration=10min");
  start_all();
  standby->pause();
  etcd->control({"del", "/weir/default/leader/token"});
  etcd->control({"put", "/weir/default/leader/token", ""});
  leader->await_log("etcd refuses its fencing token");
  const std::size_t committed = read_all(output).size();
  feed(kKeys);
  task_managers.front()->await_log("have ended");
  EXPECT_EQ(read_all(output).size(), committed);

  etcd->control({"del", "--prefix", "/weir/default/leader/"});
  standby->resume();
  finish();
}

TEST_F(HighAvailability, WithoutEtcdNobodyLeadsOrIsReadyUntilItIsBack) {
  start_all();
  EXPECT_EQ(http_status(rest.number(), "/readyz"), 200);
  etcd->process().pause();
  leader->await_log("its lease could not be renewed");
  for (const std::uint16_t port : {rest.number(), task_managers.front()->metrics_port()}) {
    wait_until("it is not ready", [&] { return http_status(port, "/readyz") == 503; });
    EXPECT_EQ(http_status(port, "/healthz"), 200);
  }
  EXPECT_THAT(http("GET", "/jobs").body, HasSubstr("no leader is known"));
  etcd->process().resume();
  finish();
}

TEST_F(HighAvailability, EtcdMayDemandCertificatesAndHaveDeadMembers) {
  ASSERT_EQ(spawn({.arguments = {"openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes",
                                 "-subj", "/CN=node", "-addext", "subjectAltName=IP:127.0.0.1",
                                 "-keyout", "node.key", "-out", "node.pem"}})
                .wait(),
            0);
  use_etcd(directory);
  const ReservedPort dead;
  settings.push_back(fmt::format("high-availability.etcd.endpoints={},https://{}", dead.address(),
                                 etcd->address()));
  start_candidate(rest).await_log(kLeads);
}

TEST_F(HighAvailability, WrongSettingsAreNamed) {
  const Words good = settings;
  for (const auto& [setting, complaint] : Settings{
           {"high-availability=zookeeper", "'etcd'"},
           {"high-availability.etcd.endpoints=a b", "must be a list of HOST:PORT"},
           {"high-availability.etcd.endpoints=https://127.0.0.1", "'high-availability.etcd.tls.*'"},
           {"high-availability.etcd.lease-duration=1s", "must be from 2 s to 10 min"},
           {"high-availability.cluster-id=a/b", "must be 1 to 100 letters"}}) {
    settings = setting.contains("zookeeper") ? Words() : good;
    settings.push_back(setting);
    expect_exit(start_candidate(rest), 2, {complaint});
  }
}

}  // namespace
}  // namespace weir::e2e
