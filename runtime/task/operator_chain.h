#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "runtime/exchange/edge_writer.h"
#include "runtime/exchange/input_gate.h"
#include "runtime/exchange/recent_count.h"
#include "runtime/graph/job_graph.h"
#include "runtime/graph/task_id.h"
#include "runtime/task/chained_operator.h"

namespace weir {

/// The operators of one task, wired so that each one's output calls its readers and writes to its
/// exchanges. It sizes their batches. Threads are as for Operator.
class OperatorChain {
 public:
  using ContextOfNode = std::function<OperatorContext(const Node&)>;

  /// Builds the operators, which may block. The references must outlive the chain.
  OperatorChain(const JobGraph& graph, TaskId task, JobExchange& exchange,
                const ContextOfNode& context_of);

  bool starts_with_source() const { return operators_.front()->node().inputs.empty(); }
  ChainedOperator& head() { return *operators_.front(); }

  /// Whether every operator and every exchange can take more.
  bool has_room();
  /// One batch of input, from the source or else from the gate.
  Source::Status poll();
  void consume(InputGate& gate);
  void set_progress(const Progress& progress) { operators_.front()->set_progress(progress); }

  /// The earliest Operator::next_work_at.
  std::optional<std::int64_t> next_work_at();
  /// One batch of the work that is due at `time`.
  void work(std::int64_t time);

  /// As EdgeWriter::announce.
  TimePoint announce(TimePoint now);

  /// Gives the next operator its final watermark, or else the end of input. Do the urgent work
  /// between two calls. Returns true once it has ended the exchanges too.
  bool finish_step();

  /// Sends the barrier on. `done` runs, on any thread, once every operator has handed in its state.
  void snapshot(const Element::Cut& cut, std::function<void(TaskSnapshot)> done);
  void on_checkpoint_complete(BarrierId barrier);
  void on_checkpoint_aborted(BarrierId barrier);
  void close();

 private:
  /// Sets the batch limit, and returns what it would be without its ceiling.
  std::size_t pace_by(RecentCount& done_lately);

  ChainState state_;
  /// Apart, since an operator that gathers input quickly may emit to a slow one from its timers.
  RecentCount read_lately_;
  RecentCount worked_lately_;
  std::vector<std::unique_ptr<EdgeWriter>> writers_;
  /// Upstream first.
  std::vector<std::unique_ptr<ChainedOperator>> operators_;
  std::size_t finished_ = 0;
};

}  // namespace weir
