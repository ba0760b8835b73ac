#include "tests/e2e/harness/scenario.h"

#include <fstream>
#include <random>
#include <sstream>
#include <stdexcept>

#include <fmt/format.h>

#include "tests/e2e/harness/broker_process.h"
#include "tests/e2e/harness/checker.h"
#include "tests/e2e/harness/wait.h"

namespace weir::e2e {
namespace {

namespace fs = std::filesystem;

constexpr const char* kDirectoryKey = "execution.checkpointing.dir";

std::string unique_name() {
  std::random_device random;
  return fmt::format("e2e-{:08x}{:08x}", random(), random());
}

std::string create_table(std::string_view table, const Settings& options) {
  std::string text = fmt::format(
      "CREATE TABLE {} (id BIGINT, k STRING, pad STRING) WITH (\n  'connector' = 'kafka'", table);
  for (const auto& [key, value] : options) text += fmt::format(",\n  '{}' = '{}'", key, value);
  return text + ");\n";
}

}  // namespace

std::string Job::sql() const {
  std::string text;
  for (const auto& [key, value] : config) text += fmt::format("SET '{}' = '{}';\n", key, value);
  text += create_table("orders", source) + create_table("copies", sink);
  if (!second_sink.empty()) text += create_table("mirror", second_sink);
  return text + statement + "\n";
}

void Weir::await_kill_point() {
  if (wait() == kKilled && log().contains("WEIR_KILL_AT: killing this process at ")) return;
  throw std::runtime_error(
      fmt::format("{}ended with status {} and not at its kill point", command_line(), wait()));
}

std::uint16_t Weir::metrics_port() {
  const std::string announcement = fmt::format("Metrics are at http://{}:", kLoopback);
  await_log(announcement);
  const std::string text = log();
  return static_cast<std::uint16_t>(
      std::stoi(text.substr(text.find(announcement) + announcement.size())));
}

std::optional<double> Weir::metric(const std::string& name, const std::string& label) {
  const std::uint16_t port = metrics_port();
  // Once the process has gone, its port may be anybody's.
  const std::string page = is_alive() ? http_get(port, "/metrics") : "";
  if (page.empty()) throw std::runtime_error(command_line() + "serves no metrics");
  std::optional<double> sum;
  std::istringstream lines(page);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with(name + "{") || !line.contains(label)) continue;
    sum = sum.value_or(0) + std::stod(line.substr(line.rfind('}') + 1));
  }
  return sum;
}

void Weir::await_metric(const std::string& name, std::optional<double> value) {
  await(fmt::format("{} is {}", name, value ? fmt::to_string(*value) : "absent"),
        [&] { return metric(name) == value; });
}

void Weir::await_checkpoint() {
  const auto completed = [&] { return metric("weir_checkpoints_completed_total").value_or(0); };
  // The first to complete may be under way already.
  await("a checkpoint completes", [&, wanted = completed() + 2] { return completed() >= wanted; });
}

Scenario::Scenario()
    : name(unique_name()), directory(fs::temp_directory_path() / ("weir-" + name)) {
  fs::create_directory(directory);
  job.config = {{"pipeline.name", "copy"},
                {"execution.checkpointing.interval", "100ms"},
                {kDirectoryKey, "checkpoints"},
                {"restart-strategy.type", "fixed-delay"},
                {"restart-strategy.fixed-delay.attempts", "20"},
                {"restart-strategy.fixed-delay.delay", "100ms"}};
  job.source = {{"topic", input},
                {"format", "json"},
                {"scan.startup.mode", "earliest-offset"},
                {"properties.bootstrap.servers", broker_address()},
                {"properties.group.id", name}};
  job.sink = {{"topic", output},
              {"value.format", "json"},
              {"key.format", "raw"},
              {"key.fields", "k"},
              {"sink.delivery-guarantee", "exactly-once"},
              {"sink.transactional-id-prefix", name},
              {"properties.bootstrap.servers", broker_address()},
              // Beyond the tests' patience, so that the broker never tidies up in Weir's place.
              {"properties.transaction.timeout.ms", "900000"}};
}

Scenario::~Scenario() {
  processes_.clear();
  std::error_code ignored;
  fs::remove_all(directory, ignored);
}

void Scenario::create_topics(const Topics& topics) {
  input_partitions_ = topics.input_partitions;
  admin.create_topic(input, topics.input_partitions);
  create_output(output, topics.output_partitions, topics.output_settings);
}

void Scenario::create_output(const std::string& topic, int partitions, const Settings& settings) {
  admin.create_topic(topic, partitions, settings);
  live_readers_.try_emplace(topic, topic, partitions, Isolation::kCommitted);
}

void Scenario::use_proxy() {
  for (Settings* table : {&job.source, &job.sink, &job.second_sink}) {
    if (!table->empty()) (*table)["properties.bootstrap.servers"] = proxy.address();
  }
}

void Scenario::make_bounded() {
  job.source["scan.bounded.mode"] = "latest-offset";
  job.config["execution.checkpointing.interval"] = "10min";
}

void Scenario::move_to_empty_directory() {
  job.config[kDirectoryKey] = fmt::format("checkpoints-{}", ++directories_);
}

void Scenario::move_to_copied_directory() {
  const fs::path original = directory / job.config.at(kDirectoryKey);
  move_to_empty_directory();
  fs::copy(original, directory / job.config.at(kDirectoryKey), fs::copy_options::recursive);
}

fs::path Scenario::checkpoints() const {
  return directory / job.config.at(kDirectoryKey) / job.config.at("pipeline.name");
}

Records Scenario::make_rows(int count, std::size_t padding) {
  Records rows(count);
  for (Record& row : rows) {
    const std::int64_t id = next_id_++;
    row.key = fmt::format("key-{}", id % kKeys);
    row.value =
        fmt::format(R"({{"id":{},"k":"{}","pad":"{}"}})", id, *row.key, std::string(padding, 'x'));
    row.partition = static_cast<std::int32_t>(id % kKeys % input_partitions_);
  }
  return rows;
}

void Scenario::feed(const Records& rows) {
  writer.write(input, rows);
  fed.insert(fed.end(), rows.begin(), rows.end());
}

std::jthread Scenario::keep_feeding() {
  return std::jthread([this](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      feed(kKeys);
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
  });
}

Weir& Scenario::start(const RunOptions& options) {
  write_file("job.sql", job.sql());
  Words arguments = {"run", "job.sql",        "-p", std::to_string(options.parallelism),
                     "-D",  "metrics.port=0", "-D", "rest.port=0"};
  arguments.insert(arguments.end(), options.arguments.begin(), options.arguments.end());
  Words environment;
  if (!options.kill_at.empty()) environment.push_back("WEIR_KILL_AT=" + options.kill_at);
  if (options.on_terminal) environment.emplace_back("TERM=xterm");
  return weir(arguments, environment, options.on_terminal);
}

Weir& Scenario::weir(const Words& arguments, const Words& environment, bool on_terminal) {
  Command command{.arguments = arguments,
                  .environment = environment,
                  .directory = directory,
                  .on_terminal = on_terminal};
  command.arguments.insert(command.arguments.begin(), weir_program());
  return processes_.emplace_back(command);
}

Process& Scenario::spawn(Command command) {
  command.directory = directory;
  return processes_.emplace_back(command);
}

Process& Scenario::kafka_tool(const std::string& main_class, const Words& arguments,
                              const std::string& standard_input) {
  Command command{.arguments = java({main_class, "--bootstrap-server", broker_address()}),
                  .input = standard_input};
  command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());
  return spawn(command);
}

void Scenario::write_file(const std::string& file_name, const std::string& content) const {
  // A process that is starting may be reading the file that this one replaces.
  std::ofstream(directory / "unfinished", std::ios::binary) << content;
  fs::rename(directory / "unfinished", directory / file_name);
}

const Records& Scenario::visible(const std::string& topic) {
  return live_readers_.at(topic).records();
}

void Scenario::await_output(Weir& run) {
  for (auto& [topic, reader] : live_readers_) {
    try {
      run.await("every row is in " + topic,
                [&] { return find_anomalies(fed, reader.records()).lost.empty(); });
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(
          fmt::format("{}\n{}", error.what(), find_anomalies(fed, reader.records()).report()));
    }
  }
}

Records Scenario::read_all(const std::string& topic, Isolation isolation) {
  if (isolation == Isolation::kCommitted) {
    wait_until("no transaction is open on " + topic,
               [&] { return !admin.has_open_transaction(topic); });
  }
  const Offsets ends = admin.end_offsets(topic);
  return Reader(topic, static_cast<int>(ends.size()), isolation).records_up_to(ends);
}

std::string Scenario::anomalies(const std::string& topic) {
  std::string in_the_end = find_anomalies(fed, read_all(topic)).report();
  const std::string meanwhile =
      find_anomalies(fed, live_readers_.at(topic).records_up_to(admin.end_offsets(topic))).report();
  if (!in_the_end.empty() || meanwhile.empty()) return in_the_end;
  return "only for the live reader: " + meanwhile;
}

std::string Scenario::transcript() {
  std::string text;
  for (Process& process : processes_) {
    const std::string end = process.is_alive() ? "alive" : fmt::format("status {}", process.wait());
    text += fmt::format("--- {}({})\n{}", process.command_line(), end, process.log());
  }
  return text;
}

}  // namespace weir::e2e
