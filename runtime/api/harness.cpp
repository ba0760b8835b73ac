#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "base/file.h"
#include "base/text.h"
#include "runtime/api/library_check.h"
#include "runtime/api/planner.h"
#include "runtime/api/record_batch.h"
#include "runtime/graph/signature.h"
#include "state/keyed/state_resources.h"

/// The library's side of weir/testing.h.
namespace weir::api {
namespace {

/// Holds the files of snapshots, for as long as a harness or a snapshot needs them.
class Attachments {
 public:
  Attachments() { make_directories(path); }
  Attachments(const Attachments&) = delete;
  Attachments& operator=(const Attachments&) = delete;
  ~Attachments() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  const std::string path = std::filesystem::temp_directory_path() / ("weir-harness-" + random_id());
  Attempt last_attempt;
};

struct Snapshot {
  std::shared_ptr<Attachments> attachments = std::make_shared<Attachments>();
  /// By uid.
  std::map<std::string, OperatorState> operators;
};

/// Lets the test's thread wait for the operators' own.
class Doorbell {
 public:
  template <typename Change>
  void ring(Change change) {
    const std::scoped_lock lock(mutex_);
    change();
    ++rings_;
    rung_.notify_all();
  }

  void fail(const Error& error) {
    ring([&] { failure_ = failure_.value_or(error); });
  }

  /// `condition` runs without the lock. Throws the first failure.
  template <typename Condition>
  void wait_until(Condition condition) {
    for (std::unique_lock lock(mutex_);;) {
      if (failure_) throw Error(*failure_);
      const std::size_t seen = rings_;
      lock.unlock();
      if (condition()) return;
      lock.lock();
      rung_.wait(lock, [&] { return rings_ != seen; });
    }
  }

 private:
  std::mutex mutex_;
  std::condition_variable rung_;
  std::size_t rings_ = 0;
  std::optional<Error> failure_;
};

/// One operator, and where its output goes.
class Step final : public Output {
 public:
  Step(const Node& node, OperatorContext context)
      : node(node),
        context(std::move(context)),
        instance(node.factory ? node.factory->create(this->context) : nullptr),
        input_watermarks_(node.inputs.size(), kNoWatermark) {}

  void add_reader(Step& reader, std::size_t edge) { readers_.emplace_back(&reader, edge); }

  void emit(const BatchPtr& batch) override { emit_to("", batch); }
  void emit_to(std::string_view tag, const BatchPtr& batch) override {
    for (const auto& [reader, index] : readers_) {
      const Edge& edge = reader->node.inputs[index];
      if (edge.side_output == tag) reader->instance->process_port(edge.port, batch, *reader);
    }
  }
  void emit_watermark(Watermark watermark) override {
    for (const auto& [reader, index] : readers_) reader->take_watermark(index, watermark);
  }
  void mark_idle() override {}

  const Node& node;
  const OperatorContext context;
  /// Null for a test's input.
  const std::unique_ptr<Operator> instance;

 private:
  void take_watermark(std::size_t edge, Watermark watermark) {
    const Watermark before = std::ranges::min(input_watermarks_);
    input_watermarks_[edge] = std::max(input_watermarks_[edge], watermark);
    const Watermark after = std::ranges::min(input_watermarks_);
    if (after > before) instance->on_watermark(after, *this);
  }

  std::vector<std::pair<Step*, std::size_t>> readers_;
  std::vector<Watermark> input_watermarks_;
};

class Harness final : public abi::Harness {
 public:
  ~Harness() override { stop(); }

  abi::Graph& graph() override { return blueprint_; }

  void send(abi::NodeId input, std::unique_ptr<abi::Records> records) override {
    run([&] { steps_[input]->emit(std::make_shared<RecordBatch>(std::move(records))); });
  }
  void send_watermark(abi::NodeId input, std::int64_t watermark) override {
    run([&] { steps_[input]->emit_watermark(watermark); });
  }
  void set_processing_time(std::int64_t time) override {
    if (time < now_) throw UsageError("processing time cannot go back");
    now_ = time;
    run([] {});
  }

  void end_input() override {
    run([&] {
      for (const auto& step : steps_) {
        if (!step->instance) step->emit_watermark(kFinalWatermark);
      }
      for_each_operator([&](Step& step) {
        settle();
        step.instance->finish(step);
      });
    });
    snapshot();
    complete_checkpoint();
    run([&] { for_each_operator([](Step& step) { step.instance->close(); }); });
    has_ended_ = true;
  }

  std::shared_ptr<const void> snapshot() override {
    std::shared_ptr<Snapshot> taken;
    run([&] {
      taken = std::make_shared<Snapshot>(Snapshot{.attachments = attachments_});
      barrier_.id = barrier_.id.next();
      for_each_operator([&](Step& step) {
        SubtaskState state = snapshot_of(*step.instance);
        if (step.node.uid.empty()) return;
        taken->operators[step.node.uid] = {.subtasks = {std::move(state)},
                                           .signature = step.node.signature};
      });
    });
    return taken;
  }

  void complete_checkpoint() override {
    run([&] {
      barrier_.last_completed = barrier_.id;
      for_each_operator([&](Step& step) { step.instance->on_checkpoint_complete(barrier_.id); });
    });
  }

  void restore(const std::shared_ptr<const void>& snapshot) override {
    start(*static_cast<const Snapshot*>(snapshot.get()));
    run([] {});
  }

 private:
  /// As in a job, operators that have failed are never called again.
  template <typename Work>
  void run(Work work) {
    if (has_ended_) throw UsageError("the harness has ended or failed; restore() starts it again");
    if (steps_.empty()) start(Snapshot());
    if (steps_.size() != blueprint_.nodes().size()) {
      throw UsageError("a stream was added after the harness had started");
    }
    has_ended_ = true;
    work();
    settle();
    has_ended_ = false;
  }

  template <typename Visit>
  void for_each_operator(Visit visit) {
    for (const auto& step : steps_) {
      if (step->instance) visit(*step);
    }
  }

  /// Upstream first, so that one pass is enough.
  void settle() {
    for_each_operator([&](Step& step) {
      while (true) {
        doorbell_->wait_until([&] { return step.instance->ready(); });
        const std::optional<std::int64_t> due = step.instance->next_work_at();
        if (!due || *due > now_) return;
        step.instance->work(step);
      }
    });
  }

  SubtaskState snapshot_of(Operator& instance) {
    const auto state = std::make_shared<SubtaskState>();
    const auto is_done = std::make_shared<std::atomic<bool>>(false);
    instance.snapshot(barrier_, [doorbell = doorbell_, state, is_done](SubtaskState taken) {
      doorbell->ring([&] {
        *state = std::move(taken);
        *is_done = true;
      });
    });
    doorbell_->wait_until([&] { return is_done->load(); });
    return std::move(*state);
  }

  void stop() {
    cancellation_.request_stop();
    steps_.clear();
  }

  void start(const Snapshot& from) {
    stop();
    has_ended_ = true;
    plan();
    check_fits(from);
    cancellation_ = {};
    doorbell_ = std::make_shared<Doorbell>();
    barrier_ = {};
    attachments_ = from.attachments;
    attachments_->last_attempt = attachments_->last_attempt.next();
    for (const Node& node : graph_.nodes()) {
      Step& step = *steps_.emplace_back(std::make_unique<Step>(node, context_of(node, from)));
      for (std::size_t edge = 0; edge < node.inputs.size(); ++edge) {
        steps_[node.inputs[edge].node]->add_reader(step, edge);
      }
    }
    has_ended_ = false;
  }

  void plan() {
    std::vector<NodeSpec> nodes = blueprint_.nodes();
    for (NodeSpec& node : nodes) node.options.erase("parallelism");
    const NodeKinds inputs = {{"test_input", [](const NodeSpec&, const PlanContext&, Node&) {}}};
    Notices ignored;
    graph_ = plan_graph(nodes, JobConfig(), inputs, ignored, [this] { return now_; });
  }

  void check_fits(const Snapshot& snapshot) const {
    for (const auto& [uid, state] : snapshot.operators) {
      const auto node = std::ranges::find(graph_.nodes(), uid, &Node::uid);
      if (node == graph_.nodes().end()) {
        throw UsageError(fmt::format("no operator takes the state {} of the snapshot: {}",
                                     quote(uid), state.signature));
      }
      if (!can_take_over(state.signature, node->signature)) {
        throw UsageError(fmt::format(R"(the state of {} was saved as "{}", and is now "{}")",
                                     quote(uid), state.signature, node->signature));
      }
    }
  }

  OperatorContext context_of(const Node& node, const Snapshot& from) {
    OperatorContext context{
        .attempt = attachments_->last_attempt,
        .metrics = MetricGroup(metrics_, {{"operator", node.name}}),
        .attachment_directory = attachments_->path,
        .state_resources = resources_,
        .cancelled = cancellation_.get_token(),
        .wake = [doorbell = doorbell_] { doorbell->ring([] {}); },
        .fail = [doorbell = doorbell_](const Error& error) { doorbell->fail(error); }};
    if (node.uid.empty()) return context;

    const Run run{.job_name = "test", .first_attempt = context.attempt};
    CoordinatorContext recovery{.run = run, .attachment_directory = attachments_->path};
    if (from.operators.contains(node.uid)) recovery.saved = {.state = from.operators.at(node.uid)};
    const std::shared_ptr<Coordinator> coordinator = node.factory->create_coordinator(recovery);
    coordinator->survey();
    context.restored = coordinator->prepare(context.attempt, "").subtasks.at(0);
    return context;
  }

  Blueprint blueprint_;
  JobGraph graph_;
  MetricRegistry metrics_;
  const std::shared_ptr<StateResources> resources_ = make_state_resources({});
  std::int64_t now_ = 0;

  std::shared_ptr<Attachments> attachments_;
  std::shared_ptr<Doorbell> doorbell_;
  std::stop_source cancellation_;
  Barrier barrier_;
  bool has_ended_ = false;
  std::vector<std::unique_ptr<Step>> steps_;
};

}  // namespace
}  // namespace weir::api

weir::abi::Harness* weir::abi::weir_create_harness(const Build* caller) {
  if (const auto error = error_from([&] { api::check_build(*caller); })) {
    throw UsageError(std::string("this test does not fit libweir.so: ") + error->what());
  }
  return new api::Harness();
}
