#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "connectors/kafka/listener/committer.h"
#include "connectors/kafka/listener/dead_letters.h"
#include "connectors/kafka/listener/receipt.h"

namespace weir::listener {

/// Calls the listener for the heads of backlogs, and deals with what it throws.
class Invoker {
 public:
  /// The references must outlive it.
  Invoker(const Plan& plan, Metrics& metrics, std::shared_ptr<Mailbox> mailbox,
          Committer& committer, kafka::Cluster& cluster, Output& output);

  /// Makes one call with up to `most` records of `ready`, or recovers the first one if that was
  /// given up. The first partition must have a record. Returns how many have left their backlogs.
  std::size_t advance(std::span<const std::shared_ptr<Partition>> ready, std::size_t most);

  /// The end of the delay that a nack has asked for.
  TimePoint rests_until() const { return rests_until_; }

 private:
  struct Slot {
    const std::shared_ptr<Partition>* partition;
    Pending* pending;
  };

  void gather(std::span<const std::shared_ptr<Partition>> ready, std::size_t most);
  void describe_batch();
  std::shared_ptr<Receipt> make_receipt();
  std::size_t call();
  static void on_acknowledged(Mailbox& mailbox);

  /// Returns how many records have left their backlogs, which only the first `most_done` may.
  std::size_t handle_failure(const std::exception_ptr& thrown, std::size_t most_done);
  void charge(std::span<const Slot> slots, const Failure& failure, bool is_retryable);
  void remove_first(std::size_t count);
  bool recover(Partition& partition);

  const Plan& plan_;
  Metrics& metrics_;
  const std::shared_ptr<Mailbox> mailbox_;
  Committer& committer_;
  Output& output_;
  DeadLetters dead_letters_;

  std::vector<Slot> batch_;
  std::vector<Record> records_;
  std::vector<Header> headers_;
  /// From a commit within the listener's call. The listener must not take it for its own failure.
  std::optional<Error> commit_error_;
  TimePoint rests_until_;
};

}  // namespace weir::listener
