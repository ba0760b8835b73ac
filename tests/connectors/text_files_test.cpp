// Files in `csv`, `json` and `raw`, as people, editors and spreadsheets save them.

#include <filesystem>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "base/file.h"
#include "tests/connectors/harness.h"
#include "tests/support/errors.h"
#include "tests/support/scratch_directory.h"

namespace weir::test {
namespace {

using namespace std::string_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;
using Texts = std::vector<std::string>;

const std::string kMark = "\xEF\xBB\xBF";
const Texts kBothRows = {R"({"id":1,"name":"a"})", R"({"id":2,"name":"b"})"};

class SavedFile : public testing::Test, protected Planner {
 protected:
  /// Leaves what was logged meanwhile in `warnings`.
  Texts rows(const std::string& text) {
    put(text);
    Texts read;
    testing::internal::CaptureStderr();
    const auto error = error_from([&] { read = show(table, load(table)); });
    warnings = testing::internal::GetCapturedStderr();
    return error ? Texts{error->what()} : read;
  }

  std::string failure(const std::string& text) {
    put(text);
    return message_of(ErrorKind::kPermanent, [&] { load(table); });
  }

  void put(const std::string& text) const {
    std::filesystem::remove(path);
    File::create(path).write(text);
  }

  const ScratchDirectory directory;
  const std::string path = directory.path() + "/f";
  Table table{.name = "t",
              .columns = {{"id", {TypeId::kBigInt}}, {"name", DataType::string()}},
              .options = {{"connector", "filesystem"}, {"path", path}, {"format", "csv"}}};
  std::string warnings;
};

using CsvFile = SavedFile;

class JsonFile : public SavedFile {
 protected:
  JsonFile() { table.options["format"] = "json"; }
};

TEST_F(CsvFile, MayHaveAnyLineEndsBlankLinesAndAByteOrderMark) {
  for (const std::string& text :
       Texts{"1,a\n2,b", "1,a\r\n2,b\r\n", "1,a\r2,b\r", "\n1,a\n \t\n\r\n2,b\n\n",
             kMark + "\"1\",\"a\"\r\n2,b", kMark + "\r\n1,a\n2,b", "sep=,\r\n1,a\r\n2,b\r\n"}) {
    EXPECT_EQ(rows(text), kBothRows) << text;
    EXPECT_EQ(warnings, "");
  }
}

TEST_F(CsvFile, ALineEndMayLieAcrossBlocks) {
  constexpr std::size_t kBlock = 256 << 10;
  for (std::size_t length = kBlock - 5; length < kBlock; ++length) {
    EXPECT_THAT(failure("1," + std::string(length, 'x') + "\r\n2,b\r\nbad\r\n"),
                HasSubstr("line 3: "));
  }
}

TEST_F(CsvFile, AHeaderThatNamesTheColumnsIsSkippedWithAWarning) {
  for (const std::string& header : Texts{"id,name", kMark + R"("ID","Name")", "\n id , name "}) {
    EXPECT_EQ(rows(header + "\n1,a\n2,b\n"), kBothRows) << header;
    EXPECT_THAT(warnings, HasSubstr("/f' names the columns, so it is skipped"));
  }
  table.options["csv.ignore-first-line"] = "true";
  for (const char* header : {"id,name", "number,label", "sep=,\nid,name"}) {
    EXPECT_EQ(rows(header + "\n1,a\n2,b\n"s), kBothRows) << header;
    EXPECT_EQ(warnings, "");
  }
}

TEST_F(CsvFile, ALineThatMayBeARowIsKept) {
  table.columns[0].type = DataType::string();
  EXPECT_THAT(rows("id,label\n1,a\n"), SizeIs(2));
  EXPECT_THAT(warnings, HasSubstr("looks like a header, but is read as a row"));
  table.options["csv.ignore-first-line"] = "false";
  EXPECT_THAT(rows("id,name\n1,a\n"), SizeIs(2));
  EXPECT_EQ(warnings, "");
  table.options.erase("csv.ignore-first-line");
  table.columns.pop_back();
  EXPECT_THAT(rows("id\n1\n"), SizeIs(2));
}

TEST_F(CsvFile, AHeaderBelowATitleIsPointedOut) {
  table.columns[0].type = DataType::string();
  EXPECT_THAT(rows("Sales report,\n,\nid,name\n1,a\n"), SizeIs(4));
  EXPECT_THAT(warnings, AllOf(HasSubstr("Row 3 of "), HasSubstr("Remove the lines above it")));
}

TEST_F(CsvFile, AHeaderInAnotherOrderStopsTheJobWhateverThePolicy) {
  table.options["csv.ignore-first-line"] = "true";
  table.options["scan.errors.policy"] = "skip";
  EXPECT_THAT(failure("name,id\n7,1\n"),
              HasSubstr("its header has 'id' as cell 2, but 'id' is column 1 of the table"));
}

TEST_F(CsvFile, NamesTheOptionThatWouldReadIt) {
  EXPECT_THAT(failure("1;a\n"), HasSubstr("';' between them, set the option 'field-delimiter'"));
  EXPECT_THAT(failure("1\ta\n"), HasSubstr("'field-delimiter'"));
  EXPECT_THAT(failure("sep=;\n1;a\n"), HasSubstr("';' between them"));
  EXPECT_THAT(failure("1, \"a,b\"\n"), HasSubstr("'trim-spaces'"));
  EXPECT_THAT(failure("1,a,b\n"), HasSubstr("'ignore-trailing-unmappable'"));
  table.options["csv.ignore-parse-errors"] = "true";
  EXPECT_THAT(rows("1;a\n2;b\n"), SizeIs(2));
  EXPECT_THAT(warnings, HasSubstr("'field-delimiter'"));
}

TEST_F(CsvFile, AStrayQuoteSpoilsOneLineOfALongFile) {
  table.options["scan.errors.policy"] = "skip";
  std::string text = "0,\"stray\n";
  for (int id = 1; id <= 1000; ++id) text += fmt::format("{},{}\n", id, std::string(1000, 'x'));
  EXPECT_THAT(rows(text), SizeIs(1000));
  EXPECT_THAT(warnings, HasSubstr("Skipped 1 bad record"));
}

TEST_F(JsonFile, MayBePrettyPrintedOrOneArray) {
  const std::string pretty =
      "{\n  \"id\": 1,\n  \"name\": \"a\"\n}\n{\n\t\"name\": \"b\",\n\n\t\"id\": 2\n}";
  for (const std::string& text :
       Texts{kMark + kBothRows[0] + "\r\n \r\n  " + kBothRows[1], pretty,
             kMark + "\n" + pretty + "\n\n",
             "[\r\n" + kBothRows[0] + ",\r\n" + kBothRows[1] + "\r\n]\r\n",
             "[ {\n  \"id\" : 1, \"name\" : \"a\"\n}, {\n  \"id\" : 2, \"name\" : \"b\"\n} ]"}) {
    EXPECT_EQ(rows(text), kBothRows) << text;
    EXPECT_EQ(warnings, "");
  }
}

TEST_F(JsonFile, PrettyPrintedValuesMayLieAcrossBlocks) {
  std::string text;
  for (int id = 0; id < 3000; ++id) {
    text += fmt::format(
        "{{\n  \"x\": [\n    {{\"id\": -1}}\n  ],\n  \"id\": {},\n  \"y\": \"{}\"\n}}\n", id,
        std::string(id == 700 ? 600'000 : id % 400, 'y'));
  }
  const Texts read = rows(text);
  ASSERT_THAT(read, SizeIs(3000));
  for (int id = 0; id < 3000; ++id)
    ASSERT_EQ(read[id], fmt::format(R"({{"id":{},"name":null}})", id));
  EXPECT_THAT(
      failure(text + "{\n  \"id\": 007\n}\n"),
      HasSubstr("line 21001: invalid JSON at byte 10, in its line 2: '007' has a leading zero"));
}

TEST_F(JsonFile, ABrokenValueTakesItsOwnLinesAndNoOthers) {
  table.options["scan.errors.policy"] = "skip";
  for (const std::string& broken :
       Texts{R"({"id":9,"name":"cut)", R"({"id":)", R"({"x":[)", R"([{"id":9},)",
             R"({"x":{"id":9})", "{\n  \"x\": [\n    {\"id\": 9}\n  ],\n}",
             "[\n{\"id\":9},\n{\"id\":09},\n{\"id\":9}\n]"}) {
    const std::string line = broken + "\n";
    EXPECT_THAT(rows(line + kBothRows[0] + "\n"), ElementsAre(kBothRows[0])) << broken;
    EXPECT_THAT(warnings, HasSubstr("Skipped 1 bad record"));
    EXPECT_EQ(rows(kBothRows[0] + "\n" + line + kBothRows[1] + "\n" + broken), kBothRows) << broken;
  }
  EXPECT_EQ(rows("{\"name\":\"cut\n " + kBothRows[0] + "\n " + kBothRows[1]), kBothRows);
}

TEST_F(JsonFile, NamesWhatJsonLacks) {
  EXPECT_THAT(failure("{“id”: 1}\n"), HasSubstr("JSON has no curly quotes"));
  EXPECT_THAT(failure("// orders\n{}\n"), HasSubstr("JSON has no comments"));
  EXPECT_THAT(failure("{}\r{}\r"), HasSubstr("not in CR alone"));
}

TEST_F(JsonFile, WarnsOnceOfAColumnThatIsAbsentBesideANearName) {
  table.columns = {{"user_id", {TypeId::kInt}},
                   {"buyer", DataType::row({{"address", DataType::string()}})}};
  const std::string line = R"({"userId":1,"buyer":{"adress":"x"}})"
                           "\n";
  EXPECT_THAT(rows(line + line), SizeIs(2));
  EXPECT_THAT(warnings, AllOf(HasSubstr("Column 'user_id' has been absent from every row so far, "
                                        "but the data has a field 'userId'"),
                              HasSubstr("'buyer.address'"), HasSubstr("'adress'")));
  EXPECT_EQ(std::ranges::count(warnings, '\n'), 2);
  EXPECT_THAT(rows(line + R"({"user_id":null,"buyer":{"address":"x"}})"), SizeIs(2));
  EXPECT_EQ(warnings, "");
}

TEST_F(JsonFile, NamesThatOnlyLookAlikeGiveNoWarning) {
  table.columns = {{"date", DataType::string()}, {"line1", DataType::string()}};
  EXPECT_THAT(rows(R"({"data":"a","line2":"b"})"), SizeIs(1));
  EXPECT_EQ(warnings, "");
}

TEST_F(JsonFile, AChangelogMayBePrettyPrintedToo) {
  table.options["format"] = "debezium-json";
  put(kMark + "{\r\n  \"op\": \"c\",\r\n  \"after\": " + kBothRows[0] + "\r\n}\r\n \r\n");
  Deployment job(source(table), 1);
  job[0].read();
  EXPECT_THAT(show(table, job[0].batches), ElementsAre(kBothRows[0]));
}

TEST_F(SavedFile, RawTextLosesItsByteOrderMarkAndRawBytesKeepIt) {
  table.options["format"] = "raw";
  table.columns = {{"v", DataType::string()}};
  EXPECT_THAT(rows(kMark + "a\r\n \nb"),
              ElementsAre(R"({"v":"a"})", R"({"v":" "})", R"({"v":"b"})"));
  table.columns[0].type = DataType::bytes();
  EXPECT_THAT(rows(kMark), ElementsAre(R"({"v":"77u/"})"));
}

TEST_F(SavedFile, OneThatIsNotUtf8TextIsNamedForWhatItIs) {
  table.columns = {{"v", DataType::string()}};
  table.options["scan.errors.policy"] = "skip";
  for (const char* format : {"csv", "json", "raw"}) {
    table.options["format"] = format;
    EXPECT_THAT(failure("\xFF\xFEz\0\n\0"s),
                HasSubstr("it is UTF-16 text; save it as plain text in UTF-8"));
    EXPECT_THAT(failure("\x1F\x8B\x08"), HasSubstr("gzip"));
    EXPECT_THAT(failure("PK\x03\x04"), HasSubstr("spreadsheet"));
  }
}

}  // namespace
}  // namespace weir::test
