#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "tests/e2e/harness/fixture.h"
#include "tests/e2e/harness/loopback.h"

namespace weir::e2e {

/// The text of the first JSON field of this name, without any quotes; empty if there is none.
inline std::string field_of(const std::string& json, const std::string& name) {
  const std::string label = "\"" + name + "\":";
  if (!json.contains(label)) return "";
  const std::size_t begin = json.find(label) + label.size();
  if (json[begin] == '"') return json.substr(begin + 1, json.find('"', begin + 1) - begin - 1);
  return json.substr(begin, json.find_first_of(",}", begin) - begin);
}

/// A JobManager and TaskManagers as processes, on ports that no other test has.
class OnCluster : public EndToEnd {
 protected:
  Weir& spawn_job_manager(const Words& environment = {}) {
    Weir& process = weir(
        configured({"jobmanager", "-D", "rest.port=" + std::to_string(rest.number()), "-D",
                    "execution.checkpointing.dir=checkpoints", "-D", "jobmanager.key-file=key"}),
        environment);
    return *(job_manager = &process);
  }

  Weir& start_job_manager(const Words& environment = {}) {
    spawn_job_manager(environment).await_log("REST API is at");
    return *job_manager;
  }

  Weir& spawn_task_manager(int slots, const Words& environment = {}) {
    return weir(
        configured({"taskmanager", "-D", "taskmanager.numberOfTaskSlots=" + std::to_string(slots)}),
        environment);
  }

  Weir& start_task_manager(int slots, const Words& environment = {}) {
    Weir& process = spawn_task_manager(slots, environment);
    process.await_log("Registered");
    job_manager->await("it has joined",
                       [&] { return job_manager->log().contains(id_of(process)); });
    task_managers.push_back(&process);
    return process;
  }

  /// The id that a TaskManager was last given.
  static std::string id_of(Weir& task_manager) {
    const std::string label = "as TaskManager ";
    const std::string log = task_manager.log();
    return log.substr(log.rfind(label) + label.size(), 8);
  }

  /// Starts a verb that asks this cluster.
  Weir& verb(Words words) {
    words.insert(words.begin() + 1, {"-m", rest.address()});
    for (const std::string& setting : access) words.insert(words.begin() + 1, {"-D", setting});
    return weir(words);
  }

  /// The last line that a verb prints. It must succeed.
  std::string result_of(const Words& words) {
    Weir& process = verb(words);
    if (process.wait() != 0) throw std::runtime_error(process.command_line() + "failed");
    std::string text = process.output();
    if (text.ends_with('\n')) text.pop_back();
    return text.substr(text.rfind('\n') + 1);
  }

  Words run_words(int parallelism, const Words& more = {}) {
    write_file("job.sql", job.sql());
    Words words = {"run", "job.sql", "-p", std::to_string(parallelism)};
    words.insert(words.end(), more.begin(), more.end());
    return words;
  }

  /// Returns the job's id once it runs.
  std::string submit(int parallelism, Words more = {}) {
    more.emplace_back("-d");
    return result_of(run_words(parallelism, more));
  }

  /// An embedded run that the verbs can reach.
  Weir& run_with_rest(int parallelism) {
    Weir& run = weir(run_words(
        parallelism, {"-D", "metrics.port=0", "-D", "rest.port=" + std::to_string(rest.number())}));
    run.await_running();
    return run;
  }

  /// Waits until the text of `weir status` matches each of `patterns`.
  void await_status_text(Weir& run, const Words& patterns) {
    run.await("the status shows " + patterns.front(), [&] {
      Weir& status = verb({"status", "copy"});
      return status.wait() == 0 && std::ranges::all_of(patterns, [&](const std::string& pattern) {
               return testing::Value(status.output(), testing::ContainsRegex(pattern));
             });
    });
  }

  HttpAnswer http(const std::string& method, const std::string& target,
                  const std::string& body = "",
                  const std::string& headers = "Host: localhost\r\n") const {
    return raw_http(method + " " + target + " HTTP/1.1\r\n" + headers +
                    "Content-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body);
  }

  HttpAnswer raw_http(const std::string& request) const {
    return http_exchange(rest.number(), request);
  }

  std::string status_field(const std::string& field, const std::string& job_name = "copy") const {
    return field_of(http("GET", "/weir/jobs/" + job_name).body, field);
  }

  void await_status(const std::string& field, const std::string& value,
                    const std::string& job_name = "copy") {
    job_manager->await(field + " is " + value,
                       [&] { return status_field(field, job_name) == value; });
  }

  const ReservedPort rest;
  const ReservedPort rpc;
  /// For the JobManager and the TaskManagers.
  Words settings;
  /// For those and for the verbs.
  Words access;
  Weir* job_manager = nullptr;
  std::vector<Weir*> task_managers;

 private:
  Words configured(Words words) const {
    words.insert(words.end(), {"-D", "metrics.port=0", "-D",
                               "jobmanager.rpc.port=" + std::to_string(rpc.number())});
    for (const Words* list : {&settings, &access}) {
      for (const std::string& setting : *list) words.insert(words.end(), {"-D", setting});
    }
    return words;
  }
};

}  // namespace weir::e2e
