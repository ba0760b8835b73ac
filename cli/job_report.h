#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

/// A job's status as the CLI receives it. Times are epoch milliseconds, and what is unknown is
/// none.
namespace weir::cli {

/// The partitions that one subtask reads of one topic.
struct ShareReport {
  std::size_t subtask = 0;
  /// Empty for a subtask that reads nothing.
  std::string topic;
  std::vector<std::int64_t> partitions;
  /// Their sum, and their largest.
  std::optional<std::uint64_t> lag = 0;
  std::optional<double> lag_seconds = 0;
};

struct OperatorReport {
  std::string name;
  bool is_source = false;
  bool is_sink = false;
  std::optional<std::uint64_t> in, out, filtered, late, rejected;
  std::optional<std::uint64_t> in_per_second, out_per_second;
  std::optional<double> busy, back_pressured;
  std::optional<std::int64_t> watermark;
  std::optional<std::uint64_t> state_size, lag, remaining;
  std::string assignment_strategy;
  std::vector<ShareReport> shares;
  std::vector<std::string> warnings;
};

struct JobReport {
  struct Checkpoint {
    std::uint64_t number = 0;
    std::int64_t time = 0;
    std::int64_t took = 0;
    std::uint64_t size = 0;
  };
  struct Failure {
    std::int64_t time = 0;
    std::string message;
    bool is_usage = false;
  };

  /// As it came.
  std::string json;
  std::string id;
  std::string name;
  std::string state;
  std::string detail;
  std::uint64_t parallelism = 0;
  std::uint64_t restarts = 0;
  bool has_run = false;
  bool has_ended = false;
  std::int64_t started_at = 0;
  /// By the JobManager's clock.
  std::int64_t now = 0;
  std::vector<OperatorReport> operators;
  std::optional<std::int64_t> checkpoint_interval;
  std::optional<Checkpoint> last_checkpoint;
  std::optional<Failure> last_failure;
};

}  // namespace weir::cli
