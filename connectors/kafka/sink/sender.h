#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string_view>
#include <thread>
#include <variant>

#include "base/byte_buffer.h"
#include "connectors/kafka/sink/delivery.h"
#include "runtime/graph/operator.h"

namespace weir::kafka {

/// Drives a Delivery on a thread of its own, so that the task only appends and never waits for
/// Kafka or the disk. Except for close(), the task's calls do not block.
class Sender {
 public:
  /// Unsent output beyond this stops the task from reading. The larger limit holds while a
  /// checkpoint is in the way, so that the task can work on meanwhile.
  static constexpr std::size_t kBacklogWhileSending = std::size_t{4} << 20;
  static constexpr std::size_t kBacklogWhileHolding = std::size_t{16} << 20;

  using DeliveryFactory = std::function<std::unique_ptr<Delivery>(const std::stop_token&)>;

  struct Block {
    ByteBuffer records;
    /// If it is set, its result is written instead. It runs on the sender's thread, and may block
    /// and throw.
    std::function<ByteBuffer(std::string_view records, const std::stop_token&)> amend;
    /// What `amend` holds.
    std::size_t extra_bytes = 0;

    std::size_t size() const { return records.size() + extra_bytes; }
  };

  /// `context` must outlive it.
  Sender(const OperatorContext& context, const DeliveryFactory& make_delivery);
  Sender(const Sender&) = delete;
  Sender& operator=(const Sender&) = delete;
  /// Drops what is unsent. A commit that is due gets a moment to finish.
  ~Sender();

  bool has_room() const { return has_room_; }
  void append(Block block);
  /// `done` runs once everything appended so far has been sealed.
  void append_barrier(const Barrier& barrier, SnapshotDone done);
  void on_checkpoint_complete(BarrierId barrier);
  void on_checkpoint_aborted(BarrierId barrier);
  /// Blocks until everything appended is delivered, or the subtask has failed or is cancelled.
  void close();

 private:
  struct Seal {
    BarrierId barrier;
    SnapshotDone done;
  };
  struct Close {};
  using Work = std::variant<Block, Seal, Close>;

  void push(Work work);
  void run();
  std::optional<Work> next_work();
  void seal(const Seal& seal);
  /// Waits for `is_ready`, or for the destructor; the delivery is checked meanwhile.
  template <typename Predicate>
  void wait(std::unique_lock<std::mutex>& lock, Predicate is_ready);
  void set_holding(bool holding);
  void update_room();

  const OperatorContext& context_;
  std::stop_source interrupt_;
  const std::unique_ptr<Delivery> delivery_;
  TimePoint next_check_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Work> queue_;
  std::size_t backlog_ = 0;
  bool holding_ = false;
  /// The newest barriers whose checkpoint is complete, and whose fate is known at all.
  BarrierId completed_;
  BarrierId decided_;
  bool leaving_ = false;
  bool ended_ = false;
  std::atomic<bool> has_room_ = true;

  std::jthread thread_;
};

}  // namespace weir::kafka
