#include "connectors/kafka/table/kafka_connector.h"

#include <memory>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "connectors/kafka/sink/kafka_sink.h"
#include "connectors/kafka/source/kafka_source.h"
#include "connectors/kafka/table/record_layout.h"
#include "connectors/kafka/table/table_options.h"

namespace weir::kafka {
namespace {

std::optional<std::size_t> parallelism_of(const Table& table, std::string_view key) {
  const std::optional<std::int64_t> value =
      OptionReader(table.options).integer(key, 1, kMaxParallelism);
  return value ? std::optional(static_cast<std::size_t>(*value)) : std::nullopt;
}

/// Plans leave the brokers' address out: the same cluster under another name is the same job, and
/// a resume checks the cluster's id.
class KafkaConnector final : public Connector {
 public:
  ConnectorPlan plan_source(const Table& table, const ScanRequest& scan,
                            const PlanningContext& context) const override {
    const RecordLayout layout(table, context.plugins);
    check_option_keys(table.options, layout.format_option_keys());
    SourceConfig config = parse_source_options(table.options, context);
    config.make_decoder = layout.plan_decoder(scan.columns);
    config.make_watermarks = scan.watermarks;

    std::vector<std::string> details = {
        fmt::format("kafka topic '{}', {}", fmt::join(config.topics, "', '"),
                    to_string(config.isolation)),
        fmt::format("from {}, {}", config.start.to_string(),
                    config.bound ? "to " + config.bound->to_string() : "unbounded"),
        layout.to_string()};
    return {.uid = "source:" + table.name,
            .details = std::move(details),
            .factory = make_source(std::move(config)),
            .parallelism = parallelism_of(table, "scan.parallelism")};
  }

  ConnectorPlan plan_sink(const Table& table, const PlanningContext& context) const override {
    const RecordLayout layout(table, context.plugins);
    check_option_keys(table.options, layout.format_option_keys());
    SinkConfig config = parse_sink_options(table.options, context);
    config.make_encoder = layout.plan_encoder();

    ConnectorPlan plan{.uid = "sink:" + table.name,
                       .details = describe(config),
                       .parallelism = parallelism_of(table, "sink.parallelism")};
    plan.details.push_back(layout.to_string());
    if (config.guarantee == Guarantee::kExactlyOnce) {
      plan.uid = std::string(kExactlyOnceUidPrefix) + config.prefix;
      plan.uid_option = "sink.transactional-id-prefix";
    }
    plan.factory = make_sink(std::move(config), pool_);
    return plan;
  }

 private:
  const std::shared_ptr<ProducerPool> pool_ = make_producer_pool();
};

}  // namespace

void add_connector(Plugins& plugins) {
  plugins.add_connector("kafka", std::make_unique<KafkaConnector>());
}

}  // namespace weir::kafka
