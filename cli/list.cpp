#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "cli/cluster_client.h"
#include "cli/terminal.h"
#include "cli/verbs.h"

namespace weir::cli {

int list(const ClusterArguments& arguments, bool as_json, bool only_live) {
  std::vector<std::string> objects;
  std::vector<std::vector<std::string>> rows = {
      {"ID", "NAME", "STATE", "SUBMITTED (UTC)", "PARALLELISM", "RESTARTS"}};
  for (const JobReport& job : ClusterClient(arguments).jobs()) {
    if (only_live && job.has_ended) continue;
    objects.push_back(job.json);
    rows.push_back({job.id, printable(job.name), job.state, time_text(job.started_at),
                    std::to_string(job.parallelism), std::to_string(job.restarts)});
  }
  if (as_json) {
    print(fmt::format("[{}]\n", fmt::join(objects, ",")));
  } else {
    print(objects.empty() ? "No jobs\n" : as_table(rows, 4));
  }
  return kExitOk;
}

}  // namespace weir::cli
