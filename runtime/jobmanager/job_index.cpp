#include "runtime/jobmanager/job_index.h"

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "state/storage/file_system.h"

namespace weir {
namespace {

constexpr std::string_view kStartedSuffix = ".started";
constexpr std::size_t kLargestMark = 4096;

std::string file_of(const std::string& directory, const std::string& id, std::string_view suffix) {
  return fmt::format("{}/{}{}", directory, id, suffix);
}

std::vector<std::string> ids_in(const std::string& directory) {
  std::vector<std::string> ids;
  for (const std::string& name : storage::file_system_of(directory).list(directory)) {
    if (name.ends_with(kJobFileSuffix))
      ids.push_back(name.substr(0, name.size() - kJobFileSuffix.size()));
  }
  return ids;
}

class DirectoryIndex final : public JobIndex {
 public:
  explicit DirectoryIndex(std::string directory)
      : directory_(std::move(directory)),
        files_(storage::file_system_of(directory_)),
        lock_(files_.lock(directory_ + "/lock", storage::Taking::kIfFree)) {
    if (lock_) return;
    throw UsageError(
        fmt::format("another JobManager holds {}. Stop that one, or give this one another "
                    "'execution.checkpointing.dir'",
                    quote_path(directory_ + "/lock")));
  }

  std::vector<Entry> entries() const override {
    std::multimap<std::int64_t, std::string> by_age;
    for (const std::string& id : ids_in(directory_)) {
      by_age.emplace(files_.modified_at(file_of(directory_, id, kJobFileSuffix)), id);
    }
    std::vector<Entry> all;
    all.reserve(by_age.size());
    for (const auto& [time, id] : by_age) all.push_back({id, mark_of(id)});
    return all;
  }

  void add(const std::string& /*id*/) const override {}

  void mark_started(const std::string& id, const std::string& parallelism) const override {
    if (mark_of(id) == parallelism) return;
    files_.put(file_of(directory_, id, kStartedSuffix), parallelism, {.may_replace = true});
  }

  void remove(const std::string& id) const override {
    for (const std::string_view suffix : {kJobFileSuffix, kStartedSuffix}) {
      files_.remove(file_of(directory_, id, suffix));
    }
    files_.sync_directory(directory_);
  }

 private:
  std::optional<std::string> mark_of(const std::string& id) const {
    const std::string file = file_of(directory_, id, kStartedSuffix);
    return files_.exists(file) ? std::optional(storage::read(file, kLargestMark)) : std::nullopt;
  }

  const std::string directory_;
  storage::FileSystem& files_;
  const std::unique_ptr<storage::Lock> lock_;
};

class LeadersIndex final : public JobIndex {
 public:
  LeadersIndex(std::string directory, const Tenure& tenure)
      : directory_(std::move(directory)), tenure_(tenure) {}

  std::vector<Entry> entries() const override {
    const std::vector<Tenure::Record> marks = tenure_.list(kStarted);
    const std::vector<std::string> stored = ids_in(directory_);
    std::vector<Entry> all;
    for (const Tenure::Record& job : tenure_.list(kJobs)) {
      if (!std::ranges::contains(stored, job.name)) {
        log::error(fmt::format(
            "Cannot take up a job, as {} does not exist. All JobManagers need the same "
            "'execution.checkpointing.dir'; if the file was deleted, so can {} be in etcd",
            quote_path(file_of(directory_, job.name, kJobFileSuffix)),
            quote(fmt::format("{}/{}", kJobs, job.name))));
        continue;
      }
      const auto mark = std::ranges::find(marks, job.name, &Tenure::Record::name);
      all.push_back({job.name, mark != marks.end() ? std::optional(mark->value) : std::nullopt});
    }
    for (const std::string& id : stored) {
      if (std::ranges::contains(all, id, &Entry::id)) continue;
      log::warn(fmt::format(
          "etcd does not list the job in {}, so it is not taken up. If it should run, submit it "
          "again, and it resumes by its name; then delete that file",
          quote_path(file_of(directory_, id, kJobFileSuffix))));
    }
    return all;
  }

  void add(const std::string& id) const override { tenure_.put(kJobs, {.name = id}); }

  void mark_started(const std::string& id, const std::string& parallelism) const override {
    tenure_.put(kStarted, {id, parallelism});
  }

  void remove(const std::string& id) const override {
    for (const char* folder : {kJobs, kStarted}) tenure_.erase(folder, id);
    const std::string file = file_of(directory_, id, kJobFileSuffix);
    // The job is gone whether or not this works.
    if (const auto error = error_from([&] { storage::file_system_of(file).remove(file); })) {
      log::warn(error->what());
    }
  }

 private:
  static constexpr const char* kJobs = "jobs";
  static constexpr const char* kStarted = "started";

  const std::string directory_;
  const Tenure& tenure_;
};

}  // namespace

std::unique_ptr<JobIndex> open_directory_index(const std::string& directory) {
  return std::make_unique<DirectoryIndex>(directory);
}

std::unique_ptr<JobIndex> open_leaders_index(const std::string& directory, const Tenure& tenure) {
  return std::make_unique<LeadersIndex>(directory, tenure);
}

}  // namespace weir
