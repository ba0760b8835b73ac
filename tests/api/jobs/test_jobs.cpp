// The jobs of cpp_job_test.cpp, in one library since that is quicker to build. --job picks one.

#include <atomic>
#include <filesystem>
#include <fstream>
#include <map>
#include <thread>

#include "weir/weir.h"

namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;
using Text = std::string;

weir::KafkaSource<Text> kafka_input(weir::Environment& env) {
  return weir::KafkaSource<Text>()
      .set_bootstrap_servers(env.parameter("bootstrap"))
      .set_topics({env.parameter("input")})
      .set_value_deserializer([](std::string_view value) { return Text(value); });
}

weir::KafkaSink<Text> kafka_output(weir::Environment& env) {
  return weir::KafkaSink<Text>()
      .set_bootstrap_servers(env.parameter("bootstrap"))
      .set_topic(env.parameter("output"))
      .set_value_serializer([](const Text& text) { return text; });
}

weir::KafkaSink<Text> exactly_once_output(weir::Environment& env) {
  return kafka_output(env)
      .set_delivery_guarantee(weir::DeliveryGuarantee::kExactlyOnce)
      .set_transactional_id_prefix(env.parameter("output"));
}

const auto kNoWatermarks = weir::WatermarkStrategy<Text>::no_watermarks();

Text itself(const Text& text) { return text; }

struct Count : weir::AggregateFunction<Text, int, int> {
  void add(const Text& /*text*/, int& count) const override { ++count; }
  int get_result(const int& count) const override { return count; }
  void merge(const int& later, int& count) const override { count += later; }
};

Text describe(const Text& key, weir::TimeWindow window, int count) {
  return key + " " + std::to_string(window.start) + "-" + std::to_string(window.end) + " " +
         std::to_string(count);
}

/// Answers each record three seconds later, with how many timers its key has had.
class Echo : public weir::KeyedProcessFunction<Text, Text, Text> {
 public:
  void declare_state(weir::StateRegistry& states) override { fired_ = states.value<int>("fired"); }
  void process_element(const Text& /*key*/, Context& context,
                       weir::Collector<Text>& /*out*/) override {
    context.register_event_time_timer(context.timestamp() + 3'000);
  }
  void on_timer(weir::Timestamp time, Context& context, weir::Collector<Text>& out) override {
    fired_.update(fired_.value().value_or(0) + 1);
    out.collect(describe(context.current_key(), {time, time}, *fired_.value()));
  }

 private:
  weir::ValueState<int> fired_;
};

/// Each value is a key, at its record's Kafka timestamp.
void windows(weir::Environment& env) {
  const auto strategy = weir::WatermarkStrategy<Text>::for_monotonous_timestamps();
  const auto keyed = env.from_source(kafka_input(env), strategy, "keys").key_by(itself);
  const auto sliding = keyed.window(weir::SlidingEventTimeWindows::of(10s, 5s));
  const auto sessions = keyed.window(weir::EventTimeSessionWindows::with_gap(2s));
  const auto slides = sliding.aggregate(Count(), describe);
  const auto visits = sessions.aggregate(Count(), describe);
  const auto stream = slides.union_with(visits, keyed.process(Echo()));
  // A transactional producer for each of 200 subtasks would only test the broker.
  stream.sink_to(exactly_once_output(env)).set_parallelism(2);
}

/// Counts each value in windows of a minute, over the topics that start with the input's name.
void bounded_windows(weir::Environment& env) {
  const auto source =
      weir::KafkaSource<Text>()
          .set_bootstrap_servers(env.parameter("bootstrap"))
          .set_option("topic-pattern", env.parameter("input") + ".*")
          .set_option("scan.watermark.alignment.group", "all")
          .set_option("scan.watermark.alignment.max-drift", "1s")
          .set_group_id(env.parameter("input"))
          .set_bounded(weir::OffsetsInitializer::latest())
          .set_value_deserializer([](std::string_view value) { return Text(value); });
  env.from_source(source, weir::WatermarkStrategy<Text>::for_monotonous_timestamps(), "keys")
      .key_by(itself)
      .window(weir::TumblingEventTimeWindows::of(1min))
      .aggregate(Count(), describe)
      .sink_to(exactly_once_output(env));
}

void slow(weir::Environment& env) {
  env.from_source(kafka_input(env), kNoWatermarks, "rows")
      .rebalance()
      .map([](const Text& row) {
        std::this_thread::sleep_for(10ms);
        return row;
      })
      .name("slow")
      .sink_to(exactly_once_output(env));
}

struct ByLength : weir::KafkaPartitioner<Text> {
  std::int32_t partition(const Text& text, const weir::ProducerRecord& /*record*/,
                         std::int32_t /*partitions*/) override {
    return static_cast<std::int32_t>(text.size());
  }
};

/// Copies bounded input in the way that its arguments say.
void copy(weir::Environment& env) {
  auto source = kafka_input(env)
                    .set_bounded(weir::OffsetsInitializer::latest())
                    .set_group_id(env.parameter("input"))
                    .set_commit_offsets_on_checkpoints(env.parameter("commit", "yes") == "yes")
                    .set_option(env.parameter("option", "scan.errors.policy"),
                                env.parameter("value", "fail"));
  if (env.parameter("read", "values") == "records") {
    source.set_deserializer([](const weir::ConsumerRecord& record, weir::Collector<Text>& out) {
      out.collect(std::to_string(record.partition) + "@" + std::to_string(record.offset) + " " +
                  Text(record.key.value_or("-")) + " " + std::to_string(record.timestamp));
      if (record.value == "bad") throw std::invalid_argument("that is bad");
    });
  }
  auto sink = kafka_output(env);
  const Text route = env.parameter("route", "default");
  if (route.starts_with("keyed")) {
    sink.set_record_serializer([](const Text& text) { return weir::ProducerRecord{text, text}; });
  }
  if (route == "keyed-fixed") sink.set_partitioner(weir::FixedPartitioner<Text>());
  if (route == "by-length") sink.set_partitioner(ByLength());
  env.from_source(source, kNoWatermarks, "rows").sink_to(sink).name("copies");
}

/// Spells out each record's headers, and writes that to the topic that its value names.
void route(weir::Environment& env) {
  auto source =
      kafka_input(env)
          .set_bounded(weir::OffsetsInitializer::latest())
          .set_deserializer([](const weir::ConsumerRecord& record, weir::Collector<Text>& out) {
            Text text(record.value.value_or(""));
            for (const auto& [name, value] : record.headers) {
              text += " " + Text(name) + "=" + Text(value.value_or("null"));
            }
            out.collect(text);
          });
  const Text output = env.parameter("output");
  auto sink = kafka_output(env).set_topics({output + "-a", output + "-b"});
  sink.set_record_serializer([output](const Text& text) {
    return weir::ProducerRecord{.value = text,
                                .timestamp = 1000,
                                .headers = {{"h", text}, {"h", std::nullopt}},
                                .topic = output + "-" + text.front()};
  });
  env.from_source(source, kNoWatermarks, "rows").sink_to(sink);
}

struct Range {
  std::int64_t next = 0;
  std::int64_t end = 0;
};

/// Five splits of 200 numbers. Each gives its numbers only up to the limit, counted from its start.
class Numbers : public weir::Source<Text, Range> {
 public:
  explicit Numbers(std::int64_t limit) : limit_(limit) {}

  bool is_bounded() const override { return true; }
  std::vector<Range> create_splits() override {
    return {{0, 200}, {200, 400}, {400, 600}, {600, 800}, {800, 1000}};
  }
  weir::ReadStatus read(Range& range, weir::Collector<Text>& out) override {
    if (range.next == range.end) return weir::ReadStatus::kEndOfSplit;
    if (range.next % 200 >= limit_) return weir::ReadStatus::kNothingAvailable;
    out.collect(std::to_string(range.next++));
    return weir::ReadStatus::kMoreAvailable;
  }

 private:
  std::int64_t limit_;
};

/// Writes a file of lines in "staged", and commits by moving it to "done".
class Files : public weir::TwoPhaseSink<Text, Text> {
 public:
  void open(const weir::RuntimeContext& context) override {
    prefix_ = std::to_string(context.attempt()) + "-" + std::to_string(context.subtask_index());
  }
  void write(const Text& line) override {
    std::ofstream("staged" / fs::path(name()), std::ios::app) << line << '\n';
  }
  std::optional<Text> prepare() override {
    Text staged = name();
    ++files_;
    return staged;
  }
  void commit(const Text& file) override {
    if (!fs::exists("done/" + file)) fs::rename("staged/" + file, "done/" + file);
  }
  void abort(std::uint64_t /*next_attempt*/) override {
    fs::remove_all("staged");
    for (const char* folder : {"staged", "done"}) fs::create_directory(folder);
  }

 private:
  Text name() const { return prefix_ + "-" + std::to_string(files_); }

  Text prefix_;
  int files_ = 0;
};

/// Writes each number, and each count of the numbers that end in one digit.
void files(weir::Environment& env) {
  const auto strategy =
      weir::WatermarkStrategy<Text>::for_monotonous_timestamps().with_timestamp_assigner(
          [](const Text& n) { return std::stol(n) % 200; });
  const auto numbers =
      env.from_source(Numbers(std::stol(env.parameter("limit", "200"))), strategy, "numbers");
  const weir::Duration size(std::stol(env.parameter("window", "150")));
  numbers.map([](const Text& number) { return number.substr(number.size() - 1); })
      .key_by(itself)
      .window(weir::TumblingEventTimeWindows::of(size))
      .aggregate(Count(), describe)
      .uid("digits")
      .union_with(numbers)
      .sink_to(Files());
}

struct Thrower : weir::RichFunction {
  void fail_in(const Text& place) const {
    static std::atomic<bool> has_failed_once = false;
    if (place != where) return;
    if (what == "int") throw 42;
    if (what != "transient") throw std::runtime_error("boom");
    if (!has_failed_once.exchange(true)) throw weir::TransientError("try again");
  }
  void open(const weir::RuntimeContext& /*context*/) override { fail_in("open"); }
  void close() override { fail_in("close"); }
  Text operator()(const Text& text) const {
    fail_in("map");
    return text;
  }

  Text where;
  Text what;
};

void throws(weir::Environment& env) {
  Thrower thrower;
  thrower.where = env.parameter("in");
  thrower.what = env.parameter("what", "error");
  thrower.fail_in("entry");
  env.from_collection<Text>({"hello"}, "words")
      .key_by([thrower](const Text& text) {
        thrower.fail_in("key");
        return text;
      })
      .map(thrower)
      .name("thrower")
      .broadcast()
      .print()
      .set_parallelism(2);
}

void pick(weir::Environment& env) {
  const std::map<Text, void (*)(weir::Environment&)> jobs = {
      {"windows", windows}, {"bounded-windows", bounded_windows},
      {"slow", slow},       {"copy", copy},
      {"route", route},     {"files", files},
      {"throws", throws},   {"empty", [](weir::Environment&) {}}};
  env.enable_checkpointing(100ms);
  env.configure("restart-strategy.exponential-delay.initial-backoff", "10ms");
  jobs.at(env.parameter("job"))(env);
}

}  // namespace

WEIR_JOB(pick);
