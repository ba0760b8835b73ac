#include "runtime/jobmanager/job_store.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <unistd.h>
#include <utility>

#include <fmt/format.h>
#include <pwd.h>

#include "base/error.h"
#include "base/ids.h"
#include "base/log.h"
#include "base/text.h"
#include "runtime/jobmanager/sealing.h"

namespace weir {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kJobSuffix = ".job";
constexpr std::string_view kStartedSuffix = ".started";
constexpr std::string_view kUnfinishedSuffix = ".unfinished";
constexpr std::string_view kMagic = "WEIRJOB1";
constexpr std::size_t kLargestSmallFile = 4096;

std::string default_key_file() {
  const char* state = std::getenv("XDG_STATE_HOME");
  if (state != nullptr && *state == '/') return fmt::format("{}/weir/job-key", state);
  const char* home = std::getenv("HOME");
  const passwd* user = home == nullptr ? getpwuid(getuid()) : nullptr;
  return fmt::format("{}/.local/state/weir/job-key", home != nullptr   ? home
                                                     : user != nullptr ? user->pw_dir
                                                                       : ".");
}

/// Only the owner may read it. Returns a name for it that nobody else uses.
std::string write_unfinished(const std::string& path, std::string_view content) {
  std::string unfinished = fmt::format("{}.{}{}", path, random_id(), kUnfinishedSuffix);
  File file = File::create(unfinished);
  fs::permissions(unfinished, fs::perms::owner_read | fs::perms::owner_write);
  file.write(content);
  file.sync();
  return unfinished;
}

void replace_file(const std::string& path, std::string_view content) {
  const std::string unfinished = write_unfinished(path, content);
  if (std::rename(unfinished.c_str(), path.c_str()) != 0) fail_on_file("replace", path);
  sync_directory(fs::path(path).parent_path());
}

File lock_directory(const std::string& directory) {
  std::optional<File> lock;
  if (const auto error = error_from([&] {
        make_directories(directory);
        lock = File::create(directory + "/lock");
      })) {
    throw UsageError(fmt::format("'execution.checkpointing.dir' is unusable: {}", error->what()));
  }
  if (!lock->try_lock()) {
    throw UsageError(
        fmt::format("another JobManager holds {}. Stop that one, or give this one another "
                    "'execution.checkpointing.dir'",
                    quote_path(lock->path())));
  }
  return std::move(*lock);
}

}  // namespace

JobStore::JobStore(const std::string& checkpoint_directory, const std::string& key_file)
    : directory_(fs::path(absolute_path(checkpoint_directory)) / ".jobs"),
      key_file_(absolute_path(key_file.empty() ? default_key_file() : key_file)),
      lock_(lock_directory(directory_)),
      probe_{.path = directory_ + "/probe", .content = random_id()} {
  for (const std::string& name : list_directory(directory_)) {
    if (name.ends_with(kUnfinishedSuffix)) remove_file(directory_ + "/" + name);
  }
  File probe = File::create(probe_.path);
  probe.write(probe_.content);
  probe.sync();
  if (const auto error = error_from([&] { key(true); })) {
    throw UsageError(fmt::format("'jobmanager.key-file' is unusable: {}", error->what()));
  }
}

std::string JobStore::key(bool may_create) const {
  if (may_create && !path_exists(key_file_)) {
    const std::string folder = fs::path(key_file_).parent_path();
    make_directories(folder);
    const std::string unfinished = write_unfinished(key_file_, make_key() + "\n");
    if (!rename_if_absent(unfinished, key_file_)) remove_file(unfinished);
    sync_directory(folder);
  }
  std::string key(trim(read_file(key_file_, kLargestSmallFile)));
  if (key.size() < kShortestKey) {
    throw PermanentError(
        fmt::format("{} must hold at least {} characters", quote_path(key_file_), kShortestKey));
  }
  return key;
}

void JobStore::add(const std::string& id, const SubmittedJob& job) const {
  replace_file(fmt::format("{}/{}{}", directory_, id, kJobSuffix),
               std::string(kMagic) + seal(encode(job), key(true)));
}

void JobStore::mark_started(const std::string& id, std::size_t parallelism) const {
  const std::string path = fmt::format("{}/{}{}", directory_, id, kStartedSuffix);
  const std::string content = std::to_string(parallelism);
  if (!path_exists(path) || read_file(path, kLargestSmallFile) != content)
    replace_file(path, content);
}

void JobStore::remove(const std::string& id) const {
  for (const std::string_view suffix : {kJobSuffix, kStartedSuffix}) {
    remove_file(fmt::format("{}/{}{}", directory_, id, suffix));
  }
  sync_directory(directory_);
}

JobStore::Entry JobStore::read(const std::string& id) const {
  const std::string stem = directory_ + "/" + id;
  const std::string bytes =
      read_file(stem + std::string(kJobSuffix), kLargestSubmission + kLargestSmallFile);
  const std::optional<std::string> plain =
      bytes.starts_with(kMagic) ? unseal(std::string_view(bytes).substr(kMagic.size()), key(false))
                                : std::nullopt;
  if (!plain) {
    throw PermanentError(fmt::format(
        "it is damaged, or was written with another key than that in {}", quote_path(key_file_)));
  }
  Entry entry{.id = id, .job = decode_submitted_job(*plain)};
  if (const std::string started = stem + std::string(kStartedSuffix); path_exists(started)) {
    entry.has_started = true;
    entry.job.package.overrides["parallelism.default"] = read_file(started, kLargestSmallFile);
  }
  return entry;
}

std::vector<JobStore::Entry> JobStore::load() const {
  std::vector<std::string> names = list_directory(directory_);
  std::erase_if(names, [](const std::string& name) { return !name.ends_with(kJobSuffix); });
  std::ranges::sort(names, {}, [&](const std::string& name) {
    return fs::last_write_time(directory_ + "/" + name);
  });
  std::vector<Entry> entries;
  for (const std::string& name : names) {
    const std::string id = name.substr(0, name.size() - kJobSuffix.size());
    if (const auto error = error_from([&] { entries.push_back(read(id)); })) {
      if (error->restart_can_help()) throw Error(*error);
      log::error(
          fmt::format("Cannot take up the job in {}: {}. Submit it again, and it resumes by its "
                      "name; then delete that file",
                      quote_path(directory_ + "/" + name), error->what()));
    }
  }
  return entries;
}

}  // namespace weir
