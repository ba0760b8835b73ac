// The parts of a Kafka source that need no broker: assignors, options, lag in time and alignment.

#include <algorithm>
#include <array>
#include <bit>
#include <random>

#include <gmock/gmock.h>

#include "base/file.h"
#include "connectors/kafka/source/arrival_times.h"
#include "connectors/kafka/source/partition_finder.h"
#include "connectors/kafka/table/table_options.h"
#include "runtime/graph/partitioned_source.h"
#include "runtime/jobmanager/watermark_relay.h"
#include "runtime/table/plugins.h"
#include "tests/support/errors.h"

namespace weir::kafka {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::array kAssignors = {Assignor::kRange, Assignor::kRoundRobin, Assignor::kSticky,
                                   Assignor::kCooperativeSticky};

std::size_t spread_of(const Owners& owners, std::size_t subtasks) {
  const std::vector<std::size_t> sizes = share_sizes(owners, subtasks);
  return std::ranges::max(sizes) - std::ranges::min(sizes);
}

TEST(Assignor, RangeAndRoundRobinAnswerAsKafkasJavaClassesDo) {
  const std::vector<std::string> cases =
      split_list(read_file("tests/connectors/kafka/java_assignors.txt", 1 << 20), '\n');
  ASSERT_GT(cases.size(), 200U);
  for (const std::string& line : cases) {
    const std::vector<std::string> words = split_list(line, ' ');
    std::vector<TopicPartition> partitions;
    Owners expected;
    for (const std::string& word : std::span(words).subspan(2)) {
      const std::vector<std::string> topic_and_owners = split_list(word, '=');
      std::int32_t partition = 0;
      for (const std::string& owner : split_list(topic_and_owners.at(1), ',')) {
        expected[partitions.emplace_back(topic_and_owners[0], partition++)] = std::stoul(owner);
      }
    }
    const Assignor assignor = words[0] == "range" ? Assignor::kRange : Assignor::kRoundRobin;
    // Neither may be swayed by earlier owners.
    const Owners previous = {{partitions.back(), 0}};
    EXPECT_TRUE(assign(assignor, partitions, std::stoul(words[1]), previous) == expected) << line;
  }
}

/// The most that any even assignment can leave in place, by trying every choice of the subtasks
/// that get one more.
std::size_t most_that_can_stay(const std::vector<std::size_t>& owned, std::size_t partitions) {
  std::size_t most = 0;
  for (unsigned larger = 0; larger < 1U << owned.size(); ++larger) {
    if (std::cmp_not_equal(std::popcount(larger), partitions % owned.size())) continue;
    std::size_t stay = 0;
    for (std::size_t subtask = 0; subtask < owned.size(); ++subtask) {
      stay += std::min(owned[subtask], partitions / owned.size() + (larger >> subtask & 1));
    }
    most = std::max(most, stay);
  }
  return most;
}

TEST(Assignor, StickyOnesAreEvenAndMoveTheFewestPartitions) {
  std::mt19937 random(1);
  for (int round = 0; round < 600; ++round) {
    const Assignor assignor = kAssignors[2 + round % 2];
    std::vector<TopicInfo> topics(1 + random() % 4);
    for (std::size_t i = 0; i < topics.size(); ++i) {
      topics[i] = {.name = std::to_string(i), .partitions = static_cast<int>(1 + random() % 12)};
    }
    // Any earlier strategy, and then topics that grow and go between rescales.
    Owners previous = assign(kAssignors[random() % 4], partitions_of(topics), 1 + random() % 9);
    for (int rescale = 0; rescale < 4; ++rescale) {
      topics[random() % topics.size()].partitions += static_cast<int>(random() % 3);
      if (topics.size() > 1 && random() % 5 == 0) topics.pop_back();
      const std::vector<TopicPartition> partitions = partitions_of(topics);
      const std::size_t subtasks = 1 + random() % 9;
      const Owners owners = assign(assignor, partitions, subtasks, previous);
      ASSERT_EQ(owners.size(), partitions.size());
      ASSERT_LE(spread_of(owners, subtasks), 1U);

      std::vector<std::size_t> owned(subtasks);
      std::size_t stayed = 0;
      for (const auto& [partition, subtask] : previous) {
        if (!owners.contains(partition) || subtask >= subtasks) continue;
        ++owned[subtask];
        stayed += owners.at(partition) == subtask ? 1 : 0;
      }
      ASSERT_EQ(stayed, most_that_can_stay(owned, partitions.size())) << "round " << round;
      ASSERT_TRUE(assign(assignor, partitions, subtasks, owners) == owners);
      previous = owners;
    }
  }
}

TEST(Assignor, AGrowingTopicKeepsTheSharesEven) {
  for (const Assignor assignor : kAssignors) {
    for (std::size_t subtasks = 1; subtasks <= 9; ++subtasks) {
      for (std::int32_t count = 1; count <= 20; ++count) {
        const std::vector<TopicInfo> topics = {{.name = "t", .partitions = count}};
        const Owners previous = {{{"t", 0}, subtasks - 1}, {{"t", 1}, subtasks - 1}};
        Owners owners = assign(assignor, partitions_of(topics), subtasks, previous);
        const std::vector<std::size_t> turns = turns_after(assignor, owners, subtasks);
        for (TopicPartition added{"t", count}; added.partition < count + 12; ++added.partition) {
          owners[added] = owner_of_new_partition(added, topics, turns, subtasks);
          ASSERT_LE(spread_of(owners, subtasks), 1U);
        }
      }
    }
  }
}

TEST(PartitionFinder, GivesEachPartitionToOneSubtaskWhicheverViewsEachSees) {
  constexpr std::size_t kSubtasks = 3;
  const SourceIdentity identity{.topics = {{"a", "id-a", 2}}, .turns = {2, 0, 1}};
  std::mt19937 random(2);
  std::vector<TopicView> views;
  for (std::vector<TopicInfo> topics = identity.topics; views.size() < 30;) {
    if (random() % 3 == 0) topics.push_back({std::to_string(views.size()), "id", 0});
    topics[random() % topics.size()].partitions += static_cast<int>(random() % 3);
    TopicView& view = views.emplace_back(TimePoint(), topics, true);
    for (const TopicPartition& partition : partitions_of(topics)) view.ranges[partition].start = 7;
  }

  std::vector<TopicPartition> found = partitions_of(identity.topics);
  for (std::size_t subtask = 0; subtask < kSubtasks; ++subtask) {
    PartitionFinder finder(identity, subtask, kSubtasks);
    for (const TopicView& view : views) {
      if (&view != &views.back() && random() % 2 == 0) continue;
      EXPECT_EQ(finder.find_deleted(view), nullptr);
      for (const Split& split : finder.take_new(view)) {
        found.push_back(split.partition);
        EXPECT_EQ(split.next_offset, 7);
        EXPECT_EQ(split.topic_id, split.partition.topic == "a" ? "" : "id");
      }
    }
  }
  EXPECT_TRUE(std::ranges::is_permutation(found, partitions_of(views.back().topics)));
}

TEST(ShareWarnings, NameIdleSubtasksAndSkewAndNothingElse) {
  const auto warnings = [](const std::vector<std::size_t>& sizes) { return share_warnings(sizes); };
  EXPECT_THAT(warnings({1}), IsEmpty());
  EXPECT_THAT(warnings({3, 3, 2}), IsEmpty());
  EXPECT_THAT(warnings({102, 100}), IsEmpty());
  EXPECT_THAT(warnings({1, 1, 0}), ElementsAre(HasSubstr("subtask 2 is idle")));
  EXPECT_THAT(warnings({1, 0, 0, 0, 0, 0}), ElementsAre(HasSubstr("subtasks 1-5 are idle")));
  EXPECT_THAT(warnings({2, 1, 1}), ElementsAre(HasSubstr("A parallelism that divides 4")));
  EXPECT_THAT(warnings({3, 0}),
              ElementsAre(HasSubstr("idle"), HasSubstr("subtask 0 reads 3 partitions")));
}

TEST(SourceState, OfTopicsThatAPatternFoundStaysReadable) {
  const std::string folder = "tests/fixtures/source-pattern-1/";
  const SourceIdentity identity = decode_source_identity(read_file(folder + "coordinator", 1000));
  EXPECT_EQ(identity.pattern, "orders-.*");
  EXPECT_THAT(identity.turns, ElementsAre(1, 0));
  EXPECT_THAT(decode_splits(read_file(folder + "subtask", 1000)),
              ElementsAre(Split{{"orders-eu", 0}, 5, std::nullopt, 1000},
                          Split{{"orders-us", 1}, 2, std::nullopt, 2000, "0b"}));
}

class SourceOptions : public testing::Test {
 protected:
  SourceConfig parse(OptionMap options) {
    if (!options.contains("topic-pattern")) options.emplace("topic", "t");
    options.insert({{"properties.bootstrap.servers", "127.0.0.1:1"}, {"properties.group.id", "g"}});
    return parse_source_options(options, context);
  }

  Plugins plugins;
  JobConfig config;
  Notices notices;
  PlanningContext context{config, plugins, notices};
};

TEST_F(SourceOptions, AStrategyHasAShortNameAndAJavaOne) {
  const auto assignor = [&](const std::string& name) {
    return parse({{"properties.partition.assignment.strategy", name}}).assignor;
  };
  EXPECT_EQ(parse({}).assignor, Assignor::kRange);
  for (const Assignor each : kAssignors) EXPECT_EQ(assignor(to_string(each)), each);
  EXPECT_EQ(assignor("org.apache.kafka.clients.consumer.CooperativeStickyAssignor, range"),
            Assignor::kCooperativeSticky);
}

TEST_F(SourceOptions, BadOnesAreRefusedWithTheirCause) {
  const std::string alignment = "scan.watermark.alignment.";
  const std::vector<std::pair<OptionMap, std::string>> cases = {
      {{{"properties.partition.assignment.strategy", "round-robin"}}, "did you mean 'roundrobin'?"},
      {{{"topic-pattern", "a.*"}, {"scan.startup.mode", "specific-offsets"}}, "a single topic"},
      {{{"scan.watermark.emit.strategy", "often"}}, "on-periodic"},
      {{{"scan.watermark.idle-timeout", "soon"}}, "'scan.watermark.idle-timeout'"},
      {{{alignment + "group", "g"}}, "max-drift' is required"},
      {{{alignment + "max-drift", "1s"}}, "group' is required"},
      {{{alignment + "group", "g"},
        {alignment + "max-drift", "1s"},
        {alignment + "update-interval", "0"}},
       "more than zero"},
  };
  for (const auto& [options, cause] : cases) {
    EXPECT_THAT(test::message_of(ErrorKind::kUsage, [&] { parse(options); }), HasSubstr(cause));
  }
}

TEST_F(SourceOptions, ATablesIdleTimeoutOverridesTheJobs) {
  context.source_idle_timeout = 5s;
  EXPECT_EQ(parse({}).idle_timeout, 5s);
  EXPECT_EQ(parse({{"scan.watermark.idle-timeout", "1 min"}}).idle_timeout, 1min);
  EXPECT_EQ(parse({{"scan.watermark.idle-timeout", "0"}}).idle_timeout, std::nullopt);
}

TEST_F(SourceOptions, APatternMatchesNoInternalTopicByAccident) {
  const SourceConfig all = parse({{"topic-pattern", ".*"},
                                  {"scan.errors.policy", "dead-letter"},
                                  {"scan.errors.topic", "orders-dead"}});
  EXPECT_TRUE(all.reads("orders"));
  EXPECT_FALSE(all.reads("__consumer_offsets"));
  EXPECT_FALSE(all.reads("paid-weir-commits"));
  EXPECT_TRUE(parse({{"topic-pattern", "__heartbeat.*"}}).reads("__heartbeat-1"));
  EXPECT_FALSE(parse({{"topic-pattern", "order"}}).reads("orders"));
  EXPECT_FALSE(all.reads("orders-dead"));
}

constexpr TimePoint kStart{1h};
constexpr std::int64_t kWallClock = 1'000'000;

TEST(ArrivalTimes, ARecordWaitsFromItsArrivalHoweverOldTheLastOneWas) {
  ArrivalTimes times;
  EXPECT_EQ(times.wait_of(10, kStart, kWallClock), std::nullopt);
  times.note_read(9, 0);
  times.note_end(10, 10, kStart);
  EXPECT_EQ(times.wait_of(10, kStart + 1h, kWallClock), 0s);
  times.note_end(20, 10, kStart + 1h);
  times.note_end(30, 10, kStart + 1h + 5s);
  EXPECT_EQ(times.wait_of(19, kStart + 1h + 7s, kWallClock), 7s);
  EXPECT_EQ(times.wait_of(20, kStart + 1h + 7s, kWallClock), 2s);
  times.note_end(std::nullopt, 10, kStart + 2h);
  EXPECT_EQ(times.wait_of(30, kStart + 2h, kWallClock), std::nullopt);
}

TEST(ArrivalTimes, ABacklogIsAsOldAsTheLastRecordReadFromIt) {
  ArrivalTimes times;
  times.note_end(100, 0, kStart);
  EXPECT_EQ(times.wait_of(0, kStart, kWallClock), std::nullopt);
  times.note_read(4, kWallClock - 60'000);
  EXPECT_EQ(times.wait_of(5, kStart + 1s, kWallClock), 1min);
  times.note_read(5, kWallClock + 60'000);
  EXPECT_EQ(times.wait_of(6, kStart + 1s, kWallClock), 1s);
}

TEST(ArrivalTimes, StayWithinAFewPercentThroughALongStall) {
  constexpr int kSeconds = 100'000;
  ArrivalTimes times;
  for (int second = 0; second <= kSeconds; ++second)
    times.note_end(second, 0, kStart + second * 1s);
  for (int offset = 0; offset < kSeconds; offset += 997) {
    const Duration truth = (kSeconds - offset - 1) * 1s;
    const Duration wait = times.wait_of(offset, kStart + kSeconds * 1s, kWallClock).value();
    ASSERT_GE(wait, truth);
    ASSERT_LE(wait - truth, offset * 1s / 30);
  }
}

TEST(WatermarkGroup, WaitsToHearFromEveryMemberAndProcessAndThenFollowsTheLowest) {
  WatermarkGroup group(2, true);
  int wakes = 0;
  const WatermarkGroup::Member first = group.join([&] { ++wakes; });
  EXPECT_EQ(group.hold_at(first, 50), kNoWatermark);
  const WatermarkGroup::Member second = group.join(nullptr);
  EXPECT_EQ(group.hold_at(second, 20), kNoWatermark);
  EXPECT_EQ(wakes, 0);

  WatermarkRelay relay({{.task_manager = "here"}, {.task_manager = "there"}});
  EXPECT_EQ(relay.exchange("here", {{"g", group.lowest_here()}}).at("g"), kNoWatermark);
  EXPECT_EQ(relay.exchange("there", {{"g", 30}}).at("g"), 20);
  group.set_lowest_elsewhere(relay.exchange("here", {{"g", 20}}).at("g"));
  EXPECT_EQ(wakes, 1);
  EXPECT_EQ(group.hold_at(first, 60), 20);
  EXPECT_EQ(group.hold_at(second, kFinalWatermark), 30);
  EXPECT_EQ(wakes, 2);
}

}  // namespace
}  // namespace weir::kafka
