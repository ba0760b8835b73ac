// ROW_NUMBER() filtered to 1: its results, its plan and the name of its state.

#include <string>
#include <vector>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/sql/harness.h"

namespace weir::sql {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const std::string kTables = R"(
CREATE TABLE t (id INT, a STRING, b STRING, unused INT, pt AS PROCTIME())
  WITH ('connector' = 'memory');
CREATE TABLE o (n BIGINT) WITH ('connector' = 'memory');
CREATE TABLE o2 (s STRING) WITH ('connector' = 'memory');
)";

std::string numbered_by(const std::string& keys, const std::string& from = "t") {
  return fmt::format("(SELECT *, ROW_NUMBER() OVER (PARTITION BY {} ORDER BY pt) AS rn FROM {})",
                     keys, from);
}

std::string first_by(const std::string& keys, const std::string& from = "t") {
  return "INSERT INTO o SELECT id FROM " + numbered_by(keys, from) + " WHERE rn = 1;";
}

class Deduplication : public testing::Test, public Harness {
 protected:
  Deduplication() {
    topics["t"] = {R"({"id":1,"a":"x","b":"yz"})", R"({"id":2,"a":"xy","b":"z"})",
                   R"({"id":3,"a":"x","b":"yz"})", R"({"id":4,"b":""})",
                   R"({"id":5,"a":""})",           R"({"id":6,"b":""})",
                   R"({"id":7,"a":"X","b":"z"})"};
  }

  /// The numbers that the statements write to table o, separated by spaces.
  std::string numbers(const std::string& statements) {
    topics["o"].clear();
    std::string result = run(kTables + statements);
    for (const std::string& row : topics["o"]) {
      result += (result.empty() ? "" : " ") + row.substr(5, row.size() - 6);
    }
    return result;
  }

  std::vector<std::string> uids(const std::string& statements) {
    std::vector<std::string> found;
    for (const Job job = compile(kTables + statements); const Node& node : job.graph.nodes()) {
      if (node.uid.starts_with("deduplicate")) found.push_back(node.uid);
    }
    return found;
  }
};

TEST_F(Deduplication, KeepsTheFirstRowOfEachKeyAndCountsTheRest) {
  EXPECT_EQ(numbers(first_by("a")), "1 2 4 5 7");
  EXPECT_EQ(filtered("deduplicate:o"), 2);
  EXPECT_EQ(numbers(first_by("a, b")), "1 2 4 5 7");
  EXPECT_EQ(numbers(first_by("UPPER(a)")), "1 2 4 5");
  EXPECT_EQ(numbers(first_by("MOD(id, 2), b")), "1 2 4 5 7");
  EXPECT_EQ(numbers(first_by("CAST(NULL AS INT)")), "1");
  EXPECT_EQ(numbers("INSERT INTO o SELECT id FROM t QUALIFY ROW_NUMBER() OVER (ORDER BY pt) = 1"),
            "1");
}

TEST_F(Deduplication, TakesNestedKeys) {
  EXPECT_EQ(numbers(first_by("ARRAY[a, b]")), "1 2 4 5 7");
  EXPECT_EQ(numbers(first_by("ROW(UPPER(a), 1)")), "1 2 4 5");
  // The order of a MAP's entries makes no difference, at any depth.
  const std::string map = "IF(id < 4, MAP['x', 1, 'y', MOD(id, 2)], MAP['y', MOD(id, 2), 'x', 1])";
  EXPECT_EQ(numbers(first_by(map)), "1 2");
  EXPECT_EQ(numbers(first_by("ARRAY[" + map + "]")), "1 2");
}

TEST_F(Deduplication, TakesEveryWayToSayIt) {
  const std::string over = "ROW_NUMBER() OVER (PARTITION BY t.b ORDER BY PROCTIME() ASC)";
  for (const std::string test : {"rn = 1", "rn <= 1", "rn < 2", "1 = rn", "1 >= v.rn", "2 > rn"}) {
    EXPECT_EQ(numbers("INSERT INTO o SELECT id FROM " + numbered_by("b") + " v WHERE " + test),
              "1 2 4 5");
  }
  for (const std::string& script : std::vector<std::string>{
           "INSERT INTO o SELECT id FROM t QUALIFY " + over + " = 1",
           "INSERT INTO o SELECT id FROM (SELECT id, " + over + " AS r FROM t QUALIFY r = 1)",
           "INSERT INTO o WITH w (i, r) AS (SELECT id, " + over +
               " FROM t) SELECT i FROM w WHERE r = 1",
           "CREATE VIEW v AS SELECT RAND() AS x, id, " + over +
               " AS r FROM t; CREATE VIEW w AS SELECT * FROM v WHERE x - x = 0;"
               "INSERT INTO o SELECT id FROM w WHERE r = 1"}) {
    EXPECT_EQ(numbers(script), "1 2 4 5") << script;
  }
  EXPECT_EQ(numbers("INSERT INTO o SELECT id FROM (SELECT id, b, pt AS arrived FROM t) "
                    "QUALIFY ROW_NUMBER() OVER (PARTITION BY b ORDER BY arrived) = 1"),
            "1 2 4 5");
  EXPECT_EQ(numbers("INSERT INTO o SELECT 10 * id + rn FROM " + numbered_by("b") + "WHERE rn = 1"),
            "11 21 41 51");
}

TEST_F(Deduplication, FiltersBeforeOrAfterAsWritten) {
  EXPECT_EQ(numbers(first_by("b", "t WHERE id > 2")), "3 4 5 7");
  EXPECT_EQ(numbers("INSERT INTO o SELECT id FROM " + numbered_by("b") +
                    " WHERE id > 2 AND (rn = 1 AND id < 5)"),
            "4");
  const std::string inner = "(SELECT id, b, pt FROM " + numbered_by("a") + " WHERE rn = 1)";
  EXPECT_EQ(numbers(first_by("MOD(id, 3)", inner)), "1 2");
}

TEST_F(Deduplication, TellsKeysOfEveryTypeApart) {
  struct Case {
    const char* type;
    const char* one;
    const char* other;
  };
  for (const Case& key :
       std::vector<Case>{{"BOOLEAN", "true", "false"},
                         {"TINYINT", "0", "-1"},
                         {"BIGINT", "0", "4294967296"},
                         {"FLOAT", "0", "1.5"},
                         {"DOUBLE", "NaN", "0"},
                         {"DECIMAL(38, 2)", "0", "184467440737095516.16"},
                         {"CHAR(2)", "", "a"},
                         {"BYTES", "", "a"},
                         {"DATE", "1970-01-01", "1969-12-31"},
                         {"TIME(3)", "00:00:00", "00:00:00.001"},
                         {"TIMESTAMP(9)", "1970-01-01 00:00:00", "1970-01-01 00:00:00.000000001"},
                         {"TIMESTAMP_LTZ(3)", "1970-01-01 00:00:00", "2030-01-01 00:00:00"}}) {
    const auto row = [](int id, const char* a) {
      return fmt::format(R"({{"id":{},"a":"{}"}})", id, a);
    };
    topics["t"] = {row(1, key.one), R"({"id":2})", row(3, key.other),
                   row(4, key.one), R"({"id":5})", row(6, key.other)};
    EXPECT_EQ(numbers(first_by(fmt::format("CAST(a AS {})", key.type))), "1 2 3") << key.type;
  }
}

TEST_F(Deduplication, SharesTheStateOfAView) {
  const std::string script = "CREATE VIEW v AS SELECT * FROM " + numbered_by("MOD(id, 2)") +
                             "; INSERT INTO o SELECT id FROM v WHERE rn = 1;"
                             "INSERT INTO o2 SELECT b FROM v WHERE rn < 2;";
  EXPECT_EQ(numbers(script), "1 2");
  EXPECT_THAT(topics["o2"], ElementsAre(R"({"s":"yz"})", R"({"s":"z"})"));
  EXPECT_THAT(uids(script), ElementsAre("deduplicate:t(MOD(id, 2))"));
}

TEST_F(Deduplication, NamesItsStateByTableAndKeys) {
  EXPECT_THAT(uids(first_by("a, b")), ElementsAre("deduplicate:t(a, b)"));
  EXPECT_THAT(uids(first_by("c, b", "(SELECT id, a AS c, b, pt FROM t WHERE id > 0)")),
              ElementsAre("deduplicate:t(a, b)"));
  EXPECT_THAT(
      uids(first_by("a") + "INSERT INTO o2 SELECT b FROM " + numbered_by("a") + "WHERE rn = 1"),
      ElementsAre("deduplicate:t(a) for o", "deduplicate:t(a) for o2"));

  const std::string low = first_by("a", "t WHERE id < 3");
  const std::string high = first_by("a", "t WHERE id > 3");
  const std::vector<std::string> both = uids(low + high);
  ASSERT_EQ(both.size(), 2);
  EXPECT_THAT(uids(high + low), ElementsAre(both[1], both[0]));
}

TEST_F(Deduplication, ExplainsItsKeysAndWarnsWithoutATtl) {
  const std::string script = kTables + first_by("a, id + 1");
  EXPECT_THAT(compile(script).notices,
              ElementsAre(HasSubstr("the state of 'deduplicate:o' is unbounded")));
  EXPECT_EQ(compile("SET 'table.exec.state.ttl' = '0';" + script).notices.size(), 1);

  const Job job = compile("SET 'table.exec.state.ttl' = '10 min';" + script);
  EXPECT_THAT(job.notices, IsEmpty());
  EXPECT_THAT(job.graph.explain(), HasSubstr("columns: id INT, a STRING\n"));
  const Node& node = job.graph.nodes().at(2);
  EXPECT_EQ(node.inputs.at(0).routing, Routing::kHash);
  EXPECT_EQ(node.signature, "the keys seen, of type (STRING, INT)");
  EXPECT_THAT(node.details, ElementsAre("key: a", "key: `id + 1`",
                                        "keep: the first row, and its key for 10 min"));
}

TEST_F(Deduplication, EncodesKeysAsCheckpointsExpect) {
  const Job job = compile(kTables + first_by("id, a"));
  Column id(Storage::kInt64);
  id.append(std::int64_t{258});
  id.append_null();
  Column a(Storage::kBytes);
  a.append_bytes("hi");
  a.append_bytes("");
  EncodedKeys keys;
  job.graph.nodes().at(2).inputs.at(0).keys->encode(
      RowBatch(2, {share(std::move(id)), share(std::move(a))}), keys);
  using namespace std::string_view_literals;
  EXPECT_EQ(keys[0], "\1\2\1\0\0\0\0\0\0\1\2\0\0\0hi"sv);
  EXPECT_EQ(keys[1], "\0\1\0\0\0\0"sv);
}

}  // namespace
}  // namespace weir::sql
