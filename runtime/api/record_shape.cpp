#include "runtime/api/record_shape.h"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "runtime/data/temporal.h"

namespace weir::api {
namespace {

struct Scalar {
  std::string_view signature;
  DataType type;
  std::size_t width = 0;
};

/// An unsigned integer gets a type that holds all its values, where there is one.
constexpr auto kScalars = std::to_array<Scalar>({
    {"bool", {.id = TypeId::kBoolean}},
    {"i8", {.id = TypeId::kTinyInt}, 1},
    {"i16", {.id = TypeId::kSmallInt}, 2},
    {"i32", {.id = TypeId::kInt}, 4},
    {"i64", {.id = TypeId::kBigInt}, 8},
    {"u8", {.id = TypeId::kSmallInt}, 1},
    {"u16", {.id = TypeId::kInt}, 2},
    {"u32", {.id = TypeId::kBigInt}, 4},
    {"u64", {.id = TypeId::kBigInt}, 8},
    {"f32", {.id = TypeId::kFloat}},
    {"f64", {.id = TypeId::kDouble}},
    {"string", DataType::string()},
    {"list<u8>", DataType::bytes()},
    {"list<enum<u8>>", DataType::bytes()},
    {"time<duration86400/1<i64>>", {.id = TypeId::kDate}},
    {"local time<duration86400/1<i64>>", {.id = TypeId::kDate}},
});

constexpr auto kClocks = std::to_array<std::pair<std::string_view, TypeId>>({
    {"time", TypeId::kTimestampLtz},
    {"local time", TypeId::kTimestamp},
    {"time of day", TypeId::kTime},
});

/// What to use in place of a type whose signature starts so.
constexpr auto kAdvice = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"char", "use a std::string, or a std::int8_t"},
    {"enum<", "use the string or the integer that is on the wire"},
    {"duration", "use an integer, or a std::chrono::hh_mm_ss for a time of day"},
    {"time", "count in days, seconds, milliseconds, microseconds or nanoseconds"},
    {"local time", "count in days, seconds, milliseconds, microseconds or nanoseconds"},
    {"set<", "use a std::vector"},
    {"multiset<", "use a std::vector"},
    {"array", "use a std::vector"},
    {"tuple<", "use a struct"},
    {"variant<", "use a struct of optional members"},
    {"optional<", "one std::optional is enough for NULL"},
    {"recursive", "a column cannot hold its own type"},
    {"row kind", "a record has at most one RowKind, as a plain member of the outermost struct"},
});

/// Where a member is, by its names in C++ and on the wire. Both are empty for the record itself.
struct Place {
  std::string member;
  std::string path;
};

std::string joined(const std::string& path, std::string_view name) {
  return path.empty() ? std::string(name) : fmt::format("{}.{}", path, name);
}

Schema schema_of(const std::vector<Shape>& members) {
  Schema schema;
  schema.reserve(members.size());
  for (const Shape& member : members) schema.push_back({member.name, member.type});
  return schema;
}

class SignatureParser {
 public:
  SignatureParser(std::string_view signature, const OptionMap& wire_names)
      : rest_(signature), wire_names_(wire_names) {}

  RecordShape record() {
    const std::string_view whole = rest_;
    RecordShape record;
    if (rest_.starts_with('{')) {
      record.columns = members({}, &record.kind_at);
    } else {
      record.columns.push_back(value({.path = "value"}));
      record.columns[0].name = "value";
      if (record.columns[0].type.is_nested()) refuse({}, whole, "put it in a struct");
    }
    if (!rest_.empty()) refuse({}, whole);
    for (const auto& [member, name] : wire_names_) {
      if (std::ranges::contains(members_, member)) continue;
      throw UsageError(fmt::format("set_field_name names {}, which is not a member{}",
                                   quote(member), did_you_mean(member, members_)));
    }
    return record;
  }

 private:
  bool take(std::string_view start) {
    if (!rest_.starts_with(start)) return false;
    rest_.remove_prefix(start.size());
    return true;
  }

  /// As above, for a whole type.
  bool take_type(std::string_view signature) {
    return first_type(rest_) == signature && take(signature);
  }

  static std::string_view first_type(std::string_view text) {
    int depth = 0;
    for (std::size_t i = 0; i < text.size(); ++i) {
      if (text[i] == '<' || text[i] == '{') ++depth;
      if (text[i] == '>' || text[i] == '}') --depth;
      if (depth < 0 || (depth == 0 && text[i] == ',')) return text.substr(0, i);
    }
    return text;
  }

  /// `from` starts with the type at fault.
  [[noreturn]] static void refuse(const Place& place, std::string_view from,
                                  std::string_view advice = "") {
    for (const auto& [start, instead] : kAdvice) {
      if (advice.empty() && from.starts_with(start)) advice = instead;
    }
    throw UsageError(fmt::format(
        "a format cannot read or write the type {}{}: {}", quote(first_type(from)),
        place.member.empty() ? "" : " of member " + quote(place.member),
        advice.empty() ? "it takes plain structs, and the types in docs/cpp.md" : advice));
  }

  /// `kind_at` is null where a RowKind may not be.
  std::vector<Shape> members(const Place& parent, std::optional<std::size_t>* kind_at) {
    const std::string_view start = rest_;
    std::vector<Shape> shapes;
    take("{");
    for (bool has_more = !rest_.starts_with('}'); has_more; has_more = take(", ")) {
      const std::string_view own_name = rest_.substr(0, rest_.find_first_of(":,}"));
      if (!take(own_name) || !take(": ")) refuse(parent, start);
      if (kind_at != nullptr && !*kind_at && take_type("row kind")) {
        *kind_at = shapes.size();
        continue;
      }
      const std::string member = members_.emplace_back(joined(parent.member, own_name));
      const std::string name =
          OptionReader(wire_names_).text(member).value_or(std::string(own_name));
      if (name.empty() || std::ranges::contains(shapes, name, &Shape::name)) {
        throw UsageError(fmt::format("member {} would be called {} on the wire, which is {}",
                                     quote(member), quote(name), name.empty() ? "empty" : "taken"));
      }
      shapes.push_back(value({member, joined(parent.path, name)}));
      shapes.back().name = name;
    }
    if (!take("}")) refuse(parent, start);
    if (shapes.empty()) refuse(parent, start, "a struct needs a member that is a column");
    return shapes;
  }

  Shape value(const Place& place) {
    const std::string_view start = rest_;
    const bool is_optional = take("optional<");
    std::optional<Shape> shape = scalar();
    if (!shape) shape = nested(place);
    if (is_optional && !take(">")) refuse(place, start);
    shape->path = place.path;
    shape->type.nullable = is_optional;
    return *std::move(shape);
  }

  std::optional<Shape> scalar() {
    for (const auto& [signature, type, width] : kScalars) {
      if (!take_type(signature)) continue;
      return Shape{.type = type, .width = width, .is_unsigned = signature.starts_with('u')};
    }
    for (const auto& [clock, id] : kClocks) {
      for (std::int64_t digits = 0, ticks = 1; digits <= 9; digits += 3, ticks *= 1000) {
        if (!take_type(fmt::format("{}<duration1/{}<i64>>", clock, ticks))) continue;
        return Shape{.type = {.id = id, .precision = static_cast<std::int32_t>(digits)},
                     .nanos_per_tick = kNanosPerSecond / ticks};
      }
    }
    return decimal();
  }

  std::optional<Shape> decimal() {
    constexpr std::string_view kStart = "decimal";
    const std::string_view signature = first_type(rest_);
    if (!signature.starts_with(kStart)) return std::nullopt;
    const std::vector<std::string> numbers = split_list(signature.substr(kStart.size()), '/');
    if (numbers.size() != 2) return std::nullopt;
    const std::int64_t precision = parse_integer(numbers[0]).value_or(0);
    const std::int64_t scale = parse_integer(numbers[1]).value_or(-1);
    if (precision < 1 || precision > DataType::kMaxDecimalPrecision) return std::nullopt;
    if (scale < 0 || scale > precision) return std::nullopt;
    take(signature);
    return Shape{.type = DataType::decimal(static_cast<std::int32_t>(precision),
                                           static_cast<std::int32_t>(scale)),
                 .width = precision <= 18 ? sizeof(std::int64_t) : sizeof(Int128)};
  }

  Shape nested(const Place& place) {
    const std::string_view start = rest_;
    Shape shape;
    if (rest_.starts_with('{')) {
      shape.children = members(place, nullptr);
      shape.type = DataType::row(schema_of(shape.children));
      return shape;
    }
    const bool is_map = take("map<");
    if (!is_map && !take("list<")) refuse(place, start);
    shape.children.push_back(value(place));
    if (is_map) {
      if (!take(", ")) refuse(place, start);
      shape.children.push_back(value(place));
    }
    if (!take(">")) refuse(place, start);
    shape.type = is_map ? DataType::map(shape.children[0].type, shape.children[1].type)
                        : DataType::array(shape.children[0].type);
    return shape;
  }

  std::string_view rest_;
  const OptionMap& wire_names_;
  /// The paths of all members so far.
  std::vector<std::string> members_;
};

}  // namespace

Schema RecordShape::schema() const { return schema_of(columns); }

RecordShape shape_of(std::string_view signature, const OptionMap& wire_names) {
  return SignatureParser(signature, wire_names).record();
}

}  // namespace weir::api
