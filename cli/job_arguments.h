#pragma once

#include <optional>
#include <string>
#include <vector>

namespace weir::cli {

/// What the verbs that take a job file have in common, as typed.
struct JobArguments {
  std::string file;
  std::optional<std::string> parallelism;
  /// "key=value"
  std::vector<std::string> settings;
  /// "NAME=VALUE"
  std::vector<std::string> variables;
  std::optional<std::string> config_file;
};

}  // namespace weir::cli
