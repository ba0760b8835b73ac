// Whole scripts: what they plan, and what their jobs write.

#include <algorithm>
#include <filesystem>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/text.h"
#include "sql/expr/json_text.h"
#include "tests/sql/harness.h"

namespace weir::sql {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

const std::string kTables = R"(
CREATE TABLE t (id INT, kind STRING, v STRING, unused DOUBLE) WITH ('connector' = 'memory');
CREATE TABLE o (n BIGINT) WITH ('connector' = 'memory');
)";

class SqlJob : public testing::Test, public Harness {
 protected:
  SqlJob() {
    topics["t"] = {R"({"id":1,"kind":"number","v":"10"})", R"({"id":2,"kind":"word","v":"ten"})",
                   R"({"id":3,"kind":"number","v":"30"})", R"({"id":4})"};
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

  std::vector<std::string> node_names(const std::string& script) {
    std::vector<std::string> names;
    for (const Job job = compile(script); const Node& node : job.graph.nodes()) {
      names.push_back(node.name + (node.uid.empty() ? "" : " as " + node.uid));
    }
    return names;
  }
};

const std::string kBids = R"(
SET 'pipeline.name' = 'convert';
CREATE TABLE bid (
  auction BIGINT, bidder BIGINT, price BIGINT, url STRING, `dateTime` TIMESTAMP(3),
  WATERMARK FOR `dateTime` AS `dateTime` - INTERVAL '4' SECOND
) WITH ('connector' = 'kafka', 'topic' = '${IN}', 'format' = 'json');
CREATE TABLE o (auction BIGINT, price DECIMAL(23, 3)) WITH ('connector' = 'kafka');
INSERT INTO o SELECT auction, 0.908 * price FROM bid WHERE MOD(auction, 123) = 0;
)";

TEST_F(SqlJob, FiltersConvertsAndProposesWatermarks) {
  variables["IN"] = "bids";
  topics["bids"] = {R"({"auction":246,"price":1001,"dateTime":"1970-01-01 00:00:10.5"})",
                    R"({"auction":247,"price":5,"dateTime":"1970-01-01 00:00:03.999"})",
                    R"({"auction":0})"};
  ASSERT_EQ(run(kBids), "");
  EXPECT_THAT(topics["o"],
              ElementsAre(R"({"auction":246,"price":908.908})", R"({"auction":0,"price":null})"));
  EXPECT_THAT(watermarks, ElementsAre(6500));
  EXPECT_EQ(filtered("calc:o"), 1);
}

TEST_F(SqlJob, ExplainsThePlanWithPrunedColumns) {
  variables["IN"] = "bids";
  EXPECT_EQ(compile(kBids).graph.explain(), R"(source:bid  (parallelism 1)
|   topic: bids
|   columns: auction BIGINT, price BIGINT, dateTime TIMESTAMP(3)
|   watermark: dateTime - INTERVAL DAY TO SECOND '+0 00:00:04.000'
+- calc:o
   |   where: MOD(auction, 123) = 0
   |   select: auction
   |   select: CAST(0.908 * CAST(price AS DECIMAL(19, 0)) AS DECIMAL(23, 3)) AS price
   +- sink:o
          topic: o
          columns: auction BIGINT, price DECIMAL(23, 3)
)");
}

const std::string kNested = R"(
CREATE TABLE n (
  r ROW<id INT, `first tags` STRING ARRAY>, hdrs MAP<STRING, BYTES>,
  trace AS CAST(hdrs['trace-id'] AS STRING)
) WITH ('connector' = 'memory');
)";

TEST_F(SqlJob, FitsNestedValuesToTheSinkByPosition) {
  topics["n"] = {R"({"r":{"id":1,"first tags":["abc",null]},"hdrs":{"trace-id":"dDE="}})", "{}"};
  const std::string script = kNested + R"(
    CREATE TABLE o (p ROW<x DOUBLE, y ARRAY<VARCHAR(2)>>, id BIGINT, tags ARRAY<STRING>,
                    h MAP<STRING, BYTES>, d ARRAY<DECIMAL(3, 1)>) WITH ('connector' = 'memory');
    INSERT INTO o SELECT r, n.r.*,
      MAP['trace-id', ENCODE(COALESCE(trace, '?'), 'UTF-8'), 'v', CAST('v2' AS BYTES)],
      ARRAY[1, NULL] FROM n)";
  ASSERT_EQ(run(script), "");
  EXPECT_THAT(topics["o"],
              ElementsAre(R"({"p":{"x":1.0,"y":["ab",null]},"id":1,"tags":["abc",null],)"
                          R"("h":{"trace-id":"dDE=","v":"djI="},"d":[1.0,null]})",
                          R"({"p":null,"id":null,"tags":null,)"
                          R"("h":{"trace-id":"Pw==","v":"djI="},"d":[1.0,null]})"));
  const std::string plan = compile(script).graph.explain();
  EXPECT_THAT(plan, HasSubstr("columns: r ROW<`id` INT, `first tags` ARRAY<STRING>>, hdrs MAP<"));
  EXPECT_THAT(plan, HasSubstr("select: r.`first tags` AS tags"));
  EXPECT_THAT(plan, HasSubstr("MAP['trace-id', ENCODE(COALESCE(CAST(hdrs['trace-id'] AS STRING)"));
  EXPECT_THAT(plan, HasSubstr("select: ARRAY[1.0, NULL] AS d"));
}

TEST_F(SqlJob, BlamesTheRowThatHoldsABadElement) {
  topics["n"] = {R"({"r":{"first tags":["1","2","3"]}})", "{}", R"({"r":{"first tags":[]}})",
                 R"({"r":{"first tags":["4","x"]}})", R"({"r":{"first tags":["5"]}})"};
  const std::string sink = "CREATE TABLE o (a ARRAY<INT>) WITH ('connector' = 'memory');";
  const auto script = [&](const std::string& cast) {
    return kNested + sink + "INSERT INTO o SELECT " + cast + "(r.`first tags` AS INT ARRAY) FROM n";
  };
  EXPECT_THAT(run(script("CAST")),
              testing::AllOf(HasSubstr("offset 3"), HasSubstr("'x' is not a valid INT")));
  ASSERT_EQ(run(script("TRY_CAST")), "");
  EXPECT_THAT(topics["o"], ElementsAre(R"({"a":[1,2,3]})", R"({"a":null})", R"({"a":[]})",
                                       R"({"a":null})", R"({"a":[5]})"));
}

TEST_F(SqlJob, ReadsThroughViewsSubqueriesAndAliases) {
  EXPECT_EQ(numbers("INSERT INTO o SELECT x.id FROM t AS x WHERE x.id > 2"), "3 4");
  EXPECT_EQ(numbers("INSERT INTO o SELECT default_database.t.id FROM t WHERE id = 1"), "1");
  EXPECT_EQ(numbers("INSERT INTO o SELECT q.* FROM (SELECT id * 2 FROM t) q (b) WHERE b < 5"),
            "2 4");
  EXPECT_EQ(numbers("INSERT INTO o (SELECT EXPR$0 FROM (SELECT -id FROM t) WHERE EXPR$0 > -2)"),
            "-1");
  EXPECT_EQ(numbers("CREATE TEMPORARY VIEW a (x) COMMENT 'c' AS SELECT id + 1 FROM t WHERE id < 4;"
                    "CREATE VIEW b AS SELECT x * x AS y FROM a WHERE x > 2;"
                    "INSERT INTO o SELECT * FROM b"),
            "9 16");
  EXPECT_EQ(
      numbers("INSERT INTO o WITH t AS (SELECT id + 10 AS id FROM t), u (z) AS (SELECT id FROM t)"
              " SELECT z FROM u WHERE z = 12"),
      "12");
  EXPECT_EQ(numbers("INSERT INTO o SELECT 7 FROM t"), "7 7 7 7");
  EXPECT_EQ(numbers("INSERT INTO o SELECT id FROM t WHERE NULL"), "");
}

TEST_F(SqlJob, DoesNotEvaluateWhatARowNeverReaches) {
  EXPECT_EQ(numbers("INSERT INTO o SELECT CAST(v AS INT) FROM t WHERE kind = 'number'"), "10 30");
  EXPECT_EQ(numbers("INSERT INTO o SELECT n FROM (SELECT kind, CAST(v AS INT) n FROM t) "
                    "WHERE kind = 'number'"),
            "10 30");
  EXPECT_EQ(numbers("INSERT INTO o SELECT id FROM t WHERE id <> 2 AND CAST(v AS INT) > 10"), "3");
  EXPECT_EQ(numbers("INSERT INTO o SELECT id FROM t WHERE id = 2 OR CAST(v AS INT) > 10"), "2 3");
  EXPECT_EQ(numbers("INSERT INTO o SELECT CASE id WHEN 2 THEN 0 ELSE 6 / (id - 2) END FROM t"),
            "-6 0 6 3");
  EXPECT_EQ(numbers("INSERT INTO o SELECT COALESCE(NULLIF(id, 3), CAST(v AS INT)) FROM t"),
            "1 2 30 4");
  EXPECT_EQ(numbers("INSERT INTO o SELECT IF(id > 9, 1 / 0, id) FROM t"), "1 2 3 4");
}

TEST_F(SqlJob, NamesTheRowAndTheExpressionThatFail) {
  EXPECT_EQ(numbers("INSERT INTO o SELECT CAST(v AS INT) FROM t"),
            "memory, offset 1: 'ten' is not a valid INT, in CAST(v AS INT)");
  EXPECT_EQ(numbers("INSERT INTO o SELECT IF(id > 2, 1 / (id - 4), 0) FROM t WHERE id > 1"),
            "memory, offset 3: division by zero, in 1 / (id - 4)");
}

TEST_F(SqlJob, ComputesColumnsAndPassesMetadata) {
  EXPECT_EQ(numbers("CREATE TABLE c (twice AS id * 2 + place COMMENT 'c', id INT NOT NULL,"
                    "  place BIGINT METADATA FROM 'offset' VIRTUAL, bad AS 1 / (id - 1),"
                    "  PRIMARY KEY (id) NOT ENFORCED"
                    ") COMMENT 'c' WITH ('connector' = 'memory', 'topic' = 't');"
                    "INSERT INTO o SELECT twice FROM c"),
            "2 5 8 11");
}

TEST_F(SqlJob, WritesListedColumnsAndSkipsVirtualOnes) {
  ASSERT_EQ(
      run(kTables + "CREATE TABLE w (a STRING, x AS 1, m BIGINT METADATA VIRTUAL, b DOUBLE, c DATE)"
                    " WITH ('connector' = 'memory');"
                    "INSERT INTO w (b, a) SELECT id, v FROM t WHERE id = 1"),
      "");
  EXPECT_THAT(topics["w"], ElementsAre(R"({"a":"10","b":1.0,"c":null})"));
}

TEST_F(SqlJob, FitsValuesToTheSinkAsFlinkDoes) {
  ASSERT_EQ(
      run(kTables +
          "CREATE TABLE w (a VARCHAR(3), b CHAR(4), c VARCHAR(9), d DECIMAL(3, 2), e TIMESTAMP(0))"
          " WITH ('connector' = 'memory');"
          "INSERT INTO w SELECT kind, 'x', 'y', id * 12.35, TIMESTAMP '2024-02-29 13:45:56.789'"
          " FROM t WHERE id = 1"),
      "");
  EXPECT_THAT(topics["w"],
              ElementsAre(R"({"a":"num","b":"x   ","c":"y","d":null,"e":"2024-02-29 13:45:56"})"));
}

TEST_F(SqlJob, EnforcesNotNullAtTheSink) {
  const std::string script = kTables +
                             "CREATE TABLE w (v STRING NOT NULL) WITH ('connector' = 'memory');"
                             "INSERT INTO w SELECT v FROM t WHERE id > 2";
  EXPECT_EQ(run(script),
            "memory, offset 3: column 'v' of table 'w' is NOT NULL, but its value is NULL; set "
            "'table.exec.sink.not-null-enforcer' to 'DROP' to drop such rows");
  EXPECT_THAT(topics["w"], IsEmpty());
  EXPECT_EQ(run("SET 'table.exec.sink.not-null-enforcer' = 'drop';" + script), "");
  EXPECT_THAT(topics["w"], ElementsAre(R"({"v":"30"})"));
  EXPECT_EQ(filtered("calc:w"), 3);
}

TEST_F(SqlJob, AllInsertsShareOneSource) {
  const std::string inserts =
      "INSERT INTO o SELECT id FROM t WHERE id = 1; INSERT INTO o SELECT 9 FROM t WHERE v = '30';";
  for (const std::string& script : {inserts, "EXECUTE STATEMENT SET BEGIN " + inserts + " END;",
                                    "BEGIN STATEMENT SET; " + inserts + " END"}) {
    EXPECT_EQ(numbers(script), "1 9");
    EXPECT_THAT(node_names(kTables + script),
                ElementsAre("source:t as source t", "calc:o", "sink:o", "calc:o#2", "sink:o#2"));
    EXPECT_THAT(compile(kTables + script).graph.explain(),
                HasSubstr("columns: id INT, v STRING\n"));
  }
}

TEST_F(SqlJob, NumbersSinksThatShareAUid) {
  EXPECT_THAT(
      node_names(kTables + "CREATE TABLE w (n INT) WITH ('connector' = 'memory', 'state' = 's');"
                           "INSERT INTO w SELECT 1 FROM t; INSERT INTO w SELECT 2 FROM t"),
      testing::IsSupersetOf({"sink:w as s", "sink:w#2 as s#2"}));
}

TEST_F(SqlJob, KeepsTablesInDatabases) {
  const std::string script =
      "CREATE DATABASE IF NOT EXISTS d COMMENT 'c'; USE CATALOG default_catalog; USE d;"
      "DROP TABLE IF EXISTS t; CREATE VIEW t AS SELECT 1 AS id FROM default_database.t; DROP VIEW "
      "t;"
      "CREATE TABLE t (id INT) WITH ('connector' = 'memory', 'topic' = 't');"
      "CREATE TABLE IF NOT EXISTS t (other INT);"
      "CREATE TEMPORARY VIEW t AS SELECT id * 5 AS id FROM t;"
      "INSERT INTO default_catalog.default_database.o SELECT id FROM t";
  EXPECT_EQ(numbers(script), "5 10 15 20");
  EXPECT_EQ(node_names(kTables + script)[0], "source:d.t as source d.t");
}

TEST_F(SqlJob, ReadsFilesAsPeopleSaveThem) {
  topics["größen"] = {R"({"länge":2,"the `名`":"x"})"};
  EXPECT_EQ(run("\uFEFF-- it's a comment\r\ncreate /* ; */ table größen (länge int, `the ``名``` "
                "string)\r\n"
                "with ('connector' = 'memory');;\r\n"
                "Create Table o (n BigInt) With ('connector' -- why\r\n = 'memory');\r\n"
                "insert into o select länge--1\r\n from größen where `the ``名``` = 'x'\r\n-- end"),
            "");
  EXPECT_THAT(topics["o"], ElementsAre(R"({"n":2})"));
}

TEST_F(SqlJob, ReplacesVariablesAsTextOnly) {
  variables = {{"V", "x' OR 'a' = 'a"}, {"K", "word"}};
  EXPECT_EQ(numbers("INSERT INTO o SELECT id FROM t WHERE v = '${V}' OR kind = '${K}' -- ${UNSET}"),
            "2");
  topics["t"] = {R"({"id":5,"v":"${V}"})"};
  EXPECT_EQ(numbers("INSERT INTO o SELECT id FROM t WHERE v = '$${V}'"), "5");
}

TEST_F(SqlJob, LayersConfiguration) {
  const std::string job = kTables + "INSERT INTO o SELECT id FROM t;";
  EXPECT_EQ(compile(job).config.name, "job");
  defaults = {{"parallelism.default", "2"}, {"execution.checkpointing.dir", "a"}};
  EXPECT_EQ(compile(job).graph.slots_needed(), 2);
  EXPECT_EQ(compile("SET parallelism.default=3;" + job).graph.slots_needed(), 3);
  EXPECT_EQ(compile("SET parallelism.default=3; RESET;" + job).graph.slots_needed(), 2);
  EXPECT_EQ(compile("SET 'state.checkpoints.dir' = 'b';" + job).config.checkpoints.directory, "b");
  const std::string for_tables = "SET 'table.exec.resource.default-parallelism' = '5';" + job;
  EXPECT_EQ(compile(for_tables).graph.slots_needed(), 5);
  overrides = {{"parallelism.default", "4"}};
  EXPECT_EQ(compile(for_tables).graph.slots_needed(), 4);
}

TEST_F(SqlJob, SaysWhatHasNoEffect) {
  EXPECT_THAT(
      compile(
          "SET 'table.exec.mini-batch.size' = '5';" + kTables +
          "CREATE TABLE u (n INT) WITH ('connector' = 'memory', 'changelog' = 'retract');"
          "CREATE TABLE w WITH ('parallelism' = '3') LIKE u;"
          "INSERT INTO w SELECT 1 FROM u; INSERT INTO o SELECT 2 FROM t; SET 'pipeline.name' = 'x'")
          .notices,
      ElementsAre(
          "'pipeline.name' is changed after an INSERT, but holds for the whole job: all the "
          "INSERTs of a script run together",
          "'table.exec.mini-batch.size' has no effect: Weir always works in batches",
          "the parallelism of table 'w' has no effect: to keep updates in order, it runs with "
          "that of its input, 1"));
}

TEST_F(SqlJob, RebalancesOnlyIntoASinkWithItsOwnParallelism) {
  const Job job = compile("SET 'parallelism.default' = '2';" + kTables +
                          "INSERT INTO o /*+ OPTIONS('parallelism' = '3') */ "
                          "SELECT id FROM t /*+ OPTIONS('parallelism' = '5') */");
  const std::vector<Node>& nodes = job.graph.nodes();
  ASSERT_EQ(nodes.size(), 3);
  EXPECT_EQ(nodes[0].parallelism, 5);
  EXPECT_EQ(nodes[1].parallelism, 5);
  EXPECT_TRUE(nodes[1].is_chained());
  EXPECT_EQ(nodes[2].parallelism, 3);
  EXPECT_EQ(nodes[2].inputs[0].routing, Routing::kRebalance);
}

TEST_F(SqlJob, FingerprintFollowsTheResultAndNotTheLayout) {
  const auto print = [&](const std::string& query, const std::string& settings = "") {
    return compile(settings + kTables + "INSERT INTO o " + query).graph.fingerprint();
  };
  const std::string tokyo = "SET 'table.local-time-zone' = 'Asia/Tokyo';";
  EXPECT_EQ(print("SELECT id FROM t"), print("select  x.id from (select * from t) x -- c", tokyo));
  EXPECT_NE(print("SELECT id FROM t WHERE v = 'a'"), print("SELECT id FROM t WHERE v = 'b'"));
  EXPECT_NE(print("SELECT id - (id - 1) FROM t"), print("SELECT id - id - 1 FROM t"));
  EXPECT_NE(print("SELECT CAST(v AS INT) FROM t"), print("SELECT TRY_CAST(v AS INT) FROM t"));
  EXPECT_NE(print("SELECT id FROM t WHERE id * 2 > 0"),
            print("SELECT id FROM t WHERE id * CAST(2 AS BIGINT) > 0"));
  const std::string zoned = "SELECT id FROM t WHERE CAST(v AS TIMESTAMP_LTZ) IS NULL";
  EXPECT_NE(print(zoned), print(zoned, tokyo));
}

TEST_F(SqlJob, KeepsSecretsOutOfPlansAndFailures) {
  variables = {{"API_TOKEN", "hunter2"}};
  const std::string insert =
      "CREATE TABLE w (n INT) WITH ('connector' = 'memory', 'topic' = 'x-${API_TOKEN}');"
      "INSERT INTO w SELECT CAST(IF(id = 1, '${API_TOKEN}', v) AS INT) FROM t";
  EXPECT_THAT(compile(kTables + insert).graph.explain(), Not(HasSubstr("hunter2")));
  EXPECT_EQ(numbers(insert),
            "memory, offset 0: a value is not valid, in CAST(CASE WHEN id = 1 THEN '******' ELSE v "
            "END AS INT)");
}

TEST_F(SqlJob, GivesEachRowOneRandomValue) {
  const std::string query = "SELECT id FROM (SELECT id, RAND() AS r, v FROM t) WHERE r - r = 0";
  EXPECT_EQ(numbers("INSERT INTO o " + query), "1 2 3 4");
  EXPECT_THAT(compile(kTables + "INSERT INTO o " + query).graph.explain(),
              HasSubstr("columns: id INT\n"));
}

TEST_F(SqlJob, PreparesPatternsThatChangeFromRowToRow) {
  EXPECT_EQ(numbers("INSERT INTO o SELECT id FROM t WHERE REGEXP('often 30', v)"), "2 3");
  EXPECT_EQ(
      numbers("INSERT INTO o SELECT id FROM t WHERE REGEXP(v, IF(id = 3, '(', 'x'))"),
      "memory, offset 2: the regular expression is not valid: missing closing parenthesis, in "
      "REGEXP(v, CASE WHEN id = 3 THEN '(' ELSE 'x' END)");
}

TEST_F(SqlJob, StopsValuesThatGrowWithoutBound) {
  EXPECT_EQ(
      numbers("INSERT INTO o SELECT CHAR_LENGTH(REPEAT(v, 2000000000)) FROM t"),
      "memory, offset 0: the result is longer than the limit of 16 MiB, in REPEAT(v, 2000000000)");
  EXPECT_THAT(
      numbers("INSERT INTO o SELECT id FROM t WHERE REGEXP(REPEAT(v, 50) || '!', '^(\\w+)+$')"),
      HasSubstr("offset 0: the regular expression gave up: match limit exceeded"));
}

TEST_F(SqlJob, OverridesOptionsWithAHint) {
  topics["other"] = {R"({"id":8})"};
  EXPECT_EQ(numbers("INSERT INTO o SELECT /*+ STATE_TTL('x' = '1d') */ id "
                    "FROM t /*+ OPTIONS('topic' = 'other') */ AS x"),
            "8");
  EXPECT_EQ(
      numbers("INSERT INTO o /*+ OPTIONS('topic' = 'aside') */ (n) SELECT id FROM t WHERE id = 1"),
      "");
  EXPECT_THAT(topics["aside"], ElementsAre(R"({"n":1})"));
}

TEST_F(SqlJob, ReadsATableInSeveralWays) {
  topics["other"] = {R"({"id":8})"};
  const std::string hinted = "INSERT INTO o SELECT id FROM t /*+ OPTIONS('topic' = 'other') */;";
  const std::string plain = "INSERT INTO o SELECT id + 7 FROM t WHERE id = 1;";
  EXPECT_EQ(numbers(hinted + hinted), "8 8");
  EXPECT_EQ(numbers(hinted + plain), "8 8");

  const auto uids = [&](const std::string& inserts) {
    std::set<std::string> found;
    const Job job = compile(kTables + inserts);
    for (const Node& node : job.graph.nodes()) {
      if (node.inputs.empty()) found.insert(node.uid);
    }
    return found;
  };
  EXPECT_THAT(uids(hinted + plain),
              ElementsAre(HasSubstr(" with options "), HasSubstr(" with options ")));
  EXPECT_EQ(uids(hinted + plain), uids(plain + hinted));
}

TEST_F(SqlJob, TreatsABadRowAfterAUnionAsItsTableSays) {
  topics["u"] = {R"({"s":"7"})", R"({"s":"junk"})"};
  EXPECT_EQ(numbers("CREATE TABLE u (s STRING) WITH ('connector' = 'memory',"
                    "  'scan.errors.policy' = 'skip');"
                    "INSERT INTO o SELECT CAST(s AS INT) FROM (SELECT s FROM u UNION ALL"
                    "  SELECT CAST(id + 6 AS STRING) FROM t WHERE id = 1)"),
            "7 7");
}

TEST_F(SqlJob, SortsByASelectedColumnBeforeOneOfItsTable) {
  EXPECT_THAT(
      query(kTables + "SELECT 10 - id AS id FROM t WHERE id < 3 ORDER BY ABS(id) LIMIT 1").rows,
      ElementsAre("8"));
}

TEST_F(SqlJob, SharesASinkThatHasStateBetweenItsInserts) {
  EXPECT_EQ(numbers("CREATE TABLE u WITH ('prefix' = 'p', 'topic' = 'o') LIKE o;"
                    "INSERT INTO u SELECT id + 1 FROM t WHERE id = 1;"
                    "INSERT INTO u SELECT id FROM t WHERE id = 2"),
            "2 2");
}

TEST_F(SqlJob, DeclaresATableLikeAnother) {
  topics["other"] = {R"({"id":8,"more":2})"};
  EXPECT_EQ(numbers("CREATE TABLE u (more INT, total AS id + more) WITH ('topic' = 'other') LIKE t;"
                    "CREATE TABLE w (total AS id - more) LIKE u (OVERWRITING GENERATED);"
                    "INSERT INTO o SELECT u.total * 100 + w.total FROM u, w"),
            "1006");
  EXPECT_EQ(
      cause(kTables + "CREATE TABLE u LIKE t (EXCLUDING ALL); INSERT INTO o SELECT id FROM u"),
      "4:14: table 'u': option 'connector' is required");
}

TEST_F(SqlJob, CreatesATableFromAQuery) {
  ASSERT_EQ(run(kTables + "CREATE TABLE w WITH ('connector' = 'memory') AS "
                          "SELECT id * 1.5 AS x, v FROM t WHERE id = 1"),
            "");
  EXPECT_THAT(topics["w"], ElementsAre(R"({"x":1.5,"v":"10"})"));
}

const std::filesystem::path kJobFolder = "tests/sql/jobs";

std::vector<std::string> job_names() {
  std::vector<std::string> names;
  for (const auto& folder : std::filesystem::directory_iterator(kJobFolder)) {
    const std::string name = folder.path().filename();
    // Those need the real connector: its formats, or the keys, headers and times of a broker.
    const bool needs_kafka = name.starts_with("formats-") || name == "stateless-metadata-keys";
    if (folder.is_directory() && !needs_kafka) names.push_back(name);
  }
  std::ranges::sort(names);
  return names;
}

/// A field of each line; "" where it is missing or null.
std::vector<std::string> read_field(const std::filesystem::path& path, const std::string& name) {
  std::vector<std::string> values;
  std::istringstream lines(read_file(path));
  for (std::string line, storage; std::getline(lines, line);) {
    const auto value = JsonPath("$." + name).find(parse_json(line).value(), storage);
    values.push_back(value ? json_scalar_text(*value) : "");
  }
  return values;
}

/// One spelling for the likes of 100.00 and 1E+2.
std::string normal_number(const std::string& number) {
  const std::size_t mark = std::min(number.find_first_of("eE"), number.size());
  int exponent = mark == number.size() ? 0 : std::stoi(number.substr(mark + 1));
  std::string digits = number.substr(0, mark);
  if (const std::size_t point = digits.find('.'); point != std::string::npos) {
    digits.erase(point, 1);
    exponent -= static_cast<int>(digits.size() - point);
  }
  digits.erase(0, digits.find_first_not_of('0'));
  if (digits.empty()) return "0";
  for (; digits.ends_with('0'); ++exponent) digits.pop_back();
  return exponent == 0 ? digits : digits + "e" + std::to_string(exponent);
}

/// Makes JSON texts equal if their numbers are.
std::string with_normal_numbers(const std::string& json) {
  std::string result;
  for (std::size_t at = 0, end = 0; at < json.size(); at = end) {
    end = at + 1;
    if (json[at] >= '0' && json[at] <= '9') {
      end = json.find_first_not_of("0123456789.eE+-", at);
      result += normal_number(json.substr(at, end - at));
      continue;
    }
    if (json[at] == '"') {
      while (json.at(end) != '"') end += json[end] == '\\' ? 2 : 1;
      ++end;
    }
    result += json.substr(at, end - at);
  }
  return result;
}

class RecordedJobs : public testing::TestWithParam<std::string> {
 protected:
  static void expect_flinks_output(const RunOptions& options) {
    const std::filesystem::path folder = kJobFolder / GetParam();
    Harness harness;
    harness.variables["KAFKA"] = "unused";
    std::vector<std::filesystem::path> outputs;
    for (const auto& file : std::filesystem::directory_iterator(folder)) {
      const std::filesystem::path name = file.path().stem();
      if (name.extension() == ".out") outputs.push_back(file.path());
      if (name.extension() != ".in") continue;
      harness.topics[name.stem()] = read_field(file, "value");
      for (const std::string& partition : read_field(file, "partition")) {
        harness.partitions[name.stem()].push_back(parse_integer(partition).value_or(0));
      }
    }
    ASSERT_EQ(harness.run(read_file(folder / "job.sql"), options), "");
    ASSERT_THAT(outputs, Not(IsEmpty()));
    for (const std::filesystem::path& file : outputs) {
      const std::string topic = file.stem().stem();
      std::vector<std::string> expected = read_field(file, "value");
      std::vector<std::string> actual = harness.topics[topic];
      if (harness.compacted.contains(topic)) {
        auto value = expected.begin();
        for (const std::string& key : read_field(file, "key")) (value++)->insert(0, key);
        for (const auto& [key, kept] : harness.compacted[topic]) actual.push_back(key + kept);
      }
      EXPECT_EQ(comparable(actual), comparable(expected)) << topic;
    }
  }

  /// As one text, of which a failure shows the lines that differ.
  static std::string comparable(std::vector<std::string> messages) {
    std::ranges::transform(messages, messages.begin(), with_normal_numbers);
    std::ranges::sort(messages);
    return fmt::format("{}\n", fmt::join(messages, "\n"));
  }
};

TEST_P(RecordedJobs, WriteWhatFlinkWrote) {
  for (const RunOptions& options : std::vector<RunOptions>{
           {.parallelism = 1},
           {.parallelism = 1, .largest_batch = 1},
           {.parallelism = 3, .seed = 1, .largest_batch = 3},
           {.parallelism = 3, .seed = 2, .largest_batch = 2, .restore_at_parallelism = 2},
           {.parallelism = 1, .seed = 3, .largest_batch = 4, .restore_at_parallelism = 3}}) {
    SCOPED_TRACE(testing::Message()
                 << "seed " << options.seed << ", batches of up to " << options.largest_batch);
    expect_flinks_output(options);
    if (HasFailure()) break;
  }
}

INSTANTIATE_TEST_SUITE_P(Folders, RecordedJobs, testing::ValuesIn(job_names()),
                         [](const auto& named) {
                           std::string name = named.param;
                           std::ranges::replace(name, '-', '_');
                           return name;
                         });

}  // namespace
}  // namespace weir::sql
