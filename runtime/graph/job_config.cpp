#include "runtime/graph/job_config.h"

#include <algorithm>
#include <array>
#include <limits>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "base/location.h"
#include "base/text.h"
#include "runtime/graph/process_config.h"

namespace weir {
namespace {

using namespace std::chrono_literals;
using Strategy = RestartConfig::Strategy;

constexpr std::int64_t kUnlimited = std::numeric_limits<std::int32_t>::max();

constexpr auto kKeys = std::to_array<std::string_view>({
    "pipeline.name",
    "parallelism.default",
    "execution.runtime-mode",
    "execution.checkpointing.interval",
    "execution.checkpointing.mode",
    "execution.checkpointing.timeout",
    "execution.checkpointing.min-pause",
    "execution.checkpointing.tolerable-failed-checkpoints",
    "execution.checkpointing.num-retained",
    "execution.checkpointing.dir",
    "execution.checkpointing.savepoint-dir",
    "execution.state-recovery.path",
    "execution.state-recovery.ignore-unclaimed-state",
    "restart-strategy.type",
    "restart-strategy.fixed-delay.attempts",
    "restart-strategy.fixed-delay.delay",
    "restart-strategy.failure-rate.max-failures-per-interval",
    "restart-strategy.failure-rate.failure-rate-interval",
    "restart-strategy.failure-rate.delay",
    "restart-strategy.exponential-delay.initial-backoff",
    "restart-strategy.exponential-delay.max-backoff",
    "restart-strategy.exponential-delay.backoff-multiplier",
    "restart-strategy.exponential-delay.jitter-factor",
    "restart-strategy.exponential-delay.reset-backoff-threshold",
    "restart-strategy.exponential-delay.attempts-before-reset-backoff",
});

constexpr auto kOlderSpellings = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"state.checkpoints.dir", "execution.checkpointing.dir"},
    {"state.savepoints.dir", "execution.checkpointing.savepoint-dir"},
    {"state.checkpoint-storage", "execution.checkpointing.storage"},
    {"state.checkpoints.num-retained", "execution.checkpointing.num-retained"},
    {"state.backend.incremental", "execution.checkpointing.incremental"},
    {"execution.checkpointing.unaligned", "execution.checkpointing.unaligned.enabled"},
    {"high-availability", "high-availability.type"},
    {"s3.path-style-access", "s3.path.style.access"},
    {"s3.access.key", "s3.access-key"},
    {"s3.secret.key", "s3.secret-key"},
    {"s3.endpoint.region", "s3.region"},
    {"state.backend", "state.backend.type"},
    {"restart-strategy", "restart-strategy.type"},
    {"execution.savepoint.path", "execution.state-recovery.path"},
    {"execution.savepoint.ignore-unclaimed-state",
     "execution.state-recovery.ignore-unclaimed-state"},
    {"execution.savepoint-restore-mode", "execution.state-recovery.claim-mode"},
    {"state.backend.local-recovery", "execution.state-recovery.from-local"},
});

/// Flink's keys that change nothing here. A name that ends in a dot stands for all under it.
struct IgnoredKey {
  std::string_view name;
  std::string_view reason;
};

constexpr std::string_view kNoJvm = "Weir has no JVM to tune";
constexpr std::string_view kOneBackend = "Weir has one state backend";
constexpr std::string_view kOneKind = "Weir takes one aligned checkpoint at a time";

constexpr auto kIgnoredKeys = std::to_array<IgnoredKey>({
    {"env.java.", kNoJvm},
    {"classloader.", kNoJvm},
    {"taskmanager.memory.", kNoJvm},
    {"taskmanager.network.", kNoJvm},
    {"jobmanager.memory.", kNoJvm},
    {"pipeline.object-reuse", kNoJvm},
    {"pipeline.jars", kNoJvm},
    {"pipeline.classpaths", kNoJvm},
    {"pipeline.generic-types", kNoJvm},
    {"state.backend.", kOneBackend},
    {"state.changelog.", kOneBackend},
    {"execution.checkpointing.storage", kOneBackend},
    {"execution.checkpointing.incremental", kOneBackend},
    {"execution.checkpointing.local-backup.", kOneBackend},
    {"execution.state-recovery.from-local", kOneBackend},
    {"execution.checkpointing.max-concurrent-checkpoints", kOneKind},
    {"execution.checkpointing.unaligned.", kOneKind},
    {"execution.checkpointing.aligned-checkpoint-timeout", kOneKind},
    {"execution.checkpointing.checkpoints-after-tasks-finish", kOneKind},
    {"execution.checkpointing.externalized-checkpoint-retention",
     "Weir always keeps the newest checkpoint"},
    {"execution.state-recovery.claim-mode", "Weir never changes or deletes a savepoint"},
    {"pipeline.max-parallelism", "a job resumes at any parallelism"},
    {"pipeline.auto-watermark-interval", "watermarks follow every batch"},
    {"pipeline.operator-chaining", "operators are always chained"},
    {"pipeline.operator-chaining.", "operators are always chained"},
    {"execution.buffer-timeout", "a batch is cut as soon as input pauses"},
    {"execution.buffer-timeout.", "a batch is cut as soon as input pauses"},
    {"jobmanager.execution.failover-strategy", "a failure restarts the whole job"},
    {"jobmanager.scheduler", "Weir has one scheduler"},
    {"metrics.reporter.", "metrics are always served for Prometheus, on metrics.port"},
    {"metrics.reporters", "metrics are always served for Prometheus, on metrics.port"},
    {"sql-client.", "Weir is not Flink's SQL client"},
    {"rest.bind-port", "the port is 'rest.port'"},
    {"taskmanager.rpc.port", "a TaskManager connects to its JobManager, never the reverse"},
    {"high-availability.storageDir", "jobs are kept in 'execution.checkpointing.dir'"},
    {"blob.server.port", "jobs are shipped over 'jobmanager.rpc.port'"},
});

void check_keys(const OptionMap& options, Notices& notices) {
  for (const auto& [key, value] : options) {
    if (key.starts_with("table.") || std::ranges::contains(kKeys, key)) continue;
    if (std::ranges::contains(process_keys(), key)) continue;
    const auto* ignored = std::ranges::find_if(kIgnoredKeys, [&](const IgnoredKey& entry) {
      return entry.name.ends_with('.') ? key.starts_with(entry.name) : key == entry.name;
    });
    if (ignored == kIgnoredKeys.end()) {
      std::vector<std::string> known(kKeys.begin(), kKeys.end());
      known.insert(known.end(), process_keys().begin(), process_keys().end());
      for (const IgnoredKey& entry : kIgnoredKeys) {
        if (!entry.name.ends_with('.')) known.emplace_back(entry.name);
      }
      for (const auto& [older, current] : kOlderSpellings) known.emplace_back(older);
      reject_unknown_option(key, known);
    }
    notices.push_back(fmt::format("{} has no effect: {}", quote(key), ignored->reason));
  }
}

std::string parse_name(const OptionReader& options, const std::string& default_name) {
  // The name becomes a directory name, in which each byte may take three.
  constexpr std::size_t kLongestName = 1000;
  if (!options.has("pipeline.name")) return default_name;
  std::string name = options.required("pipeline.name");
  if (name.size() > kLongestName) {
    options.fail("pipeline.name", fmt::format("must be at most {} bytes long", kLongestName));
  }
  return name;
}

void parse_path(const OptionReader& options, std::string_view key, std::string& path) {
  if (!options.has(key)) return;
  const std::optional<std::string> location = parse_location(options.required(key));
  if (!location) options.fail(key, complaint_about_location(options.required(key)));
  path = *location;
}

CheckpointConfig parse_checkpoints(const OptionMap& all, Notices& notices) {
  const OptionReader options(all, "execution.checkpointing.");
  CheckpointConfig config;
  config.interval = options.duration("interval");
  if (config.interval == 0ms) config.interval.reset();
  config.timeout = options.duration("timeout").value_or(config.timeout);
  if (config.timeout == 0ms) options.fail("timeout", "must be more than zero");
  config.min_pause = options.duration("min-pause").value_or(config.min_pause);
  config.tolerable_failures =
      options.integer("tolerable-failed-checkpoints", 0, kUnlimited).value_or(0);
  config.retained = static_cast<std::size_t>(options.integer("num-retained", 1, 1000).value_or(1));
  parse_path(options, "dir", config.directory);
  parse_path(options, "savepoint-dir", config.savepoint_directory);
  if (options.choice<bool>("mode", {{"EXACTLY_ONCE", false}, {"AT_LEAST_ONCE", true}})
          .value_or(false)) {
    notices.emplace_back(
        "'execution.checkpointing.mode' has no effect: checkpoints are always exactly-once");
  }
  return config;
}

RestartConfig parse_restarts(const OptionMap& all, bool checkpointing) {
  const OptionReader fixed(all, "restart-strategy.fixed-delay.");
  const OptionReader rate(all, "restart-strategy.failure-rate.");
  const OptionReader exponential(all, "restart-strategy.exponential-delay.");
  // All are read whichever is chosen, so that a bad value never waits for the day it is used.
  const std::array configs = {
      RestartConfig{},
      RestartConfig{.strategy = Strategy::kFixedDelay,
                    .attempts = fixed.integer("attempts", 0, kUnlimited).value_or(1),
                    .delay = fixed.duration("delay").value_or(1s)},
      RestartConfig{
          .strategy = Strategy::kFailureRate,
          .attempts = rate.integer("max-failures-per-interval", 0, kUnlimited).value_or(1),
          .window = rate.duration("failure-rate-interval").value_or(1min),
          .delay = rate.duration("delay").value_or(1s)},
      RestartConfig{.strategy = Strategy::kExponentialDelay,
                    .attempts = exponential.integer("attempts-before-reset-backoff", 0, kUnlimited)
                                    .value_or(kUnlimited),
                    .window = exponential.duration("reset-backoff-threshold").value_or(1h),
                    .delay = exponential.duration("initial-backoff").value_or(1s),
                    .max_delay = exponential.duration("max-backoff").value_or(1min),
                    .multiplier = exponential.real("backoff-multiplier", 1, 1000).value_or(1.5),
                    .jitter = exponential.real("jitter-factor", 0, 1).value_or(0.1)},
  };
  const Strategy chosen =
      OptionReader(all)
          .choice<Strategy>("restart-strategy.type",
                            {{"none", Strategy::kNone},
                             {"off", Strategy::kNone},
                             {"disable", Strategy::kNone},
                             {"fixed-delay", Strategy::kFixedDelay},
                             {"fixeddelay", Strategy::kFixedDelay},
                             {"failure-rate", Strategy::kFailureRate},
                             {"failurerate", Strategy::kFailureRate},
                             {"exponential-delay", Strategy::kExponentialDelay},
                             {"exponentialdelay", Strategy::kExponentialDelay}})
          .value_or(checkpointing ? Strategy::kExponentialDelay : Strategy::kNone);
  return *std::ranges::find(configs, chosen, &RestartConfig::strategy);
}

}  // namespace

std::string current_key(const std::string& key) {
  for (const auto& [older, current] : kOlderSpellings) {
    if (key == older) return std::string(current);
  }
  return key;
}

OptionMap with_current_keys(const OptionMap& layer) {
  OptionMap result;
  for (const auto& [key, value] : layer) {
    const std::string current = current_key(key);
    if (current == key || !layer.contains(current)) result[current] = value;
  }
  return result;
}

JobConfig parse_job_config(const OptionMap& options, const std::string& default_name,
                           Notices& notices) {
  check_keys(options, notices);
  const OptionReader reader(options);
  if (reader
          .choice<bool>("execution.runtime-mode",
                        {{"streaming", false}, {"automatic", false}, {"batch", true}})
          .value_or(false)) {
    notices.emplace_back("'execution.runtime-mode' has no effect: bounded input is streamed too");
  }

  JobConfig config;
  config.name = parse_name(reader, default_name);
  config.parallelism = static_cast<std::size_t>(
      reader.integer("parallelism.default", 1, kMaxParallelism).value_or(1));
  config.checkpoints = parse_checkpoints(options, notices);
  config.restarts = parse_restarts(options, config.checkpoints.interval.has_value());
  parse_path(reader, "execution.state-recovery.path", config.restore.path);
  config.restore.discards_state =
      reader.boolean("execution.state-recovery.ignore-unclaimed-state").value_or(false);
  for (const auto& [key, value] : options) {
    if (std::ranges::contains(process_keys(), key)) config.process_options[key] = value;
  }
  // A bad value is reported now, while it is known where the key was written.
  parse_process_config(config.process_options);
  return config;
}

}  // namespace weir
