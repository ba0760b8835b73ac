// Sources: connectors/formats/protobuf/decoder.cpp connectors/formats/protobuf/encoder.cpp
// Sources: connectors/formats/protobuf/field_index.cpp connectors/formats/protobuf/framing.cpp
// Sources: connectors/formats/protobuf/mapping.cpp connectors/formats/protobuf/wire.cpp
// Sources: connectors/formats/json/value_path.cpp

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "connectors/formats/protobuf/decoder.h"
#include "connectors/formats/protobuf/encoder.h"
#include "tests/fuzz/format_check.h"

namespace weir::fuzz {
namespace {

using namespace protobuf;

/// Numbers the fields from 1.
FieldType& add_field(MessageType& type, const char* name, Kind kind, FieldType field = {}) {
  field.name = name;
  field.kind = kind;
  field.wire_type = wire_type_of(kind);
  field.number = type.fields.size() + 1;
  return type.fields.emplace_back(std::move(field));
}

/// It is made by hand, which keeps libprotobuf out of the program.
std::shared_ptr<const Definition> make_definition() {
  using enum Kind;
  auto definition = std::make_shared<Definition>();
  MessageType& root = definition->messages.emplace_back("M");
  MessageType& part = definition->messages.emplace_back("Part");
  MessageType& entry = definition->messages.emplace_back("Entry");
  MessageType& time = definition->messages.emplace_back("google.protobuf.Timestamp");
  MessageType& wrapper = definition->messages.emplace_back("google.protobuf.BytesValue");
  definition->enums.push_back({.name = "E", .names = {{0, "A"}}, .numbers = {{"A", 0}}});
  definition->name_in_package = "M";
  definition->places = {{{0}, "M"}, {{1, 0}, "M"}, {{1}, "Part"}};

  add_field(part, "id", kSint64, {.is_required = true, .has_presence = true});
  add_field(part, "tags", kString, {.is_repeated = true});
  add_field(entry, "key", kInt32);
  add_field(entry, "value", kMessage, {.has_presence = true, .message = &root});
  add_field(time, "seconds", kInt64);
  add_field(time, "nanos", kInt32);
  add_field(wrapper, "value", kBytes);

  root.oneofs = {"choice"};
  add_field(root, "a", kInt32);
  add_field(root, "b", kUint64, {.has_presence = true, .default_bits = 7});
  add_field(root, "c", kString);
  add_field(root, "d", kDouble, {.has_presence = true});
  add_field(root, "e", kEnum, {.enumeration = &definition->enums.front()});
  add_field(root, "f", kFixed32, {.is_repeated = true, .is_packed = true});
  add_field(root, "g", kGroup, {.is_repeated = true, .message = &part});
  add_field(root, "h", kMessage, {.is_repeated = true, .is_map = true, .message = &entry});
  add_field(root, "i", kMessage, {.has_presence = true, .message = &time});
  add_field(root, "j", kMessage, {.has_presence = true, .message = &wrapper}).number = 5000;
  add_field(root, "k", kBool, {.has_presence = true, .oneof = 0});
  add_field(root, "l", kMessage, {.has_presence = true, .oneof = 0, .message = &part});
  return definition;
}

/// The format with that definition. Its registry has only the schemas of odd ids.
class FixedFormat final : public Format {
 public:
  explicit FixedFormat(Settings settings) : settings_(std::move(settings)) {}

  std::vector<std::string> option_keys() const override { return {}; }

  DecoderFactory plan_decoder(const Schema& schema, const std::vector<std::size_t>& wanted,
                              const OptionReader& /*options*/) const override {
    SchemaLookup lookup;
    if (settings_.is_framed) {
      lookup = [places = definition_->places](registry::SchemaId id) {
        return WritersSchema{places, id % 2 == 0 ? "is lost" : ""};
      };
    }
    return
        [mapping = map_columns(schema, definition_, Direction::kRead), wanted, settings = settings_,
         lookup] { return make_decoder(mapping, wanted, settings, lookup); };
  }

  EncoderFactory plan_encoder(const Schema& schema,
                              const OptionReader& /*options*/) const override {
    return [mapping = map_columns(schema, definition_, Direction::kWrite), settings = settings_] {
      return make_encoder(mapping, settings, settings.is_framed ? frame_for(1, {0}) : "");
    };
  }

 private:
  Settings settings_;
  std::shared_ptr<const Definition> definition_ = make_definition();
};

std::vector<Table> tables() {
  using enum TypeId;
  const DataType text = DataType::string();
  const DataType numbers = DataType::array({kBigInt});
  const DataType part = DataType::row({{"id", {kBigInt}}, {"tags", DataType::array(text)}});
  const Schema all = {{"a", {kInt}},
                      {"b", DataType::decimal(20, 0)},
                      {"c", text},
                      {"d", {kDouble}},
                      {"e", {kInt}},
                      {"f", numbers},
                      {"g", DataType::array(part)},
                      {"h", DataType::map({kInt}, DataType::row({{"f", numbers}, {"l", part}}))},
                      {"i", DataType::row({{"seconds", {kBigInt}}, {"nanos", {kInt}}})},
                      {"j", DataType::bytes()},
                      {"k", {kBoolean}},
                      {"l", part}};
  // Not all of their values can be written back.
  const Schema lossy = {{"e", text}, {"i", {kTimestampLtz, 9}}, {"b", {kBigInt, 0, 0, false}}};
  constexpr auto kUnchecked = Table::RoundTrip::kUnchecked;
  return {{FixedFormat({}), all},
          {FixedFormat({.is_framed = true}), all},
          {FixedFormat({.ignore_parse_errors = true, .read_defaults = true}), all, {}, kUnchecked},
          {FixedFormat({}), lossy, {}, kUnchecked}};
}

}  // namespace
}  // namespace weir::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): the name that libFuzzer calls.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const std::vector<weir::fuzz::Table> tables = weir::fuzz::tables();
  return weir::fuzz::check_format(tables, data, size);
}
