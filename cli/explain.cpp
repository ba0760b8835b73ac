#include <array>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "cli/job_loading.h"
#include "cli/terminal.h"
#include "cli/verbs.h"
#include "runtime/checkpoint/state_fates.h"
#include "state/savepoint.h"

namespace weir::cli {
namespace {

std::string explain_state(const Job& job) {
  constexpr std::array kFates = {"kept", "new", "lost", "lost"};
  const Checkpoint saved = load_checkpoint(job.config.restore.path).checkpoint;
  std::string text = fmt::format("\nState from {}\n", quote_path(job.config.restore.path));
  bool loses_some = false;
  for (const auto& [uid, fate] : state_fates(job.graph, saved)) {
    text += fmt::format("  {:4}  {}", kFates.at(std::to_underlying(fate)), printable(uid));
    if (fate == StateFate::kChanged)
      text += ": it was saved as " + printable(saved.operators.at(uid).signature);
    text += '\n';
    loses_some |= fate == StateFate::kLost || fate == StateFate::kChanged;
  }
  return loses_some ? text + "The job starts from it only with -n, which discards that state\n"
                    : text;
}

}  // namespace

int explain(const JobArguments& arguments) {
  const Job job = load_job(arguments).job;
  const std::optional<Duration> interval = job.config.checkpoints.interval;
  print(fmt::format("Job {}, {}\n\n{}{}", quote(job.config.name),
                    interval ? "a checkpoint every " + to_text(*interval) : "no checkpoints",
                    job.graph.explain(),
                    job.config.restore.path.empty() ? "" : explain_state(job)));
  return kExitOk;
}

}  // namespace weir::cli
