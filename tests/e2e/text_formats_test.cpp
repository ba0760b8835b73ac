// Topics in `json`, `csv` and `raw`, as producers write them.

#include <algorithm>
#include <string>

#include <fmt/format.h>

#include "tests/e2e/harness/fixture.h"

namespace weir::e2e {
namespace {

using testing::UnorderedElementsAreArray;

class TextFormats : public EndToEnd {
 protected:
  TextFormats() {
    create_topics({.input_partitions = 1, .output_partitions = 1});
    admin.create_topic(errors, 1);
  }

  /// Makes the job write `expression` as the `k` of a row, for each message of the input.
  void select(const std::string& expression, const std::string& columns,
              const std::string& format) {
    job.source["format"] = format;
    job.statement = fmt::format(
        "CREATE TABLE topic ({}) WITH ('connector' = 'kafka'{});\n"
        "INSERT INTO copies SELECT 0, {}, '' FROM topic;",
        columns, source_options(), expression);
  }

  void write(const Words& values) {
    Records records;
    for (const std::string& value : values) records.push_back({.value = value});
    writer.write(input, records);
  }

  /// The `k` of each row of the output.
  Words results() {
    Words texts;
    for (const Record& record : read_all(output)) {
      const std::size_t start = record.value.find(R"("k":")") + 5;
      texts.push_back(record.value.substr(start, record.value.find('"', start) - start));
    }
    return texts;
  }

  /// `good` must give the `k` "good".
  void expect_r1(const std::string& format, const std::string& columns, const std::string& good,
                 const Words& bad) {
    const std::string expression = columns.contains("id") ? "IF(id = 1, k, '')" : "k";
    Words letters;
    const auto feed_both = [&] {
      for (const std::string& value : bad) write({good, letters.emplace_back(value), good});
    };
    feed_both();
    select(expression, columns, format);
    expect_exit(start(), 1, {fmt::format("topic '{}', partition 0, offset 1: ", input)});

    job.source.insert({{"scan.errors.policy", "dead-letter"}, {"scan.errors.topic", errors}});
    select(expression, columns, format);
    start({.kill_at = "checkpoint.after-publish"}).await_kill_point();
    feed_both();
    Weir& run = start();
    await_input(run);
    EXPECT_EQ(run.stop(), 0);

    EXPECT_EQ(results(), Words(2 * letters.size(), "good"));
    Words kept;
    for (const Record& letter : read_all(errors)) {
      kept.push_back(letter.value);
      EXPECT_NE(letter.header("kafka_dlt-exception-message").value_or(""), "");
    }
    EXPECT_THAT(kept, UnorderedElementsAreArray(letters));
  }

  const std::string errors = name + "-errors";

 private:
  std::string source_options() const {
    std::string text;
    for (const auto& [key, value] : job.source) text += fmt::format(", '{}' = '{}'", key, value);
    return text;
  }
};

TEST_F(TextFormats, R1BadCsvIsNamedOrKeptOnceAndSpoilsNoOtherRecord) {
  expect_r1("csv", "id INT, k STRING",
            "\xEF\xBB\xBF"
            "1,\"good\"\r\n",
            {"1,\"cut", "1,\xFF", "1", "1.5,a", "1,a\n1,b", "id,k"});
}

TEST_F(TextFormats, R1BadRawTextIsNamedOrKeptOnceAndSpoilsNoOtherRecord) {
  expect_r1("raw", "k STRING", "good", {"cut \xE2\x82", "\xFF"});
}

TEST_F(TextFormats, R3SpellingsOfAnInstantAgreeAndANearNameIsPointedOut) {
  write({R"({"t":"1972-01-01T00:00:00Z","userid":1})",
         R"({"t":"1972-01-01 02:00:00.000000000+02:00"})",
         "\xEF\xBB\xBF{\r\n  \"t\": \"63072000\"\r\n}\r\n", R"({"t":-1})"});
  job.config["table.local-time-zone"] = "UTC";
  job.source["json.timestamp-format.standard"] = "epoch-seconds";
  make_bounded();
  select("CAST(t AS STRING)", "t TIMESTAMP_LTZ(0), userId INT", "json");
  expect_exit(start(), 0, {"Column 'userId' has been absent", "a field 'userid'"});
  const std::string instant = "1972-01-01 00:00:00";
  EXPECT_EQ(results(), (Words{instant, instant, instant, "1969-12-31 23:59:59"}));
}

}  // namespace
}  // namespace weir::e2e
