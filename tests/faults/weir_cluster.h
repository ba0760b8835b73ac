#pragma once

#include <array>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tests/e2e/harness/process.h"
#include "tests/e2e/harness/relay.h"

namespace weir::e2e {

using Words = std::vector<std::string>;

struct JobView {
  /// Empty if the JobManager does not answer, or knows no such job.
  std::string state;
  std::string detail;
  std::string last_failure;
  int parallelism = 0;
  int restarts = 0;
  int checkpoints = 0;
  /// The member that holds each slot.
  std::vector<int> members;
};

/// A JobManager, or two, and three TaskManagers under a supervisor, which starts whatever has died.
/// They are child processes, so use it from the thread that made it.
class WeirCluster {
 public:
  /// Members are numbered, and the others are the TaskManagers.
  static constexpr int kJobManager = 0;
  static constexpr int kMembers = 4;
  /// One more, if there is high availability.
  static constexpr int kOtherJobManager = kMembers;
  static constexpr int kSlotsEach = 3;

  struct Setup {
    /// The working directory. The logs of all processes are appended to `weir.log` there.
    std::filesystem::path directory;
    std::filesystem::path checkpoints;
    std::filesystem::path working_files;
    Words environment;
    /// As KEY=VALUE, for every process: where etcd and S3 are. Empty for one JobManager.
    Words high_availability;
  };

  explicit WeirCluster(Setup setup);
  ~WeirCluster();

  /// Starts every member that is not there. Throws if one has ended by itself, unless it said that
  /// the disk failed.
  void supervise();
  /// Like wait_until(), and supervises meanwhile.
  void await(const std::string& what, const std::function<bool()>& condition);

  /// These return false if the member had ended. It stays down until it is supervised.
  bool kill(int member);
  bool terminate(int member);
  bool pause(int member);
  /// Does nothing unless it is paused.
  void resume(int member);
  bool is_paused(int member) const { return members_.at(member).is_paused; }
  /// Replaces the process by one that has this WEIR_KILL_AT.
  void arm(int member, const std::string& point);
  /// Replaces the processes that have yet to reach their kill points.
  void disarm();
  /// How many processes have died at a kill point.
  int kill_points_reached();
  pid_t pid(int member) const { return members_.at(member).process->pid(); }

  /// The JobManager that was elected last, unless it has died, is paused or has stepped down.
  std::optional<int> leader();
  /// Kills every member, and deletes all that they have on the local disk.
  void replace_all();

  /// Between the TaskManagers and the JobManager, without high availability.
  Relay& control_network() { return relay_; }

  /// Starts `weir` beside the members, on the same disk.
  std::unique_ptr<Process> spawn(const Words& arguments) const;
  /// Starts a verb that asks this cluster.
  std::unique_ptr<Process> verb(Words words) const;
  /// Supervises until the process ends, and returns its status.
  int finish(Process& process);
  /// The last line that a verb prints. It must succeed.
  std::string result_of(const Words& words);
  JobView job(const std::string& name);

 private:
  struct Member {
    std::unique_ptr<Process> process;
    bool is_paused = false;
    bool is_armed = false;
  };

  int size() const { return setup_.high_availability.empty() ? kMembers : kMembers + 1; }
  const ReservedPort& rest_port_of(int member) const {
    return member == kJobManager ? rest_ : other_rest_;
  }
  void start(int member, const std::string& kill_point = "");
  /// Returns whether it is there still.
  bool bury_if_dead(int member);
  void keep_log(const std::string& name, Process& process) const;

  const Setup setup_;
  const ReservedPort rest_;
  const ReservedPort other_rest_;
  const ReservedPort rpc_;
  const ReservedPort relayed_rpc_;
  Relay relay_{relayed_rpc_, rpc_};
  std::array<Member, kMembers + 1> members_;
  int kill_points_reached_ = 0;
};

}  // namespace weir::e2e
