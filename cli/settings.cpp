#include "cli/settings.h"

#include <cstdlib>
#include <set>

#include <fmt/format.h>

#include "base/error.h"
#include "base/location.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/config_file.h"

namespace weir::cli {

OptionMap parse_pairs(const std::vector<std::string>& pairs, std::string_view flag) {
  OptionMap map;
  for (const std::string& pair : pairs) {
    const std::size_t equals = pair.find('=');
    if (equals == std::string::npos || equals == 0) {
      // The text may be a secret whose name was forgotten, so it is not shown.
      throw UsageError(
          fmt::format("{} takes NAME=VALUE, and use number {} of it lacks the name or the '='",
                      flag, &pair - pairs.data() + 1));
    }
    map[pair.substr(0, equals)] = pair.substr(equals + 1);
  }
  return map;
}

std::size_t parse_parallelism(const std::string& text) {
  const std::optional<std::int64_t> number = parse_integer(text);
  if (number && *number >= 1 && *number <= kMaxParallelism)
    return static_cast<std::size_t>(*number);
  throw UsageError(
      fmt::format("-p takes a number from 1 to {}, not {}", kMaxParallelism, quote(text)));
}

std::string parse_absolute_location(const std::string& text) {
  const std::optional<std::string> location = parse_location(text);
  if (location && !location->empty()) return absolute_location(*location);
  throw UsageError("a checkpoint or a savepoint " + complaint_about_location(text));
}

OptionMap read_settings(const ConfigArguments& arguments) {
  OptionMap settings = with_current_keys(parse_pairs(arguments.settings, "-D"));
  settings.merge(with_current_keys(read_config_file(arguments.config_file)));
  return settings;
}

ProcessConfig process_config_of(const JobConfig& config) {
  OptionMap options = config.process_options;
  if (const char* token = std::getenv("WEIR_TOKEN"); token != nullptr && *token != '\0') {
    options.try_emplace("security.token", token);
  }
  return parse_process_config(options);
}

void adopt(const JobConfig& config, const Notices& notices) {
  const ProcessConfig process = process_config_of(config);
  log::set_format(process.log_format);
  storage::configure_s3(process.s3);
  std::set<std::string> shown;
  for (const std::string& notice : notices) {
    if (shown.insert(notice).second) log::warn(notice);
  }
}

JobConfig adopt(const OptionMap& settings, bool shows_notices) {
  Notices notices;
  JobConfig config = parse_job_config(settings, "", notices);
  adopt(config, shows_notices ? notices : Notices());
  return config;
}

}  // namespace weir::cli
