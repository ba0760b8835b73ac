#pragma once

#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "connectors/kafka/listener/plan.h"

namespace weir::listener {

/// Asks the brokers what a container's consumers have no time for while their listener runs.
class Watcher {
 public:
  /// The plan must outlive it.
  Watcher(const Plan& plan, std::stop_token stop);

  /// The topics that match the plan's pattern, if it is time to look and the brokers answer.
  std::optional<std::vector<std::string>> find_topics();
  /// Leaves out what is not known.
  kafka::Offsets lags_behind(const kafka::Offsets& positions);

 private:
  bool is_wanted(const std::string& topic);

  const Plan& plan_;
  kafka::Cluster cluster_;
  TimePoint next_search_;
  bool has_searched_ = false;
  /// The dead-letter topics that the log has named.
  std::set<std::string> left_out_;
};

}  // namespace weir::listener
