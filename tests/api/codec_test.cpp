#include "weir/codec.h"

#include <map>
#include <random>
#include <set>
#include <unordered_map>

#include <gtest/gtest.h>

namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;

enum class Colour : std::uint8_t { kRed, kGreen };

struct Point {
  std::int16_t x = 0;
  double y = 0;

  bool operator==(const Point&) const = default;
};

struct Nothing {
  bool operator==(const Nothing&) const = default;
};

/// It has no default constructor, and so neither has a struct that holds one.
class Id {
 public:
  explicit Id(std::uint32_t number) : number_(number) {}

  std::uint32_t number() const { return number_; }
  bool operator==(const Id&) const = default;

 private:
  std::uint32_t number_;
};

struct Everything {
  bool flag;
  Id id;
  char letter;
  Colour colour;
  std::string text;
  std::optional<Point> place;
  std::vector<bool> bits;
  std::map<std::string, std::int64_t> counts;
  std::set<std::uint8_t> seen;
  std::pair<float, Nothing> pair;
  std::tuple<std::int8_t, std::array<std::uint8_t, 2>> tuple;
  std::variant<std::int32_t, std::string> choice;
  std::chrono::sys_time<std::chrono::milliseconds> time;
  std::vector<Everything> children;

  bool operator==(const Everything&) const = default;
};

}  // namespace

template <>
struct weir::Codec<Id> {
  static std::string signature() { return "id"; }
  static void encode(const Id& id, Encoder& out) { out.write(id.number()); }
  static Id decode(Decoder& in) { return Id(in.read<std::uint32_t>()); }
};

namespace {

Everything random_value(std::mt19937_64& random, int depth = 0) {
  const auto text = [&] {
    std::string bytes(random() % 4 == 0 ? random() % 300 : random() % 3, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random());
    return bytes;
  };
  const auto small = [&] { return static_cast<std::uint8_t>(random()); };
  Everything value{.flag = random() % 2 == 0,
                   .id = Id(static_cast<std::uint32_t>(random())),
                   .letter = static_cast<char>(random()),
                   .colour = static_cast<Colour>(random() % 2),
                   .text = text(),
                   .pair = {static_cast<float>(random()), {}},
                   .tuple = {static_cast<std::int8_t>(random()), {small(), small()}}};
  value.time += std::chrono::milliseconds(static_cast<std::int64_t>(random()));
  if (random() % 2 == 0) value.place = {static_cast<std::int16_t>(random()), 1.0 / (small() + 1)};
  if (random() % 2 == 0) value.choice = text();
  while (random() % 3 != 0) value.bits.push_back(random() % 2 == 0);
  while (random() % 2 != 0) value.counts[text()] = static_cast<std::int64_t>(random());
  while (random() % 2 != 0) value.seen.insert(small());
  while (depth < 2 && random() % 2 != 0) value.children.push_back(random_value(random, depth + 1));
  return value;
}

// Checkpoints hold what these two tests pin, so neither may ever change.
TEST(Codec, KeepsItsEncoding) {
  const Everything value{.flag = true,
                         .id = Id(0x01020304),
                         .letter = 'w',
                         .colour = Colour::kGreen,
                         .text = "hi",
                         .place = Point{-2, 1.0},
                         .bits = {true, false},
                         .counts = {{"k", 5}},
                         .seen = {9, 7},
                         .pair = {2.0F, {}},
                         .tuple = {-1, {3, 4}},
                         .choice = "x",
                         .time = std::chrono::sys_time<std::chrono::milliseconds>(258ms)};
  EXPECT_EQ(weir::encode(value),
            "\1"
            "\4\3\2\1"
            "w"
            "\1"
            "\2hi"
            "\1\xfe\xff\0\0\0\0\0\0\xf0\x3f"
            "\2\1\0"
            "\1\1k\5\0\0\0\0\0\0\0"
            "\2\7\x09"
            "\0\0\0\x40\0"
            "\xff\3\4"
            "\1\1x"
            "\2\1\0\0\0\0\0\0"
            "\0"s);
  EXPECT_EQ(weir::encode(std::string(300, 'a')).substr(0, 3), "\xac\2a");
}

TEST(Codec, KeepsItsSignatures) {
  EXPECT_EQ(weir::Codec<Everything>::signature(),
            "{flag: bool, id: id, letter: char, colour: enum<u8>, text: string, "
            "place: optional<{x: i16, y: f64}>, bits: list<bool>, counts: map<string, i64>, "
            "seen: set<u8>, pair: tuple<f32, {}>, tuple: tuple<i8, array2<u8>>, "
            "choice: variant<i32, string>, time: time<duration1/1000<i64>>, "
            "children: list<recursive>}");
  EXPECT_EQ(weir::Codec<std::multiset<int>>::signature(), "multiset<i32>");
}

TEST(Codec, ReadsWhatItWroteAndRefusesMoreOrLess) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 300; ++round) {
    const Everything value = random_value(random);
    const std::string bytes = weir::encode(value);
    ASSERT_TRUE(weir::decode<Everything>(bytes) == value) << round;
    weir::Encoder counter;
    counter.write(value);
    ASSERT_EQ(counter.size(), bytes.size());
    ASSERT_THROW(weir::decode<Everything>(bytes + '\0'), std::runtime_error);
    ASSERT_THROW(weir::decode<Everything>(bytes.substr(0, random() % bytes.size())),
                 std::runtime_error);
  }
}

TEST(Codec, RefusesImpossibleLengthsAndTags) {
  EXPECT_THROW(weir::decode<std::vector<Point>>("\xff\xff\xff\xff\xff\xff\x7f"),
               std::runtime_error);
  EXPECT_THROW(weir::decode<std::string>(std::string(20, '\xff')), std::runtime_error);
  EXPECT_THROW(weir::decode<bool>("\2"), std::runtime_error);
  EXPECT_THROW((weir::decode<std::variant<char, bool>>("\2\1")), std::runtime_error);
}

TEST(Codec, GivesEqualUnorderedMapsEqualBytes) {
  std::unordered_map<int, int> rising;
  std::unordered_map<int, int> falling(1000);
  for (int i = 0; i < 50; ++i) {
    rising[i] = i;
    falling[49 - i] = 49 - i;
  }
  EXPECT_EQ(weir::encode(rising), weir::encode(falling));
  EXPECT_EQ(weir::decode<decltype(rising)>(weir::encode(falling)), rising);
}

}  // namespace
