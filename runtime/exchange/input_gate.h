#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "base/time.h"
#include "runtime/exchange/barrier_aligner.h"
#include "runtime/exchange/job_exchange.h"
#include "runtime/exchange/progress_merger.h"

namespace weir {

/// All the channels into one task, as one stream. It aligns their barriers, merges their event time
/// and refunds their credit. Only its task uses it, and no call waits.
class InputGate {
 public:
  struct Input {
    std::size_t port = 0;
    BatchPtr batch;
  };

  /// `exchange` must outlive it.
  InputGate(JobExchange& exchange, TaskId task);

  /// Takes in all that comes before the next records, or the next aligned barrier. So a task that
  /// cannot take records still sees barriers.
  void look_ahead();
  /// When to look again, if the task is not woken before.
  TimePoint next_look() const;

  /// These tell what look_ahead() has found.
  Progress progress() const;
  std::optional<Barrier> aligned() const { return aligner_.aligned(); }
  bool has_seen_stop() const { return has_seen_stop_; }
  bool has_ended() const { return open_inputs_ == 0; }
  bool has_records() const { return !queue_.empty() && !aligned(); }

  /// The next records, if has_records(): at most `limit`, and none that a rise in progress()
  /// precedes. Look ahead again afterwards.
  Input take(std::size_t limit);

  /// As BarrierAligner::settle. Look ahead again afterwards.
  void settle(BarrierId barrier);

 private:
  bool collect();
  void defer_those_ahead();
  std::size_t input_of(const Element& element) const;
  const Route& route_of(const Element& element) const;
  Element::Records& next_records() { return std::get<Element::Records>(queue_.front().content); }
  BatchPtr take_from_next(std::size_t count);
  BatchPtr join_small_ones(BatchPtr first, std::size_t route, std::size_t limit);
  void free_held();

  JobExchange& exchange_;
  Station& station_;
  std::size_t open_inputs_;
  BarrierAligner aligner_;
  /// Edges that stem from the same sources are a family, whose writers count as those of one edge:
  /// when the sources move on, each will follow. By route: its family, and its first writer there.
  std::map<std::size_t, std::pair<std::size_t, std::size_t>> edges_;
  std::vector<EdgeProgress> families_;
  /// Over the families.
  ProgressMerger merger_;
  bool has_inputs_of_siblings_ = true;
  bool has_seen_stop_ = false;

  /// A task with many inputs lets them gather for this long, instead of waking for each one.
  const Clock::duration pause_;
  std::optional<TimePoint> paused_until_;

  std::deque<Element> queue_;
  /// What is ahead in event time, and so waits for the next collection. It follows queue_.
  std::deque<Element> deferred_;
  std::size_t rounds_deferred_ = 0;
  /// What came behind the barrier being aligned. Its credit is not refunded, so its writers stop.
  std::vector<Element> held_;
  /// By route: whether its codec can concatenate, once that is known.
  std::vector<std::optional<bool>> can_join_;
};

}  // namespace weir
