// Real threads and fibers: schedulers, chains, and a whole embedded cluster.

#include <atomic>
#include <future>
#include <thread>
#include <vector>

#include <gmock/gmock.h>

#include "base/blocking.h"
#include "runtime/embedded/embedded_cluster.h"
#include "runtime/graph/coordinator.h"
#include "runtime/graph/split_watermarks.h"
#include "runtime/metrics/names.h"
#include "tests/support/scratch_directory.h"

namespace weir {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

void play_ping_pong(Scheduler& scheduler) {
  constexpr int kPairs = 4;
  constexpr int kRounds = 5000;
  std::vector<std::unique_ptr<Signal>> signals(2 * kPairs);
  for (auto& signal : signals) signal = scheduler.make_signal();
  std::atomic<int> turns = 0;
  run_in_parallel(signals.size(), [&](std::size_t player) {
    scheduler.run([&] {
      for (int round = 0; round < kRounds; ++round, ++turns) {
        if (player % 2 == 0) signals[player + 1]->raise();
        signals[player]->wait();
        if (player % 2 == 1) signals[player - 1]->raise();
      }
    });
  });
  EXPECT_EQ(turns, 2 * kPairs * kRounds);
}

TEST(Scheduler, ThreadsLoseNoWakeUp) { play_ping_pong(*make_thread_scheduler()); }

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
TEST(Scheduler, FibersLoseNoWakeUp) { play_ping_pong(*make_fiber_scheduler(3)); }

TEST(Scheduler, FibersShareAThreadByYielding) {
  const auto scheduler = make_fiber_scheduler(1);
  std::vector<std::thread::id> threads;
  run_in_parallel(3, [&](std::size_t) {
    scheduler->run([&] {
      threads.push_back(std::this_thread::get_id());
      while (threads.size() < 3) scheduler->yield();
    });
  });
  EXPECT_THAT(threads, testing::Each(threads.front()));
}
#endif

Column numbers(const std::vector<std::int64_t>& values) {
  Column column(Storage::kInt64);
  for (const std::int64_t value : values) column.append(value);
  return column;
}

/// What a job of Counting sources and Collecting sinks shares with its test.
struct World {
  std::int64_t rows = 1000;
  /// The source fails once on reaching each of these, but only after a checkpoint with progress.
  std::vector<std::int64_t> faults;
  std::int64_t poison = -1;
  std::atomic<bool> sink_is_ready = true;

  std::vector<std::int64_t> committed;
  std::vector<std::int64_t> restored_at;
  Watermark watermark = kNoWatermark;
};

class Counting final : public Source {
 public:
  Counting(World& world, const OperatorContext& context)
      : world_(world),
        context_(context),
        next_(context.restored.bytes.empty() ? 0 : std::stoll(context.restored.bytes)) {
    world.restored_at.push_back(next_);
  }

  Status poll(Output& out) override {
    if (!world_.faults.empty() && next_ == world_.faults.front()) {
      if (durable_ < next_) return Status::kWaiting;
      world_.faults.erase(world_.faults.begin());
      emit(out);
      throw TransientError("a planned fault");
    }
    if (next_ == world_.rows) return Status::kEnded;
    emit(out);
    return Status::kMore;
  }
  void snapshot(const Barrier&, SnapshotDone done) override {
    at_barrier_ = next_;
    done({.bytes = std::to_string(next_)});
  }
  void on_checkpoint_complete(BarrierId) override {
    durable_ = at_barrier_;
    context_.wake();
  }

 private:
  void emit(Output& out) {
    const auto origins =
        std::make_shared<Origins>(std::make_shared<std::vector<std::string>>(1, "the counter"),
                                  std::vector{Origin{0, next_}});
    out.emit(
        std::make_shared<RowBatch>(1, std::vector{share(numbers({next_++}))}, nullptr, origins));
  }

  World& world_;
  const OperatorContext& context_;
  std::int64_t next_;
  std::int64_t at_barrier_ = 0;
  std::int64_t durable_ = 0;
};

/// Commits in two phases, as a real sink does.
class Collecting final : public Operator {
 public:
  Collecting(World& world, const OperatorContext&) : world_(world) {}

  void process(const BatchPtr& batch, Output&) override {
    const std::int64_t value = as_rows(*batch).column(0).values<std::int64_t>()[0];
    if (value == world_.poison) throw RowError(0, "it is poison");
    open_.push_back(value);
  }
  void on_watermark(Watermark watermark, Output&) override { world_.watermark = watermark; }
  bool ready() const override { return world_.sink_is_ready; }
  void snapshot(const Barrier&, SnapshotDone done) override {
    sealed_ = std::exchange(open_, {});
    done({});
  }
  void on_checkpoint_complete(BarrierId) override {
    world_.committed.insert(world_.committed.end(), sealed_.begin(), sealed_.end());
  }

 private:
  World& world_;
  std::vector<std::int64_t> open_;
  std::vector<std::int64_t> sealed_;
};

class KeepState final : public Coordinator {
 public:
  explicit KeepState(std::optional<SavedState> saved) : saved_(std::move(saved)) {}
  Attempt survey() override { return {}; }
  OperatorState prepare(Attempt, const std::string&) override {
    return saved_ ? saved_->state : OperatorState{.subtasks = {{}}};
  }

 private:
  std::optional<SavedState> saved_;
};

template <typename Made>
class Factory final : public OperatorFactory {
 public:
  explicit Factory(World& world) : world_(world) {}
  std::unique_ptr<Operator> create(const OperatorContext& context) const override {
    return std::make_unique<Made>(world_, context);
  }
  std::shared_ptr<Coordinator> create_coordinator(
      const CoordinatorContext& context) const override {
    return std::make_shared<KeepState>(context.saved);
  }

 private:
  World& world_;
};

class Embedded : public testing::Test {
 protected:
  Job plan(const std::string& sink_name) {
    Job job{
        .config = {.name = "job",
                   .checkpoints = {.interval = 2ms, .directory = directory.path()},
                   .restarts = {.strategy = RestartConfig::Strategy::kFixedDelay, .attempts = 10}}};
    const NodeIndex source = job.graph.add(
        {.uid = "count", .name = "count", .factory = std::make_shared<Factory<Counting>>(world)});
    job.graph.add({.name = sink_name,
                   .factory = std::make_shared<Factory<Collecting>>(world),
                   .inputs = {{source}}});
    return job;
  }

  std::future<JobResult> submit(const std::string& sink_name = "collect") {
    cluster.job_manager().submit(
        {.job = plan(sink_name),
         .on_end = [this](const JobResult& result) { ended.set_value(result); }});
    return ended.get_future();
  }

  std::uint64_t count(MetricName name, const std::string& node = "") {
    Labels labels{{"job_name", "job"}};
    if (!node.empty()) labels.insert({{"operator", node}, {"subtask", "0"}});
    return metrics.counter(name, labels).value();
  }

  World world;
  test::ScratchDirectory directory;
  MetricRegistry metrics;
  std::promise<JobResult> ended;
  EmbeddedCluster cluster{1, [this](const JobPackage&) { return plan("collect"); }, metrics};
};

TEST_F(Embedded, EveryRowIsCommittedOnceThroughRestarts) {
  world.faults = {100, 700};
  EXPECT_EQ(submit().get().outcome, JobResult::Outcome::kFinished);
  EXPECT_THAT(world.restored_at, ElementsAre(0, 100, 700));
  ASSERT_EQ(world.committed.size(), 1000U);
  for (std::int64_t i = 0; i < 1000; ++i) ASSERT_EQ(world.committed[i], i);
  EXPECT_EQ(world.watermark, kFinalWatermark);
  EXPECT_EQ(count(metric::kJobRestarts), 2U);
  EXPECT_EQ(count(metric::kRecordsIn, "collect"), 1002U);
}

TEST_F(Embedded, ARowErrorNamesTheOperatorAndTheInputRecord) {
  world.poison = 42;
  EXPECT_STREQ(submit().get().error->what(),
               "'collect' cannot process the row from the counter, offset 42: it is poison");
  EXPECT_EQ(count(metric::kJobRestarts), 0U);
}

TEST_F(Embedded, BackPressureStopsReadingButNotCheckpoints) {
  world.sink_is_ready = false;
  std::future<JobResult> end = submit();
  while (count(metric::kCheckpointsCompleted) < 3) std::this_thread::yield();
  EXPECT_EQ(count(metric::kRecordsOut, "count"), 0U);
  // The next checkpoint wakes the task.
  world.sink_is_ready = true;
  EXPECT_EQ(end.get().outcome, JobResult::Outcome::kFinished);
  EXPECT_EQ(world.committed.size(), 1000U);
}

TEST_F(Embedded, ATaskManagerRefusesAJobThatItPlansDifferently) {
  EXPECT_THAT(submit("another sink").get().error->what(),
              testing::HasSubstr("planned the job differently"));
}

class FirstColumn final : public WatermarkGenerator {
  ColumnPtr propose(const RowBatch& rows) override { return rows.columns().front(); }
};

class WatermarkLog final : public Output {
 public:
  void emit(const BatchPtr&) override {}
  void emit_to(std::string_view, const BatchPtr&) override {}
  void emit_watermark(Watermark watermark) override { seen.push_back(watermark); }
  void mark_idle() override { ++idle; }

  std::vector<Watermark> seen;
  int idle = 0;
};

TEST(SplitWatermarks, TheSlowestLiveSplitSetsTheTimeWhichNeverGoesBack) {
  SplitWatermarks watermarks(std::make_unique<FirstColumn>());
  WatermarkLog out;
  const auto read = [&](std::uint32_t split, std::int64_t time) {
    watermarks.observe(RowBatch(1, {share(numbers({time}))}), std::vector{Origin{.split = split}});
    watermarks.publish(out);
  };
  watermarks.add_split();
  watermarks.add_split(/*restored=*/20);
  read(0, 10);
  read(0, 50);
  read(1, 5);
  watermarks.add_split();
  read(1, 60);
  watermarks.end_split(2);
  read(0, kFinalWatermark);
  EXPECT_THAT(out.seen, ElementsAre(10, 20, 60));
  EXPECT_EQ(out.idle, 0);
}

TEST(SplitWatermarks, ASubtaskWithoutSplitsIsIdle) {
  SplitWatermarks watermarks(nullptr);
  WatermarkLog out;
  watermarks.publish(out);
  watermarks.publish(out);
  EXPECT_EQ(out.idle, 1);
}

}  // namespace
}  // namespace weir
