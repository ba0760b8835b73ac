#include "tests/faults/weir_cluster.h"

#include <csignal>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "tests/e2e/harness/servers.h"
#include "tests/e2e/harness/wait.h"

namespace weir::e2e {
namespace {

bool is_job_manager(int member) {
  return member == WeirCluster::kJobManager || member == WeirCluster::kOtherJobManager;
}

std::string name_of(int member) {
  if (member == WeirCluster::kOtherJobManager) return "other-jobmanager";
  return member == WeirCluster::kJobManager ? "jobmanager" : fmt::format("taskmanager-{}", member);
}

std::string last_line_of(std::string text) {
  if (text.ends_with('\n')) text.pop_back();
  return text.substr(text.rfind('\n') + 1);
}

}  // namespace

WeirCluster::WeirCluster(Setup setup) : setup_(std::move(setup)) {
  await("the JobManager serves", [&] { return http_status(rest_.number(), "/overview") == 200; });
}

WeirCluster::~WeirCluster() {
  for (int member = 0; member < size(); ++member) {
    if (members_[member].process) keep_log(name_of(member), *members_[member].process);
  }
}

void WeirCluster::start(int member, const std::string& kill_point) {
  Words arguments = as_flags(setup_.high_availability);
  arguments.insert(arguments.begin(),
                   {weir_program(), is_job_manager(member) ? "jobmanager" : "taskmanager"});
  const auto set = [&](std::string_view key, const auto& value) {
    arguments.insert(arguments.end(), {"-D", fmt::format("{}={}", key, value)});
  };
  set("metrics.port", 0);
  if (is_job_manager(member)) {
    set("rest.port", rest_port_of(member).number());
    set("execution.checkpointing.dir", setup_.checkpoints.string());
    set("heartbeat.interval", "200ms");
    set("heartbeat.timeout", "3s");
  } else {
    set("taskmanager.numberOfTaskSlots", kSlotsEach);
    set("io.tmp.dirs", setup_.working_files.string());
  }
  Command command{.environment = setup_.environment, .directory = setup_.directory};
  if (setup_.high_availability.empty()) {
    set("jobmanager.rpc.port", (is_job_manager(member) ? rpc_ : relayed_rpc_).number());
    if (is_job_manager(member)) set("jobmanager.key-file", "job-key");
  } else {
    set("jobmanager.rpc.port", 0);
    command.directory = setup_.working_files / name_of(member);
    std::filesystem::create_directories(command.directory);
    command.environment.insert(command.environment.end(), {"HOME=" + command.directory,
                                                           "XDG_STATE_HOME=" + command.directory});
  }
  if (!kill_point.empty()) command.environment.push_back("WEIR_KILL_AT=" + kill_point);
  command.arguments = arguments;
  members_.at(member) = {.process = std::make_unique<Process>(command),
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
  for (int member = 0; member < size(); ++member) {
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
  for (int member = 0; member < size(); ++member) {
    if (members_[member].is_armed) kill(member);
  }
  supervise();
}

std::optional<int> WeirCluster::leader() {
  if (size() == kMembers) return is_paused(kJobManager) ? std::nullopt : std::optional(kJobManager);
  for (const int member : {kJobManager, kOtherJobManager}) {
    if (!bury_if_dead(member) || is_paused(member)) continue;
    const std::string log = members_[member].process->log();
    const std::size_t elected = log.rfind("leads cluster");
    if (elected != std::string::npos && !log.substr(elected).contains("no longer leads"))
      return member;
  }
  return std::nullopt;
}

void WeirCluster::replace_all() {
  for (int member = 0; member < size(); ++member) kill(member);
  std::filesystem::remove_all(setup_.working_files);
}

int WeirCluster::kill_points_reached() {
  for (int member = 0; member < size(); ++member) bury_if_dead(member);
  return kill_points_reached_;
}

std::unique_ptr<Process> WeirCluster::spawn(const Words& arguments) const {
  Command command{arguments, setup_.environment, setup_.directory};
  command.arguments.insert(command.arguments.begin(), weir_program());
  const Words flags = as_flags(setup_.high_availability);
  command.arguments.insert(command.arguments.end(), flags.begin(), flags.end());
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
  const std::optional<int> asked = leader();
  if (!asked) return {};
  const auto status = nlohmann::json::parse(
      http_get(rest_port_of(*asked).number(), "/weir/jobs/" + name), nullptr, false);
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
