#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "base/options.h"
#include "base/time.h"

namespace weir {

inline constexpr std::int64_t kMaxParallelism = 1024;

struct CheckpointConfig {
  /// None turns checkpointing off.
  std::optional<Duration> interval;
  Duration timeout = std::chrono::minutes(10);
  Duration min_pause{0};
  /// How many checkpoints in a row may time out before the attempt fails.
  std::int64_t tolerable_failures = 0;
  std::size_t retained = 1;
  std::string directory = ".weir";
  std::string savepoint_directory = "savepoints";
};

struct RestartConfig {
  enum class Strategy : std::uint8_t { kNone, kFixedDelay, kFailureRate, kExponentialDelay };

  Strategy strategy = Strategy::kNone;
  /// Restarts allowed: in all (fixed delay), within `window` (failure rate), or until the back-off
  /// is reset by `window` without a failure (exponential delay).
  std::int64_t attempts = 0;
  Duration window{0};
  Duration delay{0};
  /// The rest are for exponential delay.
  Duration max_delay{0};
  double multiplier = 1;
  double jitter = 0;
};

struct RestoreConfig {
  /// A savepoint to start from, unless the newest checkpoint descends from it. Empty for none.
  std::string path;
  /// Allows saved state that the job no longer has to be dropped.
  bool discards_state = false;
};

struct JobConfig {
  std::string name;
  std::size_t parallelism = 1;
  CheckpointConfig checkpoints;
  RestartConfig restarts;
  RestoreConfig restore;
  /// The keys of ProcessConfig, for an embedded run. They may hold secrets.
  OptionMap process_options;
};

/// `layer` with Flink's older key spellings replaced by today's. Apply it to each layer of
/// configuration before merging them, so that precedence holds across spellings.
OptionMap with_current_keys(const OptionMap& layer);

/// Today's spelling of a configuration key.
std::string current_key(const std::string& key);

/// Reads merged configuration with current keys. Keys under "table." are left to the SQL planner.
/// Throws OptionError for an unknown key or a bad value.
JobConfig parse_job_config(const OptionMap& options, const std::string& default_name,
                           Notices& notices);

}  // namespace weir
