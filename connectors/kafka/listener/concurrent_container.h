#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "base/error.h"
#include "connectors/kafka/listener/mailbox.h"
#include "connectors/kafka/listener/metrics.h"
#include "connectors/kafka/listener/plan.h"

namespace weir::listener {

/// A supervisor thread starts the consumers' threads, watches lag and topics, and joins them. So
/// start() and stop() only leave word, and no thread ever waits for itself.
class ConcurrentContainer final : public Container {
 public:
  /// The registry must outlive it.
  ConcurrentContainer(Plan plan, prometheus::Registry& metrics);
  ~ConcurrentContainer() override;

  const std::string& id() const override { return plan_.endpoint.id; }
  State state() const override;
  std::string error() const override;
  std::vector<TopicPartition> assigned_partitions() const override;

  void start() override;
  void stop() override;
  void request_stop() override { begin_stop(); }
  void pause() override;
  void resume() override;
  void pause(const TopicPartition& partition) override;
  void resume(const TopicPartition& partition) override;
  bool seek(const TopicPartition& partition, Position position) override;
  bool seek(const std::vector<TopicPartition>& partitions, Position position) override;
  void seek(Position position) override;

  bool auto_startup() const { return plan_.endpoint.auto_startup; }
  /// The two halves of stop(). The second takes what the first returns.
  std::uint64_t begin_stop();
  void await_stop(std::uint64_t run);
  /// Asks for a stop that no start() can undo.
  void close();

 private:
  void begin_run();
  /// Needs the lock.
  bool is_in_on_failure() const { return std::this_thread::get_id() == supervisor_.get_id(); }
  void supervise();
  void run_consumers(const std::stop_token& stop);
  void consume(std::size_t index, const std::stop_token& stop);
  void watch(const std::stop_token& stop);
  void fail(const Error& error);
  kafka::Offsets positions() const;
  template <typename Change>
  void change_orders(const Change& change);

  const Plan plan_;
  Metrics metrics_;
  /// One for each consumer.
  std::vector<std::shared_ptr<Mailbox>> mailboxes_;

  mutable std::mutex mutex_;
  std::condition_variable run_ended_;
  Orders orders_;
  std::stop_source stop_;
  std::uint64_t runs_begun_ = 0;
  std::uint64_t runs_ended_ = 0;
  bool starts_again_ = false;
  /// A stop has been asked for since the last start(), and not by `on_failure`.
  bool is_told_to_stop_ = false;
  bool is_closed_ = false;
  std::string error_;
  std::jthread supervisor_;
};

}  // namespace weir::listener
