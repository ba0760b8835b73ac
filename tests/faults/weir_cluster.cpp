#include "tests/faults/weir_cluster.h"

#include <csignal>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "tests/e2e/harness/wait.h"

namespace weir::e2e {
namespace {

std::string name_of(int member) {
  return member == WeirCluster::kJobManager ? "jobmanager" : fmt::format("taskmanager-{}", member);
}

std::string last_line_of(std::string text) {
  if (text.ends_with('\n')) text.pop_back();
  return text.substr(text.rfind('\n') + 1);
}

}  // namespace

WeirCluster::WeirCluster(Setup setup) : setup_(std::move(setup)) {
  await("the JobManager serves", [&] { return !http_get(rest_.number(), "/overview").empty(); });
}

WeirCluster::~WeirCluster() {
  for (int member = 0; member < kMembers; ++member) {
    if (members_[member].process) keep_log(name_of(member), *members_[member].process);
  }
}

void WeirCluster::start(int member, const std::string& kill_point) {
  const bool is_job_manager = member == kJobManager;
  Words arguments = {weir_program(), is_job_manager ? "jobmanager" : "taskmanager"};
  const auto set = [&](std::string_view key, const auto& value) {
    arguments.insert(arguments.end(), {"-D", fmt::format("{}={}", key, value)});
  };
  set("metrics.port", 0);
  set("jobmanager.rpc.port", (is_job_manager ? rpc_ : relayed_rpc_).number());
  if (is_job_manager) {
    set("rest.port", rest_.number());
    set("execution.checkpointing.dir", setup_.checkpoints.string());
    set("jobmanager.key-file", "job-key");
    set("heartbeat.interval", "200ms");
    set("heartbeat.timeout", "3s");
  } else {
    set("taskmanager.numberOfTaskSlots", kSlotsEach);
    set("io.tmp.dirs", setup_.working_files.string());
  }
  Words environment = setup_.environment;
  if (!kill_point.empty()) environment.push_back("WEIR_KILL_AT=" + kill_point);
  members_.at(member) = {
      .process = std::make_unique<Process>(Command{arguments, environment, setup_.directory}),
      .is_armed = !kill_point.empty()};
}

void WeirCluster::keep_log(const std::string& name, Process& process) const {
  std::ofstream out(setup_.directory / "weir.log", std::ios::app);
  std::istringstream lines(process.log());
  for (std::string line; std::getline(lines, line);) out << line << " [" << name << "]\n";
}

bool WeirCluster::bury_if_dead(int member) {
  std::unique_ptr<Process>& process = members_.at(member).process;
  if (!process || process->is_alive()) return process != nullptr;
  const std::unique_ptr<Process> dead = std::exchange(members_[member], {}).process;
  keep_log(name_of(member), *dead);
  const std::string last_words = last_line_of(dead->log());
  const int status = dead->wait();
  if (last_words.contains("WEIR_KILL_AT: killing")) ++kill_points_reached_;
  const bool blames_disk =
      last_words.contains("No space left on device") || last_words.contains("Input/output error");
  if (status == 0 || status == Process::kKilled || (status <= 2 && blames_disk)) return false;
  throw std::runtime_error(
      fmt::format("{} ended with status {}: {}", name_of(member), status, last_words));
}

void WeirCluster::supervise() {
  for (int member = 0; member < kMembers; ++member) {
    if (!bury_if_dead(member)) start(member);
  }
}

void WeirCluster::await(const std::string& what, const std::function<bool()>& condition) {
  wait_until(what, [&] {
    if (condition()) return true;
    supervise();
    return false;
  });
}

bool WeirCluster::kill(int member) {
  if (!bury_if_dead(member)) return false;
  ::kill(pid(member), SIGKILL);
  const bool was_killed = members_[member].process->wait() == Process::kKilled;
  bury_if_dead(member);
  return was_killed;
}

bool WeirCluster::terminate(int member) {
  if (!bury_if_dead(member)) return false;
  members_[member].process->stop();
  return !bury_if_dead(member);
}

bool WeirCluster::pause(int member) {
  if (!bury_if_dead(member)) return false;
  try {
    members_[member].process->pause();
  } catch (const std::runtime_error&) {
    if (bury_if_dead(member)) throw;
  }
  if (!bury_if_dead(member)) return false;
  return members_[member].is_paused = true;
}

void WeirCluster::resume(int member) {
  if (std::exchange(members_.at(member).is_paused, false)) ::kill(pid(member), SIGCONT);
}

void WeirCluster::arm(int member, const std::string& point) {
  kill(member);
  start(member, point);
}

void WeirCluster::disarm() {
  for (int member = 0; member < kMembers; ++member) {
    if (members_[member].is_armed) kill(member);
  }
  supervise();
}

int WeirCluster::kill_points_reached() {
  for (int member = 0; member < kMembers; ++member) bury_if_dead(member);
  return kill_points_reached_;
}

std::unique_ptr<Process> WeirCluster::spawn(const Words& arguments) const {
  Command command{arguments, setup_.environment, setup_.directory};
  command.arguments.insert(command.arguments.begin(), weir_program());
  return std::make_unique<Process>(command);
}

std::unique_ptr<Process> WeirCluster::verb(Words words) const {
  words.insert(words.begin() + 1, {"-m", rest_.address()});
  return spawn(words);
}

int WeirCluster::finish(Process& process) {
  await(process.command_line() + "ends", [&] { return !process.is_alive(); });
  keep_log("command", process);
  return process.wait();
}

std::string WeirCluster::result_of(const Words& words) {
  const std::unique_ptr<Process> process = verb(words);
  if (finish(*process) == 0) return last_line_of(process->output());
  throw std::runtime_error(fmt::format("weir {} failed: {}", words.front(), process->log()));
}

JobView WeirCluster::job(const std::string& name) {
  if (is_paused(kJobManager)) return {};
  const auto status =
      nlohmann::json::parse(http_get(rest_.number(), "/weir/jobs/" + name), nullptr, false);
  if (!status.contains("state")) return {};
  const auto text = [](const nlohmann::json& value) {
    return value.is_string() ? value.get<std::string>() : "";
  };
  const nlohmann::json& failure = status["last_failure"];
  JobView view{.state = status["state"],
               .detail = text(status["detail"]),
               .last_failure = failure.is_null() ? "" : text(failure["message"]),
               .parallelism = status["parallelism"],
               .restarts = status["restarts"],
               .checkpoints = status["checkpoints_completed"]};
  for (const nlohmann::json& slot : status["slots"]) {
    for (int member = 1; member < kMembers; ++member) {
      const std::unique_ptr<Process>& process = members_[member].process;
      if (process && process->log().contains("as TaskManager " + text(slot))) {
        view.members.push_back(member);
      }
    }
  }
  return view;
}

}  // namespace weir::e2e
