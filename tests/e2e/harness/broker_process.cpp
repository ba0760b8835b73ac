#include "tests/e2e/harness/broker_process.h"

#include <stdexcept>

#include "tests/e2e/harness/kafka.h"

namespace weir::e2e {

std::vector<std::string> java(const std::vector<std::string>& arguments) {
  std::vector<std::string> command = {"java",
                                      "-XX:TieredStopAtLevel=1",
                                      "-XX:+UseSerialGC",
                                      "-XX:-UsePerfData",
                                      "-Xmx512m",
                                      "-Djava.net.preferIPv4Stack=true",
                                      "-cp",
                                      test_variable("WEIR_TEST_KAFKA_CLASSPATH")};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

std::string output_of(const std::vector<std::string>& arguments,
                      const std::filesystem::path& directory) {
  Process process({.arguments = arguments, .directory = directory});
  if (process.wait() == 0) return process.output();
  throw std::runtime_error(process.command_line() + "failed: " + process.output() + process.log());
}

std::ofstream begin_broker_properties(const std::filesystem::path& directory, int node, int nodes) {
  const std::string library = std::filesystem::absolute("scripts/lib/broker.sh");
  std::ofstream(directory / "log4j2.properties")
      << output_of({"bash", "-c", R"(source "$0" && broker_logging)", library}, directory);
  std::ofstream out(directory / "server.properties");
  out << output_of({"bash", "-c", R"(source "$0" && broker_properties "$1" "$2" 0 0 data)", library,
                    std::to_string(node), std::to_string(nodes)},
                   directory);
  return out;
}

Command broker_command(const std::filesystem::path& directory) {
  return {.arguments = java(
              {"-Dlog4j2.configurationFile=log4j2.properties", "kafka.Kafka", "server.properties"}),
          .directory = directory};
}

void await_broker(Process& broker) {
  try {
    broker.await("the broker serves",
                 [&] { return broker.output().contains("Kafka Server started"); });
  } catch (const std::runtime_error& error) {
    constexpr std::size_t kShown = 8000;
    const std::string log = broker.output() + broker.log();
    throw std::runtime_error(error.what() +
                             ("\n" + log.substr(log.size() - std::min(log.size(), kShown))));
  }
}

}  // namespace weir::e2e
