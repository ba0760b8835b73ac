// The files of deploy/. Their commands run as plain processes, with this test's addresses.

#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <yaml-cpp/yaml.h>

#include "tests/e2e/harness/keyed_cluster.h"
#include "tests/e2e/harness/servers.h"

namespace weir::e2e {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

std::string text_of(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

std::string replaced(std::string text, const Settings& replacements) {
  for (const auto& [from, to] : replacements) {
    for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
      text.replace(at, from.size(), to);
    }
  }
  return text;
}

class Deploy : public Keyed {
 protected:
  /// A file of deploy/, with this test's places for those of a real deployment.
  std::string localised(const std::string& file) const {
    const std::string here = directory;
    return replaced(text_of("deploy/" + file), {{"0.0.0.0", "127.0.0.1"},
                                                {"$(POD_IP)", "127.0.0.1"},
                                                {"address: jobmanager", "address: 127.0.0.1"},
                                                {"/etc/weir", here},
                                                {"/var/lib/weir", here},
                                                {"s3://my-bucket", here},
                                                {"kafka:9092", broker_address()},
                                                {"'topic' = 'orders'", "'topic' = '" + input + "'"},
                                                {"'topic' = 'paid'", "'topic' = '" + output + "'"},
                                                {"= 'paid-orders'", "= '" + name + "'"},
                                                {"%i", "job"}});
  }

  Weir& start_process(Words words, Words environment) {
    const Words flags = as_flags({"metrics.port=0", "taskmanager.data.port=0",
                                  fmt::format("rest.port={}", rest.number()),
                                  fmt::format("jobmanager.rpc.port={}", rpc.number())});
    words.insert(words.end(), flags.begin(), flags.end());
    for (const std::string& setting : settings) words.insert(words.end(), {"-D", setting});
    environment.insert(environment.end(), {"WEIR_TOKEN=secret", "HOME=" + directory.string()});
    return weir(words, environment);
  }

  /// Starts one pod of each Deployment, and returns the last once all pass their probes.
  Weir& apply(const std::string& manifest) {
    Weir* pod = nullptr;
    for (const YAML::Node& object : YAML::LoadAll(localised(manifest))) {
      for (const auto& file : object["data"]) write_file(file.first.Scalar(), file.second.Scalar());
      if (object["kind"].Scalar() != "Deployment") continue;
      const YAML::Node container = object["spec"]["template"]["spec"]["containers"][0];
      Words environment;
      for (const YAML::Node& variable : container["env"]) {
        environment.push_back(variable["name"].Scalar() + "=" +
                              variable["value"].as<std::string>(""));
      }
      pod = &start_process(container["args"].as<Words>(), environment);
      for (const char* probe : {"livenessProbe", "readinessProbe"}) {
        EXPECT_EQ(container[probe]["httpGet"]["port"].Scalar(), "metrics");
        pod->await(probe, [&] {
          return http_status(pod->metrics_port(), container[probe]["httpGet"]["path"].Scalar()) ==
                 200;
        });
      }
    }
    return *pod;
  }

  Weir& start_unit(const std::string& unit) {
    const std::string text = localised("systemd/" + unit + ".service");
    const auto words_after = [&](const std::string& label) {
      const std::size_t begin = text.find(label) + label.size();
      std::istringstream line(text.substr(begin, text.find('\n', begin) - begin));
      return Words(std::istream_iterator<std::string>(line), {});
    };
    return start_process(words_after("\nExecStart=/opt/weir/bin/weir "),
                         words_after("\nEnvironment="));
  }

  void expect_the_cluster_to_run_a_job() {
    access = {"security.token=secret"};
    submit(2);
    expect_flow();
    stop_and_check();
  }
};

TEST_F(Deploy, TheKubernetesClusterRunsAJob) {
  const EtcdServer etcd(directory);
  settings = {"high-availability.etcd.endpoints=" + etcd.address()};
  apply("kubernetes/cluster.yaml");
  expect_the_cluster_to_run_a_job();
}

TEST_F(Deploy, TheKubernetesJobRunsAndStops) {
  writer.write(input, {{.value = R"({"id":1,"amount":2.5,"status":"paid"})"}});
  Weir& pod = apply("kubernetes/job.yaml");
  pod.await("it has written", [&] { return !read_all(output, Isolation::kUncommitted).empty(); });
  EXPECT_EQ(pod.stop(), 0);
  EXPECT_THAT(values_of(read_all(output)), testing::ElementsAre(R"({"id":1,"amount":2.50})"));
}

TEST_F(Deploy, TheComposeServicesRunAJob) {
  write_file("config.yaml", localised("compose/config.yaml"));
  const YAML::Node file = YAML::Load(localised("compose/compose.yaml"));
  for (const char* service : {"jobmanager", "taskmanager"}) {
    start_process(file["services"][service]["command"].as<Words>(),
                  {"WEIR_CONF_DIR=" + file["x-weir"]["environment"]["WEIR_CONF_DIR"].Scalar()});
  }
  expect_the_cluster_to_run_a_job();
}

TEST_F(Deploy, TheSystemdUnitsRunAJobOnAClusterAndByItself) {
  write_file("config.yaml", localised("systemd/config.yaml"));
  Weir& unit = start_unit("weir-jobmanager");
  start_unit("weir-taskmanager");
  expect_the_cluster_to_run_a_job();
  EXPECT_EQ(unit.stop(), 0);

  fs::create_directory(directory / "jobs");
  write_file("jobs/job.sql", job.sql());
  start_unit("weir-job@");
  expect_flow();
  stop_and_check();
}

TEST_F(Deploy, PromtoolAcceptsTheConfigurationAndEveryAlertFiresWhenItShould) {
  constexpr int kNotFound = 127;
  if (spawn({.arguments = {"promtool", "--version"}}).wait() == kNotFound) {
    GTEST_SKIP() << "promtool is not on PATH";
  }
  const std::string config = fs::absolute("deploy/prometheus/prometheus.yml");
  EXPECT_EQ(spawn({.arguments = {"promtool", "check", "config", config}}).wait(), 0);
  const std::string cases = fs::absolute("tests/deploy/alerts_test.yml");
  Process& promtool = spawn({.arguments = {"promtool", "test", "rules", cases}});
  EXPECT_EQ(promtool.wait(), 0) << promtool.output();
  for (const YAML::Node& rule :
       YAML::LoadFile("deploy/prometheus/alerts.yml")["groups"][0]["rules"]) {
    if (rule["alert"])
      EXPECT_THAT(text_of(cases), HasSubstr("alertname: " + rule["alert"].Scalar()));
  }
}

// Debian's promtool lacks this kind of discovery.
TEST_F(Deploy, PrometheusLoadsTheConfigurationForKubernetes) {
  const ReservedPort port;
  // Outside a pod it has no API server to ask.
  spawn({.arguments = {"prometheus", "--web.listen-address=" + port.address(), "--config.file",
                       fs::absolute("deploy/prometheus/kubernetes.yml")},
         .environment = {"KUBERNETES_SERVICE_HOST="}})
      .await_log("Server is ready");
  EXPECT_THAT(http_get(port.number(), "/api/v1/rules"), HasSubstr("WeirLagGrowing"));
}

TEST_F(Deploy, EveryQueryOfTheDashboardAndEveryMetricOfTheAlertsHasDataInPrometheus) {
  write_file("job.sql",
             replaced(job.sql(),
                      {{"orders (id BIGINT, k STRING, pad STRING)",
                        "orders (id BIGINT, k STRING, pad STRING, `at` TIMESTAMP_LTZ(3) METADATA "
                        "FROM 'timestamp', WATERMARK FOR `at` AS `at`)"},
                       {job.statement,
                        "INSERT INTO copies SELECT COUNT(*), k, MAX(pad) FROM orders GROUP BY "
                        "k, TUMBLE(`at`, INTERVAL '1' SECOND);"}}));
  const std::jthread feeding = keep_feeding();
  Weir& run = start_process({"run", "job.sql"}, {});
  write_file("prometheus.yml",
             fmt::format("scrape_configs: [{{job_name: weir, scrape_interval: 1s, static_configs: "
                         "[{{targets: ['{}:{}']}}]}}]",
                         kLoopback, run.metrics_port()));
  const ReservedPort port;
  Process& prometheus =
      spawn({.arguments = {"prometheus", "--web.listen-address=" + port.address()}});
  const auto await_data = [&](const std::string& expression) {
    std::string target = "/api/v1/query?query=";
    for (const char c : replaced(expression, {{"$job_name", ".+"}, {"$__rate_interval", "1m"}})) {
      target += fmt::format("%{:02X}", c);
    }
    prometheus.await("there is data for " + expression, [&] {
      const std::string answer = http_get(port.number(), target);
      if (answer.contains("bad_data")) throw std::runtime_error(answer);
      return answer.contains(R"("job_name":"copy")") && !answer.contains("NaN");
    });
  };

  const json dashboard = json::parse(text_of("deploy/grafana/weir.json"));
  EXPECT_GE(dashboard.at("panels").size(), 10U);
  for (const json& panel : dashboard.at("panels")) {
    for (const json& target : panel.at("targets")) await_data(target.at("expr"));
  }
  EXPECT_EQ(dashboard["templating"]["list"][1]["query"], "label_values(weir_job_info, job_name)");

  const std::string alerts = text_of("deploy/prometheus/alerts.yml");
  for (std::size_t at = 0; (at = alerts.find("weir_", at + 1)) != std::string::npos;) {
    await_data(alerts.substr(at, alerts.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", at) - at));
  }
}

}  // namespace
}  // namespace weir::e2e
