// Jobs of several chains, on real threads and fibers, in one process and across gRPC on loopback.

#include <atomic>
#include <deque>
#include <future>
#include <random>

#include <gmock/gmock.h>

#include "runtime/exchange/frames.h"
#include "runtime/metrics/names.h"
#include "runtime/net/stream.h"
#include "tests/runtime/exchange/deployment.h"

namespace weir::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using Status = Source::Status;

/// What each source subtask has emitted, or a sink's has taken, as state.
struct Tally {
  std::uint64_t count = 0;
  std::uint64_t hash = 0;

  static Tally parse(const std::string& text) {
    if (text.empty()) return {};
    return {std::stoull(text), std::stoull(text.substr(text.find(' ')))};
  }
  static Tally sum(const std::map<std::size_t, std::string>& states) {
    Tally total;
    for (const auto& [subtask, text] : states) {
      total.count += parse(text).count;
      total.hash += parse(text).hash;
    }
    return total;
  }

  void add(const Numbers& numbers) {
    count += numbers.size();
    for (const std::uint64_t number : numbers) hash += number * number * 0x9E3779B97F4A7C15 >> 7;
  }
  std::string text() const { return std::to_string(count) + " " + std::to_string(hash); }
};

/// Distinct numbers, as fast as they are wanted, up to `most` for each subtask.
MakeScript counting(std::uint64_t most = 1'000'000'000) {
  return [most](const OperatorContext& context) {
    const auto tally = std::make_shared<Tally>(Tally::parse(context.restored.bytes));
    const auto poll = [=, first = context.subtask << 32](Output& out) {
      const Numbers numbers =
          count_from(first + tally->count, std::min(out.batch_limit(), most - tally->count));
      tally->add(numbers);
      out.emit(batch_of(numbers));
      out.emit_watermark(tally->count);
      return tally->count == most ? Status::kEnded : Status::kMore;
    };
    return Script{.poll = poll, .snapshot = [=](const Barrier&) { return tally->text(); }};
  };
}

/// Tallies its input, and shows it to `watch`.
MakeScript tallying(const std::function<void(const Numbers&)>& watch = nullptr) {
  return [watch](const OperatorContext& context) {
    const auto tally = std::make_shared<Tally>(Tally::parse(context.restored.bytes));
    const auto process = [=](std::size_t, const BatchPtr& batch, Output& out) {
      const Numbers numbers = numbers_in(batch);
      if (watch) watch(numbers);
      tally->add(numbers);
      out.emit(batch);
    };
    return Script{.process = process, .snapshot = [=](const Barrier&) { return tally->text(); }};
  };
}

MakeScript always(const Script& script) {
  return [script](const OperatorContext&) { return script; };
}

/// Lines that tasks write and the test reads.
class Diary {
 public:
  void add(const std::string& line) {
    const std::scoped_lock lock(mutex_);
    lines_.push_back(line);
  }
  std::vector<std::string> lines() {
    const std::scoped_lock lock(mutex_);
    return lines_;
  }
  void await(const std::string& line) {
    wait_until("'" + line + "' is written", [&] { return std::ranges::contains(lines(), line); });
  }

 private:
  std::mutex mutex_;
  std::vector<std::string> lines_;
};

class Tasks : public testing::Test {
 protected:
  explicit Tasks(std::size_t process_count = 1) : processes(process_count) {}

  NodeIndex add(const std::string& name, std::size_t parallelism, const MakeScript& make,
                const std::vector<Edge>& inputs = {}, bool runs_user_code = false) {
    return job->graph.add({.uid = name,
                           .name = name,
                           .factory = std::make_shared<ScriptFactory>(make),
                           .inputs = inputs,
                           .parallelism = parallelism,
                           .runs_user_code = runs_user_code});
  }

  std::vector<Address> addresses() const {
    std::vector<Address> all;
    all.reserve(processes.size());
    for (const Process& process : processes) all.push_back(process.address());
    return all;
  }

  /// Keep the result in a variable that is declared after all that the operators use.
  std::unique_ptr<Deployment> deploy(std::uint64_t attempt = 1, const Snapshots& restored = {}) {
    auto deployment = std::make_unique<Deployment>(job, addresses(), attempt, restored);
    for (Process& process : processes) deployment->start_in(process);
    return deployment;
  }

  /// Of subtask 0.
  std::optional<double> gauge(MetricName metric, const std::string& node) {
    for (const MetricSample& sample : processes.front().metrics.collect()) {
      if (sample.metric.name == metric.name && sample.labels.at("operator") == node &&
          sample.labels.at("subtask") == "0") {
        return std::get<MetricSample::Gauge>(sample.value).value;
      }
    }
    return std::nullopt;
  }

  std::deque<Process> processes;
  std::shared_ptr<Job> job = std::make_shared<Job>(Job{.config = {.name = "job"}});
  Diary diary;
};

class InProcesses : public Tasks, public testing::WithParamInterface<std::size_t> {
 protected:
  InProcesses() : Tasks(GetParam()) {}
};

INSTANTIATE_TEST_SUITE_P(Exchange, InProcesses, testing::Values(1, 2, 3));

TEST_P(InProcesses, EveryRecordCountsOnceThroughAbortedCheckpointsAndRestarts) {
  std::atomic<bool> is_armed = false;
  std::atomic<std::uint64_t> arrived = 0;
  const NodeIndex source = add("source", 3, counting());
  const NodeIndex keyed = add("keyed", 4, tallying([&](const Numbers&) {
                                if (is_armed.exchange(false)) throw TransientError("planned");
                              }),
                              {edge_from(source, Routing::kHash)});
  // A diamond, which one barrier reaches by paths of different lengths.
  add("sink", 3, tallying([&](const Numbers& numbers) { arrived += numbers.size(); }),
      {edge_from(keyed, Routing::kRebalance), edge_from(source, Routing::kForward)}, true);

  std::mt19937 random(GetParam());
  Snapshots saved;
  for (std::uint64_t attempt = 1; attempt <= 4; ++attempt) {
    const auto run = deploy(attempt, saved);
    for (int round = 0; round < 3; ++round) {
      wait_until("records flow", [&, before = arrived.load()] { return arrived > before + 2000; });
      if (random() % 2 == 0) {
        const Barrier doomed = run->trigger();
        if (random() % 2 == 0) run->tell(&Task::notify_checkpoint_aborted, doomed.id);
      }
      saved = run->checkpoint();
      const Tally read = Tally::sum(saved["source"]);
      ASSERT_EQ(Tally::sum(saved["keyed"]).text(), read.text());
      ASSERT_EQ(Tally::sum(saved["sink"]).text(), (Tally{2 * read.count, 2 * read.hash}.text()));
    }
    is_armed = true;
    ASSERT_STREQ(run->await_failure().what(), "planned");
  }
  Tally wanted;
  for (const auto& [subtask, text] : saved["source"]) {
    wanted.add(count_from(subtask << 32, Tally::parse(text).count));
  }
  EXPECT_GT(wanted.count, 0U);
  EXPECT_EQ(Tally::sum(saved["keyed"]).text(), wanted.text());
}

TEST_P(InProcesses, PortsAndSideOutputsCrossEdgesAndFinishedTasksPassBarriers) {
  const auto split = [](std::size_t, const BatchPtr& batch, Output& out) {
    for (const std::int64_t number : numbers_in(batch)) {
      number % 2 == 0 ? out.emit(batch_of({number})) : out.emit_to("odd", batch_of({number}));
    }
  };
  const NodeIndex splitter =
      add("split", 1, always({.process = split}), {{add("source", 1, counting(4))}});
  const auto log = [&](std::size_t port, const BatchPtr& batch, Output&) {
    for (const std::int64_t number : numbers_in(batch)) {
      diary.add(std::to_string(number) + " at " + std::to_string(port));
    }
  };
  add("both", 2, always({.process = log, .finish = [&](Output&) { diary.add("end"); }}),
      {edge_from(splitter, Routing::kHash, 0), edge_from(splitter, Routing::kBroadcast, 1, "odd")});
  const auto run = deploy();
  run->await_end_of_input();
  EXPECT_THAT(diary.lines(), testing::UnorderedElementsAre("0 at 0", "2 at 0", "1 at 1", "1 at 1",
                                                           "3 at 1", "3 at 1", "end", "end"));
  EXPECT_EQ(run->checkpoint()["both"].size(), 2U);
  run->finish();
}

TEST_P(InProcesses, EventTimeIsTheLeastOfTheInputsThatAreNotIdle) {
  std::atomic<bool> second_is_idle = false;
  const NodeIndex source = add("source", 3, [&](const OperatorContext& context) {
    return Script{.poll = [&, subtask = context.subtask](Output& out) {
      if (subtask < 2) out.emit_watermark(subtask == 0 ? 5000 : 2000);
      if (subtask == 2 || (subtask == 1 && second_is_idle)) out.mark_idle();
      return Status::kWaiting;
    }};
  });
  const NodeIndex middle = add("middle", 3, always({}), {edge_from(source, Routing::kHash)});
  const NodeIndex silent = add("silent", 1, always({.poll = [](Output& out) {
                                 out.mark_idle();
                                 return Status::kWaiting;
                               }}));
  // Idleness has to cross an exchange and a chained operator.
  const NodeIndex relay = add("relay", 2, always({}), {edge_from(silent, Routing::kRebalance)});
  const NodeIndex chained = add("chained", 2, always({}), {{relay}});
  add("sink", 1, always({.on_watermark = [&](Watermark time) { diary.add(std::to_string(time)); }}),
      {edge_from(middle, Routing::kHash), edge_from(chained, Routing::kHash)});

  const auto run = deploy();
  diary.await("2000");
  EXPECT_EQ(gauge(metric::kWatermark, "sink"), 2);
  EXPECT_EQ(gauge(metric::kWatermark, "relay"), std::nullopt);
  second_is_idle = true;
  run->checkpoint();
  diary.await("5000");
  run->tell(&Task::end_input);
  run->await_end_of_input();
  EXPECT_THAT(diary.lines(), ElementsAre("2000", "5000", std::to_string(kFinalWatermark)));
}

TEST_P(InProcesses, AStopLetsWhatWasReadArrive) {
  std::atomic<bool> has_flowed = false;
  add("sink", 3, tallying([&](const Numbers&) { has_flowed = true; }),
      {edge_from(add("source", 2, counting()), Routing::kHash)});
  const auto run = deploy();
  wait_until("records flow", [&] { return has_flowed.load(); });
  run->tell(&Task::stop_reading);
  Snapshots last = run->checkpoint();
  EXPECT_EQ(Tally::sum(last["sink"]).text(), Tally::sum(last["source"]).text());
  EXPECT_EQ(run->checkpoint(), last);
  run->finish();
}

TEST_P(InProcesses, AReaderThatIsNotReadyStopsItsSourcesAndTheGaugesSaySo) {
  std::atomic<bool> is_ready = false;
  add("sink", 2, always({.ready = [&] { return is_ready.load(); }}),
      {edge_from(add("source", 2, counting(5000)), Routing::kHash)});
  const auto run = deploy();
  wait_until("the source waits", [&] { return gauge(metric::kBackPressured, "source") > 0.9; });
  const Labels source{{"job_name", "job"}, {"operator", "source"}, {"subtask", "0"}};
  EXPECT_LT(processes.front().metrics.counter(metric::kRecordsOut, source).value(), 100U);
  is_ready = true;
  run->checkpoint();
  run->await_end_of_input();
}

TEST_F(Tasks, TwoHundredSubtasksTalkToTwoHundred) {
  add("sink", 200, tallying(), {edge_from(add("source", 200, counting(300)), Routing::kHash)});
  const auto run = deploy();
  Snapshots early = run->checkpoint();
  EXPECT_EQ(Tally::sum(early["sink"]).text(), Tally::sum(early["source"]).text());
  run->await_end_of_input();
  EXPECT_EQ(Tally::sum(run->checkpoint()["sink"]).count, 200U * 300);
  run->finish();
}

class BehindASlowOperator : public Tasks, public testing::WithParamInterface<Routing> {};

INSTANTIATE_TEST_SUITE_P(Exchange, BehindASlowOperator,
                         testing::Values(Routing::kForward, Routing::kHash));

/// A barrier waits for the records ahead of it, so few may be ahead. A loaded machine makes them
/// fewer still.
TEST_P(BehindASlowOperator, FewRecordsAreAheadOfABarrier) {
  std::atomic<std::size_t> done = 0;
  std::atomic<std::size_t> largest = 0;
  add("slow", 1, tallying([&](const Numbers& numbers) {
        largest = std::max(largest.load(), numbers.size());
        std::this_thread::sleep_for(10ms * numbers.size());
        done += numbers.size();
      }),
      {edge_from(add("source", 1, counting()), GetParam())}, true);
  const auto run = deploy();
  const Counter& read = processes.front().metrics.counter(
      metric::kRecordsOut, {{"job_name", "job"}, {"operator", "source"}, {"subtask", "0"}});
  wait_until("the pace has settled", [&] {
    const std::uint64_t ahead = read.value();
    EXPECT_LT(ahead, done + 150);
    return done > 120;
  });
  EXPECT_LT(largest, 30U);
  EXPECT_GT(gauge(metric::kBusy, "slow"), gauge(metric::kBusy, "source"));
}

TEST_F(Tasks, AFastJobGetsFullBatches) {
  add("sink", 1, tallying([&](const Numbers& numbers) {
        if (numbers.size() == 1024) diary.add("full");
      }),
      {edge_from(add("source", 1, counting()), Routing::kHash)});
  const auto run = deploy();
  diary.await("full");
}

TEST_F(Tasks, ACallInProgressIsBusyTimeOfItsOwnOperatorOnly) {
  std::promise<void> release;
  const std::shared_future<void> released = release.get_future();
  add("stuck", 1, tallying([&](const Numbers&) { released.wait(); }),
      {{add("source", 1, counting(1))}}, true);
  const auto run = deploy();
  wait_until("it shows", [&] { return gauge(metric::kBusy, "stuck") > 0.9; });
  EXPECT_LE(gauge(metric::kBusy, "source"), 0.1);
  release.set_value();
}

TEST_F(Tasks, UserCodeThatBlocksHoldsUpNoOtherTask) {
  std::promise<void> release;
  const std::shared_future<void> released = release.get_future();
  std::atomic<int> stuck = 0;
  add("stuck", 5, tallying([&](const Numbers&) {
        ++stuck;
        released.wait();
      }),
      {{add("source", 5, counting(1))}}, true);
  const auto run = deploy();
  wait_until("there are more of them than workers", [&] { return stuck == 5; });
  release.set_value();
  run->await_end_of_input();
}

TEST_F(Tasks, AnythingThrownFailsTheTaskAndNamesItsOperator) {
  const auto failure_of = [&](const MakeScript& make) {
    job = std::make_shared<Job>();
    // The operator in front tries to hide it.
    const auto swallow = [](std::size_t, const BatchPtr& batch, Output& out) {
      error_from([&] { out.emit(batch); });
    };
    add("mine", 1, make,
        {{add("front", 1, always({.process = swallow}), {{add("source", 1, counting(1))}})}}, true);
    return deploy()->await_failure();
  };
  EXPECT_STREQ(failure_of(tallying([](const Numbers&) { throw 42; })).what(),
               "'mine' failed: it threw something that is not a std::exception");
  EXPECT_STREQ(failure_of([](const OperatorContext&) -> Script {
                 throw std::range_error("unbuilt");
               }).what(),
               "'mine' failed: unbuilt");
  const Error outage =
      failure_of(always({.finish = [](Output&) { throw TransientError("away"); }}));
  EXPECT_STREQ(outage.what(), "'mine' failed: away");
  EXPECT_TRUE(outage.restart_can_help());
}

TEST_F(Tasks, UrgentWorkIsDoneBeforeTheEndAndBeforeTheLastBarrier) {
  int left = 0;
  const Script timers{
      .on_watermark = [&](Watermark) { left = 3; },
      .finish = [&](Output&) { diary.add("finish"); },
      .next_work_at = [&] { return left > 0 ? std::optional(Operator::kAtOnce) : std::nullopt; },
      .work = [&](Output&) { diary.add("work " + std::to_string(left--)); },
      .snapshot = [&](const Barrier&) { return diary.add("snapshot"), ""; }};
  add("timers", 1, always(timers), {edge_from(add("source", 1, always({})), Routing::kHash)});
  const auto run = deploy();
  run->tell(&Task::end_input);
  run->checkpoint();
  EXPECT_THAT(diary.lines(), ElementsAre("work 3", "work 2", "work 1", "finish", "snapshot"));
}

TEST_F(Tasks, TimedWorkWakesASleepingTaskAndEndsWithAStop) {
  std::atomic<int> rings = 0;
  std::atomic<std::int64_t> next = epoch_millis_now() + 20;
  const auto ring = [&](Output&) {
    EXPECT_GE(epoch_millis_now(), next);
    next = epoch_millis_now() + 2;
    ++rings;
  };
  add("alarm", 1, always({.next_work_at = [&] { return next.load(); }, .work = ring}),
      {edge_from(add("source", 1, always({})), Routing::kHash)});
  const auto run = deploy();
  wait_until("it has rung", [&] { return rings > 5; });
  run->tell(&Task::stop_reading);
  run->checkpoint();
  const int before = rings;
  next = 0;
  run->checkpoint();
  run->checkpoint();
  EXPECT_EQ(rings, before);
}

TEST_F(Tasks, OperatorsHearEachNoticeOnceAndInOrder) {
  const auto snapshot = [&](const Barrier& barrier) {
    diary.add(std::to_string(barrier.id.value()) + (barrier.is_restorable ? "" : " last"));
    return "";
  };
  add("sink", 1,
      always(
          {.snapshot = snapshot, .on_notice = [&](const std::string& what) { diary.add(what); }}),
      {edge_from(add("source", 1, always({})), Routing::kHash)});
  const auto run = deploy();
  const auto pass = [&](const Barrier& barrier) {
    run->tell(&Task::trigger_checkpoint, barrier);
    run->await_snapshots(barrier);
    run->tell(&Task::trigger_checkpoint, barrier);
  };
  pass({.id = BarrierId(1)});
  pass({.id = BarrierId(2), .last_completed = BarrierId(1)});
  run->tell(&Task::notify_checkpoint_complete, BarrierId(1));
  run->tell(&Task::notify_checkpoint_aborted, BarrierId(2));
  run->tell(&Task::notify_checkpoint_aborted, BarrierId(2));
  diary.await("aborted 2");
  pass({.id = BarrierId(3), .last_completed = BarrierId(1), .is_restorable = false});
  run->finish();
  EXPECT_THAT(diary.lines(), ElementsAre("1", "complete 1", "2", "aborted 2", "3 last"));
}

class TwoProcesses : public Tasks {
 protected:
  TwoProcesses() : Tasks(2) {
    add("sink", 2, tallying(), {edge_from(add("source", 2, counting(3000)), Routing::kHash)});
  }

  static void expect_to_finish(Deployment& run) {
    run.await_end_of_input();
    EXPECT_EQ(Tally::sum(run.checkpoint()["sink"]).count, 6000U);
  }

  /// Poses as the first process towards the second.
  std::unique_ptr<Stream> pose_as_first(const std::vector<std::string>& messages) {
    std::unique_ptr<Stream> stream =
        open_stream(processes[1].address(), kExchangeService, {.token = "secret"});
    const auto on_message = [this](const std::string& message) {
      ByteReader in(message, "it");
      diary.add(read_envelope(in).is_goodbye ? "goodbye" : "welcome");
    };
    stream->start({on_message, [this](const std::string&) { diary.add("closed"); }});
    for (const std::string& message : messages) stream->send(message);
    return stream;
  }

  static std::string message(std::uint64_t attempt, const std::optional<Element>& element = {}) {
    ByteBuffer frame;
    if (element) write_frame(*element, *row_batch_codec(), frame);
    return write_envelope({{"job", Attempt(attempt), 0, 1}}) + std::string(frame.view());
  }
};

TEST_F(TwoProcesses, EitherMayDeployLaterAndLeaveFirst) {
  for (const std::size_t first : {0, 1}) {
    Deployment run(job, addresses(), 1 + 2 * first);
    run.start_in(processes[first]);
    wait_until("it waits for the other", [&] {
      return std::ranges::any_of(processes[first].metrics.collect(), [](const auto& sample) {
        return sample.metric.name == metric::kBackPressured.name &&
               std::get<MetricSample::Gauge>(sample.value).value > 0.9;
      });
    });
    run.start_in(processes[1 - first]);
    expect_to_finish(run);

    // A whole job runs over the same connection in the time that a failure would need to show.
    run.leave(processes[first]);
    expect_to_finish(*deploy(2 + 2 * first));
    EXPECT_FALSE(run.failure());
  }
}

TEST_F(TwoProcesses, ABrokenConnectionIsATransientFailureThatNamesThePeer) {
  Deployment run(job, addresses());
  run.start_in(processes[1]);
  std::unique_ptr<Stream> stream = pose_as_first({message(1)});
  diary.await("welcome");
  stream.reset();
  const Error error = run.await_failure();
  EXPECT_TRUE(error.restart_can_help());
  EXPECT_EQ(error.what(), "cannot exchange records with the TaskManager at " +
                              processes[0].address().to_string() + ": the connection was closed");
}

TEST_F(TwoProcesses, APeerThatRefusesUsIsReportedWithItsReason) {
  const ExchangeService strict(ListenAddress(), {.token = "another"});
  Deployment run(job, {processes[0].address(), {.port = strict.port()}});
  run.start_in(processes[0]);
  EXPECT_THAT(run.await_failure().what(), HasSubstr("'security.token' is missing or wrong"));
}

TEST_F(TwoProcesses, AStaleAttemptIsSentAwayAndItsRecordsAreDropped) {
  const Element stray{.channel = {0, 0, 1},
                      .content = Element::Records{.batch = batch_of({7}), .count = 1}};
  Deployment run(job, addresses(), 2);
  run.start_in(processes[1]);
  const auto zombie = pose_as_first({message(1, stray), message(2, stray)});
  diary.await("goodbye");
  run.start_in(processes[0]);
  expect_to_finish(run);
}

TEST_F(TwoProcesses, AMalformedMessageFailsOnlyTheJobThatItNames) {
  const auto other_job = std::make_shared<Job>(*job);
  other_job->config.name = "other";
  Deployment other(other_job, addresses());
  other.start_in(processes[1]);

  auto stream = pose_as_first({"not even an envelope"});
  diary.await("closed");
  const std::vector<std::pair<std::string, std::string>> cases{
      {message(1) + "\x7f", "unknown kind"},
      {message(2, Element{.channel = {9, 0, 1}}), "a channel that does not join us"},
      {message(3, Element{.channel = {0, 1, 0}}), "a channel that does not join us"},
      {message(4, Element{.channel = {0, 0, 77}}), "a channel that does not join us"},
      {message(5, Element{.channel = {0, 0, 1},
                          .content = Element::Records{.batch = batch_of({7}), .count = 2}}),
       "has lost or gained records"}};
  for (std::size_t i = 0; i < cases.size(); ++i) {
    Deployment run(job, addresses(), i + 1);
    run.start_in(processes[1]);
    const std::size_t heard = diary.lines().size();
    stream = pose_as_first({message(i + 1)});
    wait_until("it answers", [&] { return diary.lines().size() > heard; });
    stream->send(cases[i].first);
    EXPECT_THAT(run.await_failure().what(), HasSubstr(cases[i].second));
    stream.reset();
  }

  other.start_in(processes[0]);
  expect_to_finish(other);
}

}  // namespace
}  // namespace weir::test
