// The parts of the sink's protocol that need no broker, and its stored formats.

#include <algorithm>
#include <filesystem>
#include <future>
#include <map>
#include <mutex>
#include <random>
#include <thread>

#include <gmock/gmock.h>

#include "connectors/kafka/client/consumer.h"
#include "connectors/kafka/client/dead_letter.h"
#include "connectors/kafka/client/headers.h"
#include "connectors/kafka/sink/marker_topic.h"
#include "connectors/kafka/sink/newest_by_key.h"
#include "connectors/kafka/sink/record_block.h"
#include "connectors/kafka/sink/record_router.h"
#include "connectors/kafka/sink/redo_segment.h"
#include "connectors/kafka/sink/replay_plan.h"
#include "connectors/kafka/sink/sender.h"
#include "connectors/kafka/source/source_state.h"
#include "state/checkpoint_store.h"
#include "tests/support/errors.h"
#include "tests/support/scratch_directory.h"

namespace weir::kafka {
namespace {

using test::message_of;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::string show(const OutgoingRecord& record) {
  const auto text = [](std::string_view bytes) {
    return bytes.data() == nullptr ? std::string("null") : "<" + std::string(bytes) + ">";
  };
  std::string shown =
      std::to_string(record.partition) + " " + text(record.key) + " " + text(record.value);
  if (record.timestamp) shown += " at " + std::to_string(*record.timestamp);
  for_each_header(record.headers, [&](std::string_view name, std::string_view value) {
    shown += " " + std::string(name) + "=" + text(value);
  });
  if (!record.topic.empty()) shown += " to " + std::string(record.topic);
  return shown;
}

std::vector<std::string> read_segment(const std::string& path) {
  std::vector<std::string> shown;
  std::vector<OutgoingRecord> records;
  for (SegmentReader reader(path); const auto block = reader.next_block();) {
    read_records(*block, records);
    for (const OutgoingRecord& record : records) shown.push_back(show(record));
  }
  return shown;
}

TEST(RedoLog, RandomRecordsComeBackWithNullDistinctFromEmpty) {
  std::mt19937 random(11);
  std::string pool(3 << 20, '\0');
  for (char& byte : pool) byte = static_cast<char>(random());
  const auto bytes = [&] {
    const std::size_t longest = random() % 100 == 0 ? 2 << 20 : 4;
    return random() % 4 == 0 ? std::string_view()
                             : std::string_view(pool).substr(random() % 1000, random() % longest);
  };
  const test::ScratchDirectory directory;
  SegmentWriter writer(directory.path());
  std::vector<std::string> written;
  for (int blocks = 0; blocks < 40; ++blocks) {
    ByteBuffer block;
    for (std::size_t count = 1 + random() % 20; count > 0; --count) {
      OutgoingRecord record{bytes(), bytes(), static_cast<int>(random() % 5) - 1};
      ByteBuffer headers;
      while (random() % 3 == 0) append_header(bytes(), bytes(), headers);
      record.headers = headers.view();
      if (random() % 2 == 0) record.timestamp = static_cast<std::int64_t>(random()) << 20;
      if (random() % 2 == 0) record.topic = "topic";
      append_record(record, block);
      written.push_back(show(record));
    }
    writer.append(block.view());
  }
  const AttachedFile file = writer.seal();
  const std::string path = directory.path() + "/" + file.name;
  EXPECT_EQ(digest_file(path), file.digest);
  EXPECT_TRUE(read_segment(path) == written);
}

TEST(RedoLog, ABlockThatIsCutShortIsRefused) {
  ByteBuffer block;
  append_record({"key", "value", 3, 1000, "\2h\2v", "topic"}, block);
  std::vector<OutgoingRecord> records;
  for (std::size_t size = 1; size < block.size(); ++size) {
    EXPECT_THROW(read_records(block.view().substr(0, size), records), PermanentError) << size;
  }
}

TEST(StoredFormats, Version1Opens) {
  const test::ScratchDirectory directory;
  std::filesystem::copy("tests/fixtures/format-1", directory.path(),
                        std::filesystem::copy_options::recursive);
  const auto store = open_directory_store(directory.path(), "fixture", 1);
  const Checkpoint checkpoint = store->load_newest().value();
  EXPECT_EQ(checkpoint.number, CheckpointNumber(1));
  EXPECT_EQ(store->highest_attempt(), Attempt(1));

  const OperatorState& source = checkpoint.operators.at("source:orders");
  const SourceIdentity identity = decode_source_identity(source.coordinator);
  EXPECT_EQ(identity.topics.at(0).name, "orders");
  EXPECT_EQ(identity.bound, "latest-offset");
  EXPECT_THAT(decode_splits(source.subtasks.at(0).bytes), ElementsAre(Split{{"orders", 0}, 2, 2}));
  EXPECT_THAT(decode_splits(source.subtasks.at(1).bytes), ElementsAre(Split{{"orders", 1}, 1, 1}));

  const OperatorState& sink = checkpoint.operators.at("kafka-transactions:fixture");
  const Marker marker = decode_marker(read_file(directory.path() + "/marker", 1000));
  EXPECT_EQ(marker, Marker{.writer = decode_sink_target(sink.coordinator).writer});
  EXPECT_EQ(decode_sink_target(sink.coordinator).largest_record, 1'048'588U);
  EXPECT_EQ(marker.writer.lineage, checkpoint.lineage);
  const ReplayPlan plan = plan_replay(sink, {{0, marker}, {1, marker}}, RecoveryPolicy::kFail);
  const auto replayed = [&](std::size_t subtask) {
    return read_segment(store->attachment_directory() + "/" +
                        plan.replays.at(subtask).at(0).file_name);
  };
  EXPECT_THAT(replayed(0),
              ElementsAre(R"(0 <a> <{"id":1,"note":"a"}>)", R"(0 null <{"id":2,"note":null}>)"));
  EXPECT_THAT(replayed(1), ElementsAre(R"(0 <é> <{"id":3,"note":"é"}>)"));
}

TEST(StoredFormats, PendingOutputWithTimestampsHeadersAndTopicsOpens) {
  const test::ScratchDirectory directory;
  std::filesystem::copy("tests/fixtures/routed-1", directory.path(),
                        std::filesystem::copy_options::recursive);
  const auto store = open_directory_store(directory.path(), "routed", 1);
  const OperatorState sink = store->load_newest().value().operators.at("kafka-transactions:routed");
  const SinkTarget target = decode_sink_target(sink.coordinator);
  EXPECT_EQ(target.topic, "");
  EXPECT_EQ(target.topics.at("region-us").max_ms_after, 3'600'000);
  EXPECT_EQ(target.topics.at("region-us").max_ms_before, std::nullopt);
  EXPECT_THAT(
      read_segment(store->attachment_directory() + "/" + sink.subtasks.at(0).files.at(0).name),
      ElementsAre(R"(-1 null <{"id":1}> at 1000 region=<eu> none=null to region-eu)",
                  R"(-1 null <{"id":2}> at 2000 region=<us> none=null to region-us)",
                  AllOf(testing::StartsWith(R"(-1 null <{"id":3}> region=<mars> none=null kafka_)"),
                        testing::EndsWith(" to region-errors"))));
}

TEST(StoredFormats, AForeignOrNewerMarkerIsRefused) {
  EXPECT_EQ(message_of(ErrorKind::kPermanent, [] { decode_marker("{}"); }),
            "it is not a Weir commit marker");
  std::string newer = encode(Marker{});
  newer[1] = 2;
  EXPECT_THAT(message_of(ErrorKind::kPermanent, [&] { decode_marker(newer); }),
              HasSubstr("format version 2"));
}

TEST(StoredFormats, ANewerRedoSegmentIsRefusedByItsVersion) {
  const test::ScratchDirectory directory;
  const std::string path = directory.path() + "/redo";
  File::create(path).write(std::string("WEIRREDO\2\0\0\0", 12));
  EXPECT_THAT(message_of(ErrorKind::kPermanent, [&] { read_segment(path); }),
              HasSubstr("format version 2 and this Weir reads up to version 1"));
}

TEST(DeadLetter, AnyLetterIsCutToFitAndSaysWhatItLost) {
  std::mt19937 random(5);
  const std::string pool(40'000, 'x');
  const auto bytes = [&] {
    return std::string_view(pool).substr(0, random() % (random() % 4 == 0 ? pool.size() : 200));
  };
  for (int round = 0; round < 2000; ++round) {
    ByteBuffer headers;
    std::size_t count = 0;
    for (; random() % 8 != 0; ++count) append_header("own", bytes(), headers);
    append_original_headers({.partition = {"in", 3}, .offset = round}, headers);
    const OutgoingRecord letter{.key = bytes(), .value = bytes(), .headers = headers.view()};
    const std::size_t limit = kSmallestLetterLimit + random() % (round % 2 == 0 ? 500 : 30'000);
    ByteBuffer storage;
    const OutgoingRecord cut = cut_to_fit(letter, limit, storage);
    ASSERT_LE(size_on_wire(cut), limit);
    if (size_on_wire(letter) <= limit) ASSERT_EQ(show(cut), show(letter));
    if (limit >= 300) ASSERT_EQ(find_original(cut.headers).value().offset, round);

    std::multimap<std::string, std::string> kept;
    for_each_header(cut.headers, [&](auto name, auto value) { kept.emplace(name, value); });
    const auto said = [&](const std::string& name, std::size_t otherwise) {
      return kept.contains(name) ? std::stoul(kept.find(name)->second) : otherwise;
    };
    ASSERT_EQ(said("weir_dlt-key-size", cut.key.size()), letter.key.size());
    ASSERT_EQ(said("weir_dlt-value-size", cut.value.size()), letter.value.size());
    ASSERT_TRUE(kept.count("own") == count || kept.contains("weir_dlt-headers-size"));
  }
}

TEST(NewestByKey, TellsTopicsAndNullKeysApartAndKeepsTheFirstOrder) {
  NewestByKey newest;
  for (const OutgoingRecord& record : {OutgoingRecord{.key = "k", .value = "1", .topic = "a"},
                                       {.key = "k", .value = "2", .topic = "b"},
                                       {.key = "", .value = "3"},
                                       {.value = "4"},
                                       {.key = "k", .topic = "a"}}) {
    newest.put(record);
  }
  const std::size_t bytes = newest.bytes();
  ByteBuffer block;
  newest.drain_into(block);
  EXPECT_EQ(block.size(), bytes);
  EXPECT_EQ(newest.size(), 0U);
  std::vector<OutgoingRecord> records;
  read_records(block.view(), records);
  std::vector<std::string> shown;
  std::ranges::transform(records, std::back_inserter(shown), show);
  EXPECT_THAT(shown,
              ElementsAre("-1 <k> null to a", "-1 <k> <2> to b", "-1 <> <3>", "-1 null <4>"));
}

TEST(TopicRules, ANewRecordNeedsTimeToSpareAndAReplayedOneDoesNot) {
  const TopicRules rules{.max_ms_before = 1000, .max_ms_after = 50};
  const auto takes = [&](std::int64_t timestamp, bool is_new) {
    return is_acceptable_timestamp(timestamp, rules, {.now = 5000, .is_before_logging = is_new});
  };
  EXPECT_TRUE(takes(4100, true) && takes(5050, true) && takes(4000, false));
  EXPECT_FALSE(takes(4099, true) || takes(5051, true) || takes(3999, false));
}

TEST(RecordRouter, AWidePatternLetsNoRowIntoATopicThatIsNotForRows) {
  const SinkConfig config{.topic_pattern = TopicPattern(".*"), .errors_topic = "errors"};
  const TopicDirectory topics({{"errors", {.partitions = 1, .size_limit = 1000}}});
  RecordRouter router(config, topics, 0);
  for (const char* topic : {"errors", "p-weir-commits", "__consumer_offsets", "a b", "..", ""}) {
    OutgoingRecord record{.topic = topic};
    EXPECT_EQ(router.route(record), Verdict::kRefused) << topic;
  }
  OutgoingRecord record{.topic = "other"};
  EXPECT_EQ(router.route(record), Verdict::kInDoubt);
}

TEST(TopicPattern, MatchesWholeNamesAsJavaDoesAndGivesUpInTime) {
  EXPECT_TRUE(TopicPattern("a|ab").matches("ab"));
  EXPECT_FALSE(TopicPattern("a|b").matches("ab"));
  EXPECT_TRUE(TopicPattern(R"(\p{Alpha}+\p{Punct}\p{Digit}\p{Alnum})").matches("ab_1c"));
  EXPECT_TRUE(TopicPattern("[a-z&&[^b]][a-z._-]+").matches("a.b-c"));
  EXPECT_FALSE(TopicPattern("[a-z&&[^b]]").matches("b"));
  EXPECT_THAT(message_of(ErrorKind::kUsage, [] { TopicPattern("a(b").matches(""); }),
              HasSubstr("missing closing parenthesis"));
  EXPECT_THROW(TopicPattern("(a|aa)+[bc]").matches(std::string(200, 'a')), PermanentError);
}

/// One subtask has committed segment 5, and holds segments 6 and 7.
class Replay : public testing::Test {
 protected:
  static Marker marker(SegmentNumber segment, std::optional<std::uint64_t> blocks = {},
                       const std::string& lineage = "ours") {
    return {.writer = {.lineage = lineage}, .segment = segment, .blocks = blocks};
  }
  ReplayPlan plan(const std::map<std::size_t, Marker>& markers,
                  RecoveryPolicy policy = RecoveryPolicy::kFail) const {
    return plan_replay(saved, markers, policy);
  }
  std::string refusal(const std::map<std::size_t, Marker>& markers) const {
    return message_of(ErrorKind::kPermanent, [&] { plan(markers); });
  }

  const SegmentReplay six{6, "six"};
  const SegmentReplay seven{7, "seven"};
  OperatorState saved{
      .coordinator =
          encode(SinkTarget{.prefix = "p", .writer = {.lineage = "ours"}, .base_segment = 3}),
      .subtasks = {{.bytes = encode_committed_segment(5), .files = {{"six"}, {"seven"}}}}};
};

TEST_F(Replay, TakesWhatLiesPastTheMarker) {
  EXPECT_THAT(plan({{0, marker(5)}}).replays.at(0), ElementsAre(six, seven));
  EXPECT_THAT(plan({{0, marker(6, 9)}}).replays.at(0),
              ElementsAre(SegmentReplay{6, "six", 9}, seven));
  EXPECT_THAT(plan({{0, marker(6)}}).replays.at(0), ElementsAre(seven));
  EXPECT_THAT(plan({{0, marker(7)}}).replays, IsEmpty());
}

TEST_F(Replay, NumbersGoOnPastEveryMarker) {
  EXPECT_EQ(plan({{0, marker(5)}}).last_segment, 7U);
  EXPECT_EQ(plan({{0, marker(5)}, {9, marker(100, {}, "earlier")}}).last_segment, 100U);
}

TEST_F(Replay, AContradictionIsNeverGuessedAt) {
  const auto says = [](const char* cause) {
    return AllOf(HasSubstr("'p-weir-commits' " + std::string(cause)),
                 HasSubstr("'sink.recovery.policy'"));
  };
  EXPECT_THAT(refusal({}), says("is missing"));
  EXPECT_THAT(refusal({{0, marker(4)}}), says("is behind"));
  EXPECT_THAT(refusal({{0, marker(5, 1)}}), says("is behind"));
  EXPECT_THAT(refusal({{0, marker(8)}}), says("is ahead"));
  EXPECT_THAT(refusal({{0, marker(5)}, {1, marker(4)}}), says("is ahead"));
  EXPECT_THAT(refusal({{0, marker(7, {}, "theirs")}}), says("was written by another start"));
}

TEST_F(Replay, ThePolicyDecidesAContradictionAloud) {
  EXPECT_THAT(plan({}, RecoveryPolicy::kReplay).replays.at(0), ElementsAre(six, seven));
  const ReplayPlan skipped = plan({}, RecoveryPolicy::kSkip);
  EXPECT_THAT(skipped.replays, IsEmpty());
  EXPECT_THAT(skipped.warnings, ElementsAre(HasSubstr("skipping 2 segments")));
}

TEST_F(Replay, AnAttemptsFirstCheckpointExpectsNoMarker) {
  saved.subtasks = {{}};
  EXPECT_THAT(plan({}).warnings, IsEmpty());
  EXPECT_THAT(plan({{0, marker(50, {}, "earlier")}}).warnings, IsEmpty());
}

TEST(MarkerLog, OnlyALaterRunOvertakes) {
  const MarkerLog log{.writers_by_run = {{"old", {.attempt = Attempt(4)}},
                                         {"new", {.job_name = "j", .attempt = Attempt(5)}}}};
  EXPECT_NO_THROW(log.check_not_overtaken("new", Attempt(5), "p"));
  // The old run may have restarted itself any number of times; what counts is where it began.
  EXPECT_THAT(
      message_of(ErrorKind::kFenced, [&] { log.check_not_overtaken("old", Attempt(1), "p"); }),
      HasSubstr("a newer run of job 'j' (attempt 5)"));
}

TEST(MarkerLog, OfTwoRunsThatStartAtOnceJustOneGoesOn) {
  const WriterId writer{.first_attempt = Attempt(3), .attempt = Attempt(3)};
  const MarkerLog log{.writers_by_run = {{"a", writer}, {"b", writer}}};
  EXPECT_ANY_THROW(log.check_not_overtaken("a", Attempt(3), "p"));
  EXPECT_NO_THROW(log.check_not_overtaken("b", Attempt(3), "p"));
}

TEST(Consumer, TellsTruncationFromOtherResets) {
  EXPECT_EQ(truncation_point("Partition log truncation detected at offset 20 (leader epoch 0): "
                             "broker end offset is 10 (offset leader epoch 0). Reset to INVALID."),
            10);
  EXPECT_EQ(truncation_point("fetch failed due to requested offset not available on the broker"),
            std::nullopt);
}

class SenderTest : public testing::Test {
 protected:
  class Recording final : public Delivery {
   public:
    explicit Recording(std::vector<std::string>& calls) : calls_(calls) {}
    void write(std::string_view block) override { calls_.emplace_back(block.substr(0, 1)); }
    SubtaskState seal() override {
      calls_.emplace_back("seal");
      return {.has_pending_output = true};
    }
    void commit() override { calls_.emplace_back("commit"); }
    void check() override {}
    void abandon() override { calls_.emplace_back("abandon"); }

   private:
    std::vector<std::string>& calls_;
  };

  void append(char letter, std::size_t size = 1) {
    ByteBuffer block;
    block.append(std::string(size, letter));
    sender->append({.records = std::move(block)});
  }

  /// Returns once the barrier is acknowledged.
  void barrier(std::uint64_t id, std::uint64_t last_completed = 0) {
    const auto sealed = std::make_shared<std::promise<void>>();
    std::future<void> done = sealed->get_future();
    sender->append_barrier({BarrierId(id), BarrierId(last_completed)},
                           [sealed](const SubtaskState&) { sealed->set_value(); });
    done.wait();
  }

  std::vector<std::string> calls;
  std::atomic<int> wakes = 0;
  MetricRegistry metrics;
  OperatorContext context{.metrics = MetricGroup(metrics, {}), .wake = [this] { ++wakes; }};
  std::unique_ptr<Sender> sender = std::make_unique<Sender>(
      context, [this](const std::stop_token&) { return std::make_unique<Recording>(calls); });
};

TEST_F(SenderTest, LaterRecordsWaitForTheCommit) {
  append('a');
  barrier(1);
  append('b');
  sender->on_checkpoint_complete(BarrierId(1));
  barrier(2);
  append('c');
  sender.reset();
  EXPECT_THAT(calls, ElementsAre("a", "seal", "commit", "b", "seal", "abandon"));
}

TEST_F(SenderTest, AnAbortCarriesOnAndABarrierMakesUpForALostNotice) {
  barrier(1);
  append('a');
  sender->on_checkpoint_aborted(BarrierId(1));
  barrier(2);
  barrier(3);
  barrier(4, /*last_completed=*/3);
  sender.reset();
  EXPECT_THAT(calls, ElementsAre("seal", "a", "seal", "seal", "commit", "seal", "abandon"));
}

TEST_F(SenderTest, AnAmendedBlockKeepsItsPlace) {
  append('a');
  sender->append({.amend = [](std::string_view, const std::stop_token&) {
    ByteBuffer amended;
    amended.append("b");
    return amended;
  }});
  barrier(1);
  sender.reset();
  EXPECT_THAT(calls, ElementsAre("a", "b", "seal", "abandon"));
}

TEST_F(SenderTest, ACommitThatIsDueSurvivesCancellation) {
  barrier(1);
  sender->on_checkpoint_complete(BarrierId(1));
  sender.reset();
  EXPECT_THAT(calls, ElementsAre("seal", "commit", "abandon"));
}

TEST_F(SenderTest, AFullBacklogHoldsTheTaskAndThenWakesIt) {
  barrier(1);
  append('a', Sender::kBacklogWhileHolding - 1);
  EXPECT_TRUE(sender->has_room());
  append('b');
  EXPECT_FALSE(sender->has_room());
  sender->on_checkpoint_complete(BarrierId(1));
  sender->close();
  EXPECT_TRUE(sender->has_room());
  EXPECT_EQ(wakes, 1);
}

}  // namespace
}  // namespace weir::kafka
