#include "connectors/kafka/sink/kafka_sink.h"

#include <utility>

#include "connectors/kafka/sink/producer_pool.h"
#include "connectors/kafka/sink/sink_coordinator.h"
#include "connectors/kafka/sink/sink_writer.h"

namespace weir::kafka {
namespace {

class KafkaSink final : public OperatorFactory {
 public:
  KafkaSink(SinkConfig config, std::shared_ptr<ProducerPool> pool)
      : config_(std::move(config)), pool_(std::move(pool)) {}

  std::unique_ptr<Operator> create(const OperatorContext& context) const override {
    return make_sink_writer(config_, *pool_, context);
  }

  std::shared_ptr<Coordinator> create_coordinator(
      const CoordinatorContext& context) const override {
    return make_sink_coordinator(config_, *pool_, context);
  }

 private:
  const SinkConfig config_;
  const std::shared_ptr<ProducerPool> pool_;
};

}  // namespace

std::shared_ptr<ProducerPool> make_producer_pool() { return std::make_shared<ProducerPool>(); }

std::shared_ptr<const OperatorFactory> make_sink(SinkConfig config,
                                                 std::shared_ptr<ProducerPool> pool) {
  return std::make_shared<KafkaSink>(std::move(config), std::move(pool));
}

}  // namespace weir::kafka
