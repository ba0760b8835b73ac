#include "connectors/kafka/api/kafka_nodes.h"

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "connectors/kafka/api/format_plan.h"
#include "connectors/kafka/api/record_parts.h"
#include "connectors/kafka/client/headers.h"
#include "connectors/kafka/sink/kafka_sink.h"
#include "connectors/kafka/source/kafka_source.h"
#include "connectors/kafka/source/record_decoder.h"
#include "connectors/kafka/table/dead_letter_options.h"
#include "connectors/kafka/table/table_options.h"
#include "runtime/api/event_time.h"
#include "runtime/api/function_host.h"
#include "runtime/api/record_batch.h"
#include "runtime/graph/row_batch_codec.h"
#include "runtime/table/bad_row_handler.h"

namespace weir::kafka {
namespace {

constexpr const char* kSinkKind = "kafka_sink";

class UserDecoder final : public ObjectDecoder {
 public:
  /// The references must outlive it.
  UserDecoder(const api::NodeSpec& spec, const api::EventTime& event_time,
              const OperatorContext& context)
      : event_time_(event_time),
        reads_headers_(spec.option("reads headers").has_value()),
        host_(spec, context),
        function_(api::clone_function<abi::KafkaDeserializer>(spec)) {
    host_.call([&] { function_->open(host_); });
  }

  DecodedObjects decode(const RecordRun& run) override {
    const auto& [partition, fetched, first, count] = run;
    DecodedObjects objects;
    abi::KafkaRecord record{.topic = partition.topic, .partition = partition.partition};
    for (std::size_t i = first; i < first + count; ++i) {
      record.offset = fetched.positions[i].offset;
      const std::int64_t timestamp = fetched.timestamp(i);
      record.timestamp = timestamp < 0 ? abi::kNoTimestamp : timestamp;
      record.key = unless_null(fetched.keys[i]);
      record.value = unless_null(fetched.values[i]);
      try {
        if (reads_headers_) record.headers = headers_of(fetched, i);
        host_.call([&] { objects.filtered += function_->deserialize(record) == 0 ? 1 : 0; });
      } catch (const PermanentError& error) {
        objects.rejections.push_back({i - first, error.what()});
      }
    }
    host_.divert([&](std::unique_ptr<abi::Records> records) {
      objects.proposed_watermark = event_time_.stamp(*records);
      objects.batch = std::make_shared<api::RecordBatch>(std::move(records));
    });
    host_.call([&] { function_->flush(); });
    return objects;
  }

  void close() override {
    host_.call([&] { function_->close(); });
  }

 private:
  /// The result lasts until the next call.
  std::span<const abi::KafkaHeader> headers_of(const Fetched& fetched, std::size_t record) {
    header_bytes_.clear();
    fetched.append_headers(record, header_bytes_);
    headers_.clear();
    for_each_header(header_bytes_.view(), [&](std::string_view name, std::string_view value) {
      headers_.push_back({name, unless_null(value)});
    });
    return headers_;
  }

  const api::EventTime& event_time_;
  const bool reads_headers_;
  ByteBuffer header_bytes_;
  std::vector<abi::KafkaHeader> headers_;
  api::FunctionHost host_;
  const std::unique_ptr<abi::KafkaDeserializer> function_;
};

class UserEncoder final : public ObjectEncoder, private abi::KafkaWriter {
 public:
  /// The references must outlive it.
  UserEncoder(const api::NodeSpec& spec, const OperatorContext& context)
      : host_(spec, context), function_(api::clone_function<abi::KafkaSerializer>(spec)) {
    host_.call([&] { function_->open(host_); });
  }

  void encode(const Batch& batch, std::int32_t partitions, const Writer& write,
              const Refuser& /*refuse*/) override {
    write_ = &write;
    host_.call([&] { function_->serialize(api::records_of(batch), partitions, *this); });
  }

  void close() override {
    host_.call([&] { function_->close(); });
  }

 private:
  void write(std::optional<std::string_view> key, std::optional<std::string_view> value,
             std::optional<std::int32_t> partition) override {
    write_with_metadata(key, value, partition, std::nullopt, {}, {});
  }

  void write_with_metadata(std::optional<std::string_view> key,
                           std::optional<std::string_view> value,
                           std::optional<std::int32_t> partition,
                           std::optional<std::int64_t> timestamp,
                           std::span<const abi::KafkaHeader> headers,
                           std::string_view topic) override {
    headers_.clear();
    for (const abi::KafkaHeader& header : headers) {
      append_header(header.name, or_null(header.value), headers_);
    }
    (*write_)(
        {.key = or_null(key),
         .value = or_null(value),
         .partition = partition ? checked_partition(*partition) : OutgoingRecord::kAnyPartition,
         .timestamp = timestamp,
         .headers = headers_.view(),
         .topic = topic});
  }

  api::FunctionHost host_;
  const std::unique_ptr<abi::KafkaSerializer> function_;
  ByteBuffer headers_;
  const Writer* write_ = nullptr;
};

OptionMap table_options_of(const api::NodeSpec& spec) { return spec.options_after("kafka."); }

/// Whether the node has a format, which it needs unless it `has_function`. `setters` give it one.
bool has_format(const api::NodeSpec& spec, bool has_function, std::string_view setters) {
  const bool is_set = spec.option("kafka.value.format").has_value();
  if (is_set == has_function) {
    throw UsageError(
        fmt::format("it {} set_value_format, {}", is_set ? "takes only one of" : "needs", setters));
  }
  if (!is_set &&
      (spec.option("kafka.key.format") || !spec.options_after(kFieldNamePrefix).empty())) {
    throw UsageError("set_key_format and set_field_name need set_value_format");
  }
  return is_set;
}

/// `own_prefix` is "scan." or "sink.".
void check_keys(const OptionMap& options, std::string_view own_prefix,
                const std::optional<FormatPlan>& format) {
  check_option_keys(options, format ? format->option_keys() : std::vector<std::string>());
  for (const auto& [key, value] : options) {
    const bool is_own = key == "topic" || key == "topic-pattern" ||
                        key.starts_with(kPropertiesPrefix) || key.starts_with(own_prefix) ||
                        (format && (key.starts_with("key.") || key.starts_with("value.")));
    // The stream's own settings stand for these.
    if (!is_own || key.ends_with(".parallelism") || key == "scan.late.topic" ||
        key == "scan.watermark.max-future-skew") {
      OptionReader(options).fail(key, key == "format"
                                          ? "is only for SQL tables; use set_value_format"
                                          : "is only for SQL tables");
    }
  }
}

/// That of the first exactly-once sink that `source` feeds; see ConnectorPlan::guarantee.
OptionMap guarantee_downstream(std::span<const api::NodeSpec> specs, NodeIndex source,
                               const PlanningContext& context) {
  std::set<NodeIndex> fed = {source};
  const auto is_fed = [&](const api::InputSpec& input) { return fed.contains(input.node); };
  for (NodeIndex index = source + 1; index < specs.size(); ++index) {
    if (std::ranges::none_of(specs[index].inputs, is_fed)) continue;
    fed.insert(index);
    if (specs[index].kind != kSinkKind) continue;
    const OptionMap options = table_options_of(specs[index]);
    OptionMap guarantee = guarantee_of(parse_sink_options(options, context), options);
    if (!guarantee.empty()) return guarantee;
  }
  return {};
}

class KafkaNodes {
 public:
  explicit KafkaNodes(const Plugins& plugins) : plugins_(plugins) {}

  void plan_source(const api::NodeSpec& spec, const api::PlanContext& context, Node& node) const {
    const OptionMap options = table_options_of(spec);
    std::optional<FormatPlan> format;
    if (has_format(spec, spec.function != nullptr, "set_value_deserializer or set_deserializer")) {
      if (spec.output_type == nullptr) throw UsageError("to use a format, build the job again");
      format.emplace(spec, *spec.output_type, options, plugins_);
    }
    check_keys(options, "scan.", format);
    SourceConfig config =
        parse_source_options(options, {context.config, plugins_, context.notices});
    const api::EventTime event_time(spec);
    if (const std::optional<Duration> idle = event_time.idle_timeout()) {
      config.idle_timeout = std::min(*idle, config.wall_clock_after.value_or(*idle));
    }
    if (config.bad_records == BadRowPolicy::kDeadLetter) {
      add_dead_letters({.name = api::identity_of_source(spec), .options = options}, spec, context);
    }

    node.uid = "source:" + api::identity_of_source(spec);
    node.details = describe(config);
    node.details.push_back(event_time.to_string());
    if (format) {
      config.make_object_decoder = format->plan_decoder(event_time);
      format->add_details(node.details);
    } else {
      config.make_object_decoder = [spec, event_time](const OperatorContext& subtask) {
        return std::make_unique<UserDecoder>(spec, event_time, subtask);
      };
    }
    node.factory = make_source(std::move(config));
  }

  void plan_sink(const api::NodeSpec& spec, const api::PlanContext& context, Node& node) const {
    const OptionMap options = table_options_of(spec);
    std::optional<FormatPlan> format;
    if (has_format(spec, spec.function && !spec.option("no serializer"),
                   "set_value_serializer or set_record_serializer")) {
      format.emplace(spec, *spec.inputs.front().type, options, plugins_);
    }
    check_keys(options, "sink.", format);
    SinkConfig config = parse_sink_options(options, {context.config, plugins_, context.notices});
    config.has_own_partitioner = spec.option("own partitioner").has_value();
    if (config.has_own_partitioner && !config.has_one_topic()) {
      throw UsageError("a partitioner of its own needs one topic, whose partitions it is told");
    }
    if (format && !config.has_one_topic()) {
      throw UsageError("a format needs one topic; with several, use set_record_serializer");
    }
    if (config.buffer) throw UsageError("'sink.buffer-flush.*' is only for 'upsert-kafka' tables");

    node.details = describe(config);
    if (format) {
      config.make_object_encoder = format->plan_encoder(spec);
      format->add_details(node.details);
    } else {
      config.make_object_encoder = [spec](const OperatorContext& subtask) {
        return std::make_unique<UserEncoder>(spec, subtask);
      };
    }
    node.uid = uid_of(config, config.topic, context.graph);
    node.factory = make_sink(std::move(config), pool_);
  }

 private:
  static std::string uid_of(const SinkConfig& config, const std::string& name,
                            const JobGraph& graph) {
    if (config.guarantee == Guarantee::kExactlyOnce) {
      return std::string(kExactlyOnceUidPrefix) + config.prefix;
    }
    // Its state only says which topic it writes, so two such sinks may trade theirs.
    std::string uid = "sink:" + name;
    while (std::ranges::contains(graph.nodes(), uid, &Node::uid)) uid += '+';
    return uid;
  }

  /// For the source that is being planned.
  void add_dead_letters(const Table& source, const api::NodeSpec& spec,
                        const api::PlanContext& context) const {
    context.add_side_node(
        [this, source, context, name = spec.name, index = context.graph.nodes().size()] {
          // The source and the sinks have said all there is to say about their options.
          Notices repeated;
          const PlanningContext quiet{context.config, plugins_, repeated};
          SinkConfig config =
              dead_letter_sink(source, guarantee_downstream(context.specs, index, quiet), quiet);
          return Node{.uid = uid_of(config, "dead letters of " + source.name, context.graph),
                      .name = "dead-letters:" + name,
                      .details = describe(config),
                      .factory = make_sink(std::move(config), pool_),
                      .inputs = {{.node = index,
                                  .side_output = std::string(dead_letters::kTag),
                                  .routing = Routing::kRebalance,
                                  .codec = row_batch_codec()}}};
        });
  }

  const Plugins& plugins_;
  const std::shared_ptr<ProducerPool> pool_ = make_producer_pool();
};

}  // namespace

api::NodeKinds node_kinds(const Plugins& plugins) {
  const auto nodes = std::make_shared<const KafkaNodes>(plugins);
  return {{"kafka_source", std::bind_front(&KafkaNodes::plan_source, nodes)},
          {kSinkKind, std::bind_front(&KafkaNodes::plan_sink, nodes)}};
}

}  // namespace weir::kafka
