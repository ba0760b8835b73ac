#pragma once

#include <optional>
#include <span>
#include <string>

#include "base/options.h"
#include "runtime/graph/job_config.h"
#include "sql/expr/session.h"
#include "sql/parser/ast.h"

namespace weir::sql {

/// The configuration of a SQL job.
struct Settings {
  JobConfig job;
  Session session;
  /// A NULL for a NOT NULL column of a sink drops the row, and does not fail the job.
  bool drops_nulls = false;
  /// None keeps state for ever.
  std::optional<Duration> state_ttl;
  /// None lets a silent partition hold event time back for ever.
  std::optional<Duration> source_idle_timeout;
};

/// Layers the script's SET statements between `defaults` and `overrides`. Throws SqlError for a
/// fault in the script, and OptionError for one outside it.
Settings read_settings(std::span<const ast::Statement> statements, const OptionMap& defaults,
                       const OptionMap& overrides, const std::string& default_name,
                       Notices& notices);

}  // namespace weir::sql
