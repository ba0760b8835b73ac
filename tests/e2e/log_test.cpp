// The log's two formats, and what they say of a message's origin.

#include <sstream>

#include <nlohmann/json.hpp>

#include "tests/e2e/harness/cluster.h"

namespace weir::e2e {
namespace {

using nlohmann::json;

class Log : public OnCluster {
 protected:
  /// Makes a source subtask warn of a record.
  Log() {
    create_topics({.input_partitions = 1});
    job.source["scan.errors.policy"] = "skip";
    writer.write(input, {{.value = "{\"id\":\"\xFF\n\\\"}"}});
  }

  /// Fails the test on a line that is not JSON.
  static std::vector<json> entries_of(Process& process) {
    std::vector<json> entries;
    std::istringstream lines(process.log());
    for (std::string line; std::getline(lines, line);) entries.push_back(json::parse(line));
    return entries;
  }
};

TEST_F(Log, TextNamesTheJobAndTheSubtask) {
  make_bounded();
  Weir& run = start();
  EXPECT_EQ(run.wait(), 0);
  EXPECT_THAT(run.log(), HasSubstr("warning [copy: source:orders, subtask 0] "));
  EXPECT_THAT(run.log(), HasSubstr("info    Job 'copy' is running"));
}

TEST_F(Log, JsonIsOneObjectForEachLineWhateverTheNamesHold) {
  const std::string job_name = R"(a "quoted" \ name é)";
  job.config["pipeline.name"] = job_name;
  settings = {"log.format=json", "state.backend.type=rocksdb"};
  start_job_manager();
  Weir& task_manager = start_task_manager(1);
  submit(1);
  task_manager.await_log(R"("subtask":0)");
  EXPECT_EQ(job_manager->stop(), 0);
  EXPECT_EQ(task_manager.stop(), 0);

  const auto find = [](const std::vector<json>& entries, const std::string& part) {
    for (const json& entry : entries) {
      EXPECT_THAT(entry.at("time").get<std::string>(), testing::EndsWith("Z"));
      if (entry.dump().contains(part)) return entry;
    }
    return json::object();
  };
  const json warning = find(entries_of(task_manager), R"("subtask":0)");
  EXPECT_EQ(warning.value("level", ""), "warning");
  EXPECT_EQ(warning.value("job", ""), job_name);
  EXPECT_EQ(warning.value("operator", ""), "source:orders");
  EXPECT_EQ(find(entries_of(*job_manager), "is running").value("job", ""), job_name);
  EXPECT_FALSE(find(entries_of(*job_manager), "has joined").contains("job"));
}

TEST_F(Log, TheErrorThatEndsAProcessIsJsonToo) {
  Weir& run = start({.arguments = {"-D", "log.format=json", "-s", "nowhere"}});
  EXPECT_EQ(run.wait(), 2);
  EXPECT_EQ(entries_of(run).back().at("level"), "error");
}

}  // namespace
}  // namespace weir::e2e
