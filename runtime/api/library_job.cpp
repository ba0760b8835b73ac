#include "runtime/api/library_job.h"

#include <cerrno>
#include <cstdint>
#include <filesystem>
#include <map>
#include <mutex>
#include <string>
#include <sys/mman.h>
#include <system_error>
#include <unistd.h>
#include <utility>

#include <dlfcn.h>
#include <fmt/format.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "runtime/api/library_check.h"
#include "runtime/api/planner.h"
#include "runtime/api/user_code.h"

namespace weir::api {
namespace {

/// The loader's last complaint, without the path that means nothing to a user.
std::string loader_error(const std::string& path) {
  std::string text = dlerror();
  for (std::size_t at = 0; (at = text.find(path)) != std::string::npos;) {
    text.replace(at, path.size(), "the job");
  }
  return printable(text);
}

/// Loads from memory, so that no file is left behind and none can change under the process.
void* open_library(std::string_view bytes) {
  const int descriptor = memfd_create("weir-job", MFD_CLOEXEC);
  if (descriptor < 0) {
    throw UsageError("there is no memory file for it: " + std::generic_category().message(errno));
  }
  void* library = nullptr;
  const std::optional<Error> error = error_from([&] {
    // The loader knows a library by its path, so the descriptor of one that it has stays open. A
    // debugger opens that path too, and "self" would then be the debugger.
    const std::string path =
        fmt::format("{}/fd/{}", std::filesystem::canonical("/proc/self").string(), descriptor);
    File::create(path).write(bytes);
    library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) {
      throw UsageError("it needs something that this process lacks: " + loader_error(path));
    }
  });
  if (!error) return library;
  close(descriptor);
  throw Error(*error);
}

abi::Entry entry_of(std::string_view bytes) {
  static std::mutex mutex;
  /// By size and checksum.
  static std::map<std::pair<std::size_t, std::uint64_t>, void*> libraries;

  if (bytes.size() > kLargestLibrary) throw UsageError("it is larger than 256 MiB");
  check_library(bytes);
  const std::pair identity(bytes.size(), checksum(bytes));
  const std::scoped_lock lock(mutex);
  if (!libraries.contains(identity)) libraries.emplace(identity, open_library(bytes));
  void* const entry = dlsym(libraries.at(identity), "weir_job_v1");
  if (entry == nullptr) throw UsageError("it does not export weir_job_v1, which WEIR_JOB defines");
  return reinterpret_cast<abi::Entry>(entry);
}

JobConfig config_of(const JobPackage& package, const OptionMap& own, Notices& notices) {
  OptionMap merged = with_current_keys(package.overrides);
  merged.insert(own.begin(), own.end());
  for (const auto& [key, value] : merged) {
    if (key.starts_with("table.")) notices.push_back(quote(key) + " has no effect on a C++ job");
  }
  merged.merge(with_current_keys(package.defaults));
  return parse_job_config(merged, std::filesystem::path(package.file_name).stem().string(),
                          notices);
}

}  // namespace

Job load_library_job(const JobPackage& package, const NodeKinds& connectors) {
  Job job;
  const std::optional<Error> error = error_from([&] {
    const abi::Entry describe = entry_of(package.text);
    Blueprint blueprint(package.arguments);
    call_user_code("", [&] { describe(blueprint); });
    blueprint.check_arguments_were_read();
    job.config = config_of(package, blueprint.configuration(), job.notices);
    job.graph = plan_graph(blueprint.nodes(), job.config, connectors, job.notices);
  });
  if (error) {
    throw UsageError(
        fmt::format("cannot load {}: {}", quote_path(package.file_name), error->what()));
  }
  return job;
}

}  // namespace weir::api
