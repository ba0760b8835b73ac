// Queries over tables of upserts, and rows whose expressions fail.

#include <algorithm>
#include <map>
#include <random>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/sql/harness.h"

namespace weir::sql {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

const std::string kTables = R"(
CREATE TABLE t (id INT, n INT, s STRING, PRIMARY KEY (id) NOT ENFORCED)
  WITH ('connector' = 'memory', 'changelog' = 'upsert');
CREATE TABLE o (k INT, v INT NOT NULL, PRIMARY KEY (k) NOT ENFORCED)
  WITH ('connector' = 'memory', 'changelog' = 'upsert');
)";

class Changelog : public testing::Test, public Harness {
 protected:
  std::vector<std::string> output(const std::string& query) {
    topics["o"].clear();
    EXPECT_EQ(run(kTables + "INSERT INTO o " + query), "");
    return topics["o"];
  }

  std::vector<std::string> steps(const std::string& query) {
    std::vector<std::string> names;
    for (const Job job = compile(kTables + "INSERT INTO o " + query);
         const Node& node : job.graph.nodes()) {
      names.push_back(node.name.substr(0, node.name.find(':')));
    }
    return names;
  }

  /// What a reader of table o ends up with.
  std::map<int, int> final_table(const std::string& query) {
    std::map<int, int> table;
    for (const std::string& change : output(query)) {
      const int key = std::stoi(change.substr(change.find(':') + 1));
      if (change[0] == '-') {
        table.erase(key);
      } else {
        table[key] = std::stoi(change.substr(change.rfind(':') + 1));
      }
    }
    return table;
  }
};

TEST_F(Changelog, StateIsKeptOnlyWhereTheQueryNeedsIt) {
  EXPECT_THAT(steps("SELECT id, n + 1 FROM t"), ElementsAre("source", "calc", "sink"));
  EXPECT_THAT(steps("SELECT id, n FROM t WHERE n > 0"),
              ElementsAre("source", "normalize", "calc", "upsert", "sink"));
  EXPECT_THAT(steps("SELECT n, id FROM t"),
              ElementsAre("source", "normalize", "calc", "materialize", "sink"));
  EXPECT_THAT(steps("SELECT id / 2, n FROM t"), Contains("materialize"));
}

TEST_F(Changelog, ADeleteIsNotHeldToWhatOnlyAWholeRowCanMeet) {
  topics["t"] = {R"({"id":1,"s":"7"})", R"(-{"id":1})", R"(-{"id":2})"};
  EXPECT_THAT(output("SELECT id, CAST(COALESCE(s, 'x') AS INT) FROM t"),
              ElementsAre(R"(+{"k":1,"v":7})", R"(-{"k":1,"v":null})", R"(-{"k":2,"v":null})"));
}

TEST_F(Changelog, AnUpdateThatFailsTheFilterDeletesAndOneThatPassesDoesNot) {
  topics["t"] = {R"({"id":1,"n":5})",  R"({"id":1,"n":5})", R"({"id":1,"n":6})",
                 R"({"id":1,"n":-1})", R"(-{"id":1})",      R"(-{"id":2})"};
  EXPECT_THAT(output("SELECT id, n FROM t WHERE n > 0"),
              ElementsAre(R"(+{"k":1,"v":5})", R"(+{"k":1,"v":6})", R"(-{"k":1,"v":6})"));
  EXPECT_EQ(filtered("normalize:t"), 2);
}

TEST_F(Changelog, TheFinalTableIsTheQueryOverTheFinalInput) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    // By id: its n, and when that was last changed.
    std::map<int, std::pair<int, int>> rows;
    topics["t"].clear();
    for (int time = 0; time < 300; ++time) {
      const auto id = static_cast<int>(random() % 20);
      const auto n = static_cast<int>(random() % 6);
      if (random() % 4 == 0) {
        topics["t"].push_back(fmt::format(R"(-{{"id":{}}})", id));
        rows.erase(id);
        continue;
      }
      topics["t"].push_back(fmt::format(R"({{"id":{},"n":{}}})", id, n));
      if (!rows.contains(id) || rows[id].first != n) rows[id] = {n, time};
    }

    std::map<int, int> all;
    std::map<int, int> even;
    std::map<int, int> newest_id_by_n;
    for (const auto& [id, row] : rows) {
      const auto [n, time] = row;
      all[id] = n;
      if (n % 2 == 0) even[id] = n;
      if (!newest_id_by_n.contains(n) || rows[newest_id_by_n[n]].second < time)
        newest_id_by_n[n] = id;
    }
    EXPECT_EQ(final_table("SELECT id, n FROM t"), all);
    EXPECT_EQ(final_table("SELECT id, n FROM t WHERE MOD(n, 2) = 0"), even);
    EXPECT_EQ(final_table("SELECT n, id FROM t"), newest_id_by_n);
  }
}

TEST_F(Changelog, AFunctionThatCannotBeTakenBackGetsANotice) {
  EXPECT_THAT(compile(kTables + "INSERT INTO o SELECT id, n FROM t WHERE RAND() < 0.5").notices,
              ElementsAre(HasSubstr("may then fail to be taken back")));
}

TEST_F(Changelog, StateThatAnEditWouldSpoilGetsAnotherSignature) {
  const auto signature = [&](const std::string& name, const std::string& query) {
    const Job job = compile(kTables + "INSERT INTO o " + query);
    return std::ranges::find(job.graph.nodes(), name, &Node::name)->signature;
  };
  EXPECT_NE(signature("source:t", "SELECT id, n FROM t"),
            signature("source:t", "SELECT id, n FROM t WHERE n > 0"));
  EXPECT_EQ(signature("source:t", "SELECT id, n FROM t WHERE n > 1"),
            signature("source:t", "SELECT id, n + 1 FROM t WHERE n > 0"));
  EXPECT_NE(signature("materialize:o", "SELECT n, id FROM t"),
            signature("materialize:o", "SELECT n, id + 1 FROM t"));
}

TEST(BadRows, JustTheRowsThatFailAreSkippedAndTheRestKeepTheirOrder) {
  for (const unsigned percent_bad : {1U, 30U, 100U}) {
    Harness harness;
    std::mt19937 random(percent_bad);
    std::vector<std::string> expected;
    for (int id = 0; id < 500; ++id) {
      const bool is_bad = random() % 100 < percent_bad;
      harness.topics["t"].push_back(fmt::format(R"({{"s":"{}{}"}})", id, is_bad ? "x" : ""));
      if (!is_bad && id % 3 != 0) expected.push_back(fmt::format(R"({{"n":{}}})", id));
    }
    EXPECT_EQ(harness.run(R"(
        CREATE TABLE t (s STRING) WITH ('connector' = 'memory', 'scan.errors.policy' = 'skip');
        CREATE TABLE o (n INT) WITH ('connector' = 'memory');
        INSERT INTO o SELECT CAST(s AS INT) FROM t WHERE MOD(CAST(s AS INT), 3) <> 0)"),
              "");
    EXPECT_EQ(harness.topics["o"], expected);
  }
}

}  // namespace
}  // namespace weir::sql
