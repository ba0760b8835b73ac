// The values of format `protobuf`, checked against libprotobuf.

#include <algorithm>
#include <array>
#include <random>
#include <string>

#include <fmt/format.h>

#include "base/text.h"
#include "tests/connectors/formats/protobuf_reference.h"
#include "tests/connectors/formats/protobuf_tables.h"
#include "tests/connectors/formats/random_rows.h"

namespace weir {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using Protobuf = ProtobufTables;

/// A schema whose type M has every kind of field, and a column for each.
struct Sample {
  const char* name;
  const char* schema;
  const char* columns;
};

constexpr Sample kProto3 = {"Proto3", R"(
    syntax = "proto3";
    import "google/protobuf/timestamp.proto";
    import "google/protobuf/wrappers.proto";
    enum Colour { RED = 0; GREEN = 1; BLACK = -1; }
    message M {
      message Line { string item = 1; repeated sint32 counts = 2; optional double price = 3; }
      int32 a = 1; int64 b = 2; uint32 c = 3; uint64 d = 4; sint32 e = 5; sint64 f = 6;
      fixed32 g = 7; fixed64 h = 8; sfixed32 i = 9; sfixed64 j = 10; float k = 11; double l = 12;
      bool m = 13; string n = 14; bytes o = 15; Colour p = 16; optional int32 q = 17; Line r = 18;
      repeated Line s = 19; repeated float t = 20; repeated int64 u = 21 [packed = false];
      repeated Colour v = 22; repeated string w = 2047; map<sint64, Line> x = 2048;
      map<bool, bytes> y = 536870911;
      oneof choice { string first = 30; Line second = 31; fixed32 third = 32; }
      google.protobuf.Timestamp placed = 33; google.protobuf.Int64Value wrapped = 34;
    })",
                            R"(
    y MAP<BOOLEAN, BYTES>, a INT, b BIGINT, c BIGINT, d DECIMAL(20, 0), e INT, f BIGINT, g BIGINT,
    h DECIMAL(20, 0), i INT, j BIGINT, k FLOAT, l DOUBLE, m BOOLEAN, n STRING, o BYTES, p STRING,
    q INT, r ROW<item STRING, counts ARRAY<INT>, price DOUBLE>,
    s ARRAY<ROW<price DOUBLE, item STRING, counts ARRAY<INT>>>, t ARRAY<FLOAT>, u ARRAY<BIGINT>,
    v ARRAY<INT>, w ARRAY<STRING>, x MAP<BIGINT, ROW<item STRING, counts ARRAY<INT>, price DOUBLE>>,
    `first` STRING, `second` ROW<item STRING, counts ARRAY<INT>, price DOUBLE>, third BIGINT,
    placed TIMESTAMP_LTZ(9), wrapped BIGINT)"};

constexpr Sample kProto2 = {"Proto2", R"(
    syntax = "proto2";
    enum Size { SMALL = 0; LARGE = 7; }
    message M {
      required int64 a = 1; optional sint32 b = 2 [default = -5]; optional string c = 3 [default = "x"];
      optional Size d = 4; repeated uint32 e = 5; repeated sfixed64 f = 6 [packed = true];
      map<string, Size> g = 7;
    })",
                            R"(
    a BIGINT NOT NULL, b INT, c STRING, d STRING, e ARRAY<BIGINT>, f ARRAY<BIGINT>,
    g MAP<STRING, TINYINT>)"};

constexpr Sample kEdition = {"Edition2023", R"(
    edition = "2023";
    message M {
      message Part { int32 n = 1; repeated bool flags = 2; }
      int32 a = 1; int32 b = 2 [features.field_presence = IMPLICIT];
      Part c = 3 [features.message_encoding = DELIMITED];
      repeated Part d = 4 [features.message_encoding = DELIMITED];
      repeated int32 e = 5 [features.repeated_field_encoding = EXPANDED];
    })",
                             R"(
    a INT, b INT, c ROW<n INT, flags ARRAY<BOOLEAN>>, d ARRAY<ROW<n INT, flags ARRAY<BOOLEAN>>>,
    e ARRAY<INT>)"};

void PrintTo(const Sample& sample, std::ostream* out) { *out << sample.name; }

class ProtobufSample : public ProtobufTables, public testing::WithParamInterface<Sample> {
 protected:
  ProtobufSample() { files["m.proto"] = GetParam().schema; }

  /// Reads the messages as one batch, and writes each row. A bad message gives nothing.
  static std::vector<std::optional<std::string>> copy(const Texts& messages) {
    const TableFormat both = table(GetParam().columns);
    DecodedRows rows =
        both.decoder()->decode(std::vector<std::string_view>(messages.begin(), messages.end()));
    const Column written = both.encode(std::move(rows.columns), rows.message_of_row.size());
    std::vector<std::optional<std::string>> copies(messages.size());
    for (std::size_t row = 0; row < written.size(); ++row) {
      copies[rows.message_of_row[row]] = written.bytes(row);
    }
    return copies;
  }

  const ProtobufReference reference{GetParam().schema, "M"};
  std::mt19937_64 random{11};
};

INSTANTIATE_TEST_SUITE_P(Syntaxes, ProtobufSample, testing::Values(kProto3, kProto2, kEdition),
                         testing::PrintToStringParamName());

TEST_P(ProtobufSample, RandomMessagesOfLibprotobufAreReadAndWrittenBack) {
  Texts messages(300);
  for (std::string& message : messages) message = reference.random_message(random);
  const auto copies = copy(messages);
  for (std::size_t i = 0; i < messages.size(); ++i) {
    ASSERT_TRUE(copies[i]) << reference.decode(messages[i]).value();
    ASSERT_EQ(reference.decode(*copies[i]), reference.decode(messages[i]));
  }
}

TEST_P(ProtobufSample, JoinedMessagesMergeAsInLibprotobuf) {
  Texts messages(200);
  for (std::string& message : messages) {
    for (int part = 0; part < 3; ++part) message += reference.random_message(random);
  }
  const auto copies = copy(messages);
  for (std::size_t i = 0; i < messages.size(); ++i) {
    ASSERT_TRUE(copies[i]) << reference.decode(messages[i]).value();
    ASSERT_EQ(reference.decode(*copies[i]), reference.decode(messages[i]));
  }
}

TEST_P(ProtobufSample, AMessageThatIsCutShortIsJudgedAsLibprotobufJudgesIt) {
  Texts messages(500);
  for (std::string& message : messages) {
    message = reference.random_message(random);
    message.resize(random() % (message.size() + 1));
  }
  const auto copies = copy(messages);
  for (std::size_t i = 0; i < messages.size(); ++i) {
    ASSERT_EQ(copies[i] ? reference.decode(*copies[i]) : std::nullopt,
              reference.decode(messages[i]))
        << printable(messages[i]);
  }
  const auto refused = std::count(copies.begin(), copies.end(), std::nullopt);
  EXPECT_GT(refused, 100);
  EXPECT_LT(refused, 495);
}

TEST_F(Protobuf, ValuesMeanWhatTheyDoToLibprotobuf) {
  files["m.proto"] = kProto3.schema;
  const ProtobufReference reference(kProto3.schema, "M");
  const std::vector<std::array<std::string, 3>> cases = {
      {"a INT, b BIGINT", "a: -2147483648 b: 9007199254740993",
       R"({"a":-2147483648,"b":9007199254740993})"},
      {"c BIGINT, d DECIMAL(20, 0)", "c: 4294967295 d: 18446744073709551615",
       R"({"c":4294967295,"d":18446744073709551615})"},
      {"f BIGINT, e INT", "e: -1 f: -9223372036854775808", R"({"f":-9223372036854775808,"e":-1})"},
      {"g INT, h BIGINT, i INT, j BIGINT", "g: 1 h: 2 i: -3 j: -4",
       R"({"g":1,"h":2,"i":-3,"j":-4})"},
      {"k FLOAT, l DOUBLE, m BOOLEAN", "k: 0.1 l: -0 m: true", R"({"k":0.1,"l":-0.0,"m":true})"},
      {"n STRING, o BYTES", R"(n: "é" o: "\377")", R"({"n":"é","o":"/w=="})"},
      {"p STRING, v ARRAY<TINYINT>", "p: BLACK v: [GREEN, BLACK]", R"({"p":"BLACK","v":[1,-1]})"},
      {"a INT, n STRING, p STRING, q INT, r ROW<item STRING>, t ARRAY<FLOAT>, third BIGINT", "",
       R"({"a":0,"n":"","p":"RED","q":null,"r":null,"t":null,"third":null})"},
      {"q INT, r ROW<price DOUBLE>, wrapped BIGINT", "q: 0 r {} wrapped {}",
       R"({"q":0,"r":{"price":null},"wrapped":0})"},
      {"s ARRAY<ROW<item STRING, counts ARRAY<INT>>>", R"(s { item: "a" counts: [1, -1] } s {})",
       R"({"s":[{"item":"a","counts":[1,-1]},{"item":"","counts":null}]})"},
      {"placed TIMESTAMP_LTZ(9)", "placed { seconds: -1 nanos: 5 }",
       R"({"placed":"1969-12-31 23:59:59.000000005Z"})"},
      {"placed ROW<seconds BIGINT, nanos INT>", "placed { seconds: 7 }",
       R"({"placed":{"seconds":7,"nanos":0}})"},
  };
  for (const auto& [columns, text, row] : cases) {
    EXPECT_EQ(read(table(columns), reference.encode(text)), row);
    EXPECT_EQ(write(table(columns), row), reference.encode(text)) << text;
  }
}

/// Declares a message type for each ROW. Whatever an ARRAY or a MAP cannot hold gets a ROW around
/// it.
class SchemaWriter {
 public:
  /// `type` as the schema carries it, with fields named f1, f2 and so on.
  DataType carried(const DataType& type, bool is_element = false) {
    if (!type.is_nested()) return type;
    if (type.id != TypeId::kRow && is_element) return carried(DataType::row({{"", type}}));
    if (type.id == TypeId::kArray) return DataType::array(carried(type.child(0), true));
    if (type.id == TypeId::kMap) return DataType::map(type.child(0), carried(type.child(1), true));
    Schema fields;
    std::string body;
    for (const Field& field : *type.children) {
      const std::size_t number = fields.size() + 1;
      fields.push_back({fmt::format("f{}", number), carried(field.type)});
      body +=
          fmt::format("{} f{} = {}; ", declaration_of(fields.back().type), number, 100 / number);
    }
    const DataType row = DataType::row(std::move(fields));
    text += fmt::format("message T{} {{ {}}}\n", rows_.size(), body);
    rows_.push_back(row);
    return row;
  }

  std::string name_of(const DataType& type) const {
    if (type.id == TypeId::kRow)
      return fmt::format("T{}", std::ranges::find(rows_, type) - rows_.begin());
    return std::ranges::find(kLeaves, type, &Field::type)->name;
  }

  static inline const Schema kLeaves = {
      {"bool", {TypeId::kBoolean}}, {"sint32", {TypeId::kInt}},    {"int64", {TypeId::kBigInt}},
      {"float", {TypeId::kFloat}},  {"double", {TypeId::kDouble}}, {"string", DataType::string()},
      {"bytes", DataType::bytes()}};

  std::string text = "syntax = 'proto3';\n";

 private:
  std::string declaration_of(const DataType& type) const {
    if (type.id == TypeId::kArray) return "repeated " + name_of(type.child(0));
    if (type.id == TypeId::kMap) return "map<string, " + name_of(type.child(1)) + ">";
    return "optional " + name_of(type);
  }

  std::vector<DataType> rows_;
};

/// What a value reads back as: an empty ARRAY or MAP is NULL, and a NULL inside one is a default.
std::optional<std::string> as_read_back(Item item, const DataType& type, bool is_element) {
  if (is_null(item) && !is_element) return std::nullopt;
  if (!type.is_nested())
    return std::string(is_null(item) ? item_at(Column(type.storage(), 1), 0) : item);
  const bool is_row = type.id == TypeId::kRow;
  if (!is_row && item.empty()) return std::nullopt;
  Items items;
  read_items(item, items);
  if (is_row) items.resize(type.children->size());
  ByteBuffer nested;
  for (std::size_t i = 0; i < items.size(); ++i) {
    const auto child = as_read_back(items[i], type.child(child_at(type, i)), !is_row);
    append_item(child ? Item(*child) : Item(), nested);
  }
  return std::string(nested.view());
}

TEST_F(Protobuf, RandomRowsOfRandomTypesSurviveARoundTrip) {
  constexpr std::size_t kRows = 20;
  std::mt19937_64 random(5);
  for (int round = 0; round < 100; ++round) {
    SchemaWriter writer;
    const DataType row = writer.carried(
        DataType::row({{"", random_type(SchemaWriter::kLeaves, 1 + (round % 5), random)},
                       {"", random_type(SchemaWriter::kLeaves, round % 2, random)}}));
    SCOPED_TRACE(files["m.proto"] = writer.text);
    const ProtobufReference reference(writer.text, writer.name_of(row));
    const TableFormat both{
        "protobuf",
        *row.children,
        {{"schema-file", "m.proto"}, {"message-class-name", writer.name_of(row)}}};
    const std::vector<ColumnPtr> columns = random_columns(both.schema, kRows, random);
    const Column written = both.encoder()->encode(columns, kRows);
    std::vector<std::string_view> messages;
    for (std::size_t i = 0; i < kRows; ++i) {
      ASSERT_TRUE(reference.decode(messages.emplace_back(written.nullable_bytes(i))));
    }
    const DecodedRows rows = both.decoder()->decode(messages);
    ASSERT_EQ(rows.message_of_row.size(), kRows);
    for (std::size_t column = 0; column < columns.size(); ++column) {
      for (std::size_t i = 0; i < kRows; ++i) {
        const auto expected = as_read_back(item_at(*columns[column], i), row.child(column), false);
        ASSERT_TRUE(
            same_bytes(item_at(rows.columns[column], i), expected ? Item(*expected) : Item()))
            << reference.decode(messages[i]).value();
      }
    }
  }
}

TEST_F(Protobuf, AnAbsentFieldIsNullUnlessDefaultsAreAskedFor) {
  declare(
      "optional sint32 a = 1 [default = -5]; optional string b = 2 [default = 'x']; "
      "repeated int32 c = 3; map<string, int32> d = 4; optional M e = 5;",
      "proto2");
  const std::string columns = "a INT, b STRING, c ARRAY<INT>, d MAP<STRING, INT>, e ROW<a INT>";
  EXPECT_EQ(read(table(columns), ""), R"({"a":null,"b":null,"c":null,"d":null,"e":null})");
  EXPECT_EQ(read(table(columns, {{"read-default-values", "true"}}), ""),
            R"({"a":-5,"b":"x","c":[],"d":{},"e":{"a":-5}})");
  EXPECT_EQ(read(table("c ARRAY<INT> NOT NULL"), ""), R"({"c":[]})");
  EXPECT_EQ(read(table("e ROW<a INT NOT NULL>"), "\x2a\x00"s),
            "column 'e.a': the field is absent, but its type is NOT NULL; "
            "'protobuf.read-default-values' = 'true' gives its default");
}

TEST_F(Protobuf, ATombstoneGivesNoRowAndAnEmptyMessageGivesOne) {
  declare("int32 a = 1;");
  const DecodedRows rows = table("a INT").decoder()->decode(std::vector<std::string_view>{{}, ""});
  EXPECT_THAT(rows.message_of_row, ElementsAre(1));
  EXPECT_TRUE(rows.rejections.empty());
}

TEST_F(Protobuf, OtherWritersSpellingsAreRead) {
  declare(
      "int32 a = 1; repeated int32 b = 2; map<string, int32> c = 3; enum E { X = 0; } E e = 4;");
  const TableFormat from = table("a INT, b ARRAY<INT>, c MAP<STRING, INT>, e STRING");
  // A negative number in five bytes, and a varint that is longer than it need be.
  EXPECT_THAT(read(from, "\x08\xff\xff\xff\xff\x0f"), HasSubstr(R"("a":-1,)"));
  EXPECT_THAT(read(from, "\x08\x81\x80\x00"s), HasSubstr(R"("a":1,)"));
  // Packed and unpacked runs, with another field between them.
  EXPECT_THAT(read(from, "\x10\x01\x12\x02\x02\x03\x08\x09\x12\x00\x10\x04"s),
              HasSubstr(R"("a":9,"b":[1,2,3,4])"));
  // An entry with its value first, one with nothing, and a repeated key.
  EXPECT_THAT(read(from, "\x1a\x05\x10\x01\x0a\x01k\x1a\x00\x1a\x05\x0a\x01k\x10\x02"s),
              HasSubstr(R"("c":{"k":2,"":0})"));
  // Unknown fields of each wire type.
  EXPECT_THAT(read(from, "\x48\x01\x4d....\x49........\x4a\x01.\x4b\x08\x05\x4c\x08\x07"),
              HasSubstr(R"("a":7,)"));
  // An enum's value from a newer schema.
  EXPECT_THAT(read(from, "\x20\x07"), HasSubstr(R"("e":"UNRECOGNIZED")"));
  EXPECT_EQ(read(table("e INT"), "\x20\x07"), R"({"e":7})");
}

TEST_F(Protobuf, ABadMessageNamesItsCauseAndSpoilsNoOther) {
  files["m.proto"] = kProto3.schema;
  const TableFormat from = table(
      "n STRING, a INT, c INT, s ARRAY<ROW<item STRING>>, t ARRAY<FLOAT>, placed TIMESTAMP(3)");
  const std::string good = "\x08\x01\x72\x02ok";
  const std::string row = read(from, good);
  ASSERT_THAT(row, HasSubstr(R"({"n":"ok","a":1,)"));
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"\x08", "invalid Protobuf at byte 1: a number is cut short"},
      {"\x08\x01\x72\x05xy",
       "invalid Protobuf at byte 2: field 14 is cut short after 2 of its 5 bytes"},
      {"\x08" + std::string(10, '\x80') + "\x01", "at byte 1: a varint runs past 10 bytes"},
      {"\x72\xff\xff\xff\xff\x0f", "is cut short after 0 of its 4,294,967,295 bytes"},
      {"\x01", "at byte 0: a field has the number 0"},
      {"\x0f", "at byte 0: field 1 has the unknown wire type 7"},
      {"\x0c", "at byte 0: group 1 ends, but is not open"},
      {"\x13\x08\x01", "at byte 0: group 2 has no end"},
      {"\xa2\x01\x03xyz", "at byte 3: a number is cut short"},
      {"\0\0\0\0\1\0\x08\x01"s, "Confluent's frame needs 'protobuf.framing' = 'confluent'"},
      {good + "\x0a\x01x", "column 'a': field 1 holds bytes with a length, which is no int32"},
      {good + "\x08\x80\x80\x80\x80\x10", "column 'a': field 1 holds more than 32 bits"},
      {good + "\x18\xff\xff\xff\xff\x0f", "column 'c': 4294967295 is out of range for INT"},
      {good + "\x9a\x01\x00\x9a\x01\x03\x0a\x01\xff"s,
       R"(column 's[2].item': '\xff' is not valid UTF-8)"},
      {good + "\x8a\x02\x06\x10\x80\x94\xeb\xdc\x03",
       "column 'placed': 0 seconds and 1000000000 nanoseconds are out of range"},
  };
  for (const auto& [message, cause] : cases) {
    EXPECT_THAT(read_all(from, {good, message, good}), ElementsAre(row, HasSubstr(cause), row));
  }
}

TEST_F(Protobuf, OnlyWantedColumnsAreConverted) {
  declare("string a = 1; int32 b = 2;");
  const std::vector<std::string_view> message = {"\x0a\x01\xff\x10\x07"};
  const TableFormat from = table("a STRING, b INT");
  EXPECT_THAT(from.decoder({1})->decode(message).columns.at(0).values<std::int64_t>(),
              ElementsAre(7));
  EXPECT_EQ(from.decoder({})->decode(message).message_of_row.size(), 1);
  EXPECT_EQ(from.decoder({0})->decode(message).rejections.size(), 1);
  EXPECT_EQ(read(table("a BYTES"), std::string(message[0])), R"({"a":"/w=="})");
}

TEST_F(Protobuf, AFieldThatIsNotReadStillDisplacesOthersOfItsOneof) {
  declare("oneof o { int32 a = 1; int32 b = 2; }");
  EXPECT_THAT(read_all(table("a INT"), {"\x08\x01\x10\x02", "\x10\x02\x08\x01"}),
              ElementsAre(R"({"a":null})", R"({"a":1})"));
}

TEST_F(Protobuf, IgnoredErrorsAreCounted) {
  declare("int32 a = 1;");
  const DecodedRows rows = table("a INT", {{"ignore-parse-errors", "true"}})
                               .decoder()
                               ->decode(std::vector<std::string_view>{"\x08", "\x08\x01"});
  EXPECT_THAT(rows.message_of_row, ElementsAre(1));
  EXPECT_EQ(rows.ignored_messages, 1);
  EXPECT_TRUE(rows.rejections.empty());
}

TEST_F(Protobuf, ARequiredFieldMustBeThere) {
  declare("required int32 a = 1; optional int32 b = 2;", "proto2");
  EXPECT_EQ(read(table("b INT"), "\x10\x01"), "the required field 'a' of M is missing");
  EXPECT_EQ(sink_error(table("b INT")),
            "column 'a': it must be declared, since M requires that field");
  EXPECT_EQ(write(table("a INT"), "{}"),
            "column 'a': the value is NULL, but the field is required");
}

TEST_F(Protobuf, ANullElementIsWrittenAsADefault) {
  declare("repeated int32 a = 1; repeated string b = 2; map<string, M> c = 3;");
  const std::string bytes =
      write(table("a ARRAY<INT>, b ARRAY<STRING>, c MAP<STRING, ROW<a ARRAY<INT>>>",
                  {{"write-null-string-literal", "none"}}),
            R"({"a":[null,1],"b":[null],"c":{"k":null}})");
  EXPECT_EQ(ProtobufReference(files["m.proto"], "M").decode(bytes),
            R"(a: 0 a: 1 b: "none" c { key: "k" value { } })");
}

TEST_F(Protobuf, AValueThatItsFieldCannotHoldIsNotWritten) {
  files["m.proto"] = kProto3.schema;
  EXPECT_EQ(write(table("a BIGINT"), R"({"a":2147483648})"),
            "column 'a': 2147483648 is not a value of int32");
  EXPECT_EQ(write(table("d BIGINT"), R"({"d":-1})"), "column 'd': -1 is not a value of uint64");
  EXPECT_EQ(write(table("v ARRAY<STRING>"), R"({"v":["RED","GREN"]})"),
            "column 'v[2]': 'GREN' is not a value of Colour; did you mean 'GREEN'?");
  EXPECT_EQ(
      write(table("`first` STRING, third INT"), R"({"first":"","third":0})"),
      "column 'third': 'first' is not NULL either, and the oneof 'choice' holds only one of them");
  EXPECT_EQ(write(table("placed TIMESTAMP(3)"), R"({"placed":"0000-12-31 00:00:00"})"),
            "column 'placed': a Timestamp cannot be before the year 1");
  files["m.proto"] = kProto2.schema;
  EXPECT_EQ(write(table("a BIGINT, d INT"), R"({"a":1,"d":4})"),
            "column 'd': 4 is not a value of Size");
}

std::string repeated(std::string_view piece, std::size_t times) {
  std::string text;
  for (; times > 0; --times) text += piece;
  return text;
}

TEST_F(Protobuf, NestingIsLimited) {
  declare("int32 a = 1; M next = 3;");
  const auto groups = [](std::size_t depth) {
    return repeated("\x13", depth) + repeated("\x14", depth);
  };
  EXPECT_THAT(
      read_all(table("a INT"), {groups(100), groups(101), groups(1'000'000)}),
      ElementsAre(R"({"a":0})", HasSubstr("at byte 100: groups nest more than 100 levels deep"),
                  HasSubstr("more than 100 levels")));

  // A recursive type is read only as deep as its column goes.
  std::string chain = "\x08\x01";
  while (chain.size() < 120)
    chain = fmt::format("\x08\x02\x1a{:c}{}", static_cast<char>(chain.size()), chain);
  EXPECT_EQ(read(table("`next` ROW<`next` ROW<a INT>>"), chain), R"({"next":{"next":{"a":2}}})");
}

TEST_F(Protobuf, SizesAreLimited) {
  const std::string megabyte(1 << 20, 'x');
  declare("repeated M a = 1; optional string b = 2 [default = '" + megabyte +
              "']; map<int32, int32> c = 3; repeated string d = 4;",
          "proto2");
  EXPECT_EQ(read(table("b STRING"), std::string((256 << 20) + 1, '\x08')),
            "the message has 268,435,457 bytes, and the limit is 256 MiB");
  EXPECT_EQ(read(table("a ARRAY<ROW<b STRING>>", {{"read-default-values", "true"}}),
                 repeated("\x0a\x00"s, 100'000)),
            "column 'a': the value takes more than 256 MiB once it is read");
  const std::string entries = repeated("\x1a\x00"s, 4'000'001);
  EXPECT_EQ(table("c MAP<INT, INT>")
                .decoder()
                ->decode(std::vector<std::string_view>{entries})
                .rejections.at(0)
                .cause,
            "column 'c': the field occurs more than 4,000,000 times");
  EXPECT_EQ(write(table("d ARRAY<STRING>", {{"write-null-string-literal", megabyte}}),
                  R"({"d":[)" + repeated("null,", 100'000) + "null]}"),
            "column 'd': with it, the message has more than 256 MiB");
}

}  // namespace
}  // namespace weir
