#pragma once

#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "runtime/election/election.h"

namespace weir::cli {

/// A JobManager while another leads.
class Standby {
 public:
  explicit Standby(const ElectionConfig& config) : election_(config) {}

  /// Returns once this process is elected, or with null once `stop` is ready. The result must not
  /// outlive this object.
  std::unique_ptr<Leadership> await_election(const std::shared_future<void>& stop);
  /// As of the last look. Safe from any thread.
  std::optional<Address> leaders_rest_address() const;

 private:
  void note(const std::optional<LeaderAddresses>& leader, const std::string& news);

  const Election election_;
  std::string last_news_;
  mutable std::mutex mutex_;
  std::optional<Address> leader_;
};

/// Replaces the process by a new one with the same id and arguments. No thread, lock or connection
/// of a deposed leader is left, and it needs no supervisor to come back as a standby.
[[noreturn]] void start_over(const std::string& reason);

}  // namespace weir::cli
