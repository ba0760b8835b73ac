#include <algorithm>
#include <filesystem>
#include <map>
#include <random>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "base/file.h"
#include "connectors/filesystem/partitions.h"
#include "tests/connectors/harness.h"
#include "tests/support/errors.h"
#include "tests/support/scratch_directory.h"

namespace weir::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;
using testing::SizeIs;

constexpr std::int64_t kHour = 3'600'000;

/// Each row's `id` is its watermark.
struct IdAsWatermark final : WatermarkGenerator {
  ColumnPtr propose(const RowBatch& rows) override { return rows.columns()[0]; }
  static std::unique_ptr<WatermarkGenerator> make() { return std::make_unique<IdAsWatermark>(); }
};

class Files : public testing::Test, protected Planner {
 protected:
  void put(const std::string& name, const std::string& text) const {
    fs::create_directories((root / name).parent_path());
    File::create(root / name).write(text);
  }

  std::vector<std::string> rows() { return show(table, load(table)); }
  std::string failure() {
    return message_of(ErrorKind::kPermanent, [&] { load(table); });
  }

  static void write(Subtask& sink, std::int64_t id, std::string_view text) {
    Column ids(Storage::kInt64);
    ids.append(id);
    Column texts(Storage::kBytes);
    texts.append_nullable_bytes(text);
    sink->process(std::make_shared<const RowBatch>(
                      1, std::vector{share(std::move(ids)), share(std::move(texts))}),
                  sink);
  }

  /// For each file whose name begins so, its directory and its text.
  std::multimap<std::string, std::string> files(std::string_view prefix) const {
    std::multimap<std::string, std::string> found;
    for (const auto& entry : fs::recursive_directory_iterator(root)) {
      if (!entry.path().filename().string().starts_with(prefix)) continue;
      found.emplace(entry.path().parent_path().lexically_relative(root),
                    read_file(entry.path(), 1000));
    }
    return found;
  }

  const ScratchDirectory directory;
  const fs::path root = directory.path();
  Table table{.name = "t",
              .columns = {{"id", {TypeId::kBigInt}}, {"s", DataType::string()}},
              .options = {{"connector", "filesystem"}, {"path", root}, {"format", "csv"}}};
};

TEST_F(Files, ReadsVisibleFilesAtAnyDepthInTheOrderOfTheirNames) {
  put("b/c.csv", "2,\"x\ny\"\r\n\n3,z");
  put("a.csv", "1,a\n");
  put("empty", "");
  for (const char* hidden : {".a", "_b", "_c/d"}) put(hidden, "bad");
  EXPECT_THAT(rows(),
              ElementsAre(R"({"id":1,"s":"a"})", R"({"id":2,"s":"x\ny"})", R"({"id":3,"s":"z"})"));
  table.options["source.path.regex-pattern"] = ".*/a\\.csv";
  EXPECT_THAT(rows(), SizeIs(1));
  table.options["path"] = "file://" + (root / "a.csv").string();
  EXPECT_THAT(rows(), SizeIs(1));
}

TEST_F(Files, TakesColumnsFromDirectoriesAndMetadata) {
  table.columns.push_back({"_day", {TypeId::kDate}});
  table.columns.push_back({"name", DataType::string(), "file.name"});
  table.columns.push_back({"size", {TypeId::kBigInt}, "file.size"});
  table.partition_keys = {2, 1};
  put("_day=2024-02-29/s=a%2Fb/f", "1\n");
  put("_day=__DEFAULT_PARTITION__/s=50%/g", "22\n");
  EXPECT_THAT(rows(), ElementsAre(R"({"id":1,"s":"a/b","_day":"2024-02-29","name":"f","size":2})",
                                  R"({"id":22,"s":"50%","_day":null,"name":"g","size":3})"));
  put("stray", "3\n");
  EXPECT_EQ(
      failure(),
      "cannot read partition column 's' of 'stray': no directory of the file is named 's=...'");
}

TEST_F(Files, NamesTheLineOfABadRecordOrSkipsIt) {
  table.options["csv.ignore-first-line"] = "true";
  put("f", "id,s\n1,\"a\nb\"\n2,\"never closed\n3,c\n");
  EXPECT_THAT(failure(), HasSubstr("/f', line 4: invalid CSV: cell 2 has no closing quote"));
  table.options["scan.errors.policy"] = "skip";
  EXPECT_THAT(rows(), ElementsAre(R"({"id":1,"s":"a\nb"})", R"({"id":3,"s":"c"})"));
  put("f", "id,s\n1,\"stray\n2,b\n3,\"c\"\n");
  EXPECT_THAT(rows(), ElementsAre(R"({"id":2,"s":"b"})", R"({"id":3,"s":"c"})"));
  put("g.gz", "");
  EXPECT_THAT(failure(), HasSubstr("g.gz': compressed files are not supported"));
}

TEST_F(Files, ReadsEachRecordOnceThroughRescales) {
  std::mt19937 random(1);
  std::vector<std::int64_t> expected;
  for (int file = 0; file < 5; ++file) {
    std::string text;
    for (int count = file * 700; count > 0; --count) {
      // Some are larger than a block.
      const std::size_t padding = random() % 1000 == 0 ? 600'000 : random() % 400;
      expected.push_back(std::ssize(expected));
      text += fmt::format("{},\"\n{}\"\n", expected.back(), std::string(padding, 'x'));
    }
    put(std::to_string(file), text);
  }
  for (int round = 0; round < 5; ++round) {
    std::vector<std::int64_t> values = read_through_rescales(source(table), random);
    std::ranges::sort(values);
    ASSERT_EQ(values, expected);
  }
}

TEST_F(Files, HoldsTheWatermarkAtTheLowestOfTheUnfinishedFiles) {
  put("a", "100,\n110,\n");
  put("b", "10,\n20,\n30,\n");
  const ConnectorPlan plan = source(table, IdAsWatermark::make);
  Deployment alone(plan, 1);
  for (const Watermark expected : {kNoWatermark, kNoWatermark, Watermark{10}, Watermark{20}}) {
    alone[0].read();
    EXPECT_EQ(alone[0].watermark, expected);
  }

  Deployment both(plan, 2);
  both[0].read();
  both[1].read();
  Deployment merged(plan, 1, both.snapshot());
  merged[0].read();
  EXPECT_EQ(merged[0].watermark, 10);
}

TEST_F(Files, ReadsEachNewFileOfAMonitoredDirectoryOnce) {
  table.options["source.monitor-interval"] = "1ms";
  const ConnectorPlan plan = source(table);
  Deployment first(plan, 1);
  put("b", "1,\n");
  first[0].read();
  Deployment second(plan, 1, first.snapshot());
  for (const char* name : {"c", "a"}) {
    put(".new", fmt::format("2,{}\n", name));
    fs::rename(root / ".new", root / name);
    second[0].read();
  }
  EXPECT_THAT(show(table, second[0].batches),
              ElementsAre(R"({"id":2,"s":"c"})", R"({"id":2,"s":"a"})"));
}

TEST_F(Files, RefusesPositionsThatNoLongerFit) {
  put("f", "1,a\n2,b\n");
  Deployment first(source(table), 1);
  first[0].read();
  const OperatorState saved = first.snapshot();
  put("f", "100,a\n");
  EXPECT_THAT(
      message_of(ErrorKind::kPermanent, [&] { Deployment(source(table), 1, saved)[0].read(); }),
      HasSubstr("/f': it has changed before line 2, where the job had come to"));
  table.options["path"] = "elsewhere";
  EXPECT_THAT(message_of(ErrorKind::kUsage, [&] { Deployment(source(table), 1, saved); }),
              HasSubstr("but the table now reads 'elsewhere'"));
}

TEST_F(Files, ShowsRowsOnlyOnceTheirCheckpointIsComplete) {
  Deployment job(sink(table), 1);
  write(job[0], 1, "a b");
  EXPECT_TRUE(job.snapshot(1).has_pending_output());
  write(job[0], 2, "aborted");
  job.snapshot(2);
  EXPECT_THAT(files("part-"), IsEmpty());
  job[0].complete(1);
  EXPECT_THAT(files("part-"), ElementsAre(Pair(".", "1,\"a b\"\n")));
  job.snapshot(3);
  job[0].complete(3);
  EXPECT_THAT(rows(), SizeIs(2));
  EXPECT_FALSE(job.snapshot(4).has_pending_output());
}

TEST_F(Files, RecoveryCommitsTheCheckpointAndRemovesWhatFollowedIt) {
  Deployment crashed(sink(table), 2);
  Deployment neighbour(sink(table), 1);
  write(crashed[0], 1, "committed");
  write(crashed[1], 2, "pending");
  const OperatorState saved = crashed.snapshot(1);
  crashed[0].complete(1);
  write(crashed[1], 3, "replayed");
  crashed.snapshot(2);
  write(neighbour[0], 4, "other");
  neighbour.snapshot(1);
  for (const std::uint64_t attempt : {2, 3}) {
    const Deployment resumed(sink(table), 3, saved, attempt);
    EXPECT_THAT(rows(), ElementsAre(HasSubstr("committed"), HasSubstr("pending")));
    EXPECT_THAT(files(".part-"), ElementsAre(Pair(".", "4,other\n")));
  }
}

TEST_F(Files, FailsIfUncommittedRowsAreTakenAway) {
  Deployment job(sink(table), 1);
  write(job[0], 1, "a");
  job.snapshot(1);
  fs::remove(fs::directory_iterator(root)->path());
  EXPECT_THAT(message_of(ErrorKind::kPermanent, [&] { job[0].complete(1); }),
              HasSubstr("something has changed or removed"));
}

TEST_F(Files, RollsFilesBySizeInTheDirectoriesOfTheirPartitions) {
  table.partition_keys = {1};
  table.options["sink.rolling-policy.file-size"] = "4b";
  Deployment job(sink(table), 1);
  for (const std::int64_t id : {1, 2, 3}) write(job[0], id, "../a:b");
  write(job[0], 4, {});
  write(job[0], 5, " ");
  EXPECT_THROW(write(job[0], 6, std::string(300, 'x')), RowError);
  job.snapshot(1);
  job[0].complete(1);
  EXPECT_THAT(files("part-"), testing::UnorderedElementsAre(
                                  Pair("s=..%2Fa%3Ab", "1\n2\n"), Pair("s=..%2Fa%3Ab", "3\n"),
                                  Pair("s=__DEFAULT_PARTITION__", "4\n5\n")));
}

TEST_F(Files, SpellsDecimalsAndTimesAsFlinkDoesInFiles) {
  table.columns = {{"d", DataType::decimal(5, 2)}, {"t", {TypeId::kTimestamp, 3}}};
  table.partition_keys = {1};
  put("t=2024-01-02 10:00:01.12/f", "100\n");
  Deployment job(sink(table), 1);
  job[0]->process(load(table).at(0), job[0]);
  job.snapshot(1);
  job[0].complete(1);
  EXPECT_THAT(files("part-"), ElementsAre(Pair("t=2024-01-02T10%3A00%3A01.120", "1E+2\n")));
}

TEST_F(Files, MarksAPartitionCompleteOnceTheWatermarkHasPassedIt) {
  table.partition_keys = {1};
  table.options.insert({{"sink.partition-commit.policy.kind", "success-file"},
                        {"sink.partition-commit.trigger", "partition-time"},
                        {"sink.partition-commit.delay", "1 h"},
                        {"sink.partition-commit.watermark-time-zone", "Europe/Paris"},
                        {"partition.time-extractor.timestamp-pattern", "1970-01-01 $s:00:00"}});
  Deployment first(sink(table), 1);
  write(first[0], 1, "03");
  write(first[0], 2, "04");
  Deployment job(sink(table), 1, first.snapshot(), 2);
  std::uint64_t barrier = 0;
  const auto complete_at = [&](Watermark watermark) {
    job[0]->on_watermark(watermark, job[0]);
    job.snapshot(++barrier);
    job[0].complete(barrier);
    return files("_SUCCESS");
  };
  EXPECT_THAT(complete_at(3 * kHour), IsEmpty());
  EXPECT_THAT(complete_at((3 * kHour) + 1), ElementsAre(Pair("s=03", "")));
  EXPECT_THAT(complete_at(kFinalWatermark), SizeIs(2));
}

TEST(PartitionClock, ReadsATimeFromSeveralKeys) {
  const files::Partitioning partitioning{
      .keys = {{"d", DataType::string()}, {"dh", DataType::string()}}};
  const auto time_of = [&](const std::string& pattern, const std::string& spelling) {
    return files::PartitionClock{pattern, spelling}.time_of("d=19700102/dh=03%3A30/", partitioning);
  };
  EXPECT_EQ(time_of("$d", "yyyyMMdd"), 24 * kHour);
  EXPECT_EQ(time_of("$dT$dh", "yyyyMMdd'T'HH:mm"), 55 * kHour / 2);
  EXPECT_THAT(
      message_of(ErrorKind::kPermanent, [&] { time_of("$d", ""); }),
      HasSubstr("gives the time '19700102', which is not spelled as 'yyyy-MM-dd HH:mm:ss'"));
}

TEST_F(Files, OpensTheStatesOfVersion1) {
  const auto sized = [](const std::string& text) {
    return static_cast<char>(text.size()) + "\0\0\0"s + text;
  };
  put(".staged", "1,a\n2,b\n");
  const Deployment writer(
      sink(table), 1,
      OperatorState{.coordinator = "\1" + sized("id") + sized(root),
                    .subtasks = {{.bytes = "\1\1\0\0\0"s + sized(".staged") + sized("d/f")}}});
  const auto number = [](char value) { return value + std::string(7, '\0'); };
  Deployment reader(
      source(table), 1,
      OperatorState{.coordinator = "\1" + sized(root) + sized(root),
                    .subtasks = {{.bytes = "\1" + number(0) + "\1\0\0\0"s + sized("d/f") +
                                           number(4) + number(1) + number(9)}}});
  reader[0].read();
  EXPECT_THAT(show(table, reader[0].batches), ElementsAre(R"({"id":2,"s":"b"})"));
  EXPECT_EQ(reader[0].watermark, 9);
}

TEST_F(Files, RefusesWhatItCannotDo) {
  table.partition_keys = {1};
  const auto refusal = [&](const std::string& key, const std::string& value) {
    Table changed = table;
    changed.options[key] = value;
    return message_of(ErrorKind::kUsage, [&] { sink(changed); });
  };
  EXPECT_EQ(refusal("path", "s3://bucket"), "option 'path' must be a local path or a file:// URI");
  EXPECT_THAT(refusal("sink.partition-commit.policy.kind", "metastore"),
              AllOf(HasSubstr("'metastore'"), HasSubstr("'success-file'")));
  EXPECT_THAT(refusal("csv.field-delimeter", ";"), HasSubstr("did you mean 'csv.field-delimiter'"));
  table.partition_keys = {0, 1};
  EXPECT_EQ(refusal("format", "json"), "it needs a physical column outside PARTITIONED BY");
}

}  // namespace
}  // namespace weir::test
