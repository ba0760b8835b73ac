// What Weir assumes of a partition's log, as listed in docs/guarantees.md.

#include <stdexcept>

#include "tests/faults/broker_log.h"
#include "tests/faults/replicated.h"

namespace weir::e2e {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;
using testing::ThrowsMessage;

constexpr std::int64_t kHour = 3'600'000;

/// Each record is stamped an hour after the one before, and so begins a segment.
class Segments : public Replicated {
 protected:
  void write_hourly(const Words& keys, Settings settings = {}) {
    settings["segment.ms"] = std::to_string(kHour / 2);
    admin.create_topic(input, 1, settings);
    for (std::size_t offset = 0; offset < keys.size(); ++offset) {
      writer.write(input, {{.key = keys[offset],
                            .value = keys[offset] + std::to_string(offset),
                            .timestamp = time_of(static_cast<int>(offset))}});
    }
  }

  std::int64_t time_of(int offset) const { return first_time_ + offset * kHour; }
  std::int64_t offset_at(std::int64_t time) { return admin.offsets_at(input, time).front(); }

 private:
  const std::int64_t first_time_ = epoch_millis() - 10 * kHour;
};

TEST_F(Segments, ReadsAndTimeLookUpsCrossARoll) {
  write_hourly({"a", "b", "c", "d"});
  ASSERT_THAT(brokers.segments(brokers.leader_of(input), input), SizeIs(4));
  EXPECT_THAT(values_in(input), ElementsAre("a0", "b1", "c2", "d3"));
  EXPECT_EQ(offset_at(time_of(0) - 1), 0);
  EXPECT_EQ(offset_at(time_of(2)), 2);
  EXPECT_EQ(offset_at(time_of(2) + 1), 3);
  EXPECT_EQ(offset_at(time_of(3) + 1), -1);
}

TEST_F(Segments, RetentionMovesTheStartAndLeavesTheOffsets) {
  write_hourly({"a", "b", "c", "d"});
  admin.configure_topic(input, "retention.ms", std::to_string(8 * kHour + kHour / 2));
  wait_until("two segments have expired", [&] { return admin.start_offsets(input).front() == 2; });
  const Records left = read_all(input);
  ASSERT_THAT(left, SizeIs(2));
  EXPECT_EQ(left.front().offset, 2);
  EXPECT_EQ(offset_at(time_of(0)), 2);
}

TEST_F(Segments, CompactionKeepsTheNewestOfEachKeyAtItsOffset) {
  write_hourly({"a", "b", "a", "b", "c"},
               {{"cleanup.policy", "compact"}, {"min.cleanable.dirty.ratio", "0"}});
  wait_until("the log is compacted", [&] { return values_in(input) == Words{"a2", "b3", "c4"}; });
  EXPECT_EQ(read_all(input).front().offset, 2);
  EXPECT_EQ(offset_at(time_of(0)), 2);
  EXPECT_THAT(admin.end_offsets(input), ElementsAre(5));
}

class Transaction : public Replicated {
 protected:
  Transaction() { admin.create_topic(input, 1); }

  Writer transactional{name};
};

TEST_F(Transaction, ThatIsOpenHoldsTheLastStableOffset) {
  writer.write(input, rows({"before"}));
  transactional.write(input, rows({"inside"}));
  writer.write(input, rows({"behind"}));
  EXPECT_THAT(admin.end_offsets(input), ElementsAre(3));
  EXPECT_THAT(admin.end_offsets(input, Isolation::kCommitted), ElementsAre(1));
  Reader reader(input, 1, Isolation::kCommitted);
  EXPECT_THAT(reader.records_up_to({1}), SizeIs(1));
  transactional.commit();
  EXPECT_THAT(reader.records_up_to({3}), SizeIs(3));
}

TEST_F(Transaction, ThatIsAbortedIsHiddenFromCommittedReadersAlone) {
  transactional.write(input, rows({"aborted"}));
  transactional.abort();
  transactional.write(input, rows({"committed"}));
  transactional.commit();
  EXPECT_THAT(values_in(input), ElementsAre("committed"));
  EXPECT_THAT(values_in(input, Isolation::kUncommitted), ElementsAre("aborted", "committed"));
}

TEST_F(Transaction, OfAnOlderEpochIsAbortedAndItsWriterFenced) {
  transactional.write(input, rows({"of the older epoch"}));
  const Writer newer(name);
  EXPECT_THAT(values_in(input), IsEmpty());
  EXPECT_THAT([&] { transactional.commit(); },
              ThrowsMessage<std::runtime_error>(HasSubstr("fenced")));
}

TEST_F(Transaction, OutcomesInTheSegmentFilesConvictAnUncommittedReader) {
  Reader dirty(input, 1, Isolation::kUncommitted);
  transactional.write(input, rows({"aborted"}));
  transactional.abort();
  transactional.write(input, rows({"early"}));
  const std::int64_t seen_at = dirty.records_up_to({3}).back().seen_at;
  wait_until("the clock moves on", [&] { return epoch_millis() > seen_at; });
  transactional.commit();
  const Records clean = read_all(input);

  const Outcomes outcomes = read_outcomes(brokers, input);
  EXPECT_EQ(find_anomalies(clean, clean, {.outcomes = &outcomes}).report(), "");
  EXPECT_EQ(find_anomalies(dirty.records(), dirty.records(), {.outcomes = &outcomes}).report(),
            "1 read before commit, first early\n"
            "1 read from an aborted transaction, first aborted\n");
}

}  // namespace
}  // namespace weir::e2e
