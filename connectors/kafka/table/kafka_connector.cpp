#include "connectors/kafka/table/kafka_connector.h"

#include <array>
#include <memory>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "connectors/kafka/sink/kafka_sink.h"
#include "connectors/kafka/source/kafka_source.h"
#include "connectors/kafka/table/dead_letter_options.h"
#include "connectors/kafka/table/metadata.h"
#include "connectors/kafka/table/record_layout.h"
#include "connectors/kafka/table/table_options.h"
#include "runtime/table/formatted_connector.h"

namespace weir::kafka {
namespace {

std::optional<std::size_t> parallelism_of(const Table& table, std::string_view key) {
  const std::optional<std::int64_t> value =
      OptionReader(table.options).integer(key, 1, kMaxParallelism);
  return value ? std::optional(static_cast<std::size_t>(*value)) : std::nullopt;
}

/// The keys that only one of the two connectors takes, and what the other has in their place.
struct OwnKey {
  std::string_view start;
  ChangelogMode connector;
  std::string_view otherwise;
};

constexpr auto kOwnKeys = std::to_array<OwnKey>({
    {"format", ChangelogMode::kAppend, "it takes 'key.format' and 'value.format'"},
    {"key.fields", ChangelogMode::kAppend, "the key is the PRIMARY KEY"},
    {"scan.startup.", ChangelogMode::kAppend, "it always starts at the earliest offset"},
    {"sink.partitioner", ChangelogMode::kAppend, "a record goes to its key's partition"},
    {"sink.buffer-flush.", ChangelogMode::kUpsert, "only 'upsert-kafka' can merge rows"},
});

void check_own_keys(const OptionMap& all, ChangelogMode connector) {
  const OptionReader options(all);
  for (const auto& [key, value] : all) {
    for (const OwnKey& own : kOwnKeys) {
      const bool matches = own.start.ends_with('.') ? key.starts_with(own.start) : key == own.start;
      if (!matches || own.connector == connector) continue;
      options.fail(key, fmt::format("is not for connector {}: {}",
                                    quote(options.required("connector")), own.otherwise));
    }
  }
}

void take_event_time(const Table& table, const ScanRequest& scan, SourceConfig& config) {
  const OptionReader options(table.options, "scan.watermark.");
  config.make_watermarks = scan.watermarks;
  for (const std::string_view key : {"max-future-skew", "wall-clock-after"}) {
    if (options.has(key) && !scan.watermarks) options.fail(key, "needs a table with a WATERMARK");
  }
  if (!config.future_skew) return;
  config.future_skew->event_times = scan.event_times;
  config.future_skew->instant_of = scan.instant_of;
}

/// Plans leave the brokers' address out: the same cluster under another name is the same job, and
/// a resume checks the cluster's id.
class KafkaConnector final : public FormattedConnector {
 public:
  /// `changelog` tells 'upsert-kafka' from 'kafka'.
  KafkaConnector(ChangelogMode changelog, std::shared_ptr<ProducerPool> pool)
      : changelog_(changelog), pool_(std::move(pool)) {}

  Schema metadata() const override { return metadata_schema(); }
  bool places_rows_by(const std::string& metadata_key) const override {
    return metadata_key == "topic" || metadata_key == "partition";
  }
  const Format& row_format(const Table& table, const Plugins& plugins) const override {
    return plugins.format(OptionReader(table.options),
                          RecordLayout::value_format_key(table, changelog_));
  }

  ConnectorPlan plan_source(const Table& table, const ScanRequest& scan,
                            const PlanningContext& context) const override {
    const RecordLayout layout = checked_layout(table, context);
    OptionMap options = table.options;
    if (changelog_ == ChangelogMode::kUpsert) options["scan.startup.mode"] = "earliest-offset";
    SourceConfig config = parse_source_options(options, context);
    const BadRowPolicy bad_rows = config.bad_records;
    config.make_decoder = layout.plan_decoder(scan.columns);
    take_event_time(table, scan, config);
    const bool keeps_late_rows = !config.late_topic.empty();
    std::optional<std::size_t> parallelism = parallelism_of(table, "scan.parallelism");
    // A subtask cannot tell whether another has caught up, and its clock would run ahead of that.
    if (config.wall_clock_after && parallelism.value_or(context.config.parallelism) > 1) {
      parallelism = 1;
      context.notices.push_back(
          fmt::format("one subtask reads table {}, as 'scan.watermark.wall-clock-after' needs",
                      quote(table.name)));
    }

    std::vector<std::string> details = describe(config);
    details.push_back(layout.to_string());
    ConnectorPlan plan{.uid = "source:" + table.name,
                       .details = std::move(details),
                       .factory = make_source(std::move(config)),
                       .changelog = layout.changelog(),
                       .parallelism = parallelism,
                       .bad_rows = bad_rows};
    plan.plan_dead_letters = [this, table](const OptionMap& guarantee,
                                           const PlanningContext& later) {
      return plan_of(dead_letter_sink(table, guarantee, later),
                     "sink:dead letters of " + table.name);
    };
    if (!keeps_late_rows) return plan;
    plan.plan_late_rows = [this, table](const Table& rows, const OptionMap& guarantee,
                                        const PlanningContext& later) {
      return plan_of(late_row_sink(table, rows, guarantee, later),
                     fmt::format("sink:late rows of {} at {}", table.name, rows.name));
    };
    return plan;
  }

  ConnectorPlan plan_sink(const Table& table, const PlanningContext& context) const override {
    const RecordLayout layout = checked_layout(table, context);
    SinkConfig config = parse_sink_options(table.options, context);
    config.make_encoder = layout.plan_encoder();
    if (!config.has_one_topic() && !WrittenMetadata(table).has_topic()) {
      OptionReader(table.options)
          .fail(config.topic_pattern ? "topic-pattern" : "topic",
                "allows several topics, so a row must name its own: declare a column `topic` "
                "STRING METADATA");
    }
    OptionMap guarantee = guarantee_of(config, table.options);

    ConnectorPlan plan = plan_of(std::move(config), "sink:" + table.name);
    plan.details.push_back(layout.to_string());
    plan.changelog = layout.changelog();
    plan.parallelism = parallelism_of(table, "sink.parallelism");
    plan.guarantee = std::move(guarantee);
    return plan;
  }

 private:
  RecordLayout checked_layout(const Table& table, const PlanningContext& context) const {
    check_own_keys(table.options, changelog_);
    RecordLayout layout(table, context.plugins, changelog_);
    check_option_keys(table.options, layout.format_option_keys());
    return layout;
  }

  /// An exactly-once sink is known by its prefix, and any other by `uid`.
  ConnectorPlan plan_of(SinkConfig config, std::string uid) const {
    ConnectorPlan plan{.uid = std::move(uid), .details = describe(config)};
    if (config.guarantee == Guarantee::kExactlyOnce) {
      plan.uid = std::string(kExactlyOnceUidPrefix) + config.prefix;
      plan.uid_option = "sink.transactional-id-prefix";
    }
    plan.factory = make_sink(std::move(config), pool_);
    return plan;
  }

  const ChangelogMode changelog_;
  const std::shared_ptr<ProducerPool> pool_;
};

}  // namespace

void add_connector(Plugins& plugins) {
  const std::shared_ptr<ProducerPool> pool = make_producer_pool();
  plugins.add_connector("kafka", std::make_unique<KafkaConnector>(ChangelogMode::kAppend, pool));
  plugins.add_connector("upsert-kafka",
                        std::make_unique<KafkaConnector>(ChangelogMode::kUpsert, pool));
}

void check_late_topics(const JobGraph& graph) {
  std::vector<std::pair<const Node*, const SourceConfig*>> sources;
  for (const Node& node : graph.nodes()) {
    if (const SourceConfig* config = source_config_of(*node.factory)) {
      sources.emplace_back(&node, config);
    }
  }
  for (const auto& [owner, writes] : sources) {
    if (writes->late_topic.empty()) continue;
    for (const auto& [reader, reads] : sources) {
      if (reads->reads(writes->late_topic) &&
          reads->properties.at("bootstrap.servers") == writes->properties.at("bootstrap.servers")) {
        throw UsageError(fmt::format(
            "the 'scan.late.topic' of {} is {}, which {} reads. Read late rows in another job",
            quote(owner->name), quote(writes->late_topic), quote(reader->name)));
      }
    }
  }
}

}  // namespace weir::kafka
