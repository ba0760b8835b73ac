#include <fstream>
#include <random>
#include <sstream>

#include <gmock/gmock.h>

#include "base/text.h"
#include "runtime/table/text_format.h"
#include "tests/connectors/formats/columns.h"
#include "tests/connectors/formats/harness.h"

namespace weir {
namespace {

using Texts = std::vector<std::string>;

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

/// In the notation of flink_csv.tsv.
std::string convert(const TableFormat& from, const TableFormat& to, std::string_view message) {
  std::string answer = "error";
  error_from([&] {
    DecodedRows rows = from.decoder()->decode({&message, 1});
    if (!rows.rejections.empty()) return;
    answer = rows.message_of_row.empty()
                 ? "none"
                 : "[" + std::string(to.encode(std::move(rows.columns), 1).bytes(0)) + "]";
  });
  return answer;
}

std::string complaint(const std::string& columns, std::string_view message) {
  const TableFormat table{"csv", schema_of(columns)};
  return table.decoder()->decode({&message, 1}).rejections.at(0).cause;
}

TEST(Csv, AnswersAsFlinkDoes) {
  std::ifstream file("tests/connectors/formats/flink_csv.tsv");
  int cases = 0;
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with('#')) continue;
    Texts cells;
    std::istringstream in(line);
    for (std::string cell; std::getline(in, cell, '\t');) {
      cells.push_back(replaced(replaced(replaced(cell, "␊", "\n"), "␍", "\r"), "␉", "\t"));
    }
    const TableFormat json{"json", schema_of(cells.at(1))};
    TableFormat csv{"csv", json.schema};
    for (const std::string& option : split_list(cells.at(2), ' ')) {
      const std::size_t equals = option.find('=');
      if (option != "-") csv.options[option.substr(0, equals)] = option.substr(equals + 1);
    }
    EXPECT_EQ(
        cells[0] == "read" ? convert(csv, json, cells.at(3)) : convert(json, csv, cells.at(3)),
        cells.back())
        << line;
    ++cases;
  }
  EXPECT_GT(cases, 390);
}

TEST(Csv, NamesThePlaceAndTheCauseOfAFault) {
  EXPECT_EQ(complaint("a INT, b INT", "1"), "the row has 1 cell, but the table has 2 columns");
  EXPECT_EQ(complaint("a INT, b INT", "1,\"2"), "invalid CSV: cell 2 has no closing quote");
  EXPECT_EQ(complaint("a INT, b ARRAY<INT>", "1,2;x"), "column 'b[2]': \"x\" is not a valid INT");
  EXPECT_EQ(complaint("a STRING", "\xFF"), R"(column 'a': '\xff' is not UTF-8)");
  EXPECT_THAT(complaint("a INT, b INT", "1,"), testing::HasSubstr("'null-literal'"));
  EXPECT_THAT(complaint("a INT, b INT", "A,b"), testing::HasSubstr("'csv.ignore-first-line'"));
}

TEST(Csv, RefusesWhatCannotBeReadBack) {
  const auto refusal = [](const std::string& columns, const OptionMap& options) {
    return error_of<UsageError>([&] { TableFormat{"csv", schema_of(columns), options}.encoder(); });
  };
  EXPECT_EQ(refusal("a INT", {{"field-delimiter", "||"}}),
            "option 'csv.field-delimiter' must be one character, not '||'");
  EXPECT_EQ(refusal("a INT", {{"quote-character", ","}}),
            "option 'csv.quote-character' makes ',' both the delimiter and the quote");
  EXPECT_THAT(refusal("m MAP<STRING, INT>", {}), testing::HasSubstr("cannot carry column 'm'"));
}

TEST(Csv, ConvertsOnlyTheWantedCellsAndKeepsBadMessagesApart) {
  const TableFormat table{"csv", schema_of("a INT, unused INT, c INT")};
  const std::vector<std::string_view> messages = {"1,x,2", "bad,x,3", {}, "4,x,5"};
  const DecodedRows rows = table.decoder({2, 0})->decode(messages);
  EXPECT_THAT(rows.message_of_row, testing::ElementsAre(0, 3));
  EXPECT_THAT(rows.columns[0].values<std::int64_t>(), testing::ElementsAre(2, 5));
  EXPECT_THAT(rows.columns[1].values<std::int64_t>(), testing::ElementsAre(1, 4));
  EXPECT_EQ(rows.rejections.at(0).message, 1);
}

TEST(Csv, FindsAndReadsBackAnyTextThatItWrote) {
  const Texts pieces = {",", "\"", "'", "\\", "\n", "\r",          "\t",
                        " ", "#",  "¦", "n",  "é",  "\xEF\xBB\xBF"};
  std::mt19937 random(1);
  for (const OptionMap& options : std::vector<OptionMap>{
           {},
           {{"escape-character", "\\"}},
           {{"field-delimiter", "¦"}, {"quote-character", "'"}},
           {{"field-delimiter", "\\t"}, {"allow-comments", "true"}, {"trim-spaces", "true"}}}) {
    const TableFormat table{"csv", schema_of("a STRING, b STRING"), options};
    const OptionMap all = table.all_options();
    const TextLayout layout = dynamic_cast<const TextFormat&>(TableFormat::format(all))
                                  .plan_layout(table.schema, OptionReader(all, "csv."));
    for (int round = 0; round < 2000; ++round) {
      Texts values(2);
      std::vector<Column> columns;
      for (std::string& value : values) {
        for (std::size_t count = random() % 5; count > 0; --count)
          value += pieces[random() % pieces.size()];
        columns.emplace_back(Storage::kBytes).append_bytes(value);
      }
      const std::string line(table.encode(std::move(columns), 1).bytes(0));
      ASSERT_EQ(layout.find_end(line + "\n\"x\"\n", false), line.size()) << line;
      const std::string_view message = line;
      const DecodedRows rows = table.decoder()->decode({&message, 1});
      ASSERT_EQ(rows.message_of_row.size(), 1) << line;
      ASSERT_THAT(values, testing::ElementsAre(rows.columns[0].bytes(0), rows.columns[1].bytes(0)));
    }
  }
}

}  // namespace
}  // namespace weir
