#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "runtime/jobmanager/job_index.h"
#include "runtime/proto/submission.h"

namespace weir {

/// The jobs that a JobManager has to keep running, in its checkpoint directory, so that the next
/// one can take them up. A job may hold secrets, which must stay out of that directory; so it is
/// encrypted, with a key kept elsewhere. Calls block, and are safe from any thread.
class JobStore {
 public:
  struct Entry {
    std::string id;
    SubmittedJob job;
    bool has_started = false;
  };
  /// For TaskManagers to prove that they see the same directory.
  struct Probe {
    std::string path;
    std::string content;
  };

  /// `tenure` is null without high availability, and otherwise must outlive it. An empty `key_file`
  /// means the default file, or a record of the tenure. Throws UsageError if the directory cannot
  /// be used, or another JobManager has it.
  JobStore(const std::string& checkpoint_directory, const std::string& key_file,
           const Tenure* tenure = nullptr);

  const Tenure* tenure() const { return tenure_; }
  const Probe& probe() const { return probe_; }

  /// Oldest first. A job that cannot be read is logged and left where it is.
  std::vector<Entry> load() const;

  void add(const std::string& id, const SubmittedJob& job) const;
  /// The job has a checkpoint of its own, at this 'parallelism.default'.
  void mark_started(const std::string& id, std::size_t parallelism) const;
  void remove(const std::string& id) const;

 private:
  void open_directory();
  std::string key() const;
  std::string file_of(const std::string& id) const;
  Entry read(const JobIndex::Entry& listed) const;

  const Tenure* const tenure_;
  const std::string directory_;
  /// Empty if the tenure keeps the key.
  const std::string key_file_;
  std::unique_ptr<JobIndex> index_;
  Probe probe_;
};

}  // namespace weir
