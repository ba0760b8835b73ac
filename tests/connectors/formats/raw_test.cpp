#include <gtest/gtest.h>

#include "runtime/data/row_batch.h"
#include "tests/connectors/formats/harness.h"

namespace weir {
namespace {

using namespace std::string_view_literals;

TableFormat raw_table(DataType type, OptionMap options = {}) {
  return {"raw", {{"v", type}}, std::move(options)};
}

TableFormat text_table(const std::string& charset) {
  return raw_table(DataType::string(), {{"charset", charset}});
}

DecodedRows decode(const TableFormat& table, const std::vector<std::string_view>& messages) {
  return table.decoder()->decode(messages);
}

std::string cause_of(const TableFormat& table, std::string_view message) {
  return decode(table, {message}).rejections.at(0).cause;
}

template <typename T>
void expect_number(TypeId type, std::string_view big_endian, T value) {
  const std::string little_endian(big_endian.rbegin(), big_endian.rend());
  for (const bool big : {true, false}) {
    const TableFormat table =
        raw_table({type}, big ? OptionMap{} : OptionMap{{"endianness", "little-endian"}});
    const std::string_view message = big ? big_endian : little_endian;
    DecodedRows rows = decode(table, {message});
    ASSERT_EQ(rows.columns.at(0).size(), 1);
    EXPECT_EQ(rows.columns[0].values<T>()[0], value);
    EXPECT_EQ(table.encode(std::move(rows.columns), 1).bytes(0), message);
  }
}

void expect_text(const std::string& charset, std::string_view message, std::string_view text) {
  DecodedRows rows = decode(text_table(charset), {message});
  ASSERT_EQ(rows.columns.at(0).size(), 1) << charset;
  EXPECT_EQ(rows.columns[0].bytes(0), text);
  EXPECT_EQ(text_table(charset).encode(std::move(rows.columns), 1).bytes(0), message);
}

TEST(Raw, NumbersHaveAFixedWidthInEitherByteOrder) {
  expect_number<std::uint8_t>(TypeId::kBoolean, "\x01", 1);
  expect_number<std::uint8_t>(TypeId::kBoolean, "\0"sv, 0);
  expect_number<std::int64_t>(TypeId::kTinyInt, "\x80", -128);
  expect_number<std::int64_t>(TypeId::kSmallInt, "\xFF\xFE", -2);
  expect_number<std::int64_t>(TypeId::kInt, "\x01\x02\x03\x84", 0x01020384);
  expect_number<std::int64_t>(TypeId::kBigInt, "\xFF\xFF\xFF\xFF\0\0\0\0"sv, -0x1'0000'0000);
  expect_number<double>(TypeId::kFloat, "\x3F\xC0\0\0"sv, 1.5);
  expect_number<double>(TypeId::kDouble, "\xC0\x04\0\0\0\0\0\0"sv, -2.5);
  EXPECT_EQ(cause_of(raw_table({TypeId::kInt}), "12345"),
            "column 'v': INT takes 4 bytes, but the message has 5");
}

TEST(Raw, NullAndEmptyMessagesStayDistinct) {
  for (const DataType& type : {DataType::string(), DataType::bytes()}) {
    DecodedRows rows = decode(raw_table(type), {"", std::string_view(), "null"});
    ASSERT_EQ(rows.message_of_row, (std::vector<RowIndex>{0, 1, 2}));
    const Column messages = raw_table(type).encode(std::move(rows.columns), 3);
    EXPECT_FALSE(messages.is_null(0));
    EXPECT_EQ(messages.bytes(0), "");
    EXPECT_TRUE(messages.is_null(1));
    EXPECT_EQ(messages.bytes(2), "null");
  }
  EXPECT_EQ(cause_of(raw_table({.id = TypeId::kInt, .nullable = false}), {}),
            "column 'v': the message is null, but the column is NOT NULL");
}

TEST(Raw, InvalidTextIsRejectedAndLeavesNoTrace) {
  const std::vector<std::string_view> messages = {"a", "more than eight\xFF", "b"};
  const DecodedRows rows = decode(raw_table(DataType::string()), messages);
  ASSERT_EQ(rows.message_of_row, (std::vector<RowIndex>{0, 2}));
  EXPECT_EQ(rows.columns[0].bytes(1), "b");
  EXPECT_EQ(rows.rejections.at(0).message, 1);
  EXPECT_EQ(rows.rejections[0].cause,
            "column 'v': invalid UTF-8 at byte 15; a BYTES column takes any message");
  EXPECT_EQ(decode(raw_table(DataType::bytes()), messages).columns.at(0).bytes(1), messages[1]);
}

TEST(Raw, ConvertsCharacterSets) {
  expect_text("utf8", "aé€😀 and some more", "aé€😀 and some more");
  expect_text("US-ASCII", "abc", "abc");
  expect_text("ISO-8859-1", "caf\xE9", "café");
  expect_text("UTF-16BE", "\0a\x20\xAC\xD8\x3D\xDE\x00"sv, "a€😀");
  expect_text("UTF-16LE", "a\0\xAC\x20\x3D\xD8\x00\xDE"sv, "a€😀");
  expect_text("UTF-16", "\xFE\xFF\0z"sv, "z");
  expect_text("UTF-16", "", "");
  const DecodedRows rows = decode(text_table("UTF-16"), {"\xFF\xFEz\0"sv, "\0z"sv});
  ASSERT_EQ(rows.columns.at(0).size(), 2);
  EXPECT_EQ(rows.columns[0].bytes(0), "z");
  EXPECT_EQ(rows.columns[0].bytes(1), "z");
}

TEST(Raw, NeverSubstitutesACharacter) {
  EXPECT_TRUE(cause_of(text_table("ascii"), "ab\xE9").contains("invalid US-ASCII at byte 2"));
  for (const std::string_view message : {"\0z\0"sv, "\0z\xD8\x3D"sv, "\0z\xDE\0\0z"sv}) {
    EXPECT_TRUE(cause_of(text_table("UTF-16BE"), message).contains("invalid UTF-16BE at byte 2"));
  }
  Column column(Storage::kBytes);
  column.append_bytes("5 € each");
  EXPECT_EQ(error_of<RowError>([&] { text_table("latin1").encode(only(std::move(column)), 1); }),
            "column 'v': ISO-8859-1 has no '€'");
}

TEST(Raw, GivesRowsEvenIfTheColumnIsNotWanted) {
  const DecodedRows rows =
      raw_table({TypeId::kInt}).decoder({})->decode(std::vector<std::string_view>{"1234", "1"});
  EXPECT_TRUE(rows.columns.empty());
  EXPECT_EQ(rows.message_of_row.size(), 2);
}

TEST(Raw, RefusesWhatItCannotCarryWhenPlanning) {
  const TableFormat two = {"raw", {{"a", DataType::string()}, {"b", DataType::string()}}};
  EXPECT_EQ(error_of<UsageError>([&] { two.encoder(); }),
            "the 'raw' format needs exactly one physical column, but has 2");
  EXPECT_EQ(error_of<UsageError>([] { raw_table({TypeId::kDate}).decoder(); }),
            "the 'raw' format cannot carry column 'v' of type DATE; it takes text, bytes, BOOLEAN, "
            "integers, FLOAT and DOUBLE");
  EXPECT_EQ(error_of<UsageError>([] { raw_table(DataType::array(DataType::bytes())).encoder(); }),
            "the 'raw' format cannot carry column 'v' of type ARRAY<BYTES>; it takes text, bytes, "
            "BOOLEAN, integers, FLOAT and DOUBLE");
  EXPECT_EQ(error_of<OptionError>([] { text_table("GBK").decoder(); }),
            "option 'raw.charset' must be 'UTF-8', 'US-ASCII', 'ISO-8859-1', 'UTF-16', 'UTF-16BE' "
            "or 'UTF-16LE', not 'GBK'");
}

}  // namespace
}  // namespace weir
