// The jobs of format_job_test.cpp. --job picks the type of the records that are copied.

#include <chrono>
#include <sstream>

#include "weir/weir.h"

namespace {

using Text = std::string;

struct Buyer {
  Text first_name;
  std::optional<std::int32_t> age;
};

struct Order {
  std::int64_t id = 0;
  Text shop;
  Buyer buyer;
  weir::Decimal<10, 2> total;
  std::vector<Text> tags;
  std::optional<std::chrono::sys_time<std::chrono::milliseconds>> placed_at;
};

struct Stock {
  weir::RowKind kind = weir::RowKind::kInsert;
  Text item;
  std::int32_t count = 0;
};

/// Needs both the value and what the format has made of it.
class ByIdAndKey : public weir::KafkaPartitioner<Order> {
 public:
  std::int32_t partition(const Order& order, const weir::ProducerRecord& record,
                         std::int32_t partitions) override {
    return static_cast<std::int32_t>((order.id + record.key.value().size()) % partitions);
  }
};

/// Takes --<side> FORMAT, --<side>-key FORMAT for `key_field`, and --<side>-options KEY=VALUE;...
template <typename Settings>
Settings configured(weir::Environment& env, const Text& side, const Text& key_field) {
  Settings settings;
  settings.set_bootstrap_servers(env.parameter("bootstrap"))
      .set_topics({env.parameter(side + "-topic")})
      .set_value_format("csv", {{"field-delimiter", "replaced with its format"}})
      .set_value_format(env.parameter(side, "json"));
  if (const Text key = env.parameter(side + "-key", ""); !key.empty()) {
    settings.set_key_format(key, {key_field});
  }
  std::istringstream options(env.parameter(side + "-options", ""));
  for (Text key, value; std::getline(options, key, '=') && std::getline(options, value, ';');) {
    settings.set_option(key, value);
  }
  return settings;
}

template <typename T>
weir::DataStream<T> read(weir::Environment& env, weir::KafkaSource<T> source) {
  if (env.parameter("with", "") != "no-end") source.set_bounded(weir::OffsetsInitializer::latest());
  return env.from_source(source, weir::WatermarkStrategy<T>::for_monotonous_timestamps(), "rows");
}

/// Adds a cent to each total, which shows that the job has seen the values.
void orders(weir::Environment& env) {
  auto source = configured<weir::KafkaSource<Order>>(env, "read", "shop");
  auto sink = configured<weir::KafkaSink<Order>>(env, "write", "shop");
  source.set_field_name("buyer.first_name", "firstName");
  sink.set_field_name("buyer.first_name", "firstName");
  const Text extra = env.parameter("with", "");
  if (extra == "partitioner") sink.set_partitioner(ByIdAndKey());
  if (extra == "serializer") {
    sink.set_value_serializer([](const Order& order) { return order.shop; });
  }
  read(env, source)
      .map([](Order order) {
        ++order.total.unscaled;
        return order;
      })
      .sink_to(sink);
}

/// An item that is sold out is deleted.
void stock(weir::Environment& env) {
  read(env, configured<weir::KafkaSource<Stock>>(env, "read", "item"))
      .map([](Stock stock) {
        if (stock.count == 0) stock.kind = weir::RowKind::kDelete;
        return stock;
      })
      .sink_to(configured<weir::KafkaSink<Stock>>(env, "write", "item"));
}

void pick(weir::Environment& env) {
  env.enable_checkpointing(std::chrono::milliseconds(100));
  (env.parameter("job", "orders") == "orders" ? orders : stock)(env);
}

}  // namespace

WEIR_JOB(pick);
