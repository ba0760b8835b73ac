#include "runtime/jobmanager/job_store.h"

#include <cstdlib>
#include <filesystem>
#include <unistd.h>
#include <utility>

#include <fmt/format.h>
#include <pwd.h>

#include "base/error.h"
#include "base/ids.h"
#include "base/location.h"
#include "base/log.h"
#include "base/text.h"
#include "runtime/jobmanager/sealing.h"
#include "state/storage/file_system.h"

namespace weir {
namespace {

namespace fs = std::filesystem;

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

std::string key_in_file(const std::string& path) {
  if (!path_exists(path)) {
    make_directories(fs::path(path).parent_path());
    storage::file_system_of(path).put(path, make_key() + "\n", {.is_private = true});
  }
  std::string key(trim(read_file(path, kLargestSmallFile)));
  if (key.size() >= kShortestKey) return key;
  throw PermanentError(
      fmt::format("{} must hold at least {} characters", quote_path(path), kShortestKey));
}

std::string key_of_leaders(const Tenure& tenure) {
  const std::string folder = "keys";
  const std::vector<Tenure::Record> keys = tenure.list(folder);
  if (!keys.empty()) return keys.front().value;
  const Tenure::Record made{"jobs", make_key()};
  tenure.put(folder, made);
  return made.value;
}

/// Words a failure of `work` as one of the setting `key`, unless it may pass or says enough.
template <typename Work>
void blaming(std::string_view key, const Work& work) {
  const std::optional<Error> error = error_from(work);
  if (!error) return;
  if (error->kind() == ErrorKind::kUsage) throw Error(*error);
  throw Error(error->restart_can_help() ? ErrorKind::kTransient : ErrorKind::kUsage,
              fmt::format("'{}' is unusable: {}", key, error->what()));
}

}  // namespace

JobStore::JobStore(const std::string& checkpoint_directory, const std::string& key_file,
                   const Tenure* tenure)
    : tenure_(tenure),
      directory_(fs::path(absolute_location(checkpoint_directory)) /
                 (tenure != nullptr ? ".jobs-" + tenure->cluster_id() : ".jobs")),
      key_file_(!key_file.empty()   ? absolute_path(key_file)
                : tenure == nullptr ? absolute_path(default_key_file())
                                    : "") {
  blaming("execution.checkpointing.dir", [&] { open_directory(); });
  blaming("jobmanager.key-file", [&] { key(); });
}

void JobStore::open_directory() {
  storage::FileSystem& files = storage::file_system_of(directory_);
  files.make_directories(directory_);
  index_ = tenure_ != nullptr ? open_leaders_index(directory_, *tenure_)
                              : open_directory_index(directory_);
  files.find_unfinished(directory_)();
  probe_.path = directory_ + "/probe";
  // A deposed leader must not change what its successor has read.
  files.put(probe_.path, random_id(), {.may_replace = tenure_ == nullptr});
  probe_.content = storage::read(probe_.path, kLargestSmallFile);
}

std::string JobStore::key() const {
  return key_file_.empty() ? key_of_leaders(*tenure_) : key_in_file(key_file_);
}

std::string JobStore::file_of(const std::string& id) const {
  return fmt::format("{}/{}{}", directory_, id, kJobFileSuffix);
}

void JobStore::add(const std::string& id, const SubmittedJob& job) const {
  storage::file_system_of(directory_)
      .put(file_of(id), std::string(kMagic) + seal(encode(job), key()),
           {.may_replace = true, .is_private = true});
  index_->add(id);
}

void JobStore::mark_started(const std::string& id, std::size_t parallelism) const {
  index_->mark_started(id, std::to_string(parallelism));
}

void JobStore::remove(const std::string& id) const { index_->remove(id); }

JobStore::Entry JobStore::read(const JobIndex::Entry& listed) const {
  const std::string bytes =
      storage::read(file_of(listed.id), kLargestSubmission + kLargestSmallFile);
  const std::optional<std::string> plain =
      bytes.starts_with(kMagic) ? unseal(std::string_view(bytes).substr(kMagic.size()), key())
                                : std::nullopt;
  if (!plain) {
    throw PermanentError(
        fmt::format("it is damaged, or was written with another key than that in {}",
                    key_file_.empty() ? "etcd" : quote_path(key_file_)));
  }
  Entry entry{.id = listed.id,
              .job = decode_submitted_job(*plain),
              .has_started = listed.started_at.has_value()};
  if (listed.started_at) entry.job.package.overrides["parallelism.default"] = *listed.started_at;
  return entry;
}

std::vector<JobStore::Entry> JobStore::load() const {
  std::vector<Entry> entries;
  for (const JobIndex::Entry& listed : index_->entries()) {
    if (const auto error = error_from([&] { entries.push_back(read(listed)); })) {
      if (error->restart_can_help()) throw Error(*error);
      log::error(
          fmt::format("Cannot take up the job in {}: {}. Submit it again, and it resumes by its "
                      "name; then delete that file",
                      quote_path(file_of(listed.id)), error->what()));
    }
  }
  return entries;
}

}  // namespace weir
