#include <deque>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "runtime/api/function_host.h"
#include "runtime/api/node_kind.h"
#include "runtime/api/pieces.h"
#include "runtime/api/record_batch.h"
#include "runtime/metrics/names.h"

namespace weir::api {
namespace {

struct SinkPlan {
  NodeSpec spec;
  /// As in Node.
  std::string uid;
  std::string signature;
};

/// A sink of one phase is a sink of two that never has anything to commit.
class UserSink final : public Operator {
 public:
  UserSink(const SinkPlan& plan, const OperatorContext& context)
      : host_(plan.spec, context),
        function_(clone_function<abi::SinkFunction>(plan.spec)),
        records_out_(context.metrics.counter(metric::kRecordsOut)) {
    host_.call([&] { function_->open(host_); });
  }

  void process(const BatchPtr& batch, Output& /*out*/) override {
    host_.call([&] { function_->write(records_of(*batch)); });
    records_out_.add(batch->size());
    has_written_ = true;
  }

  void snapshot(const Barrier& barrier, SnapshotDone done) override {
    on_checkpoint_complete(barrier.last_completed);
    // A stop takes checkpoints until nothing is pending, so there is no prepare() without output.
    const bool covers_output = std::exchange(has_written_, false);
    std::optional<std::string> committable;
    if (covers_output) host_.call([&] { committable = function_->prepare(); });
    if (committable) pending_.push_back({barrier.id, std::move(*committable)});

    // What was prepared for a checkpoint that was aborted rides along with this one.
    std::vector<std::string> pieces;
    pieces.reserve(pending_.size());
    for (const Pending& pending : pending_) pieces.push_back(pending.committable);
    done({.bytes = encode_pieces(pieces),
          .has_pending_output = !pending_.empty(),
          .covers_output = covers_output});
  }

  void on_checkpoint_complete(BarrierId barrier) override {
    for (; !pending_.empty() && pending_.front().barrier <= barrier; pending_.pop_front()) {
      host_.call([&] { function_->commit(pending_.front().committable); });
    }
  }

  void close() override {
    host_.call([&] { function_->close(); });
  }

 private:
  struct Pending {
    BarrierId barrier;
    std::string committable;
  };

  FunctionHost host_;
  const std::unique_ptr<abi::SinkFunction> function_;
  Counter& records_out_;
  bool has_written_ = false;
  std::deque<Pending> pending_;
};

class Committer final : public Coordinator {
 public:
  Committer(const SinkPlan& plan, CoordinatorContext context)
      : plan_(plan), context_(std::move(context)) {}

  bool holds_transactions() const override { return true; }
  Attempt survey() override { return {}; }

  /// Only its own predecessor's output: another sink's may look alike, and be meant for elsewhere.
  bool settle(const std::string& uid, const SavedState& discarded, Attempt /*attempt*/) override {
    if (uid != plan_.uid || discarded.state.signature != plan_.signature) return false;
    commit(discarded);
    return true;
  }

  OperatorState prepare(Attempt attempt, const std::string& /*lineage*/) override {
    if (context_.saved) commit(*context_.saved);
    call_user_code(plan_.spec.failure_prefix(), [&] { function().abort(attempt.value()); });
    return {.subtasks = std::vector<SubtaskState>(context_.parallelism)};
  }

 private:
  void commit(const SavedState& saved) {
    if (saved.is_savepoint) return;
    for (const SubtaskState& subtask : saved.state.subtasks) {
      for (const std::string& committable : decode_pieces(subtask.bytes)) {
        call_user_code(plan_.spec.failure_prefix(), [&] { function().commit(committable); });
      }
    }
  }

  abi::SinkFunction& function() {
    if (!function_) function_ = clone_function<abi::SinkFunction>(plan_.spec);
    return *function_;
  }

  const SinkPlan& plan_;
  const CoordinatorContext context_;
  std::unique_ptr<abi::SinkFunction> function_;
};

class TwoPhaseSinkFactory final : public FactoryOf<UserSink, SinkPlan> {
 public:
  using FactoryOf::FactoryOf;

  std::shared_ptr<Coordinator> create_coordinator(
      const CoordinatorContext& context) const override {
    return std::make_shared<Committer>(plan_, context);
  }
};

}  // namespace

void plan_user_sink(const NodeSpec& spec, const PlanContext& context, Node& node) {
  if (spec.kind == "sink") {
    node.factory = std::make_shared<FactoryOf<UserSink, SinkPlan>>(SinkPlan{spec});
    return;
  }
  if (!context.config.checkpoints.interval) {
    context.notices.push_back(quote(spec.name) +
                              " commits only when the job stops or ends, since "
                              "'execution.checkpointing.interval' is not set");
  }
  node.signature = "committables " + spec.option("state").value_or("");
  node.details = {node.signature};
  context.name_state(node);
  node.factory = std::make_shared<TwoPhaseSinkFactory>(SinkPlan{spec, node.uid, node.signature});
}

}  // namespace weir::api
