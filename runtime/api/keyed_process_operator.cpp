#include <memory>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "runtime/api/function_host.h"
#include "runtime/api/keyed_access.h"
#include "runtime/api/keyed_input.h"
#include "runtime/api/node_kind.h"
#include "runtime/api/record_batch.h"
#include "runtime/keyed/keyed_operator.h"

namespace weir::api {
namespace {

struct KeyedProcessPlan {
  NodeSpec spec;
  std::vector<Edge> inputs;
  WallClock clock;
};

/// A keyed process function, or a rolling reduce.
class KeyedProcessOperator final : public KeyedOperator {
 public:
  KeyedProcessOperator(const KeyedProcessPlan& plan, const OperatorContext& context)
      : KeyedOperator(context, plan.clock),
        input_(plan.inputs, context),
        host_(plan.spec, context, plan.clock),
        state_(store(), host_),
        function_(clone_function<abi::Processor>(plan.spec)) {
    host_.call([&] {
      function_->declare_state(state_);
      function_->open(host_);
    });
  }

  void close() override {
    host_.call([&] { function_->close(); });
  }

 private:
  void process_keyed(std::size_t port, const BatchPtr& batch, Output& out) override {
    const std::span<const StateKey> keys = input_.keys_of(port, *batch);
    const abi::Records& records = records_of(*batch);
    host_.set_watermark(watermark());
    host_.call(out, [&] {
      for (std::size_t record = 0; record < keys.size(); ++record) {
        state_.select(&keys[record]);
        function_->process(port, records, record, record + 1);
      }
      state_.select(nullptr);
      function_->flush();
    });
  }

  void on_timer(TimeDomain domain, const Timer& timer, Output& out) override {
    const StateKey key(timer.key);
    host_.set_watermark(watermark());
    state_.select(&key);
    host_.call(out, [&] {
      function_->on_timer(domain == TimeDomain::kEvent ? abi::TimeDomain::kEventTime
                                                       : abi::TimeDomain::kProcessingTime,
                          timer.time);
    });
    state_.select(nullptr);
  }

  void after_timers(Output& out) override {
    host_.call(out, [&] { function_->flush(); });
  }

  KeyedInput input_;
  FunctionHost host_;
  KeyedAccess state_;
  const std::unique_ptr<abi::Processor> function_;
};

}  // namespace

void plan_keyed_process(const NodeSpec& spec, const PlanContext& context, Node& node) {
  KeyedAccess declared;
  clone_function<abi::Processor>(spec)->declare_state(declared);
  node.details = {describe_key(spec)};
  for (const auto& [name, signature] : declared.signatures()) {
    node.details.push_back(fmt::format("state '{}' {}", name, signature));
  }
  node.signature = fmt::format("{}; {}", spec.kind, fmt::join(node.details, "; "));
  context.name_state(node);
  node.factory =
      std::make_shared<FactoryOf<KeyedProcessOperator, KeyedProcessPlan, KeyedOperatorFactory>>(
          KeyedProcessPlan{spec, node.inputs, context.clock});
}

}  // namespace weir::api
