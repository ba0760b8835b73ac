#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "cli/job_arguments.h"
#include "cli/job_report.h"
#include "runtime/graph/process_config.h"
#include "runtime/proto/submission.h"
#include "runtime/web/http.h"

namespace weir::cli {

/// Talks to a JobManager's REST API. A refusal throws UsageError or PermanentError with the
/// JobManager's words, and no answer throws TransientError. A `job` is an id or a name.
class ClusterClient {
 public:
  /// `addresses` is -m, if that was given: one, or several between commas.
  ClusterClient(const ProcessConfig& config, const std::optional<std::string>& addresses);
  explicit ClusterClient(const ClusterArguments& arguments);

  /// Returns the job's id.
  std::string submit(const SubmittedJob& job) const;
  std::vector<JobReport> jobs() const;
  JobReport status(const std::string& job) const;

  // These return once it is done; the two with a savepoint return its path.
  JobReport cancel(const std::string& job) const;
  std::string savepoint(const std::string& job, const std::string& directory) const;
  std::string stop(const std::string& job, const std::string& directory, bool drain) const;
  void rescale(const std::string& job, std::size_t parallelism) const;

 private:
  std::vector<Address> candidates() const;
  /// Of the JobManager at address_.
  std::string send(const http::Request& request) const;
  /// One that only reads looks for a JobManager that answers, and waits for an election. Any other
  /// goes where the last did, and is never repeated.
  std::string request(const std::string& method, const std::string& path,
                      const std::string& body = "") const;
  /// Posts to `start`, and polls under `outcomes`.
  std::string operate(const std::string& start, const std::string& outcomes,
                      const std::string& body) const;

  /// Empty if etcd is to name the leader.
  std::vector<Address> given_;
  std::optional<ElectionConfig> election_;
  /// Where the last request went.
  mutable Address address_;
  Access access_;
};

}  // namespace weir::cli
