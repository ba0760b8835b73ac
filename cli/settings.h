#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/options.h"
#include "cli/job_arguments.h"
#include "runtime/graph/job_config.h"
#include "runtime/graph/process_config.h"

/// From what is typed to configuration. Everything here throws UsageError.
namespace weir::cli {

/// The last of two pairs with one name wins. `flag` is for messages.
OptionMap parse_pairs(const std::vector<std::string>& pairs, std::string_view flag);
std::size_t parse_parallelism(const std::string& text);
/// For a process with another working directory.
std::string parse_absolute_location(const std::string& text);

/// config.yaml below -D, with today's keys.
OptionMap read_settings(const ConfigArguments& arguments);

/// The token may also come from WEIR_TOKEN, which unlike -D stays out of the list of processes.
ProcessConfig process_config_of(const JobConfig& config);

/// Applies what holds for the whole process: the log's format and the way to S3. Then logs each
/// notice once. Call it before any thread starts.
void adopt(const JobConfig& config, const Notices& notices);
/// Reads and adopts the settings of a verb without a job.
JobConfig adopt(const OptionMap& settings, bool shows_notices);

}  // namespace weir::cli
