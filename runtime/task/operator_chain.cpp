#include "runtime/task/operator_chain.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <stdexcept>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "runtime/data/row_batch.h"
#include "runtime/metrics/names.h"

namespace weir {

/// An operator, and the Output that it writes to.
class OperatorChain::Link final : public Output {
 public:
  Link(const Node& node, OperatorContext context)
      : node_(node),
        context_(std::move(context)),
        records_in_(context_.metrics.counter(metric::kRecordsIn)),
        records_out_(context_.metrics.counter(metric::kRecordsOut)),
        operator_(node.factory->create(context_)) {
    // Every term of "in = out + filtered + late + rejected" has a series from the start.
    context_.metrics.counter(metric::kRecordsFiltered);
    context_.metrics.counter(metric::kRecordsLate);
    context_.metrics.counter(metric::kRecordsRejected);
  }

  const Node& node() const { return node_; }
  Operator& get() const { return *operator_; }
  void add_reader(Link& reader) { readers_.push_back(&reader); }

  void emit(const BatchPtr& batch) override {
    records_out_.add(batch->size());
    emit_to("", batch);
  }

  void emit_to(std::string_view tag, const BatchPtr& batch) override {
    if (batch->size() == 0) return;
    for (Link* reader : readers_) {
      if (reader->node_.inputs[0].side_output == tag) reader->process(batch);
    }
  }

  void emit_watermark(Watermark watermark) override {
    for (Link* reader : readers_) reader->operator_->on_watermark(watermark, *reader);
  }

  // Within a chain an operator has one input, so no minimum needs to leave this one out.
  void mark_idle() override {}

 private:
  void process(const BatchPtr& batch) {
    records_in_.add(batch->size());
    try {
      operator_->process(batch, *this);
    } catch (const RowError& error) {
      const std::string origin = batch->origin_of(error.row());
      throw PermanentError(fmt::format("{} cannot process {}: {}", quote(node_.name),
                                       origin.empty() ? "a row" : "the row from " + origin,
                                       error.what()));
    }
  }

  const Node& node_;
  OperatorContext context_;
  Counter& records_in_;
  Counter& records_out_;
  std::unique_ptr<Operator> operator_;
  std::vector<Link*> readers_;
};

OperatorChain::OperatorChain(const JobGraph& graph, const Chain& chain,
                             const ContextOfNode& context_of) {
  std::map<NodeIndex, Link*> link_of;
  for (const NodeIndex index : chain) {
    const Node& node = graph.nodes()[index];
    Link& link = *links_.emplace_back(std::make_unique<Link>(node, context_of(node)));
    link_of[index] = &link;
    if (node.is_chained()) link_of.at(node.inputs[0].node)->add_reader(link);
  }
  source_ = dynamic_cast<Source*>(&links_.front()->get());
  if (source_ == nullptr) throw std::logic_error("a chain must start with a source");
}

OperatorChain::~OperatorChain() = default;

bool OperatorChain::ready() const {
  return std::ranges::all_of(links_, [](const auto& link) { return link->get().ready(); });
}

Source::Status OperatorChain::poll() { return source_->poll(*links_.front()); }

void OperatorChain::finish() {
  links_.front()->emit_watermark(kFinalWatermark);
  for (const auto& link : links_) link->get().finish(*link);
}

void OperatorChain::snapshot(const Barrier& barrier, std::function<void(TaskSnapshot)> done) {
  struct Collected {
    std::mutex mutex;
    TaskSnapshot states;
    std::size_t missing = 0;
    std::function<void(TaskSnapshot)> done;
  };
  const auto collected = std::make_shared<Collected>();
  collected->missing = links_.size();
  collected->done = std::move(done);
  for (const auto& link : links_) {
    link->get().snapshot(barrier, [collected, uid = link->node().uid](SubtaskState state) {
      std::unique_lock lock(collected->mutex);
      if (!uid.empty()) collected->states[uid] = std::move(state);
      if (--collected->missing > 0) return;
      lock.unlock();
      collected->done(std::move(collected->states));
    });
  }
}

void OperatorChain::on_checkpoint_complete(BarrierId barrier) {
  for (const auto& link : links_) link->get().on_checkpoint_complete(barrier);
}

void OperatorChain::on_checkpoint_aborted(BarrierId barrier) {
  for (const auto& link : links_) link->get().on_checkpoint_aborted(barrier);
}

void OperatorChain::close() {
  for (const auto& link : links_) link->get().close();
}

}  // namespace weir
