#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/time.h"
#include "connectors/kafka/client/topic_partition.h"
#include "connectors/kafka/listener/ledger.h"
#include "weir/listener/container.h"

namespace weir::listener {

struct Partition;

/// What a container wants of all its consumers, until it says otherwise.
struct Orders {
  std::vector<std::string> topics;
  bool is_paused = false;
  std::set<kafka::TopicPartition> paused_partitions;
};

struct Ack {
  /// Expires when the partition is revoked. Only its consumer's thread may lock it.
  std::weak_ptr<Partition> partition;
  kafka::Offset offset = 0;
  Ledger::Ticket ticket = 0;
};

/// All that a consumer's thread shares with other threads.
class Mailbox {
 public:
  struct Mail {
    std::shared_ptr<const Orders> orders;
    std::vector<std::pair<kafka::TopicPartition, Position>> seeks;
  };

  // For other threads.

  void post(std::shared_ptr<const Orders> orders);
  void post(std::span<const Ack> acks);
  /// False if the consumer does not have the partition.
  bool post_seek(const kafka::TopicPartition& partition, Position position);
  void wake();
  /// The consumer has seen the order to pause, so it is in no call of its listener.
  bool is_paused() const;
  /// Of the partitions that the consumer has. One that is not known yet is negative.
  kafka::Offsets positions() const;

  // For the consumer's thread.

  bool has_mail() const { return has_mail_; }
  Mail take_mail();
  std::vector<Ack> take_acks();
  /// Until wake() or a post, which may have come since the last wait.
  void wait(Duration longest);
  /// Drops the seeks of partitions that are not among these.
  void publish(kafka::Offsets positions);

  /// How many Acknowledgments the application holds.
  std::atomic<int> receipts = 0;

 private:
  mutable std::mutex mutex_;
  std::condition_variable woken_;
  bool is_woken_ = false;
  std::atomic<bool> has_mail_ = false;
  Mail mail_;
  std::vector<Ack> acks_;
  bool saw_pause_ = false;
  kafka::Offsets positions_;
};

}  // namespace weir::listener
