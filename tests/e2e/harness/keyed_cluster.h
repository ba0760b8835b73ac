#pragma once

#include <algorithm>
#include <set>
#include <string>

#include "tests/e2e/harness/cluster.h"

namespace weir::e2e {

/// The job drops rows whose id it has seen, so state that is lost or doubled shows.
class Keyed : public OnCluster {
 protected:
  Keyed() {
    create_topics();
    job.statement =
        "INSERT INTO copies SELECT id, k, pad FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY id "
        "ORDER BY PROCTIME()) AS n FROM orders) WHERE n = 1;";
    job.sink.erase("key.format");
    job.sink.erase("key.fields");
  }

  void start_cluster(int task_manager_count, int slots) {
    start_job_manager();
    for (int i = 0; i < task_manager_count; ++i) start_task_manager(slots);
  }

  static std::multiset<std::string> values_of(const Records& records) {
    std::multiset<std::string> values;
    for (const Record& record : records) values.insert(record.value);
    return values;
  }

  /// Feeds all the old rows again and then new ones, and waits for the new ones.
  void expect_flow() {
    writer.write(input, fed);
    feed(5 * kKeys);
    const std::multiset<std::string> wanted = values_of(fed);
    wait_until("every row is in the output",
               [&] { return std::ranges::includes(values_of(visible()), wanted); });
  }

  void expect_every_row_once() {
    EXPECT_EQ(read_all(output).size(), fed.size());
    EXPECT_TRUE(values_of(read_all(output)) == values_of(fed));
  }

  void stop_and_check() {
    result_of({"stop", "copy"});
    EXPECT_EQ(admin.group_offsets(name, input), admin.end_offsets(input));
    expect_every_row_once();
  }

  Weir& busy_task_manager() {
    const std::string status = http("GET", "/weir/jobs/copy").body;
    return **std::ranges::find_if(task_managers,
                                  [&](Weir* one) { return status.contains(id_of(*one)); });
  }
};

}  // namespace weir::e2e
