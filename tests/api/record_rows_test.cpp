// A job's records to and from columns, with the real formats on the other side.

#include "runtime/api/record_rows.h"

#include <chrono>
#include <map>
#include <numeric>
#include <random>
#include <set>
#include <unordered_map>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "connectors/formats/formats.h"
#include "weir/detail/records.h"
#include "weir/format.h"

namespace weir::api {
namespace {

namespace chrono = std::chrono;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Lines = std::vector<std::string>;

/// One format, for a stream of T.
template <typename T>
class Wire {
 public:
  explicit Wire(const std::string& format = "json", const OptionMap& wire_names = {})
      : shape_(shape_of(Codec<T>::signature(), wire_names)) {
    add_formats(plugins_);
    const OptionMap choice = {{"format", format}};
    format_ = &plugins_.format(OptionReader(choice), "format");
  }

  Lines write(const std::vector<T>& values) const {
    const ConvertedRecords converted = convert(values);
    EXPECT_THAT(converted.faults, IsEmpty());
    const Column column = format_->plan_encoder(shape_.schema(), OptionReader(options_))()->encode(
        converted.rows.columns(), values.size());
    Lines messages;
    for (std::size_t row = 0; row < column.size(); ++row) messages.emplace_back(column.bytes(row));
    return messages;
  }

  /// Sets `rejections`.
  std::vector<T> read(const Lines& messages) {
    std::vector<std::size_t> all(shape_.columns.size());
    std::iota(all.begin(), all.end(), std::size_t{0});
    DecodedRows rows =
        format_->plan_decoder(shape_.schema(), all, OptionReader(options_))()->decode(
            std::vector<std::string_view>(messages.begin(), messages.end()));
    const auto records = records_from(rows, shape_, v1::detail::type_of<T>());
    rejections = lines_of(rows.rejections);
    return v1::detail::values_of<T>(*records);
  }

  ConvertedRecords convert(const std::vector<T>& values,
                           ChangelogMode changelog = ChangelogMode::kAppend) const {
    v1::detail::RecordsOf<T> records;
    records.values = values;
    records.timestamps.resize(values.size());
    return rows_from(records, shape_, changelog);
  }

  static Lines lines_of(const std::vector<Rejection>& faults) {
    Lines lines;
    for (const auto& [message, cause] : faults) {
      lines.push_back(std::to_string(message) + " " + cause);
    }
    return lines;
  }

  Lines rejections;

 private:
  RecordShape shape_;
  Plugins plugins_;
  const Format* format_ = nullptr;
  OptionMap options_;
};

struct Part {
  std::string label;
  std::optional<Decimal<38, 10>> weight;
  std::vector<std::optional<std::int16_t>> sizes;
};

struct Rich {
  bool flag = false;
  std::int8_t tiny = 0;
  std::int32_t number = 0;
  std::optional<std::int64_t> big;
  std::uint32_t count = 0;
  float ratio = 0;
  double amount = 0;
  std::string text;
  std::vector<std::uint8_t> bytes;
  Decimal<18, 2> price;
  chrono::sys_days day;
  chrono::sys_time<chrono::milliseconds> instant;
  std::optional<chrono::local_time<chrono::microseconds>> local;
  chrono::hh_mm_ss<chrono::milliseconds> time;
  Part part;
  std::vector<Part> parts;
  std::map<std::string, std::optional<Part>> parts_by_name;
  std::optional<std::unordered_map<std::string, std::vector<bool>>> switches;
};

class RichMaker {
 public:
  explicit RichMaker(std::uint64_t seed) : random_(seed) {}

  Rich rich() {
    Rich value{.flag = coin(),
               .tiny = any<std::int8_t>(),
               .number = any<std::int32_t>(),
               .big = maybe(any<std::int64_t>()),
               .count = any<std::uint32_t>(),
               .ratio = static_cast<float>(any<std::int32_t>()) / 7,
               .amount = static_cast<double>(any<std::int64_t>()) / 1e9,
               .text = text(),
               .price = {any<std::int64_t>() % 1'000'000'000'000'000'000},
               .day = chrono::sys_days(chrono::days(any<std::int32_t>() % 700'000)),
               .instant = decltype(Rich::instant)(chrono::milliseconds(any<std::int64_t>() >> 19)),
               .local = maybe(chrono::local_time<chrono::microseconds>(
                   chrono::microseconds(any<std::int64_t>() >> 9))),
               .time = chrono::hh_mm_ss(chrono::milliseconds(below(86'400'000))),
               .part = part()};
    value.bytes.resize(below(200));
    for (std::uint8_t& byte : value.bytes) byte = any<std::uint8_t>();
    for (std::size_t left = below(4); left > 0; --left) {
      value.parts.push_back(part());
      value.parts_by_name[text()] = maybe(part());
    }
    if (coin()) value.switches.emplace()[text()].assign(below(200), coin());
    return value;
  }

 private:
  template <typename T>
  T any() {
    return static_cast<T>(random_());
  }
  std::size_t below(std::size_t end) { return random_() % end; }
  bool coin() { return below(2) == 0; }
  template <typename T>
  std::optional<T> maybe(T value) {
    return coin() ? std::optional(value) : std::nullopt;
  }

  std::string text() {
    constexpr const char* kPieces[] = {"a", " ", "\"", "\\", "\n", "é", "€", "😀"};
    std::string text;
    for (std::size_t left = below(coin() ? 3 : 100); left > 0; --left) text += kPieces[below(8)];
    return text;
  }

  Part part() {
    Part part{text(), maybe(Decimal<38, 10>{Int128{any<std::int64_t>()} * any<std::int64_t>()})};
    for (std::size_t left = below(4); left > 0; --left) {
      part.sizes.push_back(maybe(any<std::int16_t>()));
    }
    return part;
  }

  std::mt19937_64 random_;
};

TEST(RecordRows, ARichStructComesBackAsItWas) {
  for (const char* format : {"json"}) {
    Wire<Rich> wire(format);
    for (std::uint64_t seed = 1; seed <= 10; ++seed) {
      RichMaker maker(seed);
      std::vector<Rich> values(50);
      for (Rich& value : values) value = maker.rich();
      EXPECT_TRUE(encode(wire.read(wire.write(values))) == encode(values))
          << format << ", seed " << seed << ": " << testing::PrintToString(wire.rejections);
    }
  }
}

struct Event {
  std::uint8_t level = 0;
  chrono::sys_seconds at;
  std::optional<chrono::local_time<chrono::nanoseconds>> seen;
  std::vector<Part> parts;
};

TEST(RecordRows, MembersAreColumnsUnderTheirNamesOnTheWire) {
  Wire<Event> wire("json", {{"parts", "Parts"}, {"parts.label", "Label"}});
  const Event event{200, chrono::sys_seconds(chrono::seconds(-1)), {}, {{"a", {{-5}}, {1, {}}}}};
  EXPECT_THAT(wire.write({event}),
              ElementsAre(R"({"level":200,"at":"1969-12-31 23:59:59Z","seen":null,)"
                          R"("Parts":[{"Label":"a","weight":-0.0000000005,"sizes":[1,null]}]})"));
  EXPECT_EQ(wire.read({R"({"level":1,"at":"1969-12-31 23:59:59.9Z","Parts":[]})"}).at(0).at,
            event.at);
  EXPECT_THAT(Wire<std::string>("raw").read({"one", ""}), ElementsAre("one", ""));
}

TEST(RecordRows, AMessageThatDoesNotFitIsRejectedWholeAndAlone) {
  const auto event = [](const std::string& fields) {
    return R"({"at":"2020-01-01 00:00:00Z","parts":[],)" + fields + "}";
  };
  Wire<Event> wire;
  const std::vector<Event> events = wire.read(
      {event(R"("level":1)"), "[" + event(R"("level":2)") + "," + event(R"("level":256)") + "]",
       event(R"("level":null)"), event(R"("level":-1)"),
       event(R"("level":3,"seen":"2300-01-01 00:00:00")"),
       event(R"("level":4,"parts":[{"sizes":[]}])"), event(R"("level":5)")});
  ASSERT_EQ(events.size(), 2);
  EXPECT_EQ(events[0].level, 1);
  EXPECT_EQ(events[1].level, 5);
  EXPECT_THAT(wire.rejections,
              ElementsAre("1 column 'level': 256 is out of range for a std::uint8_t",
                          HasSubstr("2 column 'level'"),
                          "3 column 'level': -1 is out of range for a std::uint8_t",
                          "4 column 'seen': 64 bits of nanoseconds only reach from 1677 to 2262",
                          HasSubstr("5 column 'parts[1].label'")));
}

struct Change {
  std::uint64_t id = 0;
  v1::RowKind kind = v1::RowKind::kInsert;
  Decimal<3, 1> price;
  std::vector<std::string> tags;
  chrono::sys_days day;
  chrono::hh_mm_ss<chrono::seconds> time;
};

TEST(RecordRows, ARecordThatColumnsCannotHoldIsAFault) {
  const Wire<Change> wire;
  const ConvertedRecords converted =
      wire.convert({{.id = std::uint64_t{1} << 63},
                    {.kind = v1::RowKind::kDelete},
                    {.price = {-1000}},
                    {.tags = {"good", "b\xff"}},
                    {.day = chrono::sys_days(chrono::days(3'000'000))},
                    {.time = chrono::hh_mm_ss(chrono::seconds(86'400))},
                    {.id = 7}});
  EXPECT_THAT(wire.lines_of(converted.faults),
              ElementsAre("0 column 'id': 9223372036854775808 is out of range for BIGINT",
                          HasSubstr("1 its RowKind is not kInsert"),
                          "2 column 'price': it has more than 3 digits",
                          HasSubstr("3 column 'tags': it is not UTF-8 at byte 1"),
                          "4 column 'day': it is not in the years 0000 to 9999",
                          "5 column 'time': it is not within one day"));
  EXPECT_EQ(converted.rows.column(0).values<std::int64_t>()[6], 7);
}

TEST(RecordRows, KindsCrossBothWays) {
  const std::vector<Change> changes = {{.kind = v1::RowKind::kInsert},
                                       {.kind = v1::RowKind::kUpdateBefore},
                                       {.kind = v1::RowKind::kUpdateAfter},
                                       {.kind = v1::RowKind::kDelete}};
  const RowBatch batch = Wire<Change>().convert(changes, ChangelogMode::kRetract).rows;
  using Kind = decltype(batch.kind(0));
  EXPECT_THAT(*batch.kinds(),
              ElementsAre(Kind::kInsert, Kind::kUpdateBefore, Kind::kUpdateAfter, Kind::kDelete));

  DecodedRows rows{.message_of_row = {0, 1, 2, 3}, .kinds = *batch.kinds()};
  for (const ColumnPtr& column : batch.columns()) {
    rows.columns.push_back(column->take(rows.message_of_row));
  }
  const auto records =
      records_from(rows, shape_of(Codec<Change>::signature(), {}), v1::detail::type_of<Change>());
  EXPECT_EQ(encode(v1::detail::values_of<Change>(*records)), encode(changes));
}

template <typename T>
struct Holder {
  int id = 0;
  T held;
};

struct Tree {
  std::vector<Tree> branches;
};

std::string refusal(const std::string& signature, const OptionMap& wire_names = {}) {
  const std::optional<Error> error = error_from([&] { shape_of(signature, wire_names); });
  return error && error->kind() == ErrorKind::kUsage ? error->what() : "no refusal";
}

TEST(RecordShape, RefusesATypeWithoutAColumnAndNamesTheMember) {
  EXPECT_EQ(refusal(Codec<Holder<Holder<std::set<int>>>>::signature()),
            "a format cannot read or write the type 'set<i32>' of member 'held.held': use a "
            "std::vector");
  EXPECT_THAT(refusal(Codec<Tree>::signature()), HasSubstr("'branches': a column cannot hold"));
  EXPECT_THAT(refusal(Codec<Holder<Change>>::signature()), HasSubstr("'held.kind': a record has"));
  EXPECT_THAT(refusal("{a: time<duration60/1<i64>>}"), HasSubstr("count in days, seconds"));
  EXPECT_THAT(refusal("{a: optional<optional<i32>>}"), HasSubstr("one std::optional is enough"));
  EXPECT_THAT(refusal("{a: row kind}"), HasSubstr("needs a member that is a column"));
  EXPECT_THAT(refusal("list<i32>"), HasSubstr("put it in a struct"));
  // What a job's own Codec might say.
  for (const std::string own : {"money, version 1", "string, version 2", "i64 cents", "decimal9"}) {
    for (const std::string& signature :
         {own, "{a: " + own + "}", "{a: list<" + own + ">, b: i8}"}) {
      EXPECT_THAT(refusal(signature), HasSubstr("it takes plain structs")) << signature;
    }
  }
}

TEST(RecordShape, RefusesABadNameOnTheWire) {
  const std::string signature = Codec<Event>::signature();
  EXPECT_EQ(refusal(signature, {{"parts.lable", "x"}}),
            "set_field_name names 'parts.lable', which is not a member; did you mean "
            "'parts.label'?");
  EXPECT_THAT(refusal(signature, {{"seen", "at"}}), HasSubstr("'at' on the wire, which is taken"));
  EXPECT_THAT(refusal(signature, {{"seen", ""}}), HasSubstr("which is empty"));
}

TEST(Decimal, ShowsEveryDigitOfItsScale) {
  EXPECT_EQ((Decimal<4, 2>{-50}.to_string()), "-0.50");
  EXPECT_EQ((Decimal<4, 0>{0}.to_string()), "0");
  EXPECT_EQ((Decimal<38, 3>{Int128{1} << 100}.to_string()), "1267650600228229401496703205.376");
}

}  // namespace
}  // namespace weir::api
