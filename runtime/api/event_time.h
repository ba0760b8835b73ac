#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "runtime/api/blueprint.h"
#include "runtime/graph/watermark.h"

namespace weir::api {

/// A node's WatermarkStrategy. Shared between threads.
class EventTime {
 public:
  /// Throws UsageError.
  explicit EventTime(const NodeSpec& spec);

  /// Gives `records` their timestamps, and returns the watermark that they propose.
  Watermark stamp(abi::Records& records) const;

  const std::optional<Duration>& idle_timeout() const { return idle_timeout_; }
  /// For plans.
  std::string to_string() const;

 private:
  std::shared_ptr<const abi::TimestampAssigner> assigner_;
  /// None if there are no watermarks.
  std::optional<Duration> delay_;
  std::optional<Duration> idle_timeout_;
};

}  // namespace weir::api
