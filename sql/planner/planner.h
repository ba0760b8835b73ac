#pragma once

#include <span>

#include "base/options.h"
#include "runtime/graph/job_graph.h"
#include "runtime/table/plugins.h"
#include "sql/binder/logical_plan.h"
#include "sql/planner/settings.h"

namespace weir::sql {

/// Chooses the operators that run the INSERTs. Each table that is read becomes one source, which
/// all its readers share. Throws SqlError.
JobGraph plan_job(std::span<const Insertion> insertions, const Settings& settings,
                  const Plugins& plugins, Notices& notices);

}  // namespace weir::sql
