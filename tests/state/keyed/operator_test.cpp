// KeyedOperator: the order of timers and watermarks, and what a restore keeps of both.

#include <future>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "runtime/keyed/keyed_operator.h"
#include "tests/support/scratch_directory.h"

namespace weir::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class Times final : public Batch {
 public:
  explicit Times(std::vector<std::int64_t> values) : values_(std::move(values)) {}

  std::size_t size() const override { return values_.size(); }
  const std::vector<std::int64_t>& values() const { return values_; }

 private:
  std::vector<std::int64_t> values_;
};

/// Sets a timer for each record, in the domain of its port, and emits the times that fire.
class Alarm final : public KeyedOperator {
 public:
  Alarm(const OperatorContext& context, WallClock clock)
      : KeyedOperator(context, std::move(clock)) {}

  using KeyedOperator::watermark;

 private:
  void process_keyed(std::size_t port, const BatchPtr& batch, Output& /*out*/) override {
    for (const std::int64_t time : dynamic_cast<const Times&>(*batch).values()) {
      store().timers(static_cast<TimeDomain>(port)).set(time, StateKey("key"));
    }
  }
  void on_timer(TimeDomain /*domain*/, const Timer& timer, Output& /*out*/) override {
    fired_.push_back(timer.time);
  }
  void after_timers(Output& out) override {
    out.emit(std::make_shared<const Times>(std::exchange(fired_, {})));
  }

  std::vector<std::int64_t> fired_;
};

class KeyedOperatorTest : public testing::Test, public Output {
 protected:
  KeyedOperatorTest() { start({}); }

  void start(const SubtaskState& restored) {
    alarm.reset();
    alarm = std::make_unique<Alarm>(OperatorContext{.metrics = MetricGroup(metrics, {}),
                                                    .restored = restored,
                                                    .attachment_directory = directory.path(),
                                                    .state_resources = make_state_resources({})},
                                    [this] { return now; });
  }

  void set(TimeDomain domain, std::vector<std::int64_t> times) {
    alarm->process_port(std::to_underlying(domain), std::make_shared<const Times>(std::move(times)),
                        *this);
  }

  /// Does the work that is due, and returns all that was emitted since the last call.
  std::vector<std::string> settle() {
    while (alarm->next_work_at().value_or(now + 1) <= now) alarm->work(*this);
    return std::exchange(events, {});
  }

  SubtaskState snapshot(bool is_restorable = true) {
    const auto done = std::make_shared<std::promise<SubtaskState>>();
    std::future<SubtaskState> state = done->get_future();
    alarm->snapshot({.id = BarrierId(1), .is_restorable = is_restorable},
                    [done](SubtaskState result) { done->set_value(std::move(result)); });
    return state.get();
  }

  void emit(const BatchPtr& batch) override {
    for (const std::int64_t time : dynamic_cast<const Times&>(*batch).values()) {
      events.push_back(std::to_string(time));
    }
  }
  void emit_watermark(Watermark watermark) override {
    events.push_back(watermark == kFinalWatermark ? "end" : "up to " + std::to_string(watermark));
  }
  void emit_to(std::string_view /*tag*/, const BatchPtr& /*batch*/) override {}
  void mark_idle() override {}
  std::size_t batch_limit() const override { return 2; }

  const ScratchDirectory directory;
  MetricRegistry metrics;
  std::int64_t now = 100;
  std::vector<std::string> events;
  std::unique_ptr<Alarm> alarm;
};

TEST_F(KeyedOperatorTest, ForwardsAWatermarkOnlyAfterItsTimers) {
  set(TimeDomain::kEvent, {30, 10, 20, 10, 31});
  alarm->on_watermark(5, *this);
  alarm->on_watermark(30, *this);
  EXPECT_EQ(alarm->next_work_at(), Operator::kAtOnce);
  EXPECT_THAT(settle(), ElementsAre("up to 5", "10", "20", "30", "up to 30"));
  set(TimeDomain::kEvent, {7});
  EXPECT_THAT(settle(), ElementsAre("7"));
  EXPECT_EQ(alarm->next_work_at(), std::nullopt);
}

TEST_F(KeyedOperatorTest, FiresProcessingTimersByTheClock) {
  set(TimeDomain::kProcessing, {150, 200});
  alarm->on_watermark(kFinalWatermark, *this);
  EXPECT_THAT(settle(), ElementsAre("end"));
  EXPECT_EQ(alarm->next_work_at(), 150);
  now = 150;
  EXPECT_THAT(settle(), ElementsAre("150"));
  start(snapshot());
  now = 500;
  EXPECT_THAT(settle(), ElementsAre("200"));
}

TEST_F(KeyedOperatorTest, GoesOnFromABarrierBetweenTwoSlices) {
  set(TimeDomain::kEvent, {1, 2, 3, 50});
  alarm->on_watermark(10, *this);
  alarm->work(*this);
  start(snapshot());
  alarm->on_watermark(2, *this);
  EXPECT_EQ(alarm->watermark(), 10);
  EXPECT_THAT(settle(), ElementsAre("1", "2", "3", "up to 10"));
}

TEST_F(KeyedOperatorTest, SavesTheLastRealWatermark) {
  alarm->on_watermark(10, *this);
  alarm->on_watermark(kFinalWatermark, *this);
  start(snapshot());
  EXPECT_EQ(alarm->watermark(), 10);
}

TEST_F(KeyedOperatorTest, StoresNothingThatCannotBeRestored) {
  set(TimeDomain::kEvent, {1});
  EXPECT_EQ(snapshot(/*is_restorable=*/false), SubtaskState());
  EXPECT_THAT(list_directory(directory.path()), IsEmpty());
  ASSERT_EQ(metrics.collect().size(), 1);
  EXPECT_GT(std::get<MetricSample::Gauge>(metrics.collect()[0].value).value, 0);
}

}  // namespace
}  // namespace weir::test
