#include <memory>
#include <numeric>
#include <vector>

#include "runtime/api/event_time.h"
#include "runtime/api/node_kind.h"
#include "runtime/api/record_batch.h"
#include "runtime/api/user_code.h"

namespace weir::api {
namespace {

struct WatermarkPlan {
  NodeSpec spec;
  EventTime event_time;
  WallClock clock;
};

/// Replaces the timestamps and watermarks of a stream.
class WatermarkOperator final : public Operator {
 public:
  WatermarkOperator(const WatermarkPlan& plan, const OperatorContext& /*context*/) : plan_(plan) {
    schedule_look();
  }

  void process(const BatchPtr& batch, Output& out) override {
    std::unique_ptr<abi::Records> records = copy_of(records_of(*batch));
    const Watermark proposed = plan_.event_time.stamp(*records);
    out.emit(std::make_shared<RecordBatch>(std::move(records)));
    if (proposed > published_) out.emit_watermark(published_ = proposed);
    quiet_looks_ = 0;
    schedule_look();
  }

  void on_watermark(Watermark watermark, Output& out) override {
    if (watermark == kFinalWatermark) out.emit_watermark(published_ = watermark);
  }

  std::optional<std::int64_t> next_work_at() const override { return next_look_; }

  void work(Output& out) override {
    if (++quiet_looks_ < kLooksUntilIdle) return schedule_look();
    next_look_.reset();
    out.mark_idle();
  }

 private:
  /// Input gets a turn between two looks, so time spent under back-pressure never makes this idle.
  static constexpr int kLooksUntilIdle = 4;

  void schedule_look() {
    if (const std::optional<Duration>& timeout = plan_.event_time.idle_timeout()) {
      next_look_ = plan_.clock() + (timeout->count() + kLooksUntilIdle - 1) / kLooksUntilIdle;
    }
  }

  std::unique_ptr<abi::Records> copy_of(const abi::Records& records) const {
    std::vector<std::uint32_t> all(records.timestamps.size());
    std::iota(all.begin(), all.end(), 0);
    std::unique_ptr<abi::Records> copy = plan_.spec.inputs.front().type->make_records();
    call_user_code("", [&] { copy->append(records, all); });
    copy->timestamps = records.timestamps;
    return copy;
  }

  const WatermarkPlan& plan_;
  Watermark published_ = kNoWatermark;
  int quiet_looks_ = 0;
  std::optional<std::int64_t> next_look_;
};

}  // namespace

void plan_watermarks(const NodeSpec& spec, const PlanContext& context, Node& node) {
  WatermarkPlan plan{spec, EventTime(spec), context.clock};
  node.details = {plan.event_time.to_string()};
  node.factory = std::make_shared<FactoryOf<WatermarkOperator, WatermarkPlan>>(std::move(plan));
}

}  // namespace weir::api
