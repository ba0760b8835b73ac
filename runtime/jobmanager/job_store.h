#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "base/file.h"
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

  /// An empty `key_file` means the default. Throws UsageError if the directory cannot be used, or
  /// another JobManager has it.
  JobStore(const std::string& checkpoint_directory, const std::string& key_file);

  const Probe& probe() const { return probe_; }

  /// Oldest first. A job that cannot be read is logged and left where it is.
  std::vector<Entry> load() const;

  void add(const std::string& id, const SubmittedJob& job) const;
  /// The job has a checkpoint of its own, at this 'parallelism.default'.
  void mark_started(const std::string& id, std::size_t parallelism) const;
  void remove(const std::string& id) const;

 private:
  std::string key(bool may_create) const;
  Entry read(const std::string& id) const;

  const std::string directory_;
  const std::string key_file_;
  File lock_;
  Probe probe_;
};

}  // namespace weir
