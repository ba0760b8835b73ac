// The judge of all other tests has to find what is planted for it.

#include "tests/e2e/harness/checker.h"

#include <gtest/gtest.h>

namespace weir::e2e {
namespace {

const Record kA1{"a", "a1"};
const Record kA2{"a", "a2"};
const Record kB1{"b", "b1", 1};

std::string judge(const Records& seen) { return find_anomalies({kA1, kB1, kA2}, seen).report(); }

TEST(Checker, AcceptsAnyOrderBetweenKeys) { EXPECT_EQ(judge({kB1, kA1, kA2}), ""); }

TEST(Checker, NamesALostRow) { EXPECT_EQ(judge({kA1, kA2}), "1 lost, first b1\n"); }

TEST(Checker, NamesADuplicatedRow) {
  EXPECT_EQ(judge({kA1, kA2, kB1, kA1}), "1 duplicated, first a1\n");
}

TEST(Checker, NamesARowReorderedWithinItsKey) {
  EXPECT_EQ(judge({kA2, kA1, kB1}), "1 reordered, first a1\n");
}

TEST(Checker, NamesAKeyScatteredOverPartitions) {
  EXPECT_EQ(judge({kA1, {"a", "a2", 1}, kB1}), "1 scattered, first a2\n");
}

TEST(Checker, NamesAnAlteredRow) {
  EXPECT_EQ(judge({kA1, {"a", "a3"}, {"c", "b1"}}), "2 lost, first b1\n2 unexpected, first a3\n");
}

TEST(Checker, NamesAWrongAggregate) {
  const Records expected = {{"a", "noon: 3"}, {"a", "night: 5"}};
  const auto judge_sums = [&](const Records& seen) {
    return find_anomalies(expected, seen, {.results_begin = ":"}).report();
  };
  EXPECT_EQ(judge_sums(expected), "");
  EXPECT_EQ(judge_sums({expected[0], {"a", "night: 6"}}),
            "1 with a wrong aggregate, first night: 6\n");
  EXPECT_EQ(judge_sums({expected[0], {"a", "noon: 1"}, expected[1]}),
            "1 duplicated, first noon: 1\n1 with a wrong aggregate, first noon: 1\n");
}

/// Offsets 10 and 11 were committed at time 500, 13 was aborted, and 15 is still open.
std::string judge_read(std::int64_t offset, std::int64_t seen_at) {
  using enum Outcome::Kind;
  const Outcomes outcomes = {
      {{0, 11}, {10, kCommitted, 500}}, {{0, 13}, {13, kAborted, 600}}, {{0, 15}, {15, kOpen}}};
  const Record record{.value = "row", .offset = offset, .seen_at = seen_at};
  return find_anomalies({record}, {record}, {.outcomes = &outcomes}).report();
}

TEST(Checker, AcceptsARowReadAfterItsCommitOrWrittenOutsideTransactions) {
  EXPECT_EQ(judge_read(10, 500) + judge_read(9, 0) + judge_read(14, 0) + judge_read(16, 0), "");
}

TEST(Checker, NamesARowReadBeforeItsCommit) {
  EXPECT_EQ(judge_read(11, 499), "1 read before commit, first row\n");
  EXPECT_EQ(judge_read(15, 900), "1 read before commit, first row\n");
}

TEST(Checker, NamesARowReadFromAnAbortedTransaction) {
  EXPECT_EQ(judge_read(13, 900), "1 read from an aborted transaction, first row\n");
}

}  // namespace
}  // namespace weir::e2e
