// Every call that changes the disk fails in its turn, which a campaign only samples.

#include <cerrno>
#include <filesystem>

#include "tests/e2e/harness/keyed_cluster.h"
#include "tests/faults/faulty_disk.h"

namespace weir::e2e {
namespace {

class BadDisk : public Keyed {
 protected:
  BadDisk() {
    job.config["restart-strategy.fixed-delay.attempts"] = "1000";
    settings = {"execution.checkpointing.dir=" + disk.durable().string(),
                "io.tmp.dirs=" + disk.scratch().string()};
    job.config.erase("execution.checkpointing.dir");
  }

  /// Starts a JobManager whose call after `spared` fails, and another if that one gives up.
  void restart_job_manager_with_a_failing_call(int spared) {
    job_manager->kill();
    const int before = disk.failures();
    disk.fail(EIO, spared, 1);
    Weir& first = spawn_job_manager(disk.environment());
    wait_until("the call fails", [&] { return disk.failures() > before; });
    wait_until("the JobManager serves or ends",
               [&] { return first.log().contains("REST API is at") || !first.is_alive(); });
    if (first.is_alive()) return;
    EXPECT_THAT(first.log(), HasSubstr("Input/output error"));
    start_job_manager(disk.environment());
  }

  void await_running() {
    job_manager->await("the job runs", [&] {
      const std::string state = status_field("state");
      if (state.empty() || state == "FAILED") throw std::runtime_error("the job was given up");
      return state == "RUNNING";
    });
  }

  FaultyDisk disk{std::filesystem::canonical(directory) / "disk"};
};

TEST_F(BadDisk, AJobManagerThatMeetsItWhileStartingKeepsItsJobs) {
  start_job_manager(disk.environment());
  start_task_manager(1);
  submit(1);
  expect_flow();
  for (int spared = 0; spared < 12; ++spared) {
    restart_job_manager_with_a_failing_call(spared);
    await_running();
  }
  expect_flow();
  stop_and_check();
}

TEST_F(BadDisk, ARescaleThatCannotBeRecordedIsTriedAgain) {
  job.config[kInterval] = "10min";
  start_job_manager(disk.environment());
  start_task_manager(2);
  submit(1);
  const std::string record = disk.durable() / ".jobs";
  for (int spared = 0; spared < 5; ++spared) {
    const int before = disk.failures();
    disk.fail(ENOSPC, spared, 1, record);
    result_of({"rescale", "copy", "-p", std::to_string(2 - spared % 2)});
    EXPECT_EQ(disk.failures(), before + 1);
  }
}

TEST_F(BadDisk, ATaskManagerThatMeetsItWhileOpeningItsStateTriesAgain) {
  start_job_manager();
  Weir& task_manager = start_task_manager(1, disk.environment());
  for (int spared = 0; spared < 8; ++spared) {
    const int before = disk.failures();
    disk.fail(EIO, spared, 1, disk.scratch());
    submit(1);
    expect_flow();
    task_manager.await("the call fails", [&] { return disk.failures() > before; });
    await_running();
    result_of({"cancel", "copy"});
  }
  submit(1);
  expect_flow();
  stop_and_check();
}

}  // namespace
}  // namespace weir::e2e
