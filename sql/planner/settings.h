#pragma once

#include <optional>

#include "runtime/graph/job_config.h"
#include "sql/expr/session.h"

namespace weir::sql {

/// The configuration of a SQL job.
struct Settings {
  JobConfig job;
  Session session;
  /// A NULL for a NOT NULL column of a sink drops the row, and does not fail the job.
  bool drops_nulls = false;
  /// A source of retractions may give the same change twice.
  bool changes_repeat = false;
  /// None keeps state for ever.
  std::optional<Duration> state_ttl;
  /// None lets a silent partition hold event time back for ever.
  std::optional<Duration> source_idle_timeout;
};

}  // namespace weir::sql
