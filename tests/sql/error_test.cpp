// What a faulty or an outsized script is told.

#include <random>
#include <sstream>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "sql/parser/lexer.h"
#include "sql/parser/limits.h"
#include "tests/sql/harness.h"

namespace weir::sql {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

const std::string kTables =
    "CREATE TABLE t (id INT, s STRING, amount DECIMAL(10, 2), ts TIMESTAMP(3))\n"
    "  WITH ('connector' = 'memory');\n"
    "CREATE TABLE o (n BIGINT) WITH ('connector' = 'memory');\n";

class SqlErrors : public testing::Test, public Harness {};

TEST_F(SqlErrors, NameThePlaceAndTheCause) {
  variables["HOST"] = "internal.example";
  std::istringstream file(read_file("tests/sql/errors.txt"));
  std::size_t cases = 0;
  for (std::string script, answer; std::getline(file, script);) {
    if (script.empty() || script[0] == '#') continue;
    std::getline(file, answer);
    const std::size_t caret = answer.find('^');
    ASSERT_NE(caret, std::string::npos) << script;
    EXPECT_EQ(cause(kTables + script), fmt::format("4:{}:{}", caret + 1, answer.substr(caret + 1)))
        << script;
    ++cases;
  }
  EXPECT_GT(cases, 50);
}

TEST_F(SqlErrors, ListAllThatWeirLacksAtOnce) {
  const std::string report = error(
      kTables +
      "CREATE TABLE db (id INT) WITH ('connector' = 'jdbc', 'format' = 'parquet');\n"
      "CREATE VIEW v AS SELECT * FROM t MATCH_RECOGNIZE (PATTERN (A) DEFINE A AS id > 1);\n"
      "INSERT INTO o SELECT NTILE(2) OVER (ORDER BY ts) + CUME_DIST() OVER (ORDER BY ts) FROM v;\n"
      "INSERT INTO o SELECT id FROM t INTERSECT ALL SELECT id FROM t;\n"
      "SELECT (SELECT a.id FROM t b) FROM t a;\n");
  for (const char* gap : {"job.sql:4:32: option 'connector' names the connector 'jdbc'",
                          "job.sql:4:54: option 'format' names the format 'parquet'",
                          "job.sql:5:34: MATCH_RECOGNIZE is not supported yet",
                          "job.sql:6:22: the aggregate function NTILE is not supported yet",
                          "job.sql:6:52: the aggregate function CUME_DIST is not supported yet",
                          "job.sql:7:32: INTERSECT ALL is not supported yet",
                          "job.sql:8:16: a column of the outer query outside WHERE"}) {
    EXPECT_THAT(report, HasSubstr(gap));
  }
  EXPECT_THAT(report, EndsWith("\n7 places in this script need what Weir does not have yet"));
}

TEST_F(SqlErrors, DrawTheCaretByCharactersAndNotBytes) {
  EXPECT_EQ(error("\uFEFFCREATE TABLE é (\r\n\t`名前` INT, größe NUMBR\r\n)"),
            "job.sql:2:18: unknown type 'NUMBR'\n"
            "    `名前` INT, größe NUMBR\n"
            "                      ^");
  EXPECT_EQ(error("SET 'a' = '\xFF\x1B';"),
            "job.sql:1:12: this is not UTF-8 text; save the file as UTF-8\n"
            "SET 'a' = '\\xff\\x1b';\n"
            "           ^");
  EXPECT_EQ(cause(""), "1:1: the script has no INSERT INTO statement, so there is nothing to run");
}

TEST_F(SqlErrors, SpareCurlyQuotesInsideStringsAndOddSpaces) {
  EXPECT_EQ(error(kTables + "INSERT\u2003INTO o SELECT id FROM t WHERE s = '“a” b'OR s = '’'"), "");
}

TEST_F(SqlErrors, NeverShowASecret) {
  variables["DB_PASSWORD"] = "hunter2";
  for (const std::string options :
       {"'properties.sasl.password' = 'hunter2', 'oops' = 'x'", "'sasl.jaas.config' = 'a'hunter2'",
        "'a.password' 'hunter2'", "'a.password' = hunter2", "'a.password' = \"hunter2\"",
        "'a.password' = 'hunter2", "‘a.password’ = ‘hunter2’", "'a.password’\u00A0= 'hunter2'",
        "'format' = 'x${DB_PASSWORD}'", "'${DB_PASSWORD}' = 'x'",
        "'a.url' = 'http://ann:hunter2@host', 5"}) {
    const std::string message =
        error(kTables + "CREATE TABLE u (n INT) WITH ('connector' = 'memory', " + options +
              "); INSERT INTO u SELECT id FROM t");
    EXPECT_THAT(message, testing::StartsWith("job.sql:4:")) << options;
    EXPECT_THAT(message, Not(HasSubstr("hunter2"))) << options;
  }
}

TEST_F(SqlErrors, OutsideTheScriptHaveNoPlace) {
  overrides["parallelism.default"] = "0";
  EXPECT_THAT(error("SET 'parallelism.default' = '2'"),
              testing::StartsWith("option 'parallelism.default'"));
}

std::string repeated(std::string_view text, std::size_t count) {
  std::string result;
  for (; count > 0; --count) result += text;
  return result;
}

/// `format` once for each number from 1 to `count`, given that number and the one before it.
std::string numbered(std::string_view format, std::size_t count) {
  std::string result;
  for (std::size_t i = 1; i <= count; ++i) result += fmt::format(fmt::runtime(format), i, i - 1);
  return result;
}

class SqlLimits : public SqlErrors {
 protected:
  /// What the job writes for one row with id 1, or the cause for which it is refused.
  std::string outcome(const std::string& statements) {
    topics["t"] = {R"({"id":1,"s":"a"})"};
    topics["o"].clear();
    std::string result;
    on_small_stack([&] {
      result = cause(kTables + statements);
      if (result.empty()) result = run(kTables + statements);
    });
    return topics["o"].empty() ? result : topics["o"][0];
  }
  std::string outcome_of(const std::string& value) {
    return outcome("INSERT INTO o SELECT " + value + " FROM t");
  }
  std::string outcome_of_views(const std::string& value, std::size_t count) {
    return outcome("CREATE VIEW v0 AS SELECT id FROM t;" +
                   numbered("CREATE VIEW v{0} AS SELECT " + value + " AS id FROM v{1};", count) +
                   fmt::format("INSERT INTO o SELECT id FROM v{}", count));
  }
};

const std::string kOne = R"({"n":1})";

TEST_F(SqlLimits, NestingWorksUpToTheLimitAndIsRefusedPastIt) {
  const std::vector<std::pair<std::string, std::string>> shapes = {
      {"(", ")"},
      {"ABS(", ")"},
      {"+ ", ""},
      {"CAST(", " AS INT)"},
      {"CASE WHEN id = 1 THEN ", " END"},
      {"COALESCE(NULL, ", ")"},
      {"JSON_VALUE(s, '$.a' RETURNING INT DEFAULT ", " ON ERROR)"},
  };
  for (const auto& [open, close] : shapes) {
    const auto nested = [&](std::size_t levels) {
      return outcome_of(repeated(open, levels) + "id" + repeated(close, levels));
    };
    EXPECT_EQ(nested(kMaxNesting - 2), kOne) << open;
    EXPECT_THAT(nested(20'000), EndsWith("this is nested deeper than the limit of 128 levels"))
        << open;
  }
  // Each level passes through every rule of the grammar, and so takes the most stack.
  EXPECT_THAT(outcome_of(repeated("TRIM(a OR b AND c = d + e * ", 20'000)),
              EndsWith("limit of 128 levels"));
  const auto subqueries = [&](std::size_t levels) {
    return outcome("INSERT INTO o " + repeated("SELECT id FROM (", levels) + "SELECT id FROM t" +
                   repeated(")", levels));
  };
  EXPECT_EQ(subqueries(kMaxNesting - 2), kOne);
  EXPECT_THAT(subqueries(20'000), EndsWith("limit of 128 levels"));
  EXPECT_THAT(outcome_of(repeated("NOT ", 20'000) + "TRUE"), EndsWith("limit of 128 levels"));
}

TEST_F(SqlLimits, TypesNestUpToTheLimit) {
  const std::string too_deep = "nested deeper than the limit of 128 levels";
  const auto deep_column = [&](const std::string& type) {
    topics["u"] = {R"({"a":)" + repeated("[", kMaxNesting) + "1" + repeated("]", kMaxNesting) +
                   "}"};
    return outcome(fmt::format(
        "CREATE TABLE u (a {}) WITH ('connector' = 'memory');"
        "CREATE TABLE wide (a DOUBLE{}, b STRING, c STRING) WITH ('connector' = 'memory');"
        "INSERT INTO wide SELECT a, CAST(a AS STRING), JSON_STRING(a) FROM u;"
        "INSERT INTO o SELECT a{} FROM u",
        type, repeated(" ARRAY", kMaxNesting), repeated("[1]", kMaxNesting)));
  };
  const auto brackets = [](std::size_t levels) {
    return repeated("ARRAY<", levels) + "INT" + repeated(">", levels);
  };
  EXPECT_EQ(deep_column(brackets(kMaxNesting)), kOne);
  EXPECT_THAT(topics["wide"], testing::ElementsAre(HasSubstr("[[1.0]]")));
  EXPECT_THAT(deep_column(brackets(20'000)), EndsWith(too_deep));
  EXPECT_THAT(deep_column("INT" + repeated(" ARRAY", 20'000)), EndsWith(too_deep));
  EXPECT_THAT(outcome_of_views("ARRAY[ARRAY[id]]", 100), EndsWith(too_deep));
  EXPECT_THAT(outcome_of(repeated("(id, ARRAY[", 20'000)), EndsWith(too_deep));
  EXPECT_THAT(outcome_of_views("(id, id)", 60),
              EndsWith("this type has more than the limit of 10,000 fields"));
  EXPECT_THAT(outcome_of("CARDINALITY(ARRAY[REPEAT(s, 9000000), REPEAT(s, 9000000)])"),
              HasSubstr("the result is longer than the limit of 16 MiB"));
}

TEST_F(SqlLimits, LongListsWork) {
  EXPECT_EQ(outcome("INSERT INTO o SELECT id FROM t WHERE " + numbered("id = -{} OR ", 10'000) +
                    "id = 1"),
            kOne);
  EXPECT_EQ(outcome("INSERT INTO o SELECT id FROM t WHERE " + numbered("id <> -{} AND ", 10'000) +
                    "TRUE"),
            kOne);
  EXPECT_EQ(
      outcome("INSERT INTO o SELECT id FROM t WHERE id IN (" + numbered("{}, ", 50'000) + "0)"),
      kOne);
  EXPECT_EQ(outcome_of("CASE id " + numbered("WHEN -{0} THEN {0} ", 5000) + "ELSE 1 END"), kOne);
}

TEST_F(SqlLimits, ChainsOfOperatorsWorkUpToTheLimit) {
  EXPECT_EQ(outcome_of("id" + repeated(" * id", kMaxExpressionDepth - 1)), kOne);
  EXPECT_THAT(outcome_of("id" + repeated(" * id", 50'000)),
              EndsWith("this expression is deeper than the limit of 500 operators"));
}

TEST_F(SqlLimits, ViewsOnViewsWorkOrAreRefused) {
  EXPECT_EQ(outcome_of_views("id * 1 * 1 * 1 * 1 * 1 * 1 * 1", kMaxNesting - 2), kOne);
  EXPECT_EQ(outcome_of_views("IF(TRUE, IF(TRUE, IF(TRUE, IF(TRUE, COALESCE(id, 0), 0), 0), 0), 0)",
                             kMaxNesting - 2),
            kOne);
  EXPECT_THAT(outcome_of_views("id", 5000),
              EndsWith("views and queries are nested deeper than the limit of 128 levels"));
  EXPECT_THAT(outcome_of_views("id" + repeated(" * 1", 400), 10),
              EndsWith("with its views and casts written out, this is deeper than the limit of "
                       "1,000 operators"));
  EXPECT_THAT(
      outcome_of_views("id * id", 60),
      EndsWith("with its views written out, this is larger than the limit of 1,000,000 terms"));
}

TEST_F(SqlLimits, StatefulQueriesWorkOrAreRefused) {
  const auto plans = [&](const std::string& query) { return outcome("INSERT INTO o " + query); };
  const auto nested = [&](std::size_t levels) {
    return plans(repeated("SELECT id FROM t WHERE id IN (", levels) + "SELECT id FROM t" +
                 repeated(")", levels));
  };
  EXPECT_EQ(nested(20), kOne);
  EXPECT_THAT(nested(20'000), EndsWith("limit of 128 levels"));
  EXPECT_EQ(plans("SELECT t.id FROM t " + numbered("JOIN t t{0} ON t.id = t{0}.id ", kMaxJoins)),
            kOne);
  EXPECT_THAT(plans("SELECT 1 FROM t " + numbered(", t t{}", 20'000)),
              EndsWith("more than the limit of 100 joins"));
  EXPECT_THAT(plans("SELECT id FROM t" + repeated(" EXCEPT SELECT id FROM t", 900)),
              EndsWith("deeper than the limit of 400 steps"));
  EXPECT_THAT(plans("SELECT 1 FROM t GROUP BY CUBE (id" + numbered(", id + {}", 30) + ")"),
              EndsWith("more than the limit of 1,024 grouping sets"));
  // Written out, this reads the table 2^60 times.
  std::string doubling = "CREATE VIEW v0 AS SELECT id FROM t;";
  for (int i = 1; i <= 60; ++i) {
    doubling += fmt::format(
        "CREATE VIEW v{0} AS SELECT a.id FROM v{1} a JOIN v{1} b ON a.id = b.id;", i, i - 1);
  }
  EXPECT_EQ(outcome(doubling + "INSERT INTO o SELECT id FROM v60"), kOne);
}

TEST_F(SqlLimits, OutsizedScriptsAreRefused) {
  EXPECT_THAT(outcome(repeated(" ", kMaxScriptBytes)),
              EndsWith("the file is larger than the limit of 4 MiB"));
  EXPECT_THAT(outcome("CREATE TABLE u (" + numbered("c{} INT, ", kMaxColumns) + "c0 INT)"),
              EndsWith("this has more than the limit of 10,000 columns"));
  EXPECT_THAT(outcome(repeated("INSERT INTO o SELECT id FROM t;", kMaxInserts + 1)),
              EndsWith("the script has more than the limit of 1,000 INSERTs"));
}

/// Any other exception, or a crash, fails the test.
TEST_F(SqlErrors, MangledExpressionsRunOrAreRefusedWithAPlace) {
  const std::string table = read_file("tests/sql/expressions/table.sql");
  const std::string prelude = table.substr(0, table.find("WITH (")) +
                              "WITH ('connector' = 'memory');" +
                              "CREATE TABLE o (v STRING) WITH ('connector' = 'memory');";
  std::vector<std::vector<std::string>> samples;
  std::vector<std::string> words = {"NULL", "-9223372036854775808", "0", "-1", "''", "'é'",
                                    "1e308"};
  const std::size_t edge_values = words.size();
  for (const std::string name :
       {"arithmetic", "casts", "collections", "json", "logic", "nested", "strings", "times"}) {
    std::istringstream file(read_file("tests/sql/expressions/" + name + ".txt"));
    for (std::string line; std::getline(file, line);) {
      if (!line.contains(" ==> ")) continue;
      line.resize(line.find(" ==> "));
      samples.emplace_back();
      for (const Token& token : tokenize(line, {})) {
        samples.back().push_back(line.substr(token.offset, token.end - token.offset));
        words.push_back(samples.back().back());
      }
    }
  }
  topics["t"] = {R"({"id":0})", "{}", R"({"id":0})"};
  std::mt19937 random(4);
  std::size_t ran = 0;
  for (int round = 0; round < 1500; ++round) {
    std::vector<std::string> tokens = samples[random() % samples.size()];
    tokens[random() % tokens.size()] =
        words[random() % (round % 2 == 0 ? edge_values : words.size())];
    std::string script = prelude + "INSERT INTO o SELECT CAST(";
    for (const std::string& token : tokens) script += token + " ";
    try {
      run(script + "AS STRING) FROM t");
      ++ran;
    } catch (const UsageError& refusal) {
      ASSERT_THAT(refusal.what(), testing::AllOf(testing::StartsWith("job.sql:"), EndsWith("^")));
    }
  }
  EXPECT_GT(ran, 150);
}

}  // namespace
}  // namespace weir::sql
