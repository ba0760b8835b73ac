#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "base/error.h"
#include "runtime/exchange/element.h"
#include "runtime/exchange/exchange_service.h"
#include "runtime/exchange/frames.h"
#include "runtime/exchange/station.h"
#include "runtime/graph/job.h"
#include "runtime/graph/task_id.h"

namespace weir {

class PeerLink;

/// An edge between chains. It has a channel from every writer to every reader, or, if it is
/// forward, to the reader with the writer's index.
struct Route {
  const Edge* edge = nullptr;
  /// The node that reads it.
  const Node* node = nullptr;
  std::size_t writer_chain = 0;
  std::size_t reader_chain = 0;
  std::size_t writers = 0;
  std::size_t readers = 0;
  /// Where its channels begin among all those of one reader.
  std::size_t first_input = 0;

  bool is_forward() const { return edge->routing == Routing::kForward; }
  /// How many channels one writer has, and how many one reader has.
  std::size_t fan_out() const { return is_forward() ? 1 : readers; }
  std::size_t fan_in() const { return is_forward() ? 1 : writers; }
};

/// All the credit that has come back on a channel. It lives with the writer.
struct Ledger {
  std::atomic<std::uint64_t> records = 0;
  std::atomic<std::uint64_t> bytes = 0;
  std::atomic<std::uint64_t> ticks = 0;
  /// The writer asks to be woken when records are refunded. It must look again after setting this.
  std::atomic<bool> is_awaited = false;
};

/// The channels of one attempt that begin or end in this process. It hides where their other ends
/// are, and leaves flow control to EdgeWriter and InputGate. Safe from any thread.
class JobExchange {
 public:
  /// `network` may be null if all slots are here.
  JobExchange(std::shared_ptr<const Job> job, const Placement& placement, PeerNetwork* network);
  JobExchange(const JobExchange&) = delete;
  JobExchange& operator=(const JobExchange&) = delete;
  ~JobExchange();

  /// In the same order in every process.
  const std::vector<Route>& routes() const { return routes_; }
  /// Of a task in this process.
  Station& station(TaskId task) { return *stations_[task.chain][task.subtask]; }
  /// Of a channel whose writer is in this process.
  Ledger& ledger(ChannelId channel);

  void send(Element element);
  void refund(ChannelId channel, const Credit& credit);

  /// Every task is woken when a link breaks.
  void throw_if_broken() const;

 private:
  bool is_here(std::size_t slot) const { return process_of_[slot] == own_process_; }
  void place(const Placement& placement);
  void add_routes();
  void link_peers(const Placement& placement, PeerNetwork* network);
  void on_frame(std::size_t peer, Frame frame);
  void on_broken(const Error& error);

  const std::shared_ptr<const Job> job_;
  /// For each slot, the first slot of its process.
  std::vector<std::size_t> process_of_;
  std::size_t own_process_ = 0;
  std::vector<Route> routes_;
  /// By chain and subtask. Null for the tasks of other processes.
  std::vector<std::vector<std::unique_ptr<Station>>> stations_;
  /// By route, writer and channel.
  std::vector<std::vector<std::vector<Ledger>>> ledgers_;

  /// Written once, before the flag is set.
  std::optional<Error> failure_;
  std::atomic<bool> is_broken_ = false;

  /// By process. Last, since their handlers use the rest.
  std::vector<std::unique_ptr<PeerLink>> links_;
};

}  // namespace weir
