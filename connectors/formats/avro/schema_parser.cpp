#include "connectors/formats/avro/schema_parser.h"

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <set>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "connectors/formats/avro/defaults.h"

namespace weir::avro {
namespace {

using Json = nlohmann::json;

struct Invalid : std::runtime_error {
  using runtime_error::runtime_error;
};

struct LogicalType {
  std::string_view name;
  Kind kind;
  Meaning meaning;
  int scale = 0;
};

/// Kafka Connect gives Debezium's types no "logicalType", only a "connect.name".
constexpr auto kLogicalTypes = std::to_array<LogicalType>({
    {"decimal", Kind::kBytes, Meaning::kDecimal},
    {"decimal", Kind::kFixed, Meaning::kDecimal},
    {"big-decimal", Kind::kBytes, Meaning::kBigDecimal},
    {"uuid", Kind::kFixed, Meaning::kUuid},
    {"uuid", Kind::kString, Meaning::kUuid},
    {"date", Kind::kInt, Meaning::kDate},
    {"time-millis", Kind::kInt, Meaning::kTime, 3},
    {"time-micros", Kind::kLong, Meaning::kTime, 6},
    {"timestamp-millis", Kind::kLong, Meaning::kTimestamp, 3},
    {"timestamp-micros", Kind::kLong, Meaning::kTimestamp, 6},
    {"timestamp-nanos", Kind::kLong, Meaning::kTimestamp, 9},
    {"local-timestamp-millis", Kind::kLong, Meaning::kTimestamp, 3},
    {"local-timestamp-micros", Kind::kLong, Meaning::kTimestamp, 6},
    {"local-timestamp-nanos", Kind::kLong, Meaning::kTimestamp, 9},
    {"io.debezium.time.Date", Kind::kInt, Meaning::kDate},
    {"io.debezium.time.Time", Kind::kInt, Meaning::kTime, 3},
    {"io.debezium.time.MicroTime", Kind::kLong, Meaning::kTime, 6},
    {"io.debezium.time.NanoTime", Kind::kLong, Meaning::kTime, 9},
    {"io.debezium.time.Timestamp", Kind::kLong, Meaning::kTimestamp, 3},
    {"io.debezium.time.MicroTimestamp", Kind::kLong, Meaning::kTimestamp, 6},
    {"io.debezium.time.NanoTimestamp", Kind::kLong, Meaning::kTimestamp, 9},
    {"io.debezium.time.ZonedTimestamp", Kind::kString, Meaning::kTimestamp, 9},
    {"io.debezium.time.IsoTimestamp", Kind::kString, Meaning::kTimestamp, 9},
});

const Json* member(const Json& object, const char* key) {
  const auto found = object.find(key);
  return found == object.end() ? nullptr : &*found;
}

std::optional<std::string> text_of(const Json* value) {
  if (value == nullptr || !value->is_string()) return std::nullopt;
  return value->get<std::string>();
}

std::optional<int> natural_number(const Json* value) {
  if (value == nullptr || !value->is_number_unsigned() ||
      value->get<std::uint64_t>() > std::numeric_limits<int>::max()) {
    return std::nullopt;
  }
  return value->get<int>();
}

std::optional<Kind> kind_named(std::string_view name) {
  if (name == "error") return Kind::kRecord;
  for (Kind kind = Kind::kNull; kind < Kind::kUnion; kind = Kind(std::to_underlying(kind) + 1)) {
    if (name_of(kind) == name) return kind;
  }
  return std::nullopt;
}

/// A logical type that is unknown or invalid is ignored, as the specification demands.
void add_meaning(const Json& definition, Type& type) {
  const std::string name = text_of(member(definition, "logicalType"))
                               .value_or(text_of(member(definition, "connect.name")).value_or(""));
  const auto* logical = std::ranges::find_if(kLogicalTypes, [&](const LogicalType& known) {
    return known.name == name && known.kind == type.kind;
  });
  if (logical == kLogicalTypes.end()) return;
  if (logical->meaning == Meaning::kUuid && type.kind == Kind::kFixed && type.size != 16) return;
  type.scale = logical->scale;
  if (logical->meaning == Meaning::kDecimal) {
    const Json* scale = member(definition, "scale");
    type.precision = natural_number(member(definition, "precision")).value_or(0);
    type.scale = scale == nullptr ? 0 : natural_number(scale).value_or(-1);
    if (type.precision == 0 || type.scale < 0 || type.scale > type.precision) return;
  }
  type.meaning = logical->meaning;
  type.logical_name = name;
}

class Parser {
 public:
  explicit Parser(AvroSchema& schema) : schema_(schema) {}

  const Type& parse_text(std::string_view text) {
    if (text.size() > kMaxSchemaBytes) {
      fail(fmt::format("it has more than {} MiB", kMaxSchemaBytes >> 20));
    }
    Json document;
    try {
      document = Json::parse(text, nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true);
    } catch (const Json::parse_error& error) {
      fail(fmt::format("it is not JSON at byte {}", error.byte - 1));
    } catch (const Json::out_of_range&) {
      fail("it holds a number that is too large");
    }
    ++document_;
    return parse(document, "", 1);
  }

 private:
  struct Named {
    const Type* type;
    int document;
  };

  const Type& parse(const Json& json, const std::string& space, int depth) {
    if (depth > kMaxSchemaNesting) {
      fail(fmt::format("its types nest more than {} deep", kMaxSchemaNesting));
    }
    if (json.is_array()) return parse_union(json, space, depth);
    if (json.is_object() && !required(json, "type").is_string()) {
      return parse(required(json, "type"), space, depth + 1);
    }
    const auto name = text_of(json.is_object() ? member(json, "type") : &json);
    if (!name)
      fail(fmt::format("a type is a name, an object or a list, not a {}", json.type_name()));
    const std::optional<Kind> kind = kind_named(*name);
    if (!kind || (*kind > Kind::kString && !json.is_object())) return look_up(*name, space);

    Type& type = schema_.types.emplace_back(Type{.kind = *kind, .is_empty = *kind == Kind::kNull});
    if (*kind == Kind::kArray || *kind == Kind::kMap) {
      const Json& part = required(json, *kind == Kind::kArray ? "items" : "values");
      type.parts.push_back(&parse(part, space, depth + 1));
    } else if (*kind > Kind::kString) {
      parse_named(json, space, depth, type);
    }
    if (json.is_object()) add_meaning(json, type);
    return type;
  }

  const Type& parse_union(const Json& json, const std::string& space, int depth) {
    Type& type = schema_.types.emplace_back(Type{.kind = Kind::kUnion});
    for (const Json& branch : json) {
      type.parts.push_back(&parse(branch, space, depth + 1));
      if (type.parts.back()->kind == Kind::kUnion) fail("a union holds another union");
    }
    return type;
  }

  void parse_named(const Json& json, const std::string& space, int depth, Type& type) {
    type.name = required_text(json, "name");
    const std::string own_space = text_of(member(json, "namespace")).value_or(space);
    if (!type.name.contains('.') && !own_space.empty()) type.name = own_space + "." + type.name;
    // Two references may both spell out a type that they share.
    Named& named = named_[type.name];
    if (named.document == document_) fail(quote(type.name) + " is defined twice");
    named = {&type, document_};

    if (type.kind == Kind::kFixed) {
      const std::optional<int> size = natural_number(&required(json, "size"));
      if (!size) fail(fmt::format("the \"size\" of {} is not a whole number", quote(type.name)));
      type.size = *size;
      type.is_empty = *size == 0;
    } else if (type.kind == Kind::kEnum) {
      type.symbols = texts(required(json, "symbols"), "symbols");
    } else {
      parse_fields(required(json, "fields"), depth, type);
    }
  }

  void parse_fields(const Json& list, int depth, Type& record) {
    if (!list.is_array())
      fail(fmt::format("the \"fields\" of {} are not a list", quote(record.name)));
    const std::size_t dot = record.name.rfind('.');
    const std::string space = record.name.substr(0, dot == std::string::npos ? 0 : dot);
    std::set<std::string> names;
    record.is_complete = false;
    for (const Json& json : list) {
      RecordField field{.name = required_text(json, "name")};
      if (!names.insert(field.name).second) {
        fail(fmt::format("{} has two fields {}", quote(record.name), quote(field.name)));
      }
      path_.push_back(field.name);
      field.type = &parse(required(json, "type"), space, depth + 1);
      if (const Json* aliases = member(json, "aliases")) field.aliases = texts(*aliases, "aliases");
      if (const Json* value = member(json, "default")) {
        field.default_value = defaults_.encode(*field.type, *value);
        if (!field.default_value && !schema_.field_with_bad_default) {
          schema_.field_with_bad_default = field.name;
        }
      }
      path_.pop_back();
      record.fields.push_back(std::move(field));
    }
    record.is_empty = std::ranges::all_of(record.fields, &Type::is_empty, &RecordField::type);
    record.is_complete = true;
  }

  const Type& look_up(const std::string& name, const std::string& space) const {
    auto found = name.contains('.') ? named_.end() : named_.find(space + "." + name);
    if (found == named_.end()) found = named_.find(name);
    if (found == named_.end()) fail(fmt::format("there is no type {}", quote(name)));
    return *found->second.type;
  }

  const Json& required(const Json& object, const char* key) const {
    const Json* value = member(object, key);
    if (value == nullptr) fail(fmt::format("\"{}\" is missing", key));
    return *value;
  }

  std::string required_text(const Json& object, const char* key) const {
    const std::optional<std::string> text = text_of(&required(object, key));
    if (!text) fail(fmt::format("\"{}\" is not a string", key));
    return *text;
  }

  std::vector<std::string> texts(const Json& list, const char* key) const {
    if (!list.is_array() || !std::ranges::all_of(list, &Json::is_string)) {
      fail(fmt::format("\"{}\" is not a list of strings", key));
    }
    return list.get<std::vector<std::string>>();
  }

  [[noreturn]] void fail(const std::string& cause) const {
    std::string place;
    for (const std::string& name : path_) place += (place.empty() ? "" : ".") + name;
    throw Invalid(path_.empty() ? cause : fmt::format("in field {}, {}", quote(place), cause));
  }

  AvroSchema& schema_;
  std::map<std::string, Named> named_;
  /// Counts the texts, from 1.
  int document_ = 0;
  std::vector<std::string> path_;
  DefaultEncoder defaults_;
};

}  // namespace

std::expected<std::shared_ptr<const AvroSchema>, std::string> parse_schema(
    std::string_view text, std::span<const std::string> references) {
  auto schema = std::make_shared<AvroSchema>();
  Parser parser(*schema);
  try {
    for (const std::string& reference : references) parser.parse_text(reference);
    schema->root = &parser.parse_text(text);
  } catch (const Invalid& error) {
    return std::unexpected(error.what());
  }
  return schema;
}

}  // namespace weir::avro
