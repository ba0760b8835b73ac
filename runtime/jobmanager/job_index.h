#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/jobmanager/tenure.h"

namespace weir {

/// Of the file that holds a job, after its id.
inline constexpr std::string_view kJobFileSuffix = ".job";

/// Which jobs of a JobStore are to run, and which have started. Calls block, and are safe from any
/// thread.
class JobIndex {
 public:
  struct Entry {
    std::string id;
    /// Its 'parallelism.default', once it has started.
    std::optional<std::string> started_at;
  };

  virtual ~JobIndex() = default;

  /// Oldest first.
  virtual std::vector<Entry> entries() const = 0;
  /// After the job's file is written.
  virtual void add(const std::string& id) const = 0;
  virtual void mark_started(const std::string& id, const std::string& parallelism) const = 0;
  /// Takes the job's file with it.
  virtual void remove(const std::string& id) const = 0;
};

/// The files in `directory` are the index. Throws UsageError if another JobManager has it.
std::unique_ptr<JobIndex> open_directory_index(const std::string& directory);
/// The index is among the records of `tenure`, so that a deposed leader cannot change it. `tenure`
/// must outlive it.
std::unique_ptr<JobIndex> open_leaders_index(const std::string& directory, const Tenure& tenure);

}  // namespace weir
