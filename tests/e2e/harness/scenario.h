#pragma once

#include <cstdint>
#include <filesystem>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "tests/e2e/harness/kafka.h"
#include "tests/e2e/harness/process.h"
#include "tests/e2e/harness/proxy.h"

namespace weir::e2e {

using Words = std::vector<std::string>;

/// A SQL file. Every table has the columns `id BIGINT, k STRING, pad STRING`.
struct Job {
  Settings config;
  /// The options of table `orders`.
  Settings source;
  /// The options of table `copies`.
  Settings sink;
  /// The options of table `mirror`, which exists only if there are any.
  Settings second_sink;
  std::string statement = "INSERT INTO copies SELECT id, k, pad FROM orders;";

  std::string sql() const;
};

/// A `weir run` process.
class Weir : public Process {
 public:
  using Process::Process;

  void await_running() { await_log("is running"); }
  /// Throws unless the process ends at the point that WEIR_KILL_AT names.
  void await_kill_point();

  std::uint16_t metrics_port();
  /// The sum of the metric's series whose labels hold `label`; nothing if there are none.
  std::optional<double> metric(const std::string& name, const std::string& label = "");
  void await_metric(const std::string& name, std::optional<double> value);
  /// Waits for a checkpoint that starts after this call to complete.
  void await_checkpoint();
};

struct RunOptions {
  int parallelism = 1;
  /// For WEIR_KILL_AT.
  std::string kill_at;
  Words arguments;
  bool on_terminal = false;
};

struct Topics {
  int input_partitions = 4;
  int output_partitions = 3;
  Settings output_settings;
};

/// One test's world: topics, a directory and a job that no other test shares, and the rows fed so
/// far. As it stands at first, the job copies `input` to `output` exactly once and byte for byte.
class Scenario {
 public:
  /// Its rows are spread over this many keys.
  static constexpr int kKeys = 24;

  Scenario();
  ~Scenario();

  /// Creates `input` and `output`, and starts a live reader on the second.
  void create_topics(const Topics& topics = {});
  void create_output(const std::string& topic, int partitions, const Settings& settings = {});

  /// Makes the job reach Kafka through `proxy`.
  void use_proxy();
  /// Makes the job stop at the input's end, with one checkpoint that covers all its output.
  void make_bounded();
  /// Makes later runs use another checkpoint directory, as if on another machine: an empty one, or
  /// a copy of the present one.
  void move_to_empty_directory();
  void move_to_copied_directory();
  /// Where the job's checkpoint files are now.
  std::filesystem::path checkpoints() const;

  /// New rows, each on the input partition of its key. They are not written.
  Records make_rows(int count, std::size_t padding = 0);
  /// Writes rows to the input, and expects them in the output.
  void feed(const Records& rows);
  void feed(int count) { feed(make_rows(count)); }
  /// Feeds rows from another thread for as long as the result lives; leave `fed` alone meanwhile.
  [[nodiscard]] std::jthread keep_feeding();

  /// Each process lives until it ends or the test does.
  Weir& start(const RunOptions& options = {});
  Weir& weir(const Words& arguments, const Words& environment = {}, bool on_terminal = false);
  Process& spawn(Command command);
  /// One of the Java programs that come with Kafka.
  Process& kafka_tool(const std::string& main_class, const Words& arguments,
                      const std::string& standard_input = "");
  void write_file(const std::string& file_name, const std::string& content) const;

  /// What the live read_committed reader of an output topic has seen so far.
  const Records& visible(const std::string& topic);
  const Records& visible() { return visible(output); }
  /// Waits until the live reader of each output topic has seen every row fed.
  void await_output(Weir& run);
  /// Reads the whole topic anew. For committed records, waits until no transaction is open.
  Records read_all(const std::string& topic, Isolation isolation = Isolation::kCommitted);
  /// What is wrong with an output topic that should hold just the rows fed; empty if nothing is.
  /// No job may be writing to it.
  std::string anomalies(const std::string& topic);
  std::string anomalies() { return anomalies(output); }

  /// The command line and the log of every process.
  std::string transcript();

  /// Unique to this test. It is also the job's consumer group and its transactional id prefix.
  const std::string name;
  const std::string input = name + "-in";
  const std::string output = name + "-out";
  const std::string markers = name + "-weir-commits";
  /// The working directory of every process.
  const std::filesystem::path directory;

  Admin admin;
  Writer writer;
  Proxy proxy;
  Job job;
  Records fed;

 private:
  int input_partitions_ = 1;
  std::int64_t next_id_ = 0;
  int directories_ = 0;
  std::map<std::string, Reader> live_readers_;
  std::list<Weir> processes_;
};

}  // namespace weir::e2e
