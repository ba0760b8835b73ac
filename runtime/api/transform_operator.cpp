#include <memory>

#include "runtime/api/function_host.h"
#include "runtime/api/node_kind.h"
#include "runtime/api/record_batch.h"
#include "runtime/metrics/names.h"

namespace weir::api {
namespace {

struct TransformPlan {
  NodeSpec spec;
  WallClock clock;
};

/// A map, filter, flat_map or process function without state.
class TransformOperator final : public Operator {
 public:
  TransformOperator(const TransformPlan& plan, const OperatorContext& context)
      : host_(plan.spec, context, plan.clock),
        function_(clone_function<abi::Processor>(plan.spec)),
        filtered_(plan.spec.kind == "filter" ? &context.metrics.counter(metric::kRecordsFiltered)
                                             : nullptr) {
    host_.call([&] { function_->open(host_); });
  }

  void process(const BatchPtr& batch, Output& out) override { process_port(0, batch, out); }

  void process_port(std::size_t port, const BatchPtr& batch, Output& out) override {
    host_.call(out, [&] {
      function_->process(port, records_of(*batch), 0, batch->size());
      function_->flush();
    });
    if (filtered_ != nullptr) filtered_->add(batch->size() - host_.take_emitted_count());
  }

  void on_watermark(Watermark watermark, Output& out) override {
    host_.set_watermark(watermark);
    out.emit_watermark(watermark);
  }

  void close() override {
    host_.call([&] { function_->close(); });
  }

 private:
  FunctionHost host_;
  const std::unique_ptr<abi::Processor> function_;
  Counter* const filtered_;
};

}  // namespace

void plan_transform(const NodeSpec& spec, const PlanContext& context, Node& node) {
  node.factory = std::make_shared<FactoryOf<TransformOperator, TransformPlan>>(
      TransformPlan{spec, context.clock});
}

}  // namespace weir::api
