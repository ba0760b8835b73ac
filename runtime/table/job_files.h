#pragma once

#include <functional>
#include <optional>
#include <string>

/// Files that planning reads, such as a format's schema. They travel with the job, so that every
/// process plans from the same bytes, at every restart, and a cluster needs no copy of them.
namespace weir {

/// Gives nothing if there is no such file. Throws Error if there is one that cannot be read.
using JobFileReader = std::function<std::optional<std::string>(const std::string& path)>;

/// While it lives, read_job_file() on this thread asks `reader`. A job is planned on one thread.
class JobFileScope {
 public:
  explicit JobFileScope(JobFileReader reader);
  JobFileScope(const JobFileScope&) = delete;
  JobFileScope& operator=(const JobFileScope&) = delete;
  ~JobFileScope();

 private:
  JobFileReader outer_;
};

/// A JobFileReader for planning calls. Outside any scope, it is read_local_job_file().
std::optional<std::string> read_job_file(const std::string& path);

/// A JobFileReader for this machine's files, of up to 64 MiB each.
std::optional<std::string> read_local_job_file(const std::string& path);

}  // namespace weir
