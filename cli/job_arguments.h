#pragma once

#include <optional>
#include <string>
#include <vector>

/// What the verbs are given, as typed.
namespace weir::cli {

struct ConfigArguments {
  /// "key=value"
  std::vector<std::string> settings;
  std::optional<std::string> config_file;
};

/// For the verbs that take a job file.
struct JobArguments : ConfigArguments {
  std::string file;
  std::optional<std::string> parallelism;
  /// "NAME=VALUE"
  std::vector<std::string> variables;
  std::optional<std::string> savepoint;
  bool discards_state = false;
  /// What follows "--".
  std::vector<std::string> job_arguments;
};

struct RunArguments : JobArguments {
  bool fresh = false;
  /// "HOST:PORT"
  std::optional<std::string> job_manager;
  bool is_detached = false;
};

/// For the verbs that ask a JobManager.
struct ClusterArguments : ConfigArguments {
  std::optional<std::string> job_manager;
  /// An id or a name.
  std::string job;
};

}  // namespace weir::cli
