// What convert.sql or filter.sql costs with nothing but librdkafka and simdjson: the limit for
// Weir. Each thread has a consumer and a transactional producer. It logs its output, and every
// second syncs that log and commits. It keeps no offsets, recovers nothing and takes all input to
// be well formed.
//
//   bare_loop convert|filter BROKER INPUT OUTPUT THREADS DIRECTORY

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fcntl.h>
#include <filesystem>
#include <map>
#include <string>
#include <thread>
#include <unistd.h>
#include <vector>

#include <fmt/compile.h>
#include <fmt/format.h>
#include <librdkafka/rdkafka.h>
#include <simdjson.h>

namespace {

using Clock = std::chrono::steady_clock;

constexpr int kPartitions = 4;
constexpr int kPatienceMs = 60'000;
constexpr std::size_t kBatch = 1024;

struct Job {
  bool converts = false;
  std::string broker;
  std::string input;
  std::string output;
  int threads = 1;
  std::string directory;
};

void require(bool has_worked, std::string_view what) {
  if (has_worked) return;
  fmt::println(stderr, "bare_loop: cannot {}", what);
  std::_Exit(1);
}

rd_kafka_t* open_client(rd_kafka_type_t type, const std::map<std::string, std::string>& settings) {
  rd_kafka_conf_t* conf = rd_kafka_conf_new();
  for (const auto& [name, value] : settings) {
    require(rd_kafka_conf_set(conf, name.c_str(), value.c_str(), nullptr, 0) == RD_KAFKA_CONF_OK,
            "set " + name);
  }
  rd_kafka_t* client = rd_kafka_new(type, conf, nullptr, 0);
  require(client != nullptr, "make a client");
  return client;
}

rd_kafka_queue_t* open_input(const Job& job, int thread, int& partitions) {
  rd_kafka_t* consumer = open_client(RD_KAFKA_CONSUMER, {{"bootstrap.servers", job.broker},
                                                         {"group.id", job.output},
                                                         {"enable.auto.commit", "false"},
                                                         {"enable.auto.offset.store", "false"},
                                                         {"enable.partition.eof", "true"},
                                                         {"check.crcs", "true"},
                                                         {"fetch.queue.backoff.ms", "5"},
                                                         {"queued.min.messages", "20000"}});
  rd_kafka_topic_partition_list_t* list = rd_kafka_topic_partition_list_new(kPartitions);
  for (int partition = thread; partition < kPartitions; partition += job.threads) {
    rd_kafka_topic_partition_list_add(list, job.input.c_str(), partition)->offset = 0;
  }
  partitions = list->cnt;
  require(rd_kafka_assign(consumer, list) == RD_KAFKA_RESP_ERR_NO_ERROR, "assign partitions");
  return rd_kafka_queue_get_consumer(consumer);
}

class Output {
 public:
  Output(const Job& job, int thread)
      : producer_(open_client(RD_KAFKA_PRODUCER,
                              {{"bootstrap.servers", job.broker},
                               {"transactional.id", fmt::format("{}-{}", job.output, thread)},
                               {"compression.type", "lz4"},
                               {"linger.ms", "20"},
                               {"batch.num.messages", "100000"},
                               {"delivery.report.only.error", "true"}})),
        log_(open(fmt::format("{}/{}", job.directory, thread).c_str(),
                  O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600)) {
    require(rd_kafka_init_transactions(producer_, kPatienceMs) == nullptr, "take the id");
    topic_ = rd_kafka_topic_new(producer_, job.output.c_str(), nullptr);
    require(rd_kafka_begin_transaction(producer_) == nullptr, "begin");
  }

  /// `fill` appends a row to the buffer that it is given, or nothing.
  template <typename Fill>
  void add(const Fill& fill) {
    const std::size_t begin = unlogged_.size();
    fill(unlogged_);
    if (unlogged_.size() == begin) return;
    while (rd_kafka_produce(topic_, RD_KAFKA_PARTITION_UA, RD_KAFKA_MSG_F_COPY, &unlogged_[begin],
                            unlogged_.size() - begin, nullptr, 0, nullptr) != 0) {
      require(rd_kafka_last_error() == RD_KAFKA_RESP_ERR__QUEUE_FULL, "produce");
      rd_kafka_poll(producer_, 2);
    }
    if (unlogged_.size() >= kLogPiece) write_log();
  }

  void commit() {
    write_log();
    require(fsync(log_) == 0, "sync the log");
    require(rd_kafka_commit_transaction(producer_, kPatienceMs) == nullptr, "commit");
    require(ftruncate(log_, 0) == 0, "empty the log");
    require(rd_kafka_begin_transaction(producer_) == nullptr, "begin");
  }

 private:
  static constexpr std::size_t kLogPiece = std::size_t{1} << 20;

  void write_log() {
    require(write(log_, unlogged_.data(), unlogged_.size()) == std::ssize(unlogged_), "log");
    unlogged_.clear();
  }

  rd_kafka_t* producer_;
  rd_kafka_topic_t* topic_ = nullptr;
  int log_;
  fmt::memory_buffer unlogged_;
};

void filter(simdjson::ondemand::object bid, fmt::memory_buffer& out) {
  const std::int64_t auction = bid["auction"];
  if (auction % 123 != 0) return;
  fmt::format_to(fmt::appender(out), FMT_COMPILE(R"({{"auction":{},"price":{}}})"), auction,
                 bid["price"].get_int64().value());
}

void convert(simdjson::ondemand::object bid, fmt::memory_buffer& out) {
  const std::int64_t auction = bid["auction"];
  const std::int64_t bidder = bid["bidder"];
  const std::int64_t thousandths = bid["price"].get_int64().value() * 908;
  // Flink writes no zeros at the end of a fraction.
  std::string_view time = bid["dateTime"];
  time = time.substr(0, time.find_last_not_of('0') + 1);
  if (time.ends_with('.')) time.remove_suffix(1);
  fmt::format_to(
      fmt::appender(out),
      FMT_COMPILE(R"({{"auction":{},"bidder":{},"price":{}.{:03},"dateTime":"{}","extra":"{}"}})"),
      auction, bidder, thousandths / 1000, thousandths % 1000, time,
      bid["extra"].get_string().value());
}

void run(const Job& job, int thread) {
  Output output(job, thread);
  int partitions_left = 0;
  rd_kafka_queue_t* input = open_input(job, thread, partitions_left);
  simdjson::ondemand::parser parser;
  std::string padded;
  std::vector<rd_kafka_message_t*> messages(kBatch);
  for (Clock::time_point last_commit = Clock::now(); partitions_left > 0;) {
    ssize_t count = rd_kafka_consume_batch_queue(input, 0, messages.data(), kBatch);
    if (count == 0) count = rd_kafka_consume_batch_queue(input, 100, messages.data(), 1);
    for (ssize_t index = 0; index < count; ++index) {
      rd_kafka_message_t* message = messages[index];
      if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
        --partitions_left;
      } else {
        require(message->err == RD_KAFKA_RESP_ERR_NO_ERROR, "read");
        padded.reserve(message->len + simdjson::SIMDJSON_PADDING);
        padded.assign(static_cast<const char*>(message->payload), message->len);
        simdjson::ondemand::document bid =
            parser.iterate(padded.data(), padded.size(), padded.capacity());
        output.add([&](fmt::memory_buffer& out) { (job.converts ? convert : filter)(bid, out); });
      }
      rd_kafka_message_destroy(message);
    }
    if (Clock::now() - last_commit < std::chrono::seconds(1)) continue;
    output.commit();
    last_commit = Clock::now();
  }
  output.commit();
}

}  // namespace

int main(int count, char** arguments) {
  require(count == 7, "run without its six arguments");
  const std::vector<std::string> words(arguments + 1, arguments + count);
  const Job job{words[0] == "convert", words[1], words[2], words[3], std::stoi(words[4]), words[5]};
  std::filesystem::create_directories(job.directory);
  std::vector<std::jthread> threads;
  threads.reserve(job.threads);
  for (int thread = 0; thread < job.threads; ++thread) threads.emplace_back(run, job, thread);
  threads.clear();
  // The clients are left to the exit.
  std::_Exit(0);
}
