#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "runtime/jobmanager/job_manager.h"
#include "runtime/web/http.h"

namespace weir {

/// A JobManager's REST API, as in docs/rest.md. Safe from any thread.
class RestApi {
 public:
  /// `job_manager` must outlive it.
  explicit RestApi(JobManager& job_manager) : job_manager_(job_manager) {}

  /// Returns once everyone who has begun an operation or a cancellation has heard its outcome, or
  /// after `patience`. An embedded run calls it before it exits.
  void linger(Duration patience);

  static std::size_t largest_body_of(const http::Request& head);
  /// A refusal is thrown.
  http::Response answer(const http::Request& request);

 private:
  using Path = std::vector<std::string>;

  std::optional<http::Response> get(const Path& path);
  std::optional<http::Response> change(const Path& path, const http::Request& request);
  http::Response begin(const std::string& job, const std::string& trigger,
                       const std::function<std::string()>& start);
  http::Response outcome_of(const std::string& job, const std::string& trigger);
  void expect_listener(const std::string& key, bool is_expected);

  JobManager& job_manager_;

  std::mutex mutex_;
  std::condition_variable heard_;
  /// Ids of jobs and operations whose outcome nobody has fetched.
  std::set<std::string> unheard_;
  /// The operation that each "<job id>/<trigger id>" chosen by a client stands for.
  std::map<std::string, std::string> triggers_;
  std::deque<std::string> trigger_order_;
};

}  // namespace weir
