#include <algorithm>
#include <functional>
#include <map>
#include <random>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "examples/cpp/fraud_detector.h"
#include "weir/testing.h"
#include "weir/weir.h"

// Every C++ sample of docs/cpp.md, of which the last is a test.
#include "docs/cpp_samples.inc"

namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;
using testing::UnorderedElementsAreArray;
using weir::Duration;
using weir::Timestamp;
using Text = std::string;

Text failure_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

/// A record whose `ids` add up to those of a window.
struct Event {
  int key = 0;
  std::vector<int> ids;
};

/// Its key, bounds and sorted ids.
using Fired = std::tuple<int, Timestamp, Timestamp, std::vector<int>>;

Event join(Event all, const Event& more) {
  all.ids.insert(all.ids.end(), more.ids.begin(), more.ids.end());
  return all;
}

Fired fired(int key, weir::TimeWindow window, Event all) {
  std::ranges::sort(all.ids);
  return {key, window.start, window.end, all.ids};
}

struct Join : weir::AggregateFunction<Event, Event, Event> {
  void add(const Event& event, Event& all) const override { all = join(all, event); }
  Event get_result(const Event& all) const override { return all; }
  void merge(const Event& later, Event& all) const override { add(later, all); }
};

/// Flink's rules, in the plainest way.
struct WindowModel {
  /// Returns whether the record is late.
  bool add(int key, int id, Timestamp time) {
    bool was_taken = false;
    if (has_sessions) {
      Fired joined{key, time, time + size, {id}};
      auto& [ignored, start, end, ids] = joined;
      std::erase_if(open, [&](const Fired& other) {
        const auto& [other_key, other_start, other_end, other_ids] = other;
        if (other_key != key || other_start > time + size || other_end < time) return false;
        start = std::min(start, other_start);
        end = std::max(end, other_end);
        ids.insert(ids.end(), other_ids.begin(), other_ids.end());
        return true;
      });
      was_taken = end - 1 > watermark;
      if (was_taken) open.push_back(joined);
    }
    for (Timestamp start = time - size + 1; !has_sessions && start <= time; ++start) {
      if ((start - offset) % slide != 0 || start + size - 1 <= watermark) continue;
      auto window = std::ranges::find_if(open, [&](const Fired& other) {
        return std::get<0>(other) == key && std::get<1>(other) == start;
      });
      if (window == open.end()) window = open.insert(window, {key, start, start + size, {}});
      std::get<3>(*window).push_back(id);
      was_taken = true;
    }
    return !was_taken && time <= watermark;
  }

  std::vector<Fired> advance(Timestamp to) {
    watermark = std::max(watermark, to);
    std::vector<Fired> due;
    std::erase_if(open, [&](const Fired& window) {
      if (std::get<2>(window) - 1 > watermark) return false;
      std::ranges::sort(std::get<3>(due.emplace_back(window)));
      return true;
    });
    return due;
  }

  bool has_sessions = false;
  Timestamp size = 0;
  Timestamp slide = 0;
  Timestamp offset = 0;
  Timestamp watermark = weir::kNoTimestamp;
  std::vector<Fired> open;
};

std::vector<weir::OperatorStream<Fired>> window_three_ways(
    const weir::WindowedStream<int, Event>& windows) {
  return {windows.reduce(join, fired), windows.aggregate(Join(), fired),
          windows.process<Fired>([](int key, weir::TimeWindow window,
                                    const std::vector<Event>& events, weir::Collector<Fired>& out) {
            Event all;
            for (const Event& event : events) all = join(all, event);
            out.collect(fired(key, window, all));
          })};
}

TEST(Windows, MatchAModelThroughLateRecordsAndRestores) {
  std::size_t windows_seen = 0;
  std::size_t late_seen = 0;
  for (int seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto below = [&](Timestamp limit) { return static_cast<Timestamp>(random() % limit); };
    WindowModel model{.has_sessions = seed % 3 == 0, .size = 1 + below(12)};
    model.slide = seed % 3 == 1 ? model.size : 1 + below(15);
    model.offset = below(2 * model.slide - 1) - (model.slide - 1);
    const Duration size(model.size);
    const weir::WindowAssigner assigner =
        model.has_sessions ? weir::EventTimeSessionWindows::with_gap(size)
        : seed % 3 == 1    ? weir::TumblingEventTimeWindows::of(size, Duration(model.offset))
                           : weir::SlidingEventTimeWindows::of(size, Duration(model.slide),
                                                               Duration(model.offset));

    weir::TestHarness harness;
    const auto input = harness.input<Event>();
    const weir::OutputTag<Event> late("late");
    std::vector<std::pair<weir::TestOutput<Fired>, weir::TestOutput<Event>>> outputs;
    for (const auto& stream : window_three_ways(
             input.key_by(&Event::key).window(assigner).side_output_late_data(late))) {
      outputs.emplace_back(harness.output(stream), harness.output(stream.side_output(late)));
    }
    const auto expect = [&](const std::vector<Fired>& windows, std::size_t late_records) {
      for (const auto& [results, dropped] : outputs) {
        std::vector<Fired> seen;
        for (const auto& [window, timestamp] : results.take_with_timestamps()) {
          EXPECT_EQ(timestamp, std::get<2>(seen.emplace_back(window)) - 1);
        }
        EXPECT_THAT(seen, UnorderedElementsAreArray(windows));
        EXPECT_EQ(dropped.take().size(), late_records);
      }
      windows_seen += windows.size();
      late_seen += late_records;
    };

    for (int id = 0; id < 200 && !HasFailure(); ++id) {
      const Timestamp now = id - 100;
      const int key = static_cast<int>(below(3));
      const Timestamp time = now + below(50) - 25;
      input.send({key, {id}}, time);
      expect({}, model.add(key, id, time) ? 1 : 0);
      if (below(8) == 0) {
        const Timestamp watermark = now - below(25);
        input.send_watermark(watermark);
        expect(model.advance(watermark), 0);
      }
      if (id == 60 + 3 * seed) harness.restore(harness.snapshot());
    }
    harness.end_input();
    expect(model.advance(1000), 0);
  }
  EXPECT_GT(windows_seen, 1000);
  EXPECT_GT(late_seen, 100);
}

TEST(Windows, FollowTheWallClockAndFireAtTheEndOfInput) {
  weir::TestHarness harness;
  const auto input = harness.input<Event>();
  const auto keyed = input.key_by(&Event::key);
  const auto tumbling = harness.output(
      keyed.window(weir::TumblingProcessingTimeWindows::of(10ms)).reduce(join, fired));
  const auto sessions = harness.output(
      keyed.window(weir::ProcessingTimeSessionWindows::with_gap(5ms)).reduce(join, fired));
  for (const int time : {1, 9, 10}) {
    harness.set_processing_time(time);
    input.send({7, {time}});
  }
  EXPECT_THAT(tumbling.take(), ElementsAre(Fired{7, 0, 10, {1, 9}}));
  EXPECT_THAT(sessions.take(), ElementsAre(Fired{7, 1, 6, {1}}));
  harness.end_input();
  EXPECT_THAT(tumbling.take(), ElementsAre(Fired{7, 10, 20, {10}}));
  EXPECT_THAT(sessions.take(), ElementsAre(Fired{7, 9, 15, {9, 10}}));
}

TEST(Windows, RefuseBadSizesAndTimestamps) {
  const auto failure = [](const weir::WindowAssigner& assigner, Timestamp time) {
    weir::TestHarness harness;
    const auto input = harness.input<Event>();
    input.key_by(&Event::key).window(assigner).reduce(join, fired).name("w");
    return failure_of([&] { input.send({}, time); });
  };
  using Sliding = weir::SlidingEventTimeWindows;
  EXPECT_EQ(failure(Sliding::of(0s, 1s), 0),
            "operator 'w': a window's size, slide or gap must be from 1 ms to 2^60 ms, not 0 ms");
  EXPECT_THAT(failure(Sliding::of(2s, 1s, -1s), 0), HasSubstr("offset must be less than 1000 ms"));
  EXPECT_THAT(failure(Sliding::of(1h, 1ms), 0), HasSubstr("would be in 3600000 windows"));
  EXPECT_THAT(failure(Sliding::of(2s, 1s), weir::kNoTimestamp), HasSubstr("without a timestamp"));
  EXPECT_THAT(failure(Sliding::of(2s, 1s), INT64_MAX), HasSubstr("too far from 1970"));
}

TEST(Streams, TransformUniteAndKeepTimestamps) {
  weir::TestHarness harness;
  const auto left = harness.input<int>();
  const auto right = harness.input<int>();
  const auto output = harness.output(left.union_with(right.map([](int n) { return -n; }))
                                         .filter([](int n) { return n != 0; })
                                         .flat_map<bool>([](int n, weir::Collector<bool>& out) {
                                           for (int i = 0; i < std::abs(n); ++i) out.collect(n > 0);
                                         }));
  left.send(2, 10);
  left.send(0, 11);
  right.send(1, 12);
  EXPECT_THAT(output.take_with_timestamps(),
              ElementsAre(Pair(true, 10), Pair(true, 10), Pair(false, 12)));
  left.send(2500);
  EXPECT_EQ(output.take().size(), 2500);
}

TEST(Streams, MakeWatermarksThatTrailTheNewestRecord) {
  weir::TestHarness harness;
  const auto input = harness.input<Event>();
  const auto strategy =
      weir::WatermarkStrategy<Event>::for_bounded_out_of_orderness(3ms).with_timestamp_assigner(
          [](const Event& it) { return it.ids[0]; });
  const auto output = harness.output(input.assign_timestamps_and_watermarks(strategy)
                                         .key_by(&Event::key)
                                         .window(weir::TumblingEventTimeWindows::of(10ms))
                                         .reduce(join, fired));
  input.send_watermark(500);
  for (const int time : {5, 12, 9}) input.send({0, {time}});
  EXPECT_THAT(output.take(), IsEmpty());
  input.send({0, {13}});
  EXPECT_THAT(output.take(), ElementsAre(Fired{0, 0, 10, {5, 9}}));
}

struct Sum : weir::AggregateFunction<int, int, Text> {
  int create_accumulator() const override { return 100; }
  void add(const int& value, int& sum) const override { sum += value; }
  Text get_result(const int& sum) const override { return std::to_string(sum); }
  void merge(const int& /*later*/, int& /*sum*/) const override {}
};

/// Has one state of each kind, and runs the test's code for each record of the first input.
struct Scripted : weir::KeyedCoProcessFunction<int, int, Text, Text> {
  using Script = std::function<void(Scripted&, Context&)>;

  explicit Scripted(const Script& script) : script(&script) {}

  void declare_state(weir::StateRegistry& states) override {
    value = states.value<Money>("value", weir::StateTtl{10ms});
    list = states.list<int>("list");
    map = states.map<Text, int>("map", weir::StateTtl{.duration = 10ms, .refresh_on_read = true});
    sum = states.aggregating("sum", Sum());
  }
  void process_element1(const int& /*key*/, Context& context,
                        weir::Collector<Text>& /*out*/) override {
    (*script)(*this, context);
  }
  void process_element2(const Text& text, Context& /*context*/,
                        weir::Collector<Text>& out) override {
    out.collect(text + sum.get().value_or("none"));
  }
  void on_timer(Timestamp time, Context& context, weir::Collector<Text>& out) override {
    out.collect((context.time_domain() == weir::TimeDomain::kEventTime ? "event " : "wall ") +
                std::to_string(time) + " of " + std::to_string(context.current_key()));
  }

  const Script* script;
  weir::ValueState<Money> value;
  weir::ListState<int> list;
  weir::MapState<Text, int> map;
  weir::AggregatingState<int, Text> sum;
};

class KeyedProcess : public testing::Test {
 protected:
  using Context = Scripted::Context;

  void with_key(int key, const Scripted::Script& work) {
    script = work;
    keys.send(key);
  }

  Scripted::Script script;
  weir::TestHarness harness;
  const weir::TestInput<int> keys = harness.input<int>();
  const weir::TestInput<Text> texts = harness.input<Text>();
  const weir::OperatorStream<Text> stream =
      keys.connect(texts)
          .key_by([](int key) { return key; },
                  [](const Text& it) { return static_cast<int>(it.size()); })
          .process(Scripted(script));
  const weir::TestOutput<Text> output = harness.output(stream);
};

TEST_F(KeyedProcess, KeepsEachKindOfStateByKeyAndRewindsToASnapshot) {
  with_key(1, [](Scripted& it, Context&) {
    it.value.update(Money(5));
    it.list.update({1, 2});
    it.list.add(3);
    for (const char* key : {"b", "a", "c"}) it.map.put(key, key[0]);
    it.map.remove("c");
    it.sum.add(1);
    it.sum.add(2);
  });
  const weir::TestSnapshot snapshot = harness.snapshot();
  const auto expect_nothing = [](Scripted& it, Context&) {
    EXPECT_FALSE(it.value.value() || it.sum.get() || it.map.contains("a"));
    EXPECT_TRUE(it.list.empty() && it.map.empty());
  };
  with_key(2, expect_nothing);
  with_key(1, [&](Scripted& it, Context& context) {
    it.value.clear();
    it.list.clear();
    it.map.clear();
    it.sum.clear();
    expect_nothing(it, context);
  });

  harness.restore(snapshot);
  with_key(1, [](Scripted& it, Context&) {
    EXPECT_EQ(it.value.value().value().cents(), 5);
    EXPECT_THAT(it.list.get(), ElementsAre(1, 2, 3));
    EXPECT_THAT(it.map.entries(), ElementsAre(Pair("a", 'a'), Pair("b", 'b')));
  });
  texts.send("x");
  texts.send("xx");
  EXPECT_THAT(output.take(), ElementsAre("x103", "xxnone"));
}

TEST_F(KeyedProcess, ForgetsStateAfterItsTtl) {
  with_key(1, [](Scripted& it, Context&) {
    it.value.update(Money(5));
    it.map.put("read", 1);
    it.map.put("unread", 2);
  });
  harness.set_processing_time(9);
  with_key(1, [](Scripted& it, Context&) { EXPECT_TRUE(it.value.value() && it.map.get("read")); });
  harness.set_processing_time(11);
  with_key(1, [](Scripted& it, Context&) {
    EXPECT_FALSE(it.value.value());
    EXPECT_THAT(it.map.entries(), ElementsAre(Pair("read", 1)));
  });
}

TEST_F(KeyedProcess, FiresTimersOnceInOrderAtTheLeastWatermark) {
  with_key(1, [](Scripted&, Context& context) {
    for (const int time : {30, 10, 10, 20}) context.register_event_time_timer(time);
    context.delete_event_time_timer(20);
    for (const int time : {5, 6}) context.register_processing_time_timer(time);
    context.delete_processing_time_timer(5);
  });
  harness.restore(harness.snapshot());
  keys.send_watermark(100);
  EXPECT_THAT(output.take(), IsEmpty());
  texts.send_watermark(30);
  harness.set_processing_time(6);
  EXPECT_THAT(output.take_with_timestamps(),
              ElementsAre(Pair("event 10 of 1", 10), Pair("event 30 of 1", 30),
                          Pair("wall 6 of 1", weir::kNoTimestamp)));
}

TEST_F(KeyedProcess, FailsOnASideOutputOfAnotherTypeEvenIfTheFunctionCatchesThat) {
  harness.output(stream.side_output(weir::OutputTag<Text>("side")));
  const auto mistake = [](Scripted&, Context& context) {
    failure_of([&] {
      for (int i = 0; i < 1024; ++i) context.output(weir::OutputTag<int>("side"), i);
    });
  };
  EXPECT_EQ(failure_of([&] { with_key(1, mistake); }),
            "it writes another type to side output 'side' than the string that is read from it");
  EXPECT_THAT(failure_of([&] { keys.send(1); }), HasSubstr("has ended or failed"));
}

TEST_F(KeyedProcess, RefusesStateOutsideARecord) {
  weir::ListState<int> leaked;
  with_key(1, [&](Scripted& it, Context&) { leaked = it.list; });
  EXPECT_THAT(failure_of([&] { leaked.add(1); }), HasSubstr("only while a record or a timer"));
  EXPECT_THAT(failure_of([] { weir::ListState<int>().add(1); }), HasSubstr("was not declared"));
}

/// Has the same fields as Sale, in another order.
struct ReorderedSale {
  int cents = 0;
  Text shop;
};

template <typename T>
weir::OperatorStream<T> keep_first(const weir::DataStream<T>& sales) {
  return sales.key_by(&T::shop).reduce([](T first, const T&) { return first; });
}

TEST(StateNames, RefuseAChangedStruct) {
  weir::TestHarness before;
  keep_first(before.input<Sale>()).uid("first");
  weir::TestHarness after;
  keep_first(after.input<ReorderedSale>()).uid("first");
  EXPECT_EQ(failure_of([&] { after.restore(before.snapshot()); }),
            "the state of 'first' was saved as \"reduce; key string; state 'reduced' "
            "value<{shop: string, cents: i32}>\", and is now \"reduce; key string; state 'reduced' "
            "value<{cents: i32, shop: string}>\"");
}

/// Counts each key's records, in each of the states named.
struct Counters : weir::KeyedProcessFunction<int, int, int> {
  void declare_state(weir::StateRegistry& states) override {
    for (const Text& name : names) counts.push_back(states.value<int>(name));
  }
  void process_element(const int& /*key*/, Context& /*context*/,
                       weir::Collector<int>& out) override {
    for (weir::ValueState<int>& count : counts) {
      count.update(count.value().value_or(0) + 1);
      out.collect(*count.value());
    }
  }

  std::vector<Text> names;
  std::vector<weir::ValueState<int>> counts;
};

TEST(StateNames, LetAFunctionGainAStateButNotLoseOne) {
  std::optional<weir::TestSnapshot> snapshot;
  const auto run_with = [&](const std::vector<Text>& names) {
    Counters counters;
    counters.names = names;
    weir::TestHarness harness;
    const auto keys = harness.input<int>();
    const auto output =
        harness.output(keys.key_by(std::identity()).process(counters).uid("counters"));
    if (snapshot) harness.restore(*snapshot);
    keys.send(7);
    snapshot = harness.snapshot();
    return output.take();
  };
  EXPECT_THAT(run_with({"b"}), ElementsAre(1));
  EXPECT_THAT(run_with({"c", "b", "a"}), ElementsAre(1, 2, 1));
  EXPECT_THAT(failure_of([&] { run_with({"a", "b"}); }), HasSubstr("was saved as"));
  EXPECT_THAT(failure_of([&] { run_with({"a", "a"}); }), HasSubstr("'a' is declared twice"));
}

TEST(StateNames, SurviveAnEditWithoutAUidButAreNeverShared) {
  weir::TestHarness before;
  const auto old_sales = before.input<Sale>();
  keep_first(old_sales);
  old_sales.send({"north", 1});
  const weir::TestSnapshot snapshot = before.snapshot();

  const auto first_sale_after =
      [&](const std::function<weir::DataStream<Sale>(const weir::DataStream<Sale>&)>& edited_job) {
        weir::TestHarness after;
        const auto sales = after.input<Sale>();
        const auto output = after.output(edited_job(sales));
        after.restore(snapshot);
        sales.send({"north", 2});
        return output.take().at(0).cents;
      };
  EXPECT_EQ(
      first_sale_after([](const auto& sales) { return keep_first(sales.filter(&Sale::cents)); }),
      1);

  // A second operator of the same kind could take the first one's state.
  const Text refusal = failure_of([&] {
    first_sale_after([](const auto& sales) { return keep_first(keep_first(sales).uid("old")); });
  });
  ASSERT_THAT(refusal, HasSubstr("operator 'reduce#2': it keeps the same kind of state as operator "
                                 "'reduce', from the same sources, so both need a uid"));
  const Text uid = refusal.substr(refusal.find("reduce-"), 23);
  EXPECT_EQ(first_sale_after([&](const auto& sales) {
              return keep_first(keep_first(sales).uid("new")).uid(uid);
            }),
            1);
}

struct Journal : weir::TwoPhaseSink<char, Text> {
  void write(const char& letter) override { written += letter; }
  std::optional<Text> prepare() override { return std::exchange(written, {}); }
  void commit(const Text& text) override { calls->push_back("commit " + text); }
  void abort(std::uint64_t next) override { calls->push_back("abort " + std::to_string(next)); }

  std::shared_ptr<std::vector<Text>> calls = std::make_shared<std::vector<Text>>();
  Text written;
};

TEST(TwoPhaseSink, CommitsWhatACompleteCheckpointHoldsAndAgainAfterARestore) {
  const Journal journal;
  const auto take_calls = [&] { return std::exchange(*journal.calls, {}); };
  weir::TestHarness harness;
  const auto input = harness.input<char>();
  input.sink_to(journal);

  input.send('a');
  harness.snapshot();
  input.send('b');
  const weir::TestSnapshot second = harness.snapshot();
  input.send('c');
  EXPECT_THAT(take_calls(), ElementsAre("abort 1"));
  harness.complete_checkpoint();
  EXPECT_THAT(take_calls(), ElementsAre("commit a", "commit b"));

  harness.restore(second);
  EXPECT_THAT(take_calls(), ElementsAre("commit a", "commit b", "abort 2"));
  harness.snapshot();
  input.send('d');
  harness.end_input();
  EXPECT_THAT(take_calls(), ElementsAre("commit d"));
}

TEST(FraudDetector, JudgesPaymentsInOrderOfTime) {
  weir::TestHarness harness;
  const auto payments = harness.input<Payment>();
  const auto detector = payments.key_by(&Payment::account).process(FraudDetector());
  const auto alerts = harness.output(detector);
  const auto late = harness.output(detector.side_output(FraudDetector::late()));
  for (const Payment& payment : std::vector<Payment>{{"stolen", 90'000, 2'000},
                                                     {"stolen", 50, 1'000},
                                                     {"slow", 50, 1'000},
                                                     {"slow", 90'000, 61'000},
                                                     {"busy", 50, 1'000},
                                                     {"busy", 700, 2'000},
                                                     {"busy", 90'000, 3'000}}) {
    payments.send(payment, payment.time);
  }
  payments.send_watermark(200'000);
  payments.send({"stolen", 1, 5}, 5);
  const std::vector<Alert> raised = alerts.take();
  ASSERT_EQ(raised.size(), 1);
  EXPECT_EQ(raised[0].theft.account, "stolen");
  EXPECT_EQ(raised[0].probe.time, 1'000);
  EXPECT_EQ(late.take().size(), 1);
}

}  // namespace
