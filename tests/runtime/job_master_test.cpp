// The job's life cycle and its checkpoints, with time, storage and tasks all in the test's hands.

#include "runtime/jobmanager/job_master.h"

#include <string>
#include <utility>
#include <vector>

#include <gmock/gmock.h>

#include "runtime/metrics/names.h"
#include "tests/support/manual_executor.h"
#include "tests/support/scratch_directory.h"

namespace weir {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Outcome = JobResult::Outcome;

/// What the one operator's coordinator does and sees.
struct Outside {
  std::optional<Error> trouble;
  Attempt highest_attempt;
  std::optional<SavedState> restored;
  std::vector<std::string> settled;
};

class FakeCoordinator final : public Coordinator {
 public:
  explicit FakeCoordinator(Outside& outside) : outside_(outside) {}

  Attempt survey() override {
    if (outside_.trouble) throw Error(*outside_.trouble);
    return outside_.highest_attempt;
  }
  bool settle(const std::string& uid, const SavedState&, Attempt) override {
    outside_.settled.push_back(uid);
    return true;
  }
  OperatorState prepare(Attempt, const std::string&) override { return {.subtasks = {{}, {}}}; }

 private:
  Outside& outside_;
};

class FakeFactory final : public OperatorFactory {
 public:
  explicit FakeFactory(Outside& outside) : outside_(outside) {}

  std::unique_ptr<Operator> create(const OperatorContext&) const override { return nullptr; }
  std::shared_ptr<Coordinator> create_coordinator(
      const CoordinatorContext& context) const override {
    outside_.restored = context.saved;
    return std::make_shared<FakeCoordinator>(outside_);
  }

 private:
  Outside& outside_;
};

class JobMasterTest : public testing::Test, public TaskGateway, public JobMaster::Observer {
 protected:
  JobMasterTest() {
    job.config = {
        .name = "job",
        .checkpoints = {.interval = 1s, .timeout = 10s},
        .restarts = {.strategy = RestartConfig::Strategy::kFixedDelay, .attempts = 2, .delay = 5s}};
    set_operator("op");
  }

  void set_operator(const std::string& uid, const std::string& signature = "") {
    job.graph = {};
    job.graph.add({.uid = uid,
                   .signature = signature,
                   .factory = std::make_shared<FakeFactory>(outside),
                   .parallelism = 2});
  }

  void submit(bool fresh = false) {
    result.reset();
    master.emplace(std::make_shared<const PlannedJob>(JobPackage(), job),
                   StartOptions{.fresh = fresh},
                   JobMaster::Services{*this, main, blocking, blocking, *store, *this, metrics});
    on_phase(JobPhase::kWaitingForSlots);
    pass(0s);
  }

  void start(bool fresh = false) {
    submit(fresh);
    each_task(&JobMaster::on_task_running);
    orders();
  }

  void pass(Duration time) {
    const TimePoint end = main.now() + time;
    while (blocking.run_one(TimePoint::max()) || main.run_one(end)) continue;
    main.set_time(end);
  }

  void each_task(void (JobMaster::*report)(TaskId)) {
    for (const std::size_t subtask : {0, 1}) ((*master).*report)({.subtask = subtask});
    pass(0s);
  }

  void acknowledge(std::uint64_t barrier, const SubtaskState& state = {},
                   const std::vector<std::size_t>& subtasks = {0, 1}) {
    for (const std::size_t subtask : subtasks) {
      master->on_task_snapshot({.subtask = subtask}, BarrierId(barrier), {{"op", state}});
    }
    pass(0s);
  }

  /// What the tasks have been told since the last call.
  std::vector<std::string> orders() { return std::exchange(orders_, {}); }
  std::uint64_t count(MetricName name) {
    return metrics.counter(name, {{"job_name", "job"}}).value();
  }

  const SubtaskState pending{.bytes = "saved", .has_pending_output = true};
  Outside outside;
  Job job;
  MetricRegistry metrics;
  test::ManualExecutor main;
  test::ManualExecutor blocking;
  test::ScratchDirectory directory;
  std::unique_ptr<CheckpointStore> store = open_memory_store(directory.path());
  bool has_slots = true;
  std::optional<JobMaster> master;
  std::optional<JobResult> result;

 private:
  void order(const std::string& what, std::uint64_t number) {
    orders_.push_back(what + " " + std::to_string(number));
  }
  void on_phase(JobPhase phase) override {
    if (phase != JobPhase::kWaitingForSlots || !has_slots) return;
    main.post([this] { master->grant({{"a"}, {"b"}}); });
  }
  void on_recovered(const PlannedJob&) override {}
  void on_failure(const Error&, std::optional<TaskId>) override {}
  void on_end(const JobResult& ended) override { result = ended; }

  void deploy(const PlannedJob&, const Slots&, const Checkpoint& first,
              const std::string&) override {
    order("deploy", first.attempt.value());
  }
  void trigger_checkpoint(const Barrier& barrier) override { order("trigger", barrier.id.value()); }
  void notify_checkpoint_complete(BarrierId id) override { order("complete", id.value()); }
  void notify_checkpoint_aborted(BarrierId id) override { order("abort", id.value()); }
  void stop_reading() override { orders_.emplace_back("stop reading"); }
  void end_input() override { orders_.emplace_back("end input"); }
  void finish() override { orders_.emplace_back("finish"); }
  void cancel() override { orders_.emplace_back("cancel"); }

  std::vector<std::string> orders_;
};

TEST_F(JobMasterTest, PublishesCheckpointZeroBeforeDeployingPastEveryKnownAttempt) {
  outside.highest_attempt = Attempt(6);
  submit();
  EXPECT_THAT(orders(), ElementsAre("deploy 7"));
  EXPECT_EQ(store->load_newest()->number, CheckpointNumber(0));
}

TEST_F(JobMasterTest, ACheckpointCompletesOnlyWhenEveryTaskHasAnswered) {
  start();
  pass(3s);
  acknowledge(1, pending, {0, 0});
  EXPECT_THAT(orders(), ElementsAre("trigger 1"));
  acknowledge(1, pending, {1});
  EXPECT_THAT(orders(), ElementsAre("complete 1", "trigger 2"));
  EXPECT_THAT(store->load_newest()->operators.at("op").subtasks, ElementsAre(pending, pending));
}

TEST_F(JobMasterTest, AnAbortedCheckpointTakesNoNumberAndItsLateAnswersAreDropped) {
  job.config.checkpoints.tolerable_failures = 1;
  start();
  pass(11s);
  EXPECT_THAT(orders(), ElementsAre("trigger 1", "abort 1", "trigger 2"));
  acknowledge(1);
  EXPECT_THAT(orders(), IsEmpty());
  acknowledge(2);
  EXPECT_THAT(orders(), ElementsAre("complete 2"));
  EXPECT_EQ(store->load_newest()->number, CheckpointNumber(1));
  EXPECT_EQ(count(metric::kCheckpointsFailed), 1U);
  EXPECT_EQ(count(metric::kCheckpointsCompleted), 1U);
}

TEST_F(JobMasterTest, ACheckpointThatIsBeingPublishedIsNeverAborted) {
  start();
  pass(1s);
  for (const std::size_t subtask : {0, 1}) {
    master->on_task_snapshot({.subtask = subtask}, BarrierId(1), {});
  }
  while (main.run_one(main.now() + 1min)) continue;
  EXPECT_THAT(orders(), ElementsAre("trigger 1"));
  pass(0s);
  EXPECT_THAT(orders(), ElementsAre("complete 1", "trigger 2"));
}

TEST_F(JobMasterTest, EndsOnlyWithACheckpointThatHasNothingPending) {
  start();
  pass(1s);
  each_task(&JobMaster::on_task_input_ended);
  acknowledge(1);
  EXPECT_FALSE(store->load_newest()->finished) << "its barrier came before the end of input";
  acknowledge(2, pending);
  EXPECT_FALSE(store->load_newest()->finished);
  acknowledge(3);
  EXPECT_THAT(orders(), ElementsAre("trigger 1", "complete 1", "trigger 2", "complete 2",
                                    "trigger 3", "complete 3", "finish"));
  each_task(&JobMaster::on_task_exited);
  EXPECT_EQ(result->outcome, Outcome::kFinished);

  outside.trouble = TransientError("Kafka is away");
  submit();
  EXPECT_EQ(result->outcome, Outcome::kAlreadyFinished);
  EXPECT_THAT(orders(), IsEmpty());
}

TEST_F(JobMasterTest, AStoppedJobIsNotFinished) {
  start();
  master->stop();
  acknowledge(1);
  EXPECT_THAT(orders(), ElementsAre("stop reading", "trigger 1", "complete 1", "finish"));
  each_task(&JobMaster::on_task_exited);
  EXPECT_EQ(result->outcome, Outcome::kStopped);
  EXPECT_FALSE(store->load_newest()->finished);
}

TEST_F(JobMasterTest, AFailureAfterACheckpointThatCannotBeRestoredIsFinal) {
  job.config.checkpoints.interval.reset();
  start();
  each_task(&JobMaster::on_task_input_ended);
  acknowledge(1);
  master->on_task_failed(TransientError("cannot deliver"));
  each_task(&JobMaster::on_task_exited);
  EXPECT_STREQ(result->error->what(), "cannot deliver");
}

TEST_F(JobMasterTest, AStopGivesUpAfterTheCheckpointTimeout) {
  job.config.restarts.attempts = 1000;
  start();
  outside.trouble = TransientError("Kafka is away");
  master->on_task_failed(*outside.trouble);
  each_task(&JobMaster::on_task_exited);
  master->stop();
  pass(9s);
  EXPECT_FALSE(result);
  pass(1s);
  EXPECT_THAT(result->error->what(),
              testing::AllOf(HasSubstr("not committed within"), HasSubstr("Kafka is away")));
}

TEST_F(JobMasterTest, RestartsFromTheLastCheckpointUntilTheStrategyGivesUp) {
  start();
  pass(1s);
  acknowledge(1, pending);
  orders();
  master->on_task_failed(TransientError("timed out"));
  pass(20s);
  EXPECT_THAT(orders(), ElementsAre("cancel")) << "nothing restarts while a task is still there";
  each_task(&JobMaster::on_task_exited);
  pass(5s);
  EXPECT_THAT(orders(), ElementsAre("deploy 2"));
  EXPECT_THAT(outside.restored->state.subtasks, ElementsAre(pending, pending));

  outside.trouble = TransientError("still away");
  master->on_task_failed(TransientError("timed out"));
  each_task(&JobMaster::on_task_exited);
  pass(1min);
  EXPECT_STREQ(result->error->what(), "still away");
  EXPECT_EQ(count(metric::kJobRestarts), 2U);
}

TEST_F(JobMasterTest, TheFirstCheckpointAfterARestartComesEarly) {
  start();
  pass(999ms);
  EXPECT_THAT(orders(), IsEmpty());
  start();
  pass(249ms);
  EXPECT_THAT(orders(), IsEmpty());
  pass(1ms);
  EXPECT_THAT(orders(), ElementsAre("trigger 1"));
}

TEST_F(JobMasterTest, APermanentErrorStopsTheJobOnceEvenBehindATransientOne) {
  start();
  master->on_task_failed(TransientError("timed out"));
  master->on_task_failed(PermanentError("poison"));
  each_task(&JobMaster::on_task_exited);
  EXPECT_STREQ(result->error->what(), "poison");
  EXPECT_EQ(count(metric::kJobRestarts), 0U);
}

TEST_F(JobMasterTest, TasksThatIgnoreCancellationEndTheJob) {
  start();
  master->on_task_failed(TransientError("timed out"));
  pass(1min);
  EXPECT_TRUE(result->left_tasks_running);
}

TEST_F(JobMasterTest, AJobThatNeverStartedDoesNotRestart) {
  outside.trouble = TransientError("no broker");
  submit();
  EXPECT_STREQ(result->error->what(), "no broker");
}

TEST_F(JobMasterTest, StateWithoutAnOperatorNeedsFreshWhichSettlesIt) {
  start();
  pass(1s);
  acknowledge(1, pending);
  const std::string lineage = store->load_newest()->lineage;
  master.reset();
  set_operator("other");
  submit();
  EXPECT_EQ(result->error->kind(), ErrorKind::kUsage);
  EXPECT_THAT(result->error->what(), testing::AllOf(HasSubstr("'op'"), HasSubstr("--fresh")));

  submit(/*fresh=*/true);
  EXPECT_THAT(outside.settled, ElementsAre("op"));
  EXPECT_FALSE(outside.restored);
  EXPECT_NE(store->load_newest()->lineage, lineage);
}

TEST_F(JobMasterTest, StateOfAnotherSignatureIsRefusedOrDiscardedButNeverRead) {
  set_operator("op", "SUM");
  start();
  pass(1s);
  acknowledge(1, pending);
  set_operator("op", "MAX");
  submit();
  EXPECT_THAT(result->error->what(),
              testing::AllOf(HasSubstr("as 'SUM'"), HasSubstr("'MAX'"), HasSubstr("-n")));

  job.config.restore.discards_state = true;
  submit();
  EXPECT_FALSE(outside.restored);
  EXPECT_THAT(outside.settled, ElementsAre("op"));
  EXPECT_EQ(store->load_newest()->operators.at("op").signature, "MAX");
}

TEST_F(JobMasterTest, ALostTaskManagersTasksCountAsGoneAndTheJobWaitsForSlots) {
  start();
  has_slots = false;
  master->on_task_failed(TransientError("a connection broke"));
  master->on_task_manager_lost("b", TransientError("b was lost"));
  EXPECT_EQ(master->phase(), JobPhase::kCancelling);
  master->on_task_exited({.subtask = 0});
  pass(1min);
  EXPECT_EQ(master->phase(), JobPhase::kWaitingForSlots);
  master->grant({{"a"}, {"c"}});
  pass(0s);
  EXPECT_THAT(orders(), ElementsAre("cancel", "deploy 2"));
}

TEST_F(JobMasterTest, ADrainWaitsUntilEveryTaskHasEndedItsInput) {
  start();
  master->stop({.drain = true});
  master->on_task_input_ended({.subtask = 0});
  EXPECT_THAT(orders(), ElementsAre("end input"));
  master->on_task_input_ended({.subtask = 1});
  EXPECT_THAT(orders(), ElementsAre("trigger 1"));
}

TEST_F(JobMasterTest, ADrainThatIsCutShortIsFinishedByTheNextRun) {
  start();
  master->stop({.drain = true});
  each_task(&JobMaster::on_task_input_ended);
  acknowledge(1, pending);
  orders();

  submit();
  EXPECT_THAT(orders(), ElementsAre("deploy 2", "end input"));
  each_task(&JobMaster::on_task_running);
  each_task(&JobMaster::on_task_input_ended);
  acknowledge(1);
  each_task(&JobMaster::on_task_exited);
  EXPECT_EQ(result->outcome, Outcome::kFinished);
}

class Savepoints : public JobMasterTest {
 protected:
  void request() {
    master->savepoint(path, [this](const std::optional<Error>& error) {
      outcome = error ? error->what() : "written";
    });
  }

  const std::string path = directory.path() + "/savepoint";
  std::string outcome;
};

TEST_F(Savepoints, OneIsPublishedOnlyWhenItsOutputIsKnownToBeCommitted) {
  start();
  pass(1s);
  request();
  acknowledge(1, {.bytes = "from before the request"});
  acknowledge(2, pending);
  EXPECT_EQ(outcome, "");
  EXPECT_ANY_THROW(load_checkpoint(path));
  acknowledge(3, {.bytes = "later", .has_pending_output = true});
  EXPECT_EQ(outcome, "written");
  const Checkpoint saved = load_checkpoint(path).checkpoint;
  EXPECT_THAT(saved.operators.at("op").subtasks, testing::Each(SubtaskState{.bytes = "saved"}));
  orders();
  pass(999ms);
  EXPECT_THAT(orders(), IsEmpty()) << "the interval holds again";
}

TEST_F(Savepoints, AFailureLeavesNothingBehind) {
  start();
  request();
  acknowledge(1, pending);
  master->on_task_failed(TransientError("timed out"));
  pass(0s);
  EXPECT_EQ(outcome, "the job failed: timed out");
  EXPECT_FALSE(path_exists(path));
}

TEST_F(Savepoints, AJobGoesOnIfThatOfItsStopFails) {
  start();
  make_directories(path);
  master->stop({.savepoint_path = path, .on_savepoint = [this](const std::optional<Error>& error) {
                  outcome = error->what();
                }});
  acknowledge(1, {.bytes = "at the stop"});
  each_task(&JobMaster::on_task_exited);
  EXPECT_THAT(outcome, HasSubstr("already exists"));
  EXPECT_EQ(orders().back(), "deploy 2");
  EXPECT_EQ(outside.restored->state.subtasks.front().bytes, "at the stop");
  pass(1min);
  EXPECT_FALSE(result);
}

TEST_F(Savepoints, ACancellationDoesNotWaitForTasksThatHaveLeft) {
  start();
  master->stop({.savepoint_path = path, .on_savepoint = [](const std::optional<Error>&) {}});
  for (const std::size_t subtask : {0, 1}) {
    master->on_task_snapshot({.subtask = subtask}, BarrierId(1), {});
  }
  blocking.run_one(TimePoint::max());
  main.run_one(main.now());
  ASSERT_EQ(master->phase(), JobPhase::kClosing);
  for (const std::size_t subtask : {0, 1}) master->on_task_exited({.subtask = subtask});
  ASSERT_FALSE(result) << "it waits for its savepoint";
  master->cancel();
  EXPECT_EQ(result.value().outcome, Outcome::kCancelled);
}

TEST_F(Savepoints, ARepeatedCommandDoesNotRewindUnlessItIsFresh) {
  start();
  request();
  acknowledge(1, {.bytes = "at the savepoint"});
  job.config.restore.path = path;
  const auto resumes_from = [&](bool fresh) {
    start(fresh);
    std::string bytes = outside.restored->state.subtasks.front().bytes;
    pass(1s);
    acknowledge(1, {.bytes = "later"});
    return bytes;
  };
  master.reset();
  store = open_memory_store(directory.path());
  EXPECT_EQ(resumes_from(false), "at the savepoint");
  EXPECT_EQ(resumes_from(false), "later");
  EXPECT_EQ(resumes_from(true), "at the savepoint");
  EXPECT_TRUE(outside.restored->is_savepoint);
  EXPECT_EQ(resumes_from(false), "later");
}

TEST(RestartPolicy, ExponentialDelayGrowsToItsCapAndResets) {
  RestartPolicy policy({.strategy = RestartConfig::Strategy::kExponentialDelay,
                        .attempts = 5000,
                        .window = 1h,
                        .delay = 1s,
                        .max_delay = 5s,
                        .multiplier = 2},
                       1);
  const TimePoint now;
  for (const Duration expected : {1s, 2s, 4s}) EXPECT_EQ(policy.delay_after_failure(now), expected);
  for (int i = 0; i < 2000; ++i) ASSERT_EQ(policy.delay_after_failure(now), 5s);
  EXPECT_EQ(policy.delay_after_failure(now + 2h), 1s);
}

TEST(RestartPolicy, FailureRateForgetsOldFailures) {
  RestartPolicy policy({.strategy = RestartConfig::Strategy::kFailureRate,
                        .attempts = 2,
                        .window = 1min,
                        .delay = 1s},
                       1);
  const TimePoint now;
  for (const Duration at : {0s, 30s, 70s}) EXPECT_EQ(policy.delay_after_failure(now + at), 1s);
  EXPECT_EQ(policy.delay_after_failure(now + 80s), std::nullopt);
}

TEST(SlotPool, SpreadsAJobEvenlyAndTakesAllOrNothing) {
  SlotPool pool;
  pool.add("a", 1);
  pool.add("b", 5);
  pool.add("c", 2);
  const auto take = [&](const std::string& job, std::size_t count) {
    std::string owners;
    for (const Slot& slot : pool.take(job, count).value_or(Slots())) owners += slot.task_manager;
    return owners;
  };
  EXPECT_EQ(take("x", 5), "bcabc");
  EXPECT_EQ(take("y", 4), "");
  EXPECT_EQ(take("y", 3), "bbb");
  pool.remove("c");
  EXPECT_EQ(take("x", 5), "");
  EXPECT_EQ(pool.free_slots(), 3U) << "a job that waits holds nothing";
}

}  // namespace
}  // namespace weir
