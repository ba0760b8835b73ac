// Jobs that need no broker: files, generated rows and the terminal.

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <list>
#include <unistd.h>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/e2e/harness/process.h"

namespace weir::e2e {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;
using Lines = std::vector<std::string>;

constexpr auto kCheckpoints = "SET 'execution.checkpointing.interval' = '20ms';";
constexpr auto kInput = R"(
CREATE TABLE src (id INT, s STRING) WITH ('connector' = 'filesystem', 'path' = 'in', 'format' = 'csv');)";
constexpr auto kOutput = R"(
CREATE TABLE dst (id INT, s STRING) WITH ('connector' = 'filesystem', 'path' = 'out', 'format' = 'csv');)";

std::string numbers(int last, const std::string& rate = "1000000") {
  return fmt::format(R"(
CREATE TABLE numbers (n INT) WITH ('connector' = 'datagen', 'rows-per-second' = '{}',
  'fields.n.kind' = 'sequence', 'fields.n.start' = '1', 'fields.n.end' = '{}');)",
                     rate, last);
}

class WithoutKafka : public testing::Test {
 protected:
  WithoutKafka() {
    fs::remove_all(directory_);
    fs::create_directories(directory_ / "in");
  }
  ~WithoutKafka() override {
    for (Process& run : runs_) {
      if (HasFailure()) std::cerr << run.command_line() << "\n" << run.log();
    }
    runs_.clear();
    fs::remove_all(directory_);
  }

  void put(const std::string& name, const std::string& text) const {
    std::ofstream(directory_ / name) << text;
  }

  Process& start(const std::string& sql, int parallelism = 1, const std::string& kill_at = "",
                 const Lines& more_arguments = {}) {
    put("job.sql", sql);
    Command command{
        .arguments = {weir_program(), "run", "job.sql", "-p", std::to_string(parallelism), "-D",
                      "rest.port=0", "-D", "metrics.port=0"},
        .environment = {"WEIR_KILL_AT=" + kill_at},
        .directory = directory_};
    command.arguments.insert(command.arguments.end(), more_arguments.begin(), more_arguments.end());
    return runs_.emplace_back(command);
  }

  /// What a job that must succeed prints.
  std::string output_of(const std::string& sql, int parallelism = 1) {
    Process& run = start(sql, parallelism);
    EXPECT_EQ(run.wait(), 0);
    return run.output();
  }

  /// The sorted lines of the output files whose names begin so.
  Lines written(std::string_view prefix = "part-") const {
    Lines lines;
    std::error_code absent;
    for (const auto& entry : fs::recursive_directory_iterator(directory_ / "out", absent)) {
      if (!entry.path().filename().string().starts_with(prefix)) continue;
      std::ifstream file(entry.path());
      for (std::string line; std::getline(file, line);) lines.push_back(line);
    }
    std::ranges::sort(lines);
    return lines;
  }

  /// Writes that many rows to five input files, and returns them sorted.
  Lines fill_input(int count) const {
    Lines lines;
    Lines texts(5);
    for (int id = 0; id < count; ++id) {
      texts[id % texts.size()] += lines.emplace_back(fmt::format("{},row{}", id, id)) + "\n";
    }
    for (std::size_t i = 0; i < texts.size(); ++i) put(fmt::format("in/{}.csv", i), texts[i]);
    std::ranges::sort(lines);
    return lines;
  }

  const fs::path directory_ = fs::temp_directory_path() / fmt::format("weir-files-{}", getpid());
  std::list<Process> runs_;
};

TEST_F(WithoutKafka, ShowsASelectAsATable) {
  EXPECT_EQ(output_of(numbers(2) + "SELECT n, NULLIF(n, 1) > 0 AS big FROM numbers;"),
            "+-------------+--------+\n"
            "|           n |    big |\n"
            "+-------------+--------+\n"
            "|           1 | <NULL> |\n"
            "|           2 |   TRUE |\n"
            "+-------------+--------+\n"
            "Received a total of 2 rows\n");
}

TEST_F(WithoutKafka, ShowsTheKindsOfChangesIfASelectUpdates) {
  const std::string table = output_of(numbers(9) + "SELECT SUM(n) AS total FROM numbers;", 3);
  EXPECT_THAT(table, HasSubstr("| op |       total |\n"));
  EXPECT_THAT(table, testing::ContainsRegex("\\| \\+[IU] \\| +45 \\|\n\\+-"));
}

TEST_F(WithoutKafka, EndsTheTableOfAnEndlessSelectWhenStopped) {
  Process& run = start("CREATE TABLE t (n INT) WITH ('connector' = 'datagen'); SELECT n FROM t;");
  run.await("rows are shown", [&] { return !run.output().empty(); });
  EXPECT_EQ(run.stop(), 0);
  EXPECT_THAT(run.output(), HasSubstr("-+\nReceived a total of "));
}

TEST_F(WithoutKafka, GoesOnFromAStoredSavepointOfEveryKindOfStep) {
  fs::copy("tests/fixtures/stateful-1", directory_, fs::copy_options::recursive);
  put("in/2.csv", "a,8,2024-01-01 00:00:14\nz,0,2024-01-01 01:00:00\n");
  std::string sql;
  std::getline(std::ifstream(directory_ / "job.sql"), sql, '\0');
  Process& run = start(sql, 3, "", {"-s", "savepoint"});
  std::ifstream expected(directory_ / "expected.txt");
  std::size_t rows = 0;
  for (std::string row; std::getline(expected, row); ++rows) {
    run.await("it prints " + row, [&] { return run.output().contains(row); });
  }
  EXPECT_EQ(rows, 30);
  EXPECT_EQ(run.stop(), 0);
  EXPECT_THAT(written(), ElementsAre("a,8", "z,0"));
}

TEST_F(WithoutKafka, KeepsUncommittedFilesWhileTheirDirectoryIsAway) {
  const Lines rows = fill_input(10);
  const std::string sql =
      std::string(kInput) + kOutput + kCheckpoints + "INSERT INTO dst TABLE src;";
  ASSERT_EQ(start(sql, 1, "checkpoint.after-publish").wait(), Process::kKilled);
  fs::rename(directory_ / "out", directory_ / "away");
  Process& refused = start(sql);
  EXPECT_EQ(refused.wait(), 2);
  EXPECT_THAT(refused.log(), HasSubstr("has files to commit"));
  fs::rename(directory_ / "away", directory_ / "out");
  output_of(sql);
  EXPECT_EQ(written(), rows);
}

TEST_F(WithoutKafka, RefusesToWriteOneRowAsTwoLines) {
  Process& run = start(
      "CREATE TABLE dst (s STRING) WITH ('connector' = 'filesystem', 'path' = 'out', 'format' = "
      "'raw');"
      "INSERT INTO dst VALUES ('a' || CHR(10) || 'b')");
  EXPECT_NE(run.wait(), 0);
  EXPECT_THAT(run.log(), HasSubstr("holds a line break"));
  EXPECT_THAT(written(), IsEmpty());
}

TEST_F(WithoutKafka, RefusesANewStepOverUpdatesThatItHasMissed) {
  const std::string totals = kCheckpoints + numbers(4) +
                             "CREATE VIEW v AS SELECT n, COUNT(*) AS c FROM numbers GROUP BY n;"
                             "SELECT * FROM v;";
  output_of(totals);
  Process& run = start(totals + "SELECT SUM(c) FROM v;");
  EXPECT_EQ(run.wait(), 2);
  EXPECT_THAT(run.log(), HasSubstr("is new, but its input takes back rows"));
}

TEST_F(WithoutKafka, PrintsAndDiscardsRows) {
  EXPECT_EQ(output_of(numbers(2) + R"(
CREATE TABLE shown (n INT, a ARRAY<INT>, t TIMESTAMP(3)) WITH ('connector' = 'print', 'print-identifier' = 'p');
CREATE TABLE gone (n INT) WITH ('connector' = 'blackhole');
EXECUTE STATEMENT SET BEGIN
  INSERT INTO shown SELECT n, ARRAY[n, 0], TIMESTAMP '2024-01-02 10:00:00' FROM numbers;
  INSERT INTO gone SELECT n FROM numbers;
END;)"),
            "p> +I[1, [1, 0], 2024-01-02T10:00]\np> +I[2, [2, 0], 2024-01-02T10:00]\n");
  EXPECT_THAT(runs_.back().log(), HasSubstr("read 2 records, wrote 4 rows"));
}

TEST_F(WithoutKafka, CopiesFilesExactlyOnceThroughKillsAndRescales) {
  const Lines input = fill_input(100'000);
  const std::string job =
      fmt::format("{}{}{}INSERT INTO dst SELECT * FROM src;", kCheckpoints, kInput, kOutput);
  EXPECT_EQ(start(job, 2, "checkpoint.before-publish").wait(), Process::kKilled);
  EXPECT_THAT(written(), IsEmpty());
  EXPECT_EQ(start(job, 3, "checkpoint.after-publish").wait(), Process::kKilled);
  EXPECT_THAT(written(), IsEmpty());
  EXPECT_EQ(start(job, 1, "recovery.during-replay").wait(), Process::kKilled);
  EXPECT_FALSE(written().empty());
  EXPECT_EQ(start(job, 4).wait(), 0);
  EXPECT_TRUE(written() == input);
  EXPECT_THAT(written(".part-"), IsEmpty());
}

TEST_F(WithoutKafka, WritesASequenceExactlyOnceThroughKillsAtAnyMoment) {
  const auto job = [](const std::string& rate) {
    return kCheckpoints + numbers(20'000, rate) + kOutput +
           "INSERT INTO dst SELECT n, 'x' FROM numbers;";
  };
  for (const int parallelism : {3, 1, 2}) {
    const std::size_t before = written().size();
    Process& run = start(job("200"), parallelism);
    run.await("more is committed", [&] { return written().size() > before + 30; });
    run.kill();
  }
  EXPECT_EQ(start(job("200"), 2, "sink.after-commit:3").wait(), Process::kKilled);
  EXPECT_EQ(start(job("1000000"), 3).wait(), 0);
  Lines expected;
  for (int n = 1; n <= 20'000; ++n) expected.push_back(fmt::format("{},x", n));
  std::ranges::sort(expected);
  EXPECT_TRUE(written() == expected);
}

TEST_F(WithoutKafka, CommitsTheLastCheckpointEvenWhenStartingOver) {
  const std::string job = kCheckpoints + numbers(1) + kOutput + "INSERT INTO dst SELECT n, ";
  EXPECT_EQ(start(job + "'old' FROM numbers;", 1, "checkpoint.after-publish").wait(),
            Process::kKilled);
  EXPECT_EQ(start(job + "'new' FROM numbers;", 1, "", {"--fresh"}).wait(), 0);
  EXPECT_THAT(written(), ElementsAre("1,new", "1,old"));
}

TEST_F(WithoutKafka, NamesAMissingPathAndABadLine) {
  const std::string job =
      fmt::format("{}{}INSERT INTO dst SELECT 10 / id, s FROM src;", kInput, kOutput);
  put("in/a.csv", "1,a\n0,b\n");
  EXPECT_EQ(start(job).wait(), 1);
  EXPECT_THAT(runs_.back().log(), HasSubstr("/in/a.csv', line 2"));
  EXPECT_THAT(written(""), IsEmpty());
  fs::remove_all(directory_ / "in");
  EXPECT_EQ(start(job).wait(), 2);
  EXPECT_THAT(runs_.back().log(), HasSubstr("/in': No such file or directory"));
}

TEST_F(WithoutKafka, TakesAScriptAndAConfigurationAsEditorsSaveThem) {
  const std::string mark = "\xEF\xBB\xBF";
  for (const std::string end : {"\n", "\r\n", "\r"}) {
    put("config.yaml", fmt::format("{0}# Settings{1}pipeline:{1}  name:\t\"größe\" # why{1}{1}"
                                   "execution.checkpointing.interval: 10 min",
                                   mark, end));
    Process& run = start(
        fmt::format(
            "{0}-- A job{1}select\t/* one */ größe{1}from (values (41 + 1)) as t(größe) -- end",
            mark, end),
        1, "", {"--config", "config.yaml", "--fresh"});
    EXPECT_EQ(run.wait(), 0);
    EXPECT_THAT(run.output(), HasSubstr(" 42 |"));
    EXPECT_THAT(run.log(), HasSubstr("'größe'"));
  }
}

TEST_F(WithoutKafka, NamesWhatAWordProcessorDidToAConfiguration) {
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"pipeline.name: “orders”\n", "config.yaml:1:16: this is a curly quote"},
           {"pipeline.name:\u00A0orders\n", "config.yaml:1:1: this has a no-break"},
           {"pipeline:\n\tname: orders\n", "indented with a tab"},
           {"pipeline.name: caf\xE9\n", "save the file as UTF-8"},
           {"pipeline.name: a\n---\nparallelism.default: 2\n",
            "config.yaml:3:1: a second document"}}) {
    put("config.yaml", text);
    Process& run = start("SELECT 1", 1, "", {"--config", "config.yaml"});
    EXPECT_EQ(run.wait(), 2) << text;
    EXPECT_THAT(run.log(), HasSubstr(cause));
  }
}

// A sanitizer's own memory is far beyond any such cap.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
TEST_F(WithoutKafka, EnforcesTheLimitsOfFormatsUnderAMemoryCap) {
  const auto refusal = [&](std::string_view format) {
    put("job.sql", fmt::format("CREATE TABLE t (s STRING) WITH ('connector' = 'filesystem', 'path' "
                               "= 'in', 'format' = '{}'); SELECT s FROM t",
                               format));
    Process& run = runs_.emplace_back(
        Command{.arguments = {"bash", "-c", "ulimit -S -s 2048 -d 1048576 && exec \"$@\"", "-",
                              weir_program(), "run", "job.sql", "-D", "rest.port=0", "-D",
                              "metrics.port=0"},
                .directory = directory_});
    EXPECT_EQ(run.wait(), 1);
    return run.log();
  };
  put("in/f", std::string(10 << 20, '['));
  EXPECT_THAT(
      refusal("json"),
      HasSubstr("line 1: invalid JSON at byte 1000: objects and arrays nest more than 1,000 deep"));
  put("in/f", std::string(10 << 20, ','));
  EXPECT_THAT(refusal("csv"), HasSubstr("line 1: the row has 10,485,761 cells"));
  // The rest of the file is a hole, which takes no room on the disk.
  fs::resize_file(directory_ / "in/f", std::uintmax_t{4} << 30);
  for (const char* format : {"json", "csv", "raw"}) {
    EXPECT_THAT(refusal(format), HasSubstr("the record at line 1 has more than 256 MiB"));
  }
}
#endif

TEST_F(WithoutKafka, WritesPartitionsAndReadsThemBack) {
  const std::string table = R"(
CREATE TABLE dst (odd INT, n INT) PARTITIONED BY (odd) WITH ('connector' = 'filesystem', 'path' = 'out',
  'format' = 'json', 'sink.partition-commit.policy.kind' = 'success-file');)";
  output_of(numbers(3) + table + "INSERT INTO dst SELECT MOD(n, 2), n FROM numbers;", 2);
  EXPECT_THAT(written(), ElementsAre(R"({"n":1})", R"({"n":2})", R"({"n":3})"));
  EXPECT_TRUE(fs::exists(directory_ / "out/odd=1/_SUCCESS"));
  EXPECT_THAT(output_of(table + "SELECT odd, n FROM dst WHERE n > 2;"),
              HasSubstr(" 1 |           3 |\n"));
}

TEST_F(WithoutKafka, LooksRowsUpInAFile) {
  put("in/names.csv", "1,one\n3,three\n");
  output_of(numbers(3) + kInput + kOutput + R"(
CREATE VIEW timed AS SELECT n, PROCTIME() AS pt FROM numbers;
INSERT INTO dst SELECT n, s FROM timed LEFT JOIN src FOR SYSTEM_TIME AS OF timed.pt ON n = id;)",
            2);
  EXPECT_THAT(written(), ElementsAre("1,one", "2,", "3,three"));
}

TEST_F(WithoutKafka, LosesNoRowOfAWindowToTheOrderOfFiles) {
  put("in/a.csv", "2024-01-01 10:05:00\n2024-01-01 10:06:00\n");
  put("in/b.csv", "2024-01-01 10:00:00\n2024-01-01 10:05:30\n");
  output_of(kOutput + std::string(R"(
CREATE TABLE events (ts TIMESTAMP(3), WATERMARK FOR ts AS ts)
  WITH ('connector' = 'filesystem', 'path' = 'in', 'format' = 'csv');
INSERT INTO dst SELECT CAST(COUNT(*) AS INT), DATE_FORMAT(window_start, 'HH:mm')
FROM TABLE(TUMBLE(TABLE events, DESCRIPTOR(ts), INTERVAL '1' MINUTE)) GROUP BY window_start, window_end;)"));
  EXPECT_THAT(written(), UnorderedElementsAre("1,10:00", "2,10:05", "1,10:06"));
}

}  // namespace
}  // namespace weir::e2e
