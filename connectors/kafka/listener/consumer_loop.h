#pragma once

#include <cstddef>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/kafka/listener/invoker.h"

namespace weir::listener {

/// One consumer of a container, from joining its group to leaving it. Each turn commits, seeks,
/// pauses, polls and invokes.
class ConsumerLoop {
 public:
  /// The references must outlive it. `container` is only passed on to callbacks.
  ConsumerLoop(const Plan& plan, std::size_t index, Container& container, Metrics& metrics,
               std::shared_ptr<Mailbox> mailbox, std::stop_token stop);

  /// Until the stop, or an error, which it throws. Either way it commits what is done.
  void run();

 private:
  void turn();
  void finish();
  void read_mail();

  void move_partitions();
  void resolve_doubts();
  void resolve_seeks(const std::vector<kafka::TopicPartition>& names);

  void poll();
  void take(kafka::Received record);
  void take(const kafka::PartitionEnd& end);
  void take(const kafka::Rebalance& rebalance);
  void take(const kafka::Trouble& trouble);
  void take(std::monostate /*nothing*/) {}
  void assign(const std::vector<kafka::TopicPartition>& names);
  void revoke(const std::vector<kafka::TopicPartition>& names, bool are_lost);
  void await_acknowledgments();

  bool is_ready(const Partition& partition, TimePoint now) const;
  /// False if there was nothing to do.
  bool invoke();
  void wait();

  void report();
  void publish_positions();
  void notify(std::string_view name, const PartitionsCallback& callback,
              const std::vector<kafka::TopicPartition>& names);
  std::vector<kafka::TopicPartition> all_names() const;

  const Plan& plan_;
  const std::size_t index_;
  Container& container_;
  const std::shared_ptr<Mailbox> mailbox_;
  const std::stop_token stop_;

  kafka::Cluster cluster_;
  kafka::GroupConsumer consumer_;
  /// After the consumer, whose records they hold.
  Partitions partitions_;
  Output output_;
  Committer committer_;
  Invoker invoker_;

  std::shared_ptr<const Orders> orders_;
  std::vector<std::string> subscription_;
  /// The partition of the last record, which most often is that of the next one.
  Partition* recent_ = nullptr;
  /// The partition that came first in the last round of calls.
  kafka::TopicPartition last_served_;
  bool may_have_more_ = false;
  std::string last_trouble_;

  TimePoint last_poll_ = Clock::now();
  TimePoint last_call_ = last_poll_;
  TimePoint last_idle_event_ = last_poll_;
  TimePoint last_publication_ = last_poll_;
  TimePoint last_ack_check_ = last_poll_;
};

}  // namespace weir::listener
