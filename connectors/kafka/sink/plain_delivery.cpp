// The guarantees 'none' and 'at-least-once': no log and no transactions.

#include <utility>
#include <vector>

#include "connectors/kafka/sink/delivery.h"
#include "connectors/kafka/sink/dispatcher.h"
#include "connectors/kafka/sink/record_block.h"
#include "connectors/kafka/sink/topic_rules.h"

namespace weir::kafka {
namespace {

class PlainDelivery final : public Delivery {
 public:
  PlainDelivery(const SinkConfig& config, const SinkTarget& target, TopicDirectory& topics,
                const std::stop_token& cancelled)
      : config_(config),
        dispatcher_(target, topics),
        // Each record has its own delivery timeout, and that is what ends a wait.
        unlimited_(std::chrono::years(100), cancelled),
        producer_(within_rules(config.properties, target)) {}

  void write(std::string_view block) override {
    read_records(block, records_);
    dispatcher_.send(producer_, records_, unlimited_);
    has_written_ = true;
  }

  SubtaskState seal() override {
    config_.guarantee == Guarantee::kNone ? check() : producer_.flush(unlimited_);
    return {.covers_output = std::exchange(has_written_, false)};
  }

  void check() override {
    producer_.check_deliveries();
    dispatcher_.watch_partitions(producer_);
  }
  void close() override {
    // The last checkpoint is past these rows, so a restart would only hide their loss.
    if (const auto error = error_from([&] { producer_.flush(unlimited_); }))
      throw PermanentError(error->what());
  }

 private:
  const SinkConfig& config_;
  Dispatcher dispatcher_;
  const Deadline unlimited_;
  Producer producer_;
  std::vector<OutgoingRecord> records_;
  bool has_written_ = false;
};

}  // namespace

std::unique_ptr<Delivery> make_plain_delivery(const SinkConfig& config, const SinkTarget& target,
                                              TopicDirectory& topics,
                                              const std::stop_token& cancelled) {
  return std::make_unique<PlainDelivery>(config, target, topics, cancelled);
}

}  // namespace weir::kafka
