// A job's life cycle and its checkpoints in virtual time, over a network that loses, delays and
// repeats messages. The tasks count, and commit what they count in two phases.

#include <map>
#include <random>
#include <set>

#include <gtest/gtest.h>

#include "runtime/jobmanager/job_master.h"
#include "tests/support/manual_executor.h"
#include "tests/support/scratch_directory.h"

namespace weir {
namespace {

using namespace std::chrono_literals;
using Outcome = JobResult::Outcome;

constexpr int kPartitions = 4;
constexpr int kRows = 150;

/// What a checkpoint knows of a partition: a task's state is one byte for each.
using Positions = std::map<int, int>;

std::string to_bytes(const Positions& positions) {
  std::string bytes(kPartitions, 0);
  for (const auto& [partition, next] : positions) bytes[partition] = static_cast<char>(next);
  return bytes;
}

Positions positions_in(const OperatorState& state) {
  Positions positions;
  for (const SubtaskState& subtask : state.subtasks) {
    for (int i = 0; i < kPartitions; ++i) {
      positions[i] = std::max<int>(positions[i], static_cast<unsigned char>(subtask.bytes.at(i)));
    }
  }
  return positions;
}

/// Where output becomes visible. As with Kafka, a recovery fences all earlier attempts.
struct Destination {
  Attempt writer;
  Positions committed;
};

class Replaying final : public Coordinator {
 public:
  Replaying(Destination& destination, CoordinatorContext context)
      : destination_(destination), context_(std::move(context)) {}

  Attempt survey() override { return destination_.writer; }
  OperatorState prepare(Attempt attempt, const std::string&) override {
    Positions saved = context_.saved ? positions_in(context_.saved->state) : Positions();
    for (const auto& [partition, next] : destination_.committed) {
      EXPECT_GE(saved[partition], next) << "recovery would repeat committed output";
    }
    destination_ = {attempt, saved};
    return {.subtasks = std::vector(context_.parallelism, SubtaskState{.bytes = to_bytes(saved)})};
  }

 private:
  Destination& destination_;
  const CoordinatorContext context_;
};

class Factory final : public OperatorFactory {
 public:
  explicit Factory(Destination& destination) : destination_(destination) {}

  std::unique_ptr<Operator> create(const OperatorContext&) const override { return nullptr; }
  std::shared_ptr<Coordinator> create_coordinator(
      const CoordinatorContext& context) const override {
    return std::make_shared<Replaying>(destination_, context);
  }

 private:
  Destination& destination_;
};

struct FakeTask {
  TaskId id;
  Attempt attempt;
  TaskManagerId host;
  Positions read;
  std::map<BarrierId, Positions> sealed;
  BarrierId last_barrier;
  bool is_reading = true;
  bool has_exited = false;
};

/// Counts over all seeds, to show that each fault fired.
struct Tally {
  int lost = 0;
  int repeated = 0;
  int stale = 0;
  int restarts = 0;
  int aborted = 0;
  int rescales = 0;
  int savepoints = 0;
  std::set<Outcome> outcomes;
};

class Simulation final : public TaskGateway, public JobMaster::Observer {
 public:
  Simulation(std::uint32_t seed, Tally& tally) : random_(seed), tally_(tally) {}

  void run() {
    master_.emplace(plan(2), StartOptions(),
                    JobMaster::Services{*this, clock_, clock_, clock_, *store_, *this, metrics_});
    on_phase(JobPhase::kWaitingForSlots);
    for (int i = 0; i < 8; ++i)
      clock_.post_after(Duration(random_() % 12'000), [this] { disturb(); });
    const TimePoint limit = clock_.now() + 30min;
    while (clock_.run_one(limit)) continue;

    ASSERT_TRUE(result_) << "it hangs in phase " << static_cast<int>(master_->phase());
    ASSERT_NE(result_->outcome, Outcome::kFailed) << result_->error->what();
    tally_.outcomes.insert(result_->outcome);
    EXPECT_EQ(open_savepoints_, 0);
    if (result_->outcome == Outcome::kCancelled) return;
    const Checkpoint last = *store_->load_newest();
    EXPECT_EQ(to_bytes(destination_.committed), to_bytes(positions_in(last.operators.at("op"))));
    if (result_->outcome != Outcome::kFinished) return;
    EXPECT_EQ(to_bytes(destination_.committed), std::string(kPartitions, static_cast<char>(kRows)));
  }

 private:
  using TaskPtr = std::shared_ptr<FakeTask>;

  bool chance(unsigned percent) { return random_() % 100 < percent; }

  std::shared_ptr<const PlannedJob> plan(std::size_t parallelism) {
    Job job{.config = {.name = "job",
                       .checkpoints = {.interval = 200ms, .timeout = 20s, .tolerable_failures = 1},
                       .restarts = {.strategy = RestartConfig::Strategy::kFixedDelay,
                                    .attempts = 1000,
                                    .delay = 50ms}}};
    job.graph.add({.uid = "op",
                   .factory = std::make_shared<Factory>(destination_),
                   .parallelism = parallelism});
    return std::make_shared<const PlannedJob>(JobPackage(), job);
  }

  void disturb() {
    if (result_) return;
    const bool is_running = master_->phase() == JobPhase::kRunning && !master_->is_stopping();
    switch (random_() % 12) {
      case 0:
        if (chance(30)) master_->cancel();
        return;
      case 1:
        // A stop has a time limit, which faults would use up.
        is_calm_ = true;
        if (is_running && !master_->checkpoints().is_in_progress) master_->stop();
        return;
      case 2:
      case 3:
        if (!is_running) return;
        ++tally_.rescales;
        return master_->rescale(plan(1 + random_() % kPartitions));
      case 4:
      case 5:
      case 6:
        if (is_running) take_savepoint();
        return;
      case 7:
      case 8:
        if (!tasks_.empty())
          report(tasks_.front(), false,
                 [this](TaskId) { master_->on_task_failed(TransientError("a fault")); });
        return;
      default:
        if (!master_->slots().empty()) lose(master_->slots().back().task_manager);
    }
  }

  void take_savepoint() {
    const std::string path = directory_.path() + "/" + std::to_string(random_());
    ++open_savepoints_;
    master_->savepoint(path, [this, path](const std::optional<Error>& error) {
      --open_savepoints_;
      if (error) return;
      ++tally_.savepoints;
      for (const auto& [partition, next] :
           positions_in(load_checkpoint(path).checkpoint.operators.at("op"))) {
        EXPECT_LE(next, destination_.committed[partition]) << "a savepoint has uncommitted output";
      }
    });
  }

  /// Its tasks go on as zombies.
  void lose(TaskManagerId host) {
    if (!lost_.insert(host).second) return;
    clock_.post_after(Duration(random_() % 2000), [this, host = std::move(host)] {
      master_->on_task_manager_lost(host, TransientError("lost"));
    });
  }

  /// A message about checkpoints may vanish, or overtake others. Any other keeps its order and is
  /// lost only with its connection, as the transport promises.
  void carry(const TaskPtr& task, bool is_about_checkpoints, TimePoint& last_due,
             const std::function<void()>& deliver) {
    if (!is_calm_ && random_() % 1000 < (is_about_checkpoints ? 15U : 5U)) {
      ++tally_.lost;
      if (is_about_checkpoints) return;
      lose(task->host);
    }
    if (lost_.contains(task->host)) return;
    TimePoint due = std::max(last_due, clock_.now() + Duration(random_() % 20));
    last_due = due;
    if (is_about_checkpoints && chance(5)) due += Duration(random_() % 1000);
    clock_.post_at(due, deliver);
    if (!chance(10)) return;
    ++tally_.repeated;
    clock_.post_at(due + Duration(random_() % 3000), deliver);
  }

  void report(const TaskPtr& task, bool is_about_checkpoints,
              const std::function<void(TaskId)>& deliver) {
    carry(task, is_about_checkpoints, due_at_master_, [this, task, deliver] {
      task->attempt == master_->attempt() ? deliver(task->id) : void(++tally_.stale);
    });
  }

  void order(bool is_about_checkpoints, const std::function<void(const TaskPtr&)>& obey) {
    for (const TaskPtr& task : tasks_) {
      carry(task, is_about_checkpoints, due_at_tasks_, [task, obey] {
        if (!task->has_exited) obey(task);
      });
    }
  }

  void read_some(const TaskPtr& task) {
    if (!task->is_reading || task->has_exited) return;
    bool has_ended = true;
    for (auto& [partition, next] : task->read)
      has_ended &= (next = std::min(next + 1, kRows)) == kRows;
    if (has_ended)
      return report(task, false, [this](TaskId id) { master_->on_task_input_ended(id); });
    clock_.post_after(50ms, [this, task] { read_some(task); });
  }

  void commit(FakeTask& task, BarrierId barrier) {
    const auto sealed = task.sealed.find(barrier);
    if (sealed == task.sealed.end() || task.attempt != destination_.writer) return;
    Positions durable = positions_in(store_->load_newest()->operators.at("op"));
    for (const auto& [partition, next] : sealed->second) {
      EXPECT_LE(next, durable[partition]) << "output is committed before its checkpoint is durable";
      destination_.committed[partition] = std::max(destination_.committed[partition], next);
    }
  }

  void exit(const TaskPtr& task) {
    task->has_exited = true;
    report(task, false, [this](TaskId id) { master_->on_task_exited(id); });
  }

  void deploy(const PlannedJob&, const Slots& slots, const Checkpoint& first,
              const std::string&) override {
    for (const TaskPtr& old : tasks_) EXPECT_TRUE(old->has_exited || lost_.contains(old->host));
    tasks_.clear();
    for (std::size_t i = 0; i < slots.size(); ++i) {
      tasks_.push_back(
          std::make_shared<FakeTask>(TaskId{.subtask = i}, first.attempt, slots[i].task_manager));
      for (const auto& [partition, next] : positions_in(first.operators.at("op"))) {
        if (partition % slots.size() == i) tasks_.back()->read[partition] = next;
      }
    }
    order(false, [this](const TaskPtr& task) {
      report(task, false, [this](TaskId id) { master_->on_task_running(id); });
      read_some(task);
    });
  }

  void trigger_checkpoint(const Barrier& barrier) override {
    order(true, [this, barrier](const TaskPtr& task) {
      if (barrier.id <= task->last_barrier) return;
      task->last_barrier = barrier.id;
      commit(*task, barrier.last_completed);
      task->sealed[barrier.id] = task->read;
      SubtaskState state{.bytes = to_bytes(task->read)};
      for (const auto& [partition, next] : task->read)
        state.has_pending_output |= next > destination_.committed[partition];
      report(task, true, [this, barrier, state](TaskId id) {
        master_->on_task_snapshot(id, barrier.id, {{"op", state}});
      });
    });
  }
  void notify_checkpoint_complete(BarrierId barrier) override {
    EXPECT_FALSE(aborted_.contains({master_->attempt(), barrier}));
    order(true, [this, barrier](const TaskPtr& task) { commit(*task, barrier); });
  }
  void notify_checkpoint_aborted(BarrierId barrier) override {
    ++tally_.aborted;
    aborted_.insert({master_->attempt(), barrier});
  }
  void stop_reading() override {
    order(false, [](const TaskPtr& task) { task->is_reading = false; });
  }
  void end_input() override { ADD_FAILURE() << "nobody asked for a drain"; }
  void finish() override {
    order(false, [this](const TaskPtr& task) { exit(task); });
  }
  void cancel() override { finish(); }

  void on_phase(JobPhase phase) override {
    EXPECT_FALSE(result_) << "it moves after its end";
    if (phase != JobPhase::kWaitingForSlots) return;
    clock_.post_after(Duration(random_() % 300), [this] {
      Slots slots(master_->planned()->job.graph.slots_needed());
      for (Slot& slot : slots) slot.task_manager = std::to_string(++hosts_);
      master_->grant(slots);
    });
  }
  void on_recovered(const PlannedJob&) override {}
  void on_failure(const Error&, std::optional<TaskId>) override { ++tally_.restarts; }
  void on_end(const JobResult& result) override {
    EXPECT_FALSE(std::exchange(result_, result)) << "it ends twice";
  }

  std::mt19937 random_;
  Tally& tally_;
  test::ScratchDirectory directory_;
  test::ManualExecutor clock_;
  MetricRegistry metrics_;
  const std::unique_ptr<CheckpointStore> store_ = open_memory_store(directory_.path());
  Destination destination_;
  std::optional<JobMaster> master_;
  std::optional<JobResult> result_;

  std::vector<TaskPtr> tasks_;
  std::set<TaskManagerId> lost_;
  std::set<std::pair<Attempt, BarrierId>> aborted_;
  TimePoint due_at_master_;
  TimePoint due_at_tasks_;
  int hosts_ = 0;
  int open_savepoints_ = 0;
  bool is_calm_ = false;
};

TEST(Simulated, AJobCommitsEveryRowOnceWhateverTheNetworkDoes) {
  Tally tally;
  for (std::uint32_t seed = 0; seed < 200 && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Simulation(seed, tally).run();
  }
  for (const int count : {tally.lost, tally.repeated, tally.stale, tally.restarts, tally.aborted,
                          tally.rescales, tally.savepoints}) {
    EXPECT_GT(count, 20);
  }
  EXPECT_EQ(tally.outcomes, std::set({Outcome::kFinished, Outcome::kStopped, Outcome::kCancelled}));
}

}  // namespace
}  // namespace weir
