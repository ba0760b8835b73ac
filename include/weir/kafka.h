#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "weir/data_stream.h"
#include "weir/detail/abi.h"
#include "weir/detail/adapters.h"
#include "weir/format.h"
#include "weir/functions.h"

/// The Kafka connector. Each setter stands for a table option of docs/kafka.md, with its rules, and
/// errors name that option.
namespace weir::inline v1 {

/// Has `topic`, `partition`, `offset`, `timestamp`, an optional `key` and `value`, and `headers`,
/// each with a `name` and an optional `value`. Its views last for the call.
using ConsumerRecord = abi::KafkaRecord;

struct ProducerHeader {
  std::string name;
  std::optional<std::string> value;
};

struct ProducerRecord {
  std::optional<std::string> key = std::nullopt;
  /// None writes a tombstone.
  std::optional<std::string> value = std::nullopt;
  /// If it is set, no partitioner is asked.
  std::optional<std::int32_t> partition = std::nullopt;
  /// Above 0. With none, the record is stamped when it is sent.
  std::optional<Timestamp> timestamp = std::nullopt;
  std::vector<ProducerHeader> headers = {};
  /// For a sink with a list or a pattern of topics.
  std::optional<std::string> topic = std::nullopt;
};

enum class DeliveryGuarantee : std::uint8_t { kNone, kAtLeastOnce, kExactlyOnce };

template <typename T>
class KafkaPartitioner : public RichFunction {
 public:
  /// From 0 to `partitions - 1`. `record` is what `value` was serialized to.
  virtual std::int32_t partition(const T& value, const ProducerRecord& record,
                                 std::int32_t partitions) = 0;
};

/// Each subtask writes to one partition: its index modulo their number.
template <typename T>
class FixedPartitioner final : public KafkaPartitioner<T> {
 public:
  void open(const RuntimeContext& context) override {
    subtask_ = static_cast<std::int32_t>(context.subtask_index());
  }
  std::int32_t partition(const T& /*value*/, const ProducerRecord& /*record*/,
                         std::int32_t partitions) override {
    return subtask_ % partitions;
  }

 private:
  std::int32_t subtask_ = 0;
};

/// An offset in each partition, to start or to stop at.
class OffsetsInitializer {
 public:
  static OffsetsInitializer earliest() {
    return OffsetsInitializer(Options{{"mode", "earliest-offset"}});
  }
  static OffsetsInitializer latest() {
    return OffsetsInitializer(Options{{"mode", "latest-offset"}});
  }
  /// The consumer group's. Where it has none, the property 'auto.offset.reset' decides.
  static OffsetsInitializer committed_offsets() {
    return OffsetsInitializer(Options{{"mode", "group-offsets"}});
  }
  static OffsetsInitializer timestamp(Timestamp time) {
    return OffsetsInitializer(
        Options{{"mode", "timestamp"}, {"timestamp-millis", std::to_string(time)}});
  }
  /// By partition, for a source with one topic.
  static OffsetsInitializer offsets(const std::map<std::int32_t, std::int64_t>& offsets) {
    std::string list;
    for (const auto& [partition, offset] : offsets) {
      list += "partition:" + std::to_string(partition) + ",offset:" + std::to_string(offset) + ";";
    }
    return OffsetsInitializer(Options{{"mode", "specific-offsets"}, {"specific-offsets", list}});
  }

 private:
  template <typename>
  friend class KafkaSource;
  using Options = std::vector<std::pair<const char*, std::string>>;

  explicit OffsetsInitializer(Options options) : options_(std::move(options)) {}

  Options options_;
};

namespace detail {

/// `F` is a `void(const ConsumerRecord&, Collector<T>&)` if it `TakesRecords`, else it takes
/// values.
template <typename T, typename F, bool TakesRecords>
class Deserializer final
    : public Adapter<Deserializer<T, F, TakesRecords>, abi::KafkaDeserializer, F> {
 public:
  explicit Deserializer(F function) : Deserializer::Adapter(std::move(function)) {
    this->outputs_.hold_batches();
  }

  std::size_t deserialize(const ConsumerRecord& record) override {
    Outputs& outputs = this->outputs_;
    const std::size_t before = outputs.gathered();
    outputs.timestamp = record.timestamp;
    Collector<T> out(outputs);
    try {
      if constexpr (TakesRecords) {
        std::invoke(this->function_, record, out);
      } else if (record.value) {
        out.collect(std::invoke(this->function_, *record.value));
      }
    } catch (...) {
      outputs.keep_first<T>(before);
      throw;
    }
    return outputs.gathered() - before;
  }
};

/// Owns a copy of an `F` that derives from `Base`.
template <typename Base>
class Copyable {
 public:
  Copyable() = default;
  template <std::derived_from<Base> F>
  explicit Copyable(F object)
      : object_(std::make_unique<F>(std::move(object))),
        copy_([](const Base& from) -> std::unique_ptr<Base> {
          return std::make_unique<F>(static_cast<const F&>(from));
        }) {}
  Copyable(const Copyable& other)
      : object_(other.object_ ? other.copy_(*other.object_) : nullptr), copy_(other.copy_) {}
  Copyable& operator=(Copyable other) {
    object_.swap(other.object_);
    copy_ = other.copy_;
    return *this;
  }

  Base* get() const { return object_.get(); }

 private:
  std::unique_ptr<Base> object_;
  std::unique_ptr<Base> (*copy_)(const Base&) = nullptr;
};

template <typename T>
class RecordMaker : public RichFunction {
 public:
  virtual ProducerRecord make(const T& value) = 0;
};

template <typename T, typename F>
class RecordMakerOf final : public RecordMaker<T> {
 public:
  explicit RecordMakerOf(F function) : function_(std::move(function)) {}

  void open(const RuntimeContext& context) override { open_if_rich(function_, context); }
  void close() override { close_if_rich(function_); }
  ProducerRecord make(const T& value) override {
    if constexpr (std::is_same_v<ResultOf<F&, const T&>, ProducerRecord>) {
      return std::invoke(function_, value);
    } else {
      return {.value = std::string(std::invoke(function_, value))};
    }
  }

 private:
  F function_;
};

template <typename T>
struct SerializerParts final : RichFunction {
  void open(const RuntimeContext& context) override {
    if (maker.get() != nullptr) maker.get()->open(context);
    if (partitioner.get() != nullptr) partitioner.get()->open(context);
  }
  void close() override {
    if (maker.get() != nullptr) maker.get()->close();
    if (partitioner.get() != nullptr) partitioner.get()->close();
  }

  Copyable<RecordMaker<T>> maker;
  Copyable<KafkaPartitioner<T>> partitioner;
};

template <typename T>
class Serializer final : public Adapter<Serializer<T>, abi::KafkaSerializer, SerializerParts<T>> {
 public:
  using Serializer::Adapter::Adapter;

  void serialize(const abi::Records& records, std::int32_t partitions,
                 abi::KafkaWriter& out) override {
    KafkaPartitioner<T>* const partitioner = this->function_.partitioner.get();
    std::vector<abi::KafkaHeader> headers;
    for (const auto& value : values_of<T>(records)) {
      ProducerRecord record = this->function_.maker.get()->make(value);
      if (partitioner != nullptr && !record.partition) {
        record.partition = partitioner->partition(value, record, partitions);
      }
      if (!record.timestamp && record.headers.empty() && !record.topic) {
        out.write(record.key, record.value, record.partition);
        continue;
      }
      headers.clear();
      for (const ProducerHeader& header : record.headers) {
        headers.push_back({header.name, header.value});
      }
      out.write_with_metadata(record.key, record.value, record.partition, record.timestamp, headers,
                              record.topic ? *record.topic : std::string_view());
    }
  }
};

/// For a sink with a format in place of a serializer.
template <typename T>
class LonePartitioner final
    : public Adapter<LonePartitioner<T>, abi::KafkaPartitioner, SerializerParts<T>> {
 public:
  using LonePartitioner::Adapter::Adapter;

  std::int32_t partition(const abi::Records& records, std::size_t index,
                         std::optional<std::string_view> key, std::optional<std::string_view> value,
                         std::int32_t partitions) override {
    record_.key = key;
    record_.value = value;
    return this->function_.partitioner.get()->partition(values_of<T>(records)[index], record_,
                                                        partitions);
  }

 private:
  ProducerRecord record_;
};

}  // namespace detail

/// What the source and the sink have in common.
template <typename Self>
class KafkaSettings {
 public:
  Self& set_bootstrap_servers(std::string_view servers) {
    return set_property("bootstrap.servers", servers);
  }
  /// A source reads them all. A sink writes each record to the one that the record names.
  Self& set_topics(const std::vector<std::string>& topics) { return set_list("topic", topics); }
  /// In place of a list: the topics whose whole name matches, in Java's syntax.
  Self& set_topic_pattern(std::string_view regex) { return set_option("topic-pattern", regex); }
  /// A property of the Kafka client, by the name that Java's client gives it.
  Self& set_property(std::string_view key, std::string_view value) {
    return set_option("properties." + std::string(key), value);
  }
  /// A table option that has no setter, such as 'scan.errors.policy'.
  Self& set_option(std::string_view key, std::string_view value) {
    options_["kafka." + std::string(key)] = value;
    return static_cast<Self&>(*this);
  }

  /// In place of a deserializer or a serializer: a format of docs/formats.md, with a column for
  /// each member of the stream's type.
  Self& set_value_format(const std::string& format, const FormatOptions& options = {}) {
    return set_format("value.", format, options);
  }
  /// `fields` are the members in the key, by their names on the wire. They are in the value too,
  /// unless the option 'value.fields-include' is 'EXCEPT_KEY'.
  Self& set_key_format(const std::string& format, const std::vector<std::string>& fields,
                       const FormatOptions& options = {}) {
    set_list("key.fields", fields);
    return set_format("key.", format, options);
  }
  /// For a member that has another name on the wire. A nested one is given as "buyer.first_name".
  Self& set_field_name(const std::string& member, std::string_view name) {
    options_["field name of " + member] = name;
    return static_cast<Self&>(*this);
  }

 private:
  friend Self;

  KafkaSettings() = default;

  Self& set_list(std::string_view key, const std::vector<std::string>& items) {
    std::string list;
    for (const std::string& item : items) list += item + ";";
    return set_option(key, list);
  }

  /// The options of a format that it replaces go with that.
  Self& set_format(const std::string& scope, const std::string& format,
                   const FormatOptions& options) {
    const std::string former = "kafka." + scope + options_["kafka." + scope + "format"] + ".";
    std::erase_if(options_, [&](const auto& option) { return option.first.starts_with(former); });
    for (const auto& [key, value] : options) set_option(scope + format + "." + key, value);
    return set_option(scope + "format", format);
  }

  void describe_options(abi::Graph& graph, abi::NodeId node) const {
    for (const auto& [key, value] : options_) graph.set_option(node, key, value);
  }

  std::map<std::string, std::string> options_;
};

/// Needs servers, topics, and a format or a deserializer. By default it reads from the earliest
/// offsets, for ever.
template <typename T>
class KafkaSource : public KafkaSettings<KafkaSource<T>> {
 public:
  KafkaSource() { set_starting_offsets(OffsetsInitializer::earliest()); }

  /// The group that offsets are committed to. Without one, none are.
  KafkaSource& set_group_id(std::string_view group) {
    return this->set_property("group.id", group);
  }
  /// On by default. The job itself always resumes from its checkpoint.
  KafkaSource& set_commit_offsets_on_checkpoints(bool commit) {
    return this->set_property("commit.offsets.on.checkpoint", commit ? "true" : "false");
  }

  /// Where a job without a checkpoint starts.
  KafkaSource& set_starting_offsets(const OffsetsInitializer& offsets) {
    return set_offsets("scan.startup.", offsets);
  }
  /// Makes the input end there.
  KafkaSource& set_bounded(const OffsetsInitializer& offsets) {
    return set_offsets("scan.bounded.", offsets);
  }

  /// `function` is a `T(std::string_view)`. A record without a value is counted as filtered.
  template <typename F>
  KafkaSource& set_value_deserializer(F function) {
    static_assert(std::is_invocable_r_v<T, F&, std::string_view>,
                  "a value deserializer is a T(std::string_view)");
    deserializer_ = std::make_shared<detail::Deserializer<T, F, false>>(std::move(function));
    reads_headers_ = false;
    return *this;
  }

  /// `function` is a `void(const ConsumerRecord&, Collector<T>&)`.
  template <typename F>
  KafkaSource& set_deserializer(F function) {
    static_assert(std::is_invocable_v<F&, const ConsumerRecord&, Collector<T>&>,
                  "a deserializer is a void(const weir::ConsumerRecord&, weir::Collector<T>&)");
    deserializer_ = std::make_shared<detail::Deserializer<T, F, true>>(std::move(function));
    reads_headers_ = true;
    return *this;
  }

 private:
  friend class Environment;

  KafkaSource& set_offsets(const std::string& prefix, const OffsetsInitializer& offsets) {
    for (const auto& [key, value] : offsets.options_) this->set_option(prefix + key, value);
    return *this;
  }

  abi::NodeId describe(abi::Graph& graph) const {
    const abi::NodeId node = graph.add_node("kafka_source", deserializer_);
    this->describe_options(graph, node);
    graph.set_output_type(node, detail::type_of<T>());
    if (reads_headers_) graph.set_option(node, "reads headers", "true");
    return node;
  }

  std::shared_ptr<const abi::Function> deserializer_;
  bool reads_headers_ = false;
};

/// Needs servers, a topic, and a format or a serializer. By default it writes at least once.
template <typename T>
class KafkaSink : public KafkaSettings<KafkaSink<T>> {
 public:
  KafkaSink() : KafkaSettings<KafkaSink>() {}

  KafkaSink& set_topic(std::string_view topic) { return this->set_option("topic", topic); }

  /// Exactly-once needs checkpoints and a transactional id prefix.
  KafkaSink& set_delivery_guarantee(DeliveryGuarantee guarantee) {
    constexpr const char* kNames[] = {"none", "at-least-once", "exactly-once"};
    return this->set_option("sink.delivery-guarantee", kNames[static_cast<int>(guarantee)]);
  }
  /// Unique among all sinks on the cluster. Checkpoints know the sink by it, and not by a uid.
  KafkaSink& set_transactional_id_prefix(std::string_view prefix) {
    return this->set_option("sink.transactional-id-prefix", prefix);
  }

  /// `function` is a `std::string(const T&)`. The default partitioner is then FixedPartitioner.
  template <typename F>
  KafkaSink& set_value_serializer(F function) {
    static_assert(std::is_invocable_r_v<std::string_view, F&, const T&>,
                  "a value serializer is a std::string(const T&)");
    return set_maker(std::move(function), "fixed");
  }

  /// `function` is a `ProducerRecord(const T&)`. By default a record then goes to the partition
  /// that it names; else to that of its key, as in Java's client; else to any.
  template <typename F>
  KafkaSink& set_record_serializer(F function) {
    static_assert(std::is_invocable_r_v<ProducerRecord, F&, const T&>,
                  "a record serializer is a weir::ProducerRecord(const T&)");
    return set_maker(std::move(function), "default");
  }

  template <typename F>
  KafkaSink& set_partitioner(F partitioner) {
    static_assert(std::derived_from<F, KafkaPartitioner<T>>,
                  "a partitioner derives from weir::KafkaPartitioner<T>");
    // The connector's own also warns of partitions that stay empty.
    constexpr bool kIsFixed = std::is_same_v<F, FixedPartitioner<T>>;
    parts_.partitioner = kIsFixed ? Partitioner() : Partitioner(std::move(partitioner));
    return this->set_option("sink.partitioner", kIsFixed ? "fixed" : "default");
  }

 private:
  friend class DataStream<T>;
  using Partitioner = detail::Copyable<KafkaPartitioner<T>>;

  template <typename F>
  KafkaSink& set_maker(F function, const char* default_partitioner) {
    parts_.maker =
        detail::Copyable<detail::RecordMaker<T>>(detail::RecordMakerOf<T, F>(std::move(function)));
    default_partitioner_ = default_partitioner;
    return *this;
  }

  DataStreamSink describe(const detail::Stream& input) const {
    abi::Graph& graph = *input.graph;
    const bool has_serializer = parts_.maker.get() != nullptr;
    std::shared_ptr<const abi::Function> function;
    if (has_serializer) {
      function = std::make_shared<detail::Serializer<T>>(parts_);
    } else if (parts_.partitioner.get() != nullptr) {
      function = std::make_shared<detail::LonePartitioner<T>>(parts_);
    }
    const abi::NodeId node = input.into("kafka_sink", std::move(function));
    if (!has_serializer) graph.set_option(node, "no serializer", "true");
    graph.set_option(node, "kafka.sink.partitioner", default_partitioner_);
    this->describe_options(graph, node);
    if (parts_.partitioner.get() != nullptr) graph.set_option(node, "own partitioner", "true");
    return {graph, node};
  }

  detail::SerializerParts<T> parts_;
  const char* default_partitioner_ = "default";
};

}  // namespace weir::inline v1
