#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "runtime/graph/job_graph.h"
#include "runtime/graph/operator.h"
#include "runtime/graph/task_id.h"

namespace weir {

/// The operators of one task, wired so that each one's output calls its readers. It counts the
/// records between them, and adds the operator and the input record to a RowError. Threads are as
/// for Operator.
class OperatorChain {
 public:
  using ContextOfNode = std::function<OperatorContext(const Node&)>;

  /// Builds the operators, which may block. `graph` must outlive the chain.
  OperatorChain(const JobGraph& graph, const Chain& chain, const ContextOfNode& context_of);
  ~OperatorChain();

  bool ready() const;
  Source::Status poll();
  /// Sends the final watermark and then the end of input down the chain.
  void finish();

  /// `done` runs, on any thread, once every operator has handed in its state.
  void snapshot(const Barrier& barrier, std::function<void(TaskSnapshot)> done);
  void on_checkpoint_complete(BarrierId barrier);
  void on_checkpoint_aborted(BarrierId barrier);
  void close();

 private:
  class Link;

  /// Upstream first.
  std::vector<std::unique_ptr<Link>> links_;
  Source* source_ = nullptr;
};

}  // namespace weir
