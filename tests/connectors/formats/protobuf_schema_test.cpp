// Where format `protobuf` finds its types: files, names, and Confluent's frames.

#include <string>

#include "tests/connectors/formats/protobuf_reference.h"
#include "tests/connectors/formats/protobuf_tables.h"
#include "tests/e2e/harness/local_registry.h"

namespace weir {
namespace {

using namespace std::string_literals;
using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using ProtobufSchema = ProtobufTables;

const std::string kMessage = "\x08\x07";
const std::string kRow = R"({"id":7})";

/// Order is at [1]. Order.Line is at [1, 1] if the type of the map's entries counts, else at [1,
/// 0].
constexpr auto kShop = R"(
    syntax = "proto3";
    package shop;
    option java_package = "com.acme";
    message Refund { int32 id = 1; }
    message Order { int32 id = 1; map<string, string> tags = 2; message Line { int32 id = 1; } })";

TEST_F(ProtobufSchema, ATypeGoesByItsOwnNameOrItsJavaClass) {
  files["order_events.proto"] = kShop;
  const auto named = [](const std::string& name, const std::string& columns = "id INT") {
    return table(columns, {{"schema-file", "order_events.proto"}, {"message-class-name", name}});
  };
  for (const char* name : {"shop.Order.Line", ".shop.Order.Line", "Order.Line",
                           "com.acme.Order$Line", "com.acme.OrderEvents$Order$Line"}) {
    EXPECT_EQ(source_error(named(name, "x INT")), "column 'x': shop.Order.Line has no field 'x'")
        << name;
  }
  EXPECT_THAT(source_error(named("shop.Ordr")), HasSubstr("did you mean 'shop.Order'?"));
  EXPECT_EQ(source_error(table("id INT", {{"schema-file", "order_events.proto"}})),
            "option 'protobuf.message-class-name' is needed, as the schema has 'shop.Refund', "
            "'shop.Order'");
}

TEST_F(ProtobufSchema, ImportsAreFoundBesideTheFileAboveItAndInImportPaths) {
  files = {{"protos/shop/order.proto", R"(
                syntax = "proto3";
                import "near.proto";
                import "common/above.proto";
                import "far.proto";
                message M { Near a = 1 [(unit) = "cm"]; Above b = 2; })"},
           {"protos/shop/near.proto", "syntax = 'proto3'; message Near { int32 n = 1; }"},
           {"protos/common/above.proto", "syntax = 'proto3'; message Above { int32 n = 1; }"},
           {"/vendor/far.proto", R"(
                syntax = "proto3";
                import "google/protobuf/descriptor.proto";
                extend google.protobuf.FieldOptions { string unit = 50000; })"}};
  TableFormat from =
      table("a ROW<n INT>, b ROW<n INT>", {{"schema-file", "protos/shop/order.proto"}});
  EXPECT_THAT(
      source_error(from),
      AllOf(HasSubstr("protos/shop/order.proto:5:17: Import \"far.proto\" was not found"),
            HasSubstr("in 'protos/shop', 'protos', '.'; 'protobuf.import-paths' adds folders")));
  from.options["import-paths"] = "elsewhere; file:///vendor";
  EXPECT_EQ(read(from, "\x0a\x02\x08\x01\x12\x02\x08\x02"), R"({"a":{"n":1},"b":{"n":2}})");
}

TEST_F(ProtobufSchema, EachOfGooglesTypesCanBeImported) {
  for (const std::string name : {"any", "api", "descriptor", "duration", "empty", "field_mask",
                                 "source_context", "struct", "timestamp", "type", "wrappers"}) {
    files["m.proto"] = "syntax = 'proto3'; import 'google/protobuf/" + name +
                       ".proto'; message M { int32 id = 1; }";
    EXPECT_EQ(read(table("id INT"), kMessage), kRow);
  }
}

TEST_F(ProtobufSchema, AFileMayBeSavedInAnyOrdinaryWay) {
  files["M.PROTO"] =
      "\xEF\xBB\xBF// Größe\r\nsyntax = \"proto3\";\r\nmessage M {\r\n\tint32 id = 1; /* é */\r\n}";
  EXPECT_EQ(read(table("id INT", {{"schema-file", "M.PROTO"}}), kMessage), kRow);
}

TEST_F(ProtobufSchema, ADescriptorSetServesAsWell) {
  const std::string schema = R"(
      syntax = "proto3";
      import "google/protobuf/timestamp.proto";
      message M { int32 id = 1; google.protobuf.Timestamp t = 2; })";
  const std::string set = ProtobufReference(schema, "M").descriptor_set();
  files = {{"m.desc", set}, {"joined.desc", set + set}, {"text.desc", schema}};
  const auto from = [](const char* file) { return table("id INT", {{"schema-file", file}}); };
  EXPECT_EQ(read(from("m.desc"), kMessage), kRow);
  EXPECT_EQ(read(from("joined.desc"), kMessage), kRow);
  EXPECT_THAT(source_error(from("text.desc")), HasSubstr("which is not a descriptor set"));
  files["m.desc"].replace(set.find("google/"), 6, "absent");
  EXPECT_THAT(source_error(from("m.desc")), HasSubstr("Give protoc --include_imports"));
}

TEST_F(ProtobufSchema, AFileThatCannotBeUsedIsRefusedWithItsPlace) {
  EXPECT_THAT(
      source_error({"protobuf", {}, {{"message-class-name", "com.acme.Order"}}}),
      HasSubstr("'protobuf.schema-file' is needed: Weir takes a message's type from a .proto"));
  EXPECT_THAT(source_error(table("id INT")), HasSubstr("names 'm.proto', which does not exist"));
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"message M {\n  int32 id = 1\n}", "m.proto:4:1: Expected \";\""},
      {"message M {\n  Lost id = 1;\n}", "m.proto:3:3: \"Lost\" is not defined"},
      {"import 'm.proto';", "File recursively imports itself"},
      {"", "is needed, as the schema has no message"},
  };
  for (const auto& [text, cause] : cases) {
    files["m.proto"] = "syntax = 'proto3';\n" + text;
    EXPECT_THAT(source_error(table("id INT")), HasSubstr(cause));
  }
  for (int i = 0; i < 10'000; ++i) files["m.proto"] += "message M {";
  EXPECT_THAT(source_error(table("id INT")), HasSubstr("maximum recursion limit"));
}

TEST_F(ProtobufSchema, AColumnNeedsAFieldOfItsNameAndType) {
  declare(
      "int64 order_id = 1; repeated string tags = 2; M inner = 3; double price = 4; "
      "map<int32, bool> m = 5; oneof payment { string card = 6; }");
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"OrderID BIGINT", "column 'OrderID': M has no field 'OrderID'; did you mean 'order_id'?"},
      {"`inner` ROW<prise DOUBLE>",
       "column 'inner.prise': M has no field 'prise'; did you mean 'price'?"},
      {"payment STRING",
       "column 'payment': M has no field 'payment'. Name the fields of that oneof"},
      {"order_id INT", "column 'order_id': INT cannot hold Protobuf's int64; use BIGINT"},
      {"price FLOAT", "column 'price': FLOAT cannot hold Protobuf's double; use DOUBLE"},
      {"tags STRING", "column 'tags': STRING cannot hold Protobuf's repeated string; use an ARRAY"},
      {"`inner` STRING", "column 'inner': STRING cannot hold Protobuf's M; use a ROW"},
      {"m MAP<STRING, BOOLEAN>", "column 'm.key': STRING cannot hold Protobuf's int32; use INT"},
  };
  for (const auto& [columns, cause] : cases) EXPECT_EQ(source_error(table(columns)), cause);
  EXPECT_EQ(sink_error(table("card BYTES")),
            "column 'card': BYTES cannot be written as Protobuf's string; use STRING");
  TableFormat twice = table("card STRING");
  twice.schema.push_back(twice.schema.front());
  EXPECT_EQ(source_error(twice), "column 'card': it is declared twice");
}

class ProtobufFrames : public ProtobufTables {
 protected:
  ProtobufFrames() { files["m.proto"] = kShop; }

  static TableFormat framed(const std::string& type, OptionMap options) {
    options["message-class-name"] = type;
    return table("id INT", std::move(options));
  }
  TableFormat registered(const std::string& type) const {
    return framed(type, {{"url", registry.url()}, {"subject", "orders-value"}});
  }

  /// `indexes` are as on the wire.
  static std::string message(int id, const std::string& indexes) {
    return "\0\0\0\0"s + static_cast<char>(id) + indexes + kMessage;
  }

  e2e::LocalRegistry registry;
};

TEST_F(ProtobufFrames, ASinkWritesItsIdAndThePlaceOfItsType) {
  EXPECT_EQ(write(framed("Refund", {{"schema-id", "258"}}), kRow), "\0\0\0\1\2\0"s + kMessage);
  EXPECT_EQ(write(framed("Order", {{"schema-id", "9"}}), kRow), message(9, "\2\2"));
  EXPECT_EQ(write(framed("Order.Line", {{"schema-id", "9"}}), kRow), message(9, "\4\2\2"));
}

TEST_F(ProtobufFrames, WithoutARegistryTheTablesFileTellsTheType) {
  const OptionMap options = {{"framing", "confluent"}};
  EXPECT_THAT(read_all(framed("Refund", options), {message(1, "\0"s), message(2, "\2\0"s)}),
              Each(kRow));
  EXPECT_THAT(
      read_all(framed("Order.Line", options), {message(1, "\4\2\2"), message(1, "\4\2\0"s)}),
      Each(kRow));
  const std::string good = message(1, "\2\2");
  const std::vector<std::pair<std::string, std::string>> cases = {
      {message(1, "\0"s),
       "indexes [0] name 'Refund' in 'protobuf.schema-file', and the table reads 'Order'"},
      {message(1, "\2\4"), "indexes [2] name no type"},
      {message(1, "\1"), "the frame cannot have -1 message indexes"},
      {message(1, "\xfe\xff\xff\x7f"), "the frame cannot have 134217727 message indexes"},
      {good.substr(0, 6), "at byte 6: a number is cut short"},
      {good.substr(0, 5), "the message has 5 bytes, too few for Confluent's frame"},
      {"", "the message has 0 bytes"},
      {kMessage, "the magic byte is 0x08 and not 0"},
  };
  for (const auto& [bad, cause] : cases) {
    EXPECT_THAT(read_all(framed("Order", options), {good, bad, good}),
                ElementsAre(kRow, HasSubstr(cause), kRow));
  }
}

TEST_F(ProtobufFrames, WithARegistryTheWritersSchemaTellsTheType) {
  registry.add("a",
               "syntax = 'proto3'; import 'x.proto'; /* message No {} */ enum E { A = 0; }\n"
               "message Order { option (o) = { s: '}' }; } message Refund {}",
               "PROTOBUF");
  registry.add("b", R"("string")");
  registry.add("c", "////", "PROTOBUF");
  EXPECT_THAT(
      read_all(registered("Order"), {message(1, "\0"s), message(1, "\2\2"), message(2, "\0"s),
                                     message(3, "\0"s), message(4, "\0"s), message(1, "\0"s)}),
      ElementsAre(
          kRow,
          "the frame's message indexes [1] name 'Refund' in schema 1, and the table reads 'Order'",
          "the frame names schema 2, which is of type 'AVRO' and not Protobuf",
          "the frame names schema 3, which cannot be parsed",
          "the frame names schema 4, which the registry does not have", kRow));
}

TEST_F(ProtobufFrames, ARegistryMaySpellAMapEitherWay) {
  registry.add("a", kShop, "PROTOBUF");
  registry.add("b", R"(
      syntax = "proto3";
      message Refund {}
      message Order {
        repeated TagsEntry tags = 2;
        message TagsEntry { option map_entry = true; string key = 1; string value = 2; }
        message Line {}
      })",
               "PROTOBUF");
  EXPECT_THAT(read_all(registered("Order.Line"), {message(1, "\4\2\2"), message(1, "\4\2\0"s),
                                                  message(2, "\4\2\2"), message(2, "\4\2\0"s)}),
              Each(kRow));
}

TEST_F(ProtobufFrames, ASinkRegistersItsFileAfterItsImports) {
  files = {{"m.proto", R"(
                syntax = "proto3";
                import "common/money.proto";
                import "google/protobuf/timestamp.proto";
                message M { int32 id = 1; Money total = 2; google.protobuf.Timestamp t = 3; })"},
           {"common/money.proto", "syntax = 'proto3'; message Money { int64 cents = 1; }"}};
  const std::string written = write(registered("M"), kRow);
  EXPECT_EQ(written, message(2, "\0"s));
  EXPECT_EQ(registry.versions("common/money.proto").size(), 1);
  EXPECT_EQ(registry.versions("orders-value").size(), 1);
  EXPECT_EQ(read(registered("M"), written), kRow);
}

TEST_F(ProtobufFrames, ARegistryThatIsDownMakesNoBadRow) {
  registry.add("a", kShop, "PROTOBUF");
  TableFormat from = registered("Refund");
  from.options["ignore-parse-errors"] = "true";
  registry.fail_with(503, "", 2);
  EXPECT_EQ(read(from, message(1, "\0"s)), kRow);
  EXPECT_EQ(registry.faults(), 2);

  registry.fail_with(503);
  from.options["retry.timeout"] = "200ms";
  EXPECT_THAT(error_of<Error>([&] { read(from, message(1, "\0"s)); }), HasSubstr("503"));
}

TEST_F(ProtobufFrames, OptionsMustAgree) {
  EXPECT_THAT(sink_error(framed("Order", {{"framing", "confluent"}})),
              HasSubstr("a sink needs a schema registry in 'protobuf.url', or the id of its schema "
                        "in 'protobuf.schema-id'"));
  EXPECT_THAT(source_error(framed("Order", {{"framing", "none"}, {"url", registry.url()}})),
              HasSubstr("cannot be 'none' with a schema registry"));
  EXPECT_THAT(source_error(framed("Order", {{"bearer-auth.token", "t"}})),
              HasSubstr("needs a schema registry, in 'protobuf.url'"));
}

}  // namespace
}  // namespace weir
