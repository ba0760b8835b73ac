#include <algorithm>
#include <fstream>
#include <random>
#include <sstream>

#include <fmt/format.h>

#include "tests/api/libraries.h"
#include "tests/e2e/harness/cluster.h"
#include "tests/e2e/harness/values.h"

namespace weir::e2e {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::IsEmpty;

std::string content_of(const fs::path& file) {
  std::ostringstream bytes;
  bytes << std::ifstream(file, std::ios::binary).rdbuf();
  return bytes.str();
}

Words sorted(Words words) {
  std::ranges::sort(words);
  return words;
}

Words sorted_values_of(const Records& records) { return sorted(values_of(records)); }

Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

class CppJob : public OnCluster {
 protected:
  Weir& run_library(const std::string& file, const Words& arguments,
                    const RunOptions& options = {}) {
    Words environment;
    if (!options.kill_at.empty()) environment.push_back("WEIR_KILL_AT=" + options.kill_at);
    return weir(Words{"run", file, "-p", std::to_string(options.parallelism), "-D",
                      "metrics.port=0", "-D", "rest.port=0"} +
                    options.arguments + Words{"--"} + arguments,
                environment);
  }

  /// One of jobs/test_jobs.cpp.
  Weir& run_job(const std::string& which, const Words& arguments, const RunOptions& options = {}) {
    return run_library(library("test-jobs"), Words{"--job", which} + arguments, options);
  }

  Words topics(const std::string& to = "") const {
    return {"--bootstrap", broker_address(), "--input", input,
            "--output=" + (to.empty() ? output : to)};
  }

  /// The broker would otherwise delete records with timestamps from 1970.
  void create_topics_for_old_records() {
    create_topics();
    admin.configure_topic(input, "retention.ms", "-1");
  }

  /// What the Files sink has committed.
  Words committed_lines() const {
    Words lines;
    if (!fs::exists(directory / "done")) return lines;
    for (const auto& file : fs::directory_iterator(directory / "done")) {
      std::ifstream in(file.path());
      for (std::string line; std::getline(in, line);) lines.push_back(line);
    }
    return sorted(lines);
  }

  /// What the job "files" writes in all.
  static Words all_lines() {
    Words lines;
    for (int number = 0; number < 1000; ++number) lines.push_back(std::to_string(number));
    for (int digit = 0; digit < 10; ++digit) {
      lines.push_back(fmt::format("{} 0-150 75", digit));
      lines.push_back(fmt::format("{} 150-300 25", digit));
    }
    return sorted(lines);
  }

  /// Writes lines of the words w0 to w9, and adds what word count makes of them to `fed`.
  void feed_words(int lines) {
    Records records;
    for (int line = 0; line < lines; ++line) {
      records.push_back(
          {.value = fmt::format("W{}, w{}!", line % 10, line % 7), .partition = line % 4});
      for (const int word : {line % 10, line % 7}) {
        fed.push_back({.value = fmt::format("w{} {}", word, ++word_counts_[word])});
      }
    }
    writer.write(input, records);
  }

  void expect_word_counts(Process& run) {
    run.await("every word is counted", [&] { return visible().size() >= fed.size(); });
    Records seen = visible();
    for (Record& record : seen) record.value = record.key.value_or("") + " " + record.value;
    EXPECT_EQ(sorted_values_of(seen), sorted_values_of(fed));
  }

 private:
  std::map<int, int> word_counts_;
};

TEST_F(CppJob, TheManualsFirstJobRuns) {
  Weir& run = run_library(library("totals"), {});
  expect_exit(run, 0, {"Job 'totals' finished"});
  EXPECT_EQ(run.output(), "north 250\nsouth 100\nnorth 300\n");
}

TEST_F(CppJob, ConfigurationGoesFromTheFileToTheJobToTheFlags) {
  write_file("config.yaml", "execution.checkpointing.interval: 7s\nparallelism.default: 3\n");
  const auto plan = [&](const Words& flags) {
    Weir& run = weir(Words{"explain", library("test-jobs"), "--config", "config.yaml"} + flags +
                     Words{"--", "--job", "files"});
    EXPECT_EQ(run.wait(), 0);
    return run.output();
  };
  EXPECT_THAT(plan({}), AllOf(HasSubstr("Job 'test-jobs', a checkpoint every 100 ms"),
                              HasSubstr("numbers  (parallelism 3)"),
                              HasSubstr("splits {next: i64, end: i64}")));
  EXPECT_THAT(plan({"-p", "2", "-D", "execution.checkpointing.interval=9s"}),
              AllOf(HasSubstr("a checkpoint every 9 s"), HasSubstr("numbers  (parallelism 2)")));
}

TEST_F(CppJob, AFileThatDoesNotFitIsRefusedBeforeItRuns) {
  const auto expect_refusal = [&](const std::string& bytes, const std::string& reason) {
    write_file("job.so", bytes);
    Weir& run = run_library("job.so", {});
    expect_exit(run, 2, {"cannot load 'job.so': ", reason});
    EXPECT_EQ(run.output(), "");
  };
  const std::string good = content_of(library("totals"));
  const auto patched = [&](std::size_t at, char byte) {
    return std::string(good).replace(at, 1, 1, byte);
  };
  const std::size_t build = good.find(std::string("\x0c\0\0\0\1\0\0\0Weir\0\0\0\0", 16)) + 16;

  expect_refusal("", "it is not ELF");
  expect_refusal("SELECT 1;", "it is not ELF");
  for (const std::size_t size :
       {std::size_t{20}, std::size_t{100}, good.size() / 2, good.size() - 1}) {
    expect_refusal(good.substr(0, size), "it is cut short");
  }
  expect_refusal(patched(4, 1), "built for a 32-bit or big-endian machine");
  expect_refusal(patched(16, 1), "it is ELF, but not a shared library");
  expect_refusal(patched(18, 21), "it was built for ELF machine 21, and this machine is");
  expect_refusal(patched(build, 99), "built for version 99 of Weir's C++ API");
  expect_refusal(patched(build + 4, 2), "built with libc++, and Weir with libstdc++");
  expect_refusal(patched(build + 8, 2), "built with -D_GLIBCXX_DEBUG, and Weir without");
  expect_refusal(patched(build + 8, 12), "built with -fsanitize=");
  expect_refusal(content_of(library("old-strings")), "built with -D_GLIBCXX_USE_CXX11_ABI=0");
  expect_refusal(content_of(library("libnot-a-job")), "it is not a Weir job");
  expect_refusal(content_of(library("needs-library")), "libnot-a-job.so: cannot open");

  fs::resize_file(directory / "job.so", (std::size_t{256} << 20) + 1);
  expect_exit(run_library("job.so", {}), 2, {"job.so"});
}

TEST_F(CppJob, AJobThatCannotBeDescribedIsRefused) {
  expect_exit(run_job("throws", {"--in", "entry"}), 2, {"test-jobs.so': boom"});
  expect_exit(run_job("throws", {"--in", "entry", "--what", "int"}), 2, {"not a std::exception"});
  expect_exit(run_job("throws", {}), 2, {"it needs the argument --in"});
  expect_exit(run_job("throws", {"--in"}), 2, {"'--in' needs a value"});
  expect_exit(run_job("files", {"--limt=3"}), 2, {"argument '--limt'; did you mean '--limit'?"});
  expect_exit(run_job("empty", {}), 2, {"the job has no source"});
  expect_exit(run_job("copy", topics() + Words{"--option", "scan.error.policy"}), 2,
              {"operator 'rows': ", "did you mean 'scan.errors.policy'?"});
  expect_exit(run_job("copy", topics() + Words{"--option", "format"}), 2, {"only for SQL tables"});
  expect_exit(
      run_job("slow", topics(), {.arguments = {"-D", "execution.checkpointing.interval=0"}}), 2,
      {"is 'exactly-once', which commits at checkpoints, but there are none"});
}

TEST_F(CppJob, AnExceptionFailsTheJobOnceAndNamesTheOperator) {
  const RunOptions fresh{.parallelism = 2, .arguments = {"--fresh"}};
  for (const char* place : {"open", "map", "close"}) {
    expect_exit(run_job("throws", {"--in", place}, fresh), 1, {"'thrower' failed: boom"});
  }
  expect_exit(run_job("throws", {"--in", "key"}, fresh), 1,
              {"'thrower' failed: in its key selector: boom"});
  expect_exit(run_job("throws", {"--in", "map", "--what", "int"}, fresh), 1,
              {"'thrower' failed: it threw something that is not a std::exception"});
}

TEST_F(CppJob, ATransientErrorRestartsTheJob) {
  Weir& run = run_job("throws", {"--in", "map", "--what", "transient"});
  EXPECT_EQ(run.wait(), 0);
  EXPECT_THAT(run.log(), AllOf(HasSubstr("restarts in"), HasSubstr("'thrower' failed: try again")));
  EXPECT_EQ(run.output(), "hello\nhello\n") << "once for each subtask after the broadcast";
}

TEST_F(CppJob, OwnSourceAndSinkAreExactlyOnceThroughKillsAndRescales) {
  run_job("files", {"--limit", "40"}, {.parallelism = 2, .kill_at = "checkpoint.after-publish"})
      .await_kill_point();
  EXPECT_THAT(committed_lines(), IsEmpty());
  run_job("files", {"--limit", "80"}, {.parallelism = 7, .kill_at = "checkpoint.before-publish"})
      .await_kill_point();
  EXPECT_THAT(committed_lines(), Not(IsEmpty())) << "recovery commits";

  // With no checkpoint but the last, the stop itself must commit.
  Weir& stopped = run_job("files", {"--limit", "120"},
                          {.parallelism = 3, .arguments = {"-D", std::string(kInterval) + "=1h"}});
  stopped.await("it writes",
                [&] { return stopped.metric("weir_records_out_total", "two_phase") > 0; });
  EXPECT_EQ(stopped.stop(), 0);
  EXPECT_TRUE(fs::is_empty(directory / "staged"));

  expect_exit(run_job("files", {"--window", "100"}), 2, {"digits", "windows of 150 ms"});
  expect_exit(run_job("files", {}), 0);
  EXPECT_EQ(committed_lines(), all_lines());
}

TEST_F(CppJob, ResumesFromTheFirstReleasesCheckpoint) {
  fs::copy("tests/fixtures/cpp-1", directory, fs::copy_options::recursive);
  fs::create_directory(directory / "done");
  expect_exit(run_job("files", {},
                      {.parallelism = 3, .arguments = {"-D", "execution.checkpointing.dir=."}}),
              0, {"Resuming job"});
  EXPECT_EQ(committed_lines(), all_lines());
}

TEST_F(CppJob, KafkaRecordsReachTheDeserializerAndBadOnesFollowThePolicy) {
  create_topics_for_old_records();
  writer.write(input, {{.key = "k", .value = "a", .partition = 2, .timestamp = 1000},
                       {.value = "bad", .partition = 2, .timestamp = 2000},
                       {.value = "", .partition = 2, .timestamp = 3000}});
  const Words arguments = topics() + Words{"--read", "records", "--commit", "no"};
  expect_exit(run_job("copy", arguments), 1, {"partition 2, offset 1: that is bad"});
  expect_exit(run_job("copy", arguments + Words{"--value", "skip"}), 0, {"rejected 1 record"});
  Words values = sorted_values_of(read_all(output));
  values.erase(std::ranges::unique(values).begin(), values.end());
  EXPECT_THAT(values, ElementsAre("2@0 k 1000", "2@2 - 3000"));
  EXPECT_THAT(admin.group_offsets(input, input), ElementsAre(-1, -1, -1, -1));

  expect_exit(run_job("copy", topics(), {.arguments = {"--fresh"}}), 0);
  EXPECT_THAT(admin.group_offsets(input, input), ElementsAre(0, 0, 3, 0));
}

TEST_F(CppJob, KafkaRecordsCarryHeadersTimestampsAndTopics) {
  for (const std::string& topic : {input, output + "-a", output + "-b"}) {
    admin.create_topic(topic, 1);
  }
  writer.write(input, {{.value = "a", .headers = {{"x", "1"}, {"y", std::nullopt}, {"x", ""}}},
                       {.value = "b"}});
  expect_exit(run_job("route", topics()), 0);
  EXPECT_THAT(sorted_values_of(read_all(output + "-a")), ElementsAre("a x=1 y=null x="));
  const Record record = read_all(output + "-b").at(0);
  EXPECT_EQ(record.timestamp, 1000);
  EXPECT_EQ(record.headers, (Headers{{"h", "b"}, {"h", std::nullopt}}));
}

TEST_F(CppJob, PartitionersHaveFlinksDefaults) {
  create_topics({.input_partitions = 1});
  for (const char* value : {"", "a", "b", "c", "d", "e", "ff"})
    writer.write(input, {{.value = value}});
  const auto sizes = [&](const std::string& route, int partitions, int status, const Words& says) {
    const std::string topic = fmt::format("{}-{}-{}", output, route, partitions);
    admin.create_topic(topic, partitions);
    expect_exit(run_job("copy", topics(topic) + Words{"--route", route}), status, says);
    fs::remove_all(directory / ".weir");
    return admin.end_offsets(topic);
  };
  EXPECT_THAT(sizes("default", 3, 0, {"stay empty: 1, 2"}), ElementsAre(7, 0, 0));
  EXPECT_THAT(sizes("keyed", 3, 0, {}), testing::Each(testing::Lt(7)));
  EXPECT_THAT(sizes("keyed-fixed", 3, 0, {"stay empty: 1, 2"}), ElementsAre(7, 0, 0));
  EXPECT_THAT(sizes("by-length", 3, 0, {}), ElementsAre(1, 5, 1));
  sizes("by-length", 2, 1, {"its record is meant for partition 2, and topic", "has 2 partitions"});
}

TEST_F(CppJob, WordCountIsExactlyOnceThroughKills) {
  create_topics();
  int parallelism = 2;
  for (const char* point :
       {"checkpoint.before-publish", "checkpoint.after-publish", "sink.after-commit"}) {
    feed_words(200);
    run_library(library("word-count"), topics(),
                {.parallelism = parallelism++,
                 .kill_at = point,
                 .arguments = {"-D", std::string(kInterval) + "=100ms"}})
        .await_kill_point();
  }
  feed_words(200);
  Weir& run = run_library(library("word-count"), topics());
  expect_word_counts(run);
  EXPECT_EQ(run.stop(), 0);
  EXPECT_EQ(read_all(output).size(), fed.size());
}

TEST_F(CppJob, FraudDetectionAlertsAlthoughPartitionsAreSilent) {
  create_topics();
  writer.write(
      input, {{.value = "ada,90000,12000"}, {.value = "ada,50,11000"}, {.value = "bob,700,30000"}});
  Weir& run = run_library(library("fraud-detection"), topics(), {.parallelism = 2});
  run.await("there is an alert", [&] { return !visible().empty(); });
  EXPECT_THAT(sorted_values_of(visible()), ElementsAre("ada,90000,12000 after ada,50,11000"));
  writer.write(input, {{.value = "bob,1,5", .partition = 3}});
  run.await("it is printed", [&] { return run.output() == "late: bob,1,5\n"; });
  EXPECT_EQ(run.stop(), 0);
}

TEST_F(CppJob, WindowsAndTimersGiveTheSameOutputThroughRescalesAndAKill) {
  create_topics_for_old_records();
  std::mt19937 random(5);
  std::int64_t time = 1'000'000;
  const auto feed_keys = [&] {
    Records records;
    for (int i = 0; i < 400; ++i) {
      time += static_cast<std::int64_t>(random() % 100);
      records.push_back(
          {.value = fmt::format("key-{}", random() % 60), .partition = i % 4, .timestamp = time});
    }
    writer.write(input, records);
  };
  const auto await_input = [&](Weir& run) {
    const Offsets ends = admin.end_offsets(input);
    run.await_metric(kPosition, std::ranges::fold_left(ends, 0.0, std::plus()));
  };
  const auto finish = [&](Weir& run) {
    await_input(run);
    // The sum over the sink's two subtasks.
    run.await("every window has fired", [&] {
      return run.metric("weir_operator_watermark_timestamp_seconds", "kafka_sink") >=
             2 * (time / 1000 + 50);
    });
    EXPECT_EQ(run.stop(), 0);
  };

  for (const int parallelism : {2, 1, 8, 3}) {
    feed_keys();
    if (parallelism == 3) {
      run_job("windows", topics(), {.parallelism = 8, .kill_at = "checkpoint.after-publish"})
          .await_kill_point();
    }
    Weir& run = run_job("windows", topics(), {.parallelism = parallelism});
    await_input(run);
    EXPECT_EQ(run.stop(), 0);
  }
  feed_keys();
  for (int partition = 0; partition < 4; ++partition) {
    writer.write(input, {{.value = "end", .partition = partition, .timestamp = time + 100'000}});
  }
  finish(run_job("windows", topics(),
                 {.parallelism = 200, .arguments = {"-D", std::string(kInterval) + "=1min"}}));

  const std::string unscaled = output + "-unscaled";
  admin.create_topic(unscaled, 1);
  finish(run_job("windows", topics(unscaled), {.arguments = {"-D", "pipeline.name=unscaled"}}));
  const Words expected = sorted_values_of(read_all(unscaled));
  EXPECT_GT(expected.size(), 3000);
  EXPECT_EQ(sorted_values_of(read_all(output)), expected);
}

TEST_F(CppJob, O3ABoundedAlignedReadFlushesItsWindowsAndCommits) {
  create_topics_for_old_records();
  // The partitions end in a commit marker, a row and an abort, and the last is empty.
  Writer upstream(name + "-upstream");
  upstream.write(input, {{.value = "a", .partition = 0, .timestamp = 1000},
                         {.value = "a", .partition = 2, .timestamp = 70'000}});
  upstream.commit();
  upstream.write(input, {{.value = "aborted", .partition = 2, .timestamp = 80'000}});
  upstream.abort();
  writer.write(input, {{.value = "a", .partition = 1, .timestamp = 30'000}});
  wait_until("the abort is written", [&] { return !admin.has_open_transaction(input); });

  expect_exit(run_job("bounded-windows", topics(), {.parallelism = 2}), 0);
  EXPECT_EQ(sorted_values_of(read_all(output)), (Words{"a 0-60000 2", "a 60000-120000 1"}));
  EXPECT_EQ(admin.group_offsets(input, input), admin.end_offsets(input));
}

TEST_F(CppJob, CheckpointsAndAStopGetPastASlowOperator) {
  create_topics();
  // Five minutes of work, which is far beyond the harness's patience.
  feed(30'000);
  const Words flags = {"-D", std::string(kInterval) + "=1s", "-D",
                       fmt::format("rest.port={}", rest.number())};
  Weir& run = run_job("slow", topics(), {.arguments = flags});
  run.await("output is committed", [&] { return !visible().empty(); });
  run.await_checkpoint();
  run.await("status names it", [&] {
    Weir& status = verb({"status", "test-jobs"});
    return status.wait() == 0 && status.output().contains("'slow' is the slow operator");
  });
  EXPECT_EQ(run.stop(), 0);
  EXPECT_LT(read_all(output).size(), 5'000);
}

class InstalledWeir : public CppJob {
 protected:
  void succeed(const Words& command) {
    Process& process = spawn({.arguments = command});
    ASSERT_EQ(process.wait(), 0) << process.output();
  }

  /// With the machine's own linker, and not the toolchain's.
  void build(const std::string& target) {
    succeed({"env", "PATH=/usr/bin:/bin", WEIR_CMAKE, "--build", "built", "--target", target});
  }
};

TEST_F(InstalledWeir, BuildsAnExampleOutsideTheTreeThatRunsOnACluster) {
  const std::string prefix = directory / "installed";
  // The machine's own compiler, as a user would have.
  const std::string compiler = fs::exists("/usr/bin/g++") ? "/usr/bin/g++" : WEIR_COMPILER;
  fs::copy("examples/cpp", directory / "project");
  ASSERT_NO_FATAL_FAILURE({
    succeed({WEIR_CMAKE, "--install", build_directory(), "--prefix", prefix});
    succeed({WEIR_CMAKE, "-S", "project", "-B", "built", "-G", WEIR_GENERATOR,
             std::string("-DCMAKE_MAKE_PROGRAM=") + WEIR_MAKE_PROGRAM,
             "-DCMAKE_PREFIX_PATH=" + prefix, "-DCMAKE_CXX_COMPILER=" + compiler,
             "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Werror"});
    build("word-count");
  });
  // A sanitized libweir.so would need a sanitized program.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
  build("fraud-detector-test");
  succeed({"built/fraud-detector-test"});
#endif

  create_topics();
  start_job_manager();
  for (int i = 0; i < 2; ++i) start_task_manager(1);
  succeed(Words{"env", "-i", prefix + "/bin/weir", "run", "-m", rest.address(), "-d", "-p", "2",
                "built/word-count.so", "--"} +
          topics());
  // From here on, the cluster has only what it was sent.
  fs::remove_all(directory / "built");
  feed_words(300);
  expect_word_counts(*job_manager);

  feed_words(300);
  task_managers.front()->kill();
  start_task_manager(1);
  await_status("restarts", "1", "word-count");
  expect_word_counts(*job_manager);
  await_status("state", "RUNNING", "word-count");
  result_of({"stop", "word-count"});
  EXPECT_EQ(read_all(output).size(), fed.size());
}

TEST_F(CppJob, AClusterOutlivesAJobThatItCannotLoadAndOneThatThrows) {
  start_job_manager();
  Weir& task_manager = start_task_manager(2);
  // Only the submitter finds the library that this job needs.
  expect_exit(weir({"run", "-m", rest.address(), library("needs-library")},
                   {"LD_LIBRARY_PATH=" + fs::path(library("")).parent_path().string()}),
              2, {"libnot-a-job.so: cannot open"});
  const auto throwing_in = [&](const char* place) -> Weir& {
    return verb({"run", library("test-jobs"), "--", "--job", "throws", "--in", place});
  };
  expect_exit(throwing_in("map"), 1, {"'thrower' failed: boom"});
  expect_exit(throwing_in("nothing"), 0);
  EXPECT_EQ(task_manager.output(), "hello\nhello\n");
}

}  // namespace
}  // namespace weir::e2e
