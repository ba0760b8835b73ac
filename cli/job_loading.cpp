#include "cli/job_loading.h"

#include <cstdlib>
#include <utility>

#include <fmt/format.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/config_file.h"
#include "cli/settings.h"
#include "connectors/console/console_connectors.h"
#include "connectors/filesystem/filesystem_connector.h"
#include "connectors/formats/formats.h"
#include "connectors/generator/datagen_connector.h"
#include "connectors/kafka/api/kafka_nodes.h"
#include "connectors/kafka/table/kafka_connector.h"
#include "runtime/api/library_job.h"
#include "runtime/api/library_loader.h"
#include "runtime/table/job_files.h"
#include "sql/compile.h"

namespace weir::cli {
namespace {

constexpr std::size_t kLargestScript = std::size_t{16} << 20;

const Plugins& plugins() {
  static const Plugins instance = [] {
    Plugins all;
    add_formats(all);
    console::add_connectors(all);
    files::add_connector(all);
    generator::add_connector(all);
    kafka::add_connector(all);
    return all;
  }();
  return instance;
}

bool is_library(const std::string& file_name) { return file_name.ends_with(".so"); }

Job load_library_job(const JobPackage& package) {
  static const api::NodeKinds connectors = kafka::node_kinds(plugins());
  return api::load_library_job(package, connectors);
}

JobPackage read_package(const JobArguments& arguments) {
  JobPackage package{.file_name = arguments.file,
                     .arguments = arguments.job_arguments,
                     .defaults = read_config_file(arguments.config_file),
                     .overrides = parse_pairs(arguments.settings, "-D")};
  if (arguments.parallelism) {
    package.overrides["parallelism.default"] =
        std::to_string(parse_parallelism(*arguments.parallelism));
  }
  if (arguments.savepoint) {
    package.overrides["execution.state-recovery.path"] =
        parse_absolute_location(*arguments.savepoint);
  }
  if (arguments.discards_state) {
    package.overrides["execution.state-recovery.ignore-unclaimed-state"] = "true";
  }
  if (arguments.file.ends_with(".jar")) {
    throw UsageError(quote_path(arguments.file) +
                     " is a Java job. Weir runs a SQL file, or a C++ job built as a .so");
  }
  const bool is_cpp = is_library(arguments.file);
  if (is_cpp && !arguments.variables.empty()) {
    throw UsageError("--var is for SQL files. A C++ job takes its arguments after '--'");
  }
  if (!is_cpp && !package.arguments.empty()) {
    throw UsageError("arguments after '--' are for C++ jobs. A SQL file takes --var NAME=VALUE");
  }
  const auto error = error_from([&] {
    package.text = read_file(arguments.file, is_cpp ? api::kLargestLibrary : kLargestScript);
  });
  if (error) throw UsageError(error->what());
  return package;
}

const std::string& pack(JobPackage& package, const std::string& path, std::string bytes) {
  std::size_t total = bytes.size();
  for (const auto& [other, its_bytes] : package.libraries) total += its_bytes.size();
  if (total > api::kLargestLibrary) {
    throw UsageError("with it, the job's libraries are larger than 256 MiB");
  }
  return package.libraries[path] = std::move(bytes);
}

/// Reads a library of functions into the package, unless that has it already.
std::string_view pack_library(JobPackage& package, const std::string& path) {
  constexpr std::string_view kScheme = "file://";
  if (package.libraries.contains(path)) return package.libraries[path];
  return pack(
      package, path,
      read_file(path.substr(path.starts_with(kScheme) ? kScheme.size() : 0), api::kLargestLibrary));
}

/// The same for a file of runtime/table/job_files.h.
std::optional<std::string> pack_job_file(JobPackage& package, const std::string& path) {
  if (package.libraries.contains(path)) return package.libraries[path];
  std::optional<std::string> bytes = read_local_job_file(path);
  if (bytes) pack(package, path, *bytes);
  return bytes;
}

template <typename Lookup, typename Reader>
Job compile(const JobPackage& package, Lookup variable, Reader library) {
  if (is_library(package.file_name)) return load_library_job(package);
  Job job = sql::compile({.file_name = package.file_name,
                          .text = package.text,
                          .variable = variable,
                          .defaults = package.defaults,
                          .overrides = package.overrides,
                          .library = library},
                         plugins());
  kafka::check_late_topics(job.graph);
  return job;
}

}  // namespace

LoadedJob load_job(const JobArguments& arguments) {
  JobPackage package = read_package(arguments);
  const OptionMap given = parse_pairs(arguments.variables, "--var");
  // The package takes along the variables that the script uses, and no others.
  const auto variable = [&](const std::string& name) -> std::optional<std::string> {
    const auto found = given.find(name);
    const char* value = found != given.end() ? found->second.c_str() : std::getenv(name.c_str());
    if (value == nullptr) return std::nullopt;
    return package.variables[name] = value;
  };
  const JobFileScope files([&](const std::string& path) { return pack_job_file(package, path); });
  Job job = compile(package, variable,
                    [&](const std::string& path) { return pack_library(package, path); });
  adopt(job.config, job.notices);
  return {.package = std::move(package), .job = std::move(job)};
}

Job plan_job(const JobPackage& package) {
  const JobFileScope files(
      [&](const std::string& path) { return OptionReader(package.libraries).text(path); });
  return compile(
      package, [&](const std::string& name) { return OptionReader(package.variables).text(name); },
      [&](const std::string& path) -> std::string_view {
        const auto found = package.libraries.find(path);
        if (found == package.libraries.end()) throw UsageError("it was not sent with the job");
        return found->second;
      });
}

}  // namespace weir::cli
