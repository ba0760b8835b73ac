// Whole programs: the example, killed and frozen ones, and one that is built outside the tree.
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

#include "tests/api/libraries.h"
#include "tests/connectors/kafka/listener/fixture.h"
#include "tests/e2e/harness/secure_broker.h"

namespace weir::listener::test {
namespace {

namespace fs = std::filesystem;
using e2e::Process;
using e2e::Words;

class ListenerService : public Listening {
 protected:
  Process& start_example(const std::string& program = e2e::build_directory() /
                                                      "bin/order-listener") {
    return spawn({.arguments = {program, "--bootstrap", e2e::broker_address(), "--topic", input,
                                "--group", name}});
  }

  Process& start_copier(const Words& more = {}) {
    Words words = {e2e::build_directory() / "tests/bin/listener-copier", e2e::broker_address(),
                   name, input, output};
    words.insert(words.end(), more.begin(), more.end());
    return spawn({.arguments = words});
  }

  /// The number in each line that a process has printed.
  static Numbers ids_from(const Process& process) {
    Numbers ids;
    std::istringstream lines(process.output());
    for (std::string line; std::getline(lines, line) && !lines.eof();) {
      const std::size_t digit = line.find_first_of("0123456789");
      if (digit != std::string::npos) ids.push_back(std::stoll(line.substr(digit)));
    }
    return ids;
  }

  void succeed(const Words& command) {
    Process& process = spawn({.arguments = command});
    ASSERT_EQ(process.wait(), 0) << process.output();
  }
};

std::string text_of(const fs::path& file) {
  return (std::ostringstream() << std::ifstream(file).rdbuf()).str();
}

TEST_F(ListenerService, TheExampleHandlesOrdersAndPutsTheRestAside) {
  admin.create_topic(input, 1);
  writer.write(input, {{.value = R"({"id": 7})"},
                       {.value = "not json"},
                       {.value = R"({"id": "8"})"},
                       {.value = "{}"},
                       {.value = R"({"id": 9, "more": true})"}});
  Process& example = start_example();
  example.await("both are handled", [&] { return ids_from(example).size() == 2; });
  EXPECT_EQ(example.stop(), 0);
  EXPECT_EQ(example.output(), "handled 7\nhandled 9\n");
  EXPECT_THAT(example.log(), HasSubstr("offset 2 goes to topic '" + letters +
                                       "': its value cannot be read: '$.id' is a string"));
  EXPECT_EQ(committed(), Offsets{5});
  EXPECT_EQ(read_all(letters).size(), 3);

  expect_exit(spawn({.arguments = {e2e::build_directory() / "bin/order-listener", "--help"}}), 2,
              {"usage: order-listener"});
}

TEST_F(ListenerService, TheManualShowsTheExample) {
  EXPECT_THAT(text_of("docs/listeners.md"),
              HasSubstr("```cpp\n" + text_of("examples/listener/order_listener.cpp") + "```"));
}

TEST_F(ListenerService, NoRecordIsLostWhenOneOfTwoProcessesIsKilled) {
  create_input(4, 0);
  Process& survivor = start_example();
  survivor.await_log("is assigned");
  Process& victim = start_example();
  victim.await_log("is assigned");
  {
    const std::jthread feeder([&](const std::stop_token& stop) {
      while (!stop.stop_requested() && next_id < 200'000) feed_orders(200);
    });
    victim.await("it is at work", [&] { return ids_from(victim).size() > 1000; });
    victim.kill();
  }
  feed_orders(400);
  await_committed(admin.end_offsets(input));
  EXPECT_EQ(survivor.stop(), 0);

  std::set<std::int64_t> handled;
  for (const Process* process : {&survivor, &victim}) {
    for (const std::int64_t id : ids_from(*process)) handled.insert(id);
  }
  EXPECT_EQ(std::ssize(handled), next_id);
}

TEST_F(ListenerService, TransactionsOutlastAKilledAndAFrozenProcess) {
  create_input(2, 400);
  create_output(output, 2);
  Process& killed = start_copier({R"({"id": 90})"});
  killed.await_log("freezing");
  killed.kill();

  Process& zombie = start_copier({R"({"id": 250})"});
  zombie.await_log("freezing");
  Process& successor = start_copier();
  await_committed({200, 200});
  zombie.signal(SIGCONT);
  zombie.await_log("has dropped out of its group");
  feed_orders(100);
  await_committed({250, 250});
  EXPECT_EQ(zombie.stop(), 0);
  EXPECT_EQ(successor.stop(), 0);
  EXPECT_EQ(anomalies(), "");
}

class ListenerBesideJava : public ListenerService,
                           public testing::WithParamInterface<std::string> {};

TEST_P(ListenerBesideJava, SharesItsGroup) {
  create_input(4, 0);
  const std::string strategy = "org.apache.kafka.clients.consumer." + GetParam() + "Assignor";
  factory.properties["partition.assignment.strategy"] = strategy;
  Container& container = listen();
  await_assigned(container, 4);
  Process& java = kafka_tool("org.apache.kafka.tools.consumer.ConsoleConsumer",
                             {"--topic", input, "--group", name, "--from-beginning",
                              "--command-property", "partition.assignment.strategy=" + strategy,
                              "--command-property", "auto.commit.interval.ms=100"});
  await_assigned(container, 2);
  feed_orders(40);
  await_committed({10, 10, 10, 10});
  EXPECT_EQ(seen.all().size(), 20);
  java.stop();
  feed_orders(40);
  await_committed({20, 20, 20, 20});

  Numbers all = seen.all();
  for (const std::int64_t id : ids_from(java)) all.push_back(id);
  std::ranges::sort(all);
  EXPECT_EQ(all, numbers(0, 80));
}

INSTANTIATE_TEST_SUITE_P(Strategies, ListenerBesideJava,
                         testing::Values("Range", "CooperativeSticky"));

/// Gives later tests of the same process the usual broker again.
struct UsualBroker {
  ~UsualBroker() { setenv("WEIR_TEST_KAFKA", address.c_str(), 1); }

  const std::string address = e2e::broker_address();
};

/// The broker comes before the rest of the fixture, which talks to it.
class SecuredListener : UsualBroker, protected e2e::SecureBroker, public Listening {};

TEST_F(SecuredListener, FailsWithWhatItLacksAndLosesNothing) {
  create_input(1, 1);
  writer.write(input, {{.value = "garbage"}});
  factory.properties.insert_or_assign("bootstrap.servers", sasl_plain.address());
  factory.properties.insert({{"security.protocol", "SASL_PLAINTEXT"},
                             {"sasl.mechanism", "SCRAM-SHA-256"},
                             {"sasl.username", kUser},
                             {"sasl.password", "wrong"}});
  const auto failure = [&] {
    Container& container = listen();
    await_state(container, State::kFailed);
    return container.error();
  };
  EXPECT_THAT(failure(), HasSubstr("refused the user name or password"));
  factory.properties["sasl.password"] = kPassword;
  allow({{"Topic", input, "READ"}});
  EXPECT_THAT(failure(), HasSubstr("READ on group '" + name + "'"));
  allow({{"Group", name, "READ"}});
  EXPECT_THAT(failure(), HasSubstr("on topic '" + letters + "'"));
  allow({{"Topic", letters, "WRITE"}});
  EXPECT_THAT(failure(), HasSubstr("CREATE on topic '" + letters + "'"));
  EXPECT_EQ(committed(), Offsets{1});

  allow({{"Topic", letters, "CREATE"}});
  listen();
  await_committed({2});
  EXPECT_THAT(seen.all(), ElementsAre(0));
  EXPECT_EQ(read_all(letters).size(), 1);
}

TEST_F(ListenerService, BuildsOutsideTheTreeWithoutTheRuntime) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "a sanitized library would need a sanitized program";
#endif
  const std::string prefix = directory / "installed";
  // The machine's own compiler and linker, as a user would have.
  const std::string compiler = fs::exists("/usr/bin/g++") ? "/usr/bin/g++" : WEIR_COMPILER;
  fs::copy("examples/listener", directory / "project");
  // The first sample is the example, so this builds it and compiles the others.
  fs::copy(e2e::build_directory() / "generated/docs/listener_samples.cpp",
           directory / "project/order_listener.cpp", fs::copy_options::overwrite_existing);
  ASSERT_NO_FATAL_FAILURE({
    succeed({WEIR_CMAKE, "--install", e2e::build_directory(), "--prefix", prefix});
    succeed({WEIR_CMAKE, "-S", "project", "-B", "built", "-G", WEIR_GENERATOR,
             std::string("-DCMAKE_MAKE_PROGRAM=") + WEIR_MAKE_PROGRAM,
             "-DCMAKE_PREFIX_PATH=" + prefix, "-DCMAKE_CXX_COMPILER=" + compiler,
             "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Wpedantic -Werror",
             "-DCMAKE_NO_SYSTEM_FROM_IMPORTED=ON"});
    succeed({"env", "PATH=/usr/bin:/bin", WEIR_CMAKE, "--build", "built"});
  });

  const std::string program = directory / "built/order-listener";
  Process& libraries = spawn({.arguments = {"ldd", program}});
  ASSERT_EQ(libraries.wait(), 0);
  EXPECT_THAT(libraries.output(), HasSubstr(prefix));
  for (const char* heavy : {"libweir.so", "rocksdb", "grpc", "protobuf", "boost"}) {
    EXPECT_THAT(libraries.output(), testing::Not(HasSubstr(heavy)));
  }

  create_input(1, 1);
  writer.write(input, {{.value = "garbage"}});
  Process& example = start_example(program);
  await_committed({2});
  EXPECT_EQ(example.stop(), 0);
  EXPECT_EQ(example.output(), "handled 0\n");
  EXPECT_THAT(example.log(), HasSubstr("its value cannot be read"));
}

}  // namespace
}  // namespace weir::listener::test
